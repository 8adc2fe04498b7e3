#!/usr/bin/env bash
# Formatting, linters and the type checker, on everything.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh

cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
scripts/check-windows.sh
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
tests/real/node_modules/eslint/bin/eslint.js --config tests/real/eslint.config.mjs --no-inline-config --max-warnings 0 .
tests/real/node_modules/.bin/tsc --project tests/real/tsconfig.json
