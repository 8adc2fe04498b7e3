#!/usr/bin/env bash
# Runs the tests that need real programs (OpenCode, OpenSpec, gh, act, the linters), installing them first.
# usage: scripts/test-real.sh DATA_DIR [TEST_FILE...]
# DATA_DIR holds gh-aw-workflow-schema.json and models-dev-api.json.gz; see docs/development.md.
set -euo pipefail
INSPAN_TEST_DATA=$(cd "${1:?usage: scripts/test-real.sh DATA_DIR [TEST_FILE...]}" && pwd)
shift
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh

if [ -z "${INSPAN_BIN:-}" ]; then
  cargo build --locked
  INSPAN_BIN=$(realpath "${CARGO_TARGET_DIR:-target}/debug/inspan")
fi
export INSPAN_BIN INSPAN_TEST_DATA
[ $# -gt 0 ] || set -- tests/real/*.test.mjs
node --test --test-concurrency=2 "$@"
