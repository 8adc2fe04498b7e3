#!/usr/bin/env bash
# shellcheck disable=SC2016 # A $ in single quotes is jq's.
# The planner's and the orchestrator's commands: file, ready, status and promote.

need_room() {
  local count
  count=$(claimable | jq length)
  ((count < MAX_READY)) || refuse "$count issues are ready, which is the limit (loop.maxReady)"
}

command_file() {
  local labels=()
  need_flag "${2:-}" --later
  need_text "the issue's text"
  if [ -z "${2:-}" ]; then
    need_room
    labels=(--raw-field "labels[]=ready")
  fi
  api issues --raw-field "title=$1" --field body=@- "${labels[@]}" --jq '{issue: .number, url: .html_url}' <<<"$TEXT"
}

command_ready() {
  local issue tip
  need_number "$1"
  issue=$(read_issue "$1" | jq '[.]' | mark_writers | jq first)
  holds "$issue" '.state == "open" and .pull_request == null' || refuse "#$1 is not an open issue"
  holds "$issue" '.writer or .user.type == "Bot"' || refuse "the author of #$1 has no write access and could still rewrite it; file it anew"
  holds "$issue" 'for_route | not' || refuse "a label gives #$1 to one of the routes"
  tip=$(branch_tip "loop/issue-$1")
  [ -z "$tip" ] || refuse "#$1 still has its branch; merge its pull request, or close that and release the issue"
  need_room
  add_labels "$1" ready
  remove_labels "$1" blocked claimed
}

fleet_state() {
  local labelled free blocked refs ref claims='' pulls number standings=''
  labelled=$(issues_labelled ready)
  free=$(claimable)
  blocked=$(issues_labelled blocked)
  refs=$(claim_refs)
  for ref in $refs; do claims+=$(read_claim "${ref%:*}" "${ref#*:}"),; done
  pulls=$(open_pulls)
  for number in $(query "$pulls" '.[].number'); do standings+=$(examine "$number"),; done
  query "[$labelled, $free, $blocked, [${claims%,}], [${standings%,}]]" '
    . as [$labelled, $free, $blocked, $claims, $pulls]
    | ($free | map(select(.number | IN($claims[].issue) | not) | {number, title})) as $ready
    | {
        ready: $ready, min_ready: (env.MIN_READY | tonumber), max_ready: (env.MAX_READY | tonumber),
        passed_over: ($labelled | map(select(.number | IN($free[].number) | not) | {number, title})),
        claims: ($claims | map({issue, agent, has_work})), pulls: ($pulls | map(values | brief)), blocked: ($blocked | map({number, title}))
      }'
}

command_status() {
  local state
  need_flag "${1:-}" --json
  state=$(fleet_state)
  if [ -n "${1:-}" ]; then
    echo "$state"
    return
  fi
  query "$state" '
    def issues: .[] | "  #\(.number) \(.title)";
    "Ready: \(.ready | length) (keep \(.min_ready) to \(.max_ready))", (.ready | issues),
    (.passed_over | select(. != []) | "Labelled ready, but by an outsider or with a label that holds them back: \(length)", issues),
    "Claims: \(.claims | length)", (.claims[] | "  #\(.issue) \(.agent // "unknown agent")\(if .has_work then "" else ", nothing pushed yet" end)"),
    "Pull requests: \(.pulls | length)",
    (.pulls[] | "  #\(.number) for #\(.issue): \(.held // .stage); verdict \(.verdict), checks \(.checks)\(.objectors | map(", \(.) objects") | add // "")"),
    "Blocked: \(.blocked | length)", (.blocked | issues)
    | gsub("[[:cntrl:]]"; " ")'
}

# A squash would leave the long-lived branches with no commit in common, so promotions are merge commits.
merge_promotion() {
  local sha checks repository protected
  sha=$(query "$1" .head.sha)
  checks=$(checks_on "$sha")
  [ "$checks" = success ] || refuse "the checks on $2 are: $checks"
  repository=$(api "")
  protected=$(api "branches/$2" --jq .protected)
  [ "$protected" = true ] || holds "$repository" '.default_branch == $branch or (.delete_branch_on_merge | not)' --arg branch "$2" ||
    refuse "this repository deletes a branch once it is merged; protect $2 first"
  merge_pull "$(query "$1" .number)" "$sha" merge
  [ "$MERGE_RESULT" = merged ] || refuse "GitHub would not merge it: $MERGE_REPLY"
  jq -cn --arg merged "$MERGE_REPLY" '{$merged}'
}

command_promote() {
  local from to pull ahead
  need_flag "${2:-}" --merge
  case $1 in
    staging) from=$INTEGRATION_BRANCH to=$STAGING_BRANCH ;;
    production) from=${STAGING_BRANCH:-$INTEGRATION_BRANCH} to=$PRODUCTION_BRANCH ;;
    *) refuse "promote to staging or production, not '$1'" ;;
  esac
  [ -n "$to" ] || refuse "there is no $1 branch; run: inspan config set loop.$1Branch NAME"
  pull=$(api pulls --method GET --raw-field "head=${GITHUB_REPOSITORY%/*}:$from" --raw-field "base=$to" | jq 'first // null')
  if [ -n "${2:-}" ]; then
    [ "$pull" != null ] || refuse "no promotion to $to is open; run this without --merge first"
    merge_promotion "$pull" "$from"
    return
  fi
  if [ "$pull" = null ]; then
    ahead=$(api "compare/$to...$from" --jq .ahead_by)
    ((ahead > 0)) || nothing "$to already has all of $from"
    pull=$(api pulls --raw-field "title=Promote $from to $to" --raw-field "head=$from" --raw-field "base=$to" \
      --raw-field "body=Merge this with a merge commit, never a squash: \`loop.sh promote $1 --merge\`.")
  fi
  query "$pull" '{pull: .number, url: .html_url}'
}
