#!/usr/bin/env bash
# Checks the harness, and that it is what the settings install. Both run, so that one log has every fault.
set -euo pipefail

status=0
inspan check || status=1
bash "$(dirname "${BASH_SOURCE[0]}")/../install-inspan/with-git-token.sh" inspan status --check || status=1
exit "$status"
