#!/usr/bin/env bash
# A story becomes one pull request. An issue labelled `feature` takes the path in feature.sh.
# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/feature.sh"

# open_pull_for NUMBER prints an open pull request that is marked on that issue, or that is marked as closing it.
open_pull_for() {
  local marked
  marked="$(markers implement-pr "$1") $(issue '.body // "" | scan("<!-- implement-pr: ([0-9]+) -->")[]' "$1")"
  list "pulls?state=open" | jq -r --arg issue "$1" --arg marked "$marked" 'include "text";
    map(select((.number | tostring | IN($marked | scan("[0-9]+"))) or any(marker("agent-issues") | split(" ")[1:][]; . == $issue)))
    | .[0].number // empty'
}

require_no_open_pull() {
  local open
  open=$(open_pull_for "$NUMBER")
  [ -z "$open" ] || idle "#$open is already open for #$NUMBER"
}

prepare() {
  load_open_issue
  ! has_label future || idle "#$NUMBER is labelled future"
  require_no_open_pull
  if has_label feature; then
    prepare_feature
    return
  fi
  [ -z "$(markers feature-branch)" ] || idle "#$NUMBER is a feature, and its label was removed"
  require_label implement
  require_unchanged implement
  remember kind issue
  brief "Kind: issue."
  quote_issue
  start_agent
}

publish_issue() {
  local draft=false
  case $OUTCOME in
    create_pull_request)
      load_issue
      require_no_open_pull
      # If a person called it off meanwhile, keep the work where nothing will merge it.
      { still_asked implement && [ "$(issue .state)" = open ]; } || draft=true
      propose_change "$draft" "" "$NUMBER"
      return
      ;;
    add_comment) reply "implement: unclear" add_comment body ;;
    noop) reply "implement: nothing to build" noop message ;;
    *) unexpected_outcome ;;
  esac
  remove_labels "$NUMBER" implement
  need_person
}

publish() {
  case $(recall kind) in
    issue) publish_issue ;;
    story) publish_story ;;
    finish) publish_feature ;;
  esac
}

# A person adds the label again to retry. The bot would only fail the same way.
on_failure() { remove_labels "$NUMBER" implement feature; }
