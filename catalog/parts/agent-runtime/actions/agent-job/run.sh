#!/usr/bin/env bash
# The jobs around an agent. `prepare` decides whether it runs and writes its task; `publish` applies its outcome;
# `report` runs in place of `publish` when threat detection has not passed, for whatever reason.
# A route replaces the functions below in .github/actions/agent-ROUTE/route.sh.
# usage: run.sh prepare|publish|report
set -euo pipefail
LIB=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
WORK=$RUNNER_TEMP/agent-job
NUMBER=${NUMBER:-}
mkdir -p "$WORK/task"
for file in ../route-lib/github.sh bot.sh issue.sh pull.sh task.sh outcome.sh change.sh; do
  # shellcheck source=/dev/null
  source "$LIB/$file"
done

# A route that is given no number files issues, under its own name as their label.
prepare() {
  if [ -n "$NUMBER" ]; then
    load_open_issue
    quote_issue
  else
    quote_earlier_issues "$ROUTE"
  fi
  start_agent
}

publish() {
  case $OUTCOME in
    add_comment)
      [ -n "$NUMBER" ] || fail "The agent wrote a comment, and this run has no issue to put it on."
      reply "$ROUTE" add_comment body
      ;;
    create_issue) open_issue "$ROUTE" ;;
    noop) ;;
    *) unexpected_outcome ;;
  esac
}

# Runs after a failure of the agent or of `publish`, before it is reported. `recall` may be empty here.
on_failure() { :; }

route_script=$LIB/../agent-$ROUTE/route.sh
# shellcheck source=/dev/null
[ ! -f "$route_script" ] || source "$route_script"

case $1 in
  prepare) prepare ;;
  publish)
    trap 'release_claim $?' EXIT
    read_outcome
    publish
    ;;
  report)
    if [ -n "$NUMBER" ]; then
      load_issue
      has_label bot-working || idle "#$NUMBER is not claimed"
    fi
    trap 'release_claim $?' EXIT
    require_passed false
    ;;
  *) die "usage: run.sh prepare|publish|report" ;;
esac
