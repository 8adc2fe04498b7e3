#!/usr/bin/env bash
# Lints the workflows that people write, and the shell that workflows and skills run.
set -euo pipefail

ACTIONLINT=rhysd/actionlint:1.7.12@sha256:b1934ee5f1c509618f2508e6eb47ee0d3520686341fec936f3b79331f9315667

# gh-aw generates the ones left out, with keys that actionlint does not know.
mapfile -d '' workflows < <(find .github/workflows -maxdepth 1 -name '*.y*ml' ! -name '*.lock.yml' ! -name agentics-maintenance.yml -print0)
mapfile -d '' scripts < <(git ls-files -z '.github/*.sh' '.agents/skills/pc-*.sh' '.agents/skills/loop*.sh')

status=0
# actionlint knows neither the `queue` key nor a team's own runner labels.
docker run --rm --volume "$PWD:$PWD:ro" --workdir "$PWD" "$ACTIONLINT" \
  -ignore 'unexpected key "queue"' -ignore 'label ".+" is unknown' "${workflows[@]}" || status=1
shellcheck --external-sources --source-path=SCRIPTDIR --severity=warning "${scripts[@]}" || status=1
exit "$status"
