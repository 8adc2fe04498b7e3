#!/usr/bin/env bash
# shellcheck disable=SC2016 # A $ in single quotes is jq's.
# Reading an issue or pull request, and a reviewer's commands.

command_show() {
  local subject said standing=null
  need_number "$1"
  subject=$(api "issues/$1" | jq '[.]' | mark_writers)
  said=$(list "issues/$1/comments")
  if holds "$subject" '.[0].pull_request != null'; then
    said+=$(list "pulls/$1/reviews")
    said+=$(list "pulls/$1/comments")
    standing=$(examine "$1")
  fi
  said=$(jq -s add <<<"$said" | mark_writers)
  query "[$subject, $said, $standing]" '. as [[$subject], $said, $standing] | $subject | {
    number, title, state, author: .user.login, author_can_write: .writer, labels: [.labels[].name], body, pull: ($standing | brief),
    comments: ($said | map(select((.writer or trusted or .user.login == "github-actions[bot]") and .body != ""))
      | sort_by(.created_at // .submitted_at) | map({author: .user.login, commit: .commit_id, path, line, body} | with_entries(select(.value))))
  }' | jq .
}

command_next_review() {
  local pulls number standing
  need_agent
  pulls=$(open_pulls)
  for number in $(query "$pulls" '.[].number'); do
    standing=$(examine "$number")
    if holds "$standing" '.stage == "review" and all(.authors[]; . != $agent)' --arg agent "$AGENT"; then
      query "$standing" 'brief + {base: env.INTEGRATION_BRANCH}'
      return
    fi
  done
  nothing "no pull request waits for a review by $AGENT"
}

# GitHub lets no account approve its own pull request, and all agents share one. So a verdict is a
# review comment, which the approval bridge reads.
command_verdict() {
  local standing sha
  need_agent
  need_number "$1"
  [[ $2 =~ ^[0-9a-f]{7,40}$ ]] || refuse "expected the commit that you reviewed, not '$2'"
  [[ $3 == approve || $3 == request-changes ]] || refuse "a verdict is approve or request-changes, not '$3'"
  need_text "your findings"
  standing=$(examine "$1")
  [ "$standing" != null ] || refuse "#$1 is not an open pull request of the loop"
  holds "$standing" 'all(.authors[]; . != $agent)' --arg agent "$AGENT" || refuse "$AGENT wrote #$1, and may not review it"
  sha=$(query "$standing" .commit)
  [[ $sha == "$2"* ]] || refuse "the head of #$1 is now $sha; review that commit"
  api "pulls/$1/reviews" --raw-field event=COMMENT --raw-field "commit_id=$sha" --field body=@- --jq '{verdict: .html_url}' \
    <<<"<!-- loop-verdict: $3 agent=$AGENT commit=$sha -->"$'\n'"**Verdict of \`$AGENT\`: $3**"$'\n\n'"$TEXT"
}

command_wake() {
  need_number "$1"
  dispatch loop-approval pr-number "$1"
}
