#!/usr/bin/env bash
# Publishing the agent's patch. It is applied to an index and never checked out, so none of it runs here.
# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/git.sh"

has_change() {
  [ -f "$WORK/change/change.patch" ] || fail "The agent's patch is missing."
  [ -s "$WORK/change/change.patch" ]
}

# push_change BRANCH [new], with the commit message on standard input. An existing branch must still be where the
# agent started, so nobody's push is overwritten.
push_change() {
  local message base tree commit expected author=${RUN_BY:-${APP_SLUG}[bot]}
  local -x GIT_INDEX_FILE=$WORK/index
  local -x GIT_{AUTHOR,COMMITTER}_NAME="$author" GIT_{AUTHOR,COMMITTER}_EMAIL="$author@users.noreply.github.com"
  # A re-run must make the same commit, since the first push may have arrived.
  local -x GIT_{AUTHOR,COMMITTER}_DATE="$(recall run-started)"
  message=$(cat)
  has_change || fail "The agent changed no file."
  base=$(recall base)
  git_or_fail "The commit that the agent started on could not be fetched." fetch --quiet --depth=1 origin "$base"
  bot_git read-tree "$base"
  git_or_fail "The agent's patch does not apply." apply --cached --whitespace=nowarn "$WORK/change/change.patch"
  tree=$(bot_git write-tree --missing-ok)
  # These would run with the repository's secrets before anyone had read them.
  bot_git diff-tree -r --quiet "$base" "$tree" -- ':(icase).github/'{workflows,actions,aw} ||
    fail "The change touches workflows or actions, which only a person may push."
  commit=$(bot_git commit-tree "$tree" -p "$base" <<<"$message")
  expected=$base
  [ "${2:-}" != new ] || expected=
  git_or_fail "The push to \`$1\` was refused." push --quiet --force-with-lease="refs/heads/$1:$expected" origin "$commit:refs/heads/$1"
}

# open_pull BRANCH DRAFT NOTE [ISSUE...] opens the agent's pull request and marks it on the run's issue.
# The merge gate reads the ISSUEs from its first line, and closes them.
open_pull() {
  local base pull closed
  said create_pull_request title >"$WORK/title"
  {
    mark "agent-issues: $(recall since) ${*:4}"
    said create_pull_request body | jq -Rrs '.[:60000]'
    [ -z "$3" ] || printf '%s\n\n' "$3"
    for closed in "${@:4}"; do echo "Closes #$closed"; done
  } >"$WORK/body"
  base=$(api "" --jq .default_branch)
  pull=$(jq -n --rawfile title "$WORK/title" --rawfile body "$WORK/body" --arg head "$1" --arg base "$base" --argjson draft "$2" \
    '{title: ($title | split("\n")[0][:250]), $body, $head, $base, $draft}' | as_bot api pulls --input - --jq .number)
  hand_over "implement-pr: $pull" "Opened #$pull."
  annotate notice "Opened #$pull"
}

# propose_change DRAFT NOTE [ISSUE...] pushes the patch to a new branch and opens its pull request.
propose_change() {
  local branch=agent/$NUMBER-$GITHUB_RUN_ID title
  title=$(said create_pull_request title)
  said create_pull_request body >/dev/null
  push_change "$branch" new <<<"$title"
  open_pull "$branch" "$@"
}
