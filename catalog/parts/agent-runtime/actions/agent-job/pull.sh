#!/usr/bin/env bash
# Reading the bot's own pull requests.

# pull FILTER
pull() {
  jq -r "include \"text\"; $1" "$WORK/pull.json"
}

# Goes on only for an open pull request that the bot made in this repository. Dependabot's and forks' are not ours.
load_bot_pull() {
  api "pulls/$NUMBER" >"$WORK/pull.json"
  [ "$(pull .state)" = open ] || idle "#$NUMBER is not open"
  [ "$(pull '(.user | is_bot) and .head.repo.full_name == .base.repo.full_name')" = true ] || idle "#$NUMBER is not the bot's"
  [[ $(pull .head.ref) != loop/issue-* ]] || idle "#$NUMBER belongs to the loop"
  # The same App may open this one, and rebuilds its branch on each run.
  [ "$(pull .head.ref)" != inspan/update ] || idle "#$NUMBER belongs to harness-update"
  load_issue
}

# Adds the pull request to the task, and remembers its branch.
quote_pull() {
  remember branch "$(pull .head.ref)"
  brief "The working tree is the head of pull request #$NUMBER. \`git diff $(pull .base.sha)...HEAD\` shows its change."
  quote_issue
}

# Prints the reviews that writers have submitted, oldest first.
writer_reviews() {
  list "pulls/$NUMBER/reviews" | mark_writers | jq 'map(select(.writer and .state != "PENDING"))'
}

# Prints the unresolved threads in which a writer has said something that the bot has not answered, as
# { id, path, line, comments }. Outsiders' comments are left out.
open_threads() {
  graphql threads "$NUMBER" pullRequest.reviewThreads |
    jq -s 'map(select(.isResolved).comments.nodes[0].fullDatabaseId | tostring)' >"$WORK/resolved.json"
  list "pulls/$NUMBER/comments" | mark_writers | jq --slurpfile resolved "$WORK/resolved.json" 'include "text";
    group_by(.in_reply_to_id // .id) | map(
      sort_by(.id)
      | ([.[] | marker("answers") | tonumber] | max // 0) as $answered
      | {id: (.[0] | .in_reply_to_id // .id), path: .[0].path, line: (.[0] | .line // .original_line),
         comments: map(select(.writer or (.user | is_bot)))}
      | select(any(.comments[]; .id > $answered and (.user | is_bot | not)))
      | select(.id | tostring | IN($resolved[0][]) | not))'
}
