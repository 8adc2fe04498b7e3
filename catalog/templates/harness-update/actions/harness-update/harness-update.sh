#!/usr/bin/env bash
# Runs `inspan update --merge` in this checkout, and keeps one pull request that holds the result.
# With UPDATE_SKILLS=true it also moves the pins of skills from other repositories.
# GH_TOKEN reads catalogs and skills. APP_TOKEN, of the App named APP_SLUG, pushes and writes the pull request.
set -euo pipefail
shopt -s inherit_errexit

BRANCH=inspan/update
TITLE="Update the agent harness"
BOT="${APP_SLUG:?}[bot]"
BOT_EMAIL=$BOT@users.noreply.github.com
HERE=$(dirname "${BASH_SOURCE[0]}")

# Read before the update can replace it: nothing that has not been reviewed runs with the App's token.
DESCRIBE=$(cat "$HERE/describe.jq")
export -n APP_TOKEN

api() {
  GH_TOKEN=$APP_TOKEN gh api "repos/$GITHUB_REPOSITORY/$1" "${@:2}"
}

remote() {
  GH_TOKEN=$APP_TOKEN git -c credential.helper= -c 'credential.helper=!gh auth git-credential' \
    "$1" --quiet "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" "${@:2}"
}

inspan() {
  bash "$HERE/../install-inspan/with-git-token.sh" inspan "$@" --json
}

# Prints what is newer than the pins. Where that fails it prints an `error`, so that the update can still go on.
outdated() {
  local only=(--catalogs) report status=0
  [ "${UPDATE_SKILLS:-}" != true ] || only=()
  report=$(inspan outdated "${only[@]}") || status=$?
  ((status <= 1)) || report=$(jq -n '.error = "`inspan outdated` failed, so what is newer is unknown, and no pin of a skill was moved."')
  echo "$report"
}

# Prints the plan, with the report as `outdated` and inspan's exit code as `status`.
update() {
  local report=$1 names plan status=2
  # One moved tag or unreachable source would fail the whole update, so those skills are not named.
  names=$(jq -r '[.skills[]? | select(.state | IN("refused", "unknown") | not) | .name] | join(",")' <<<"$report")
  if [ -n "$names" ]; then
    plan=$(inspan update --merge --latest="$names") && status=0 || status=$?
    ((status <= 1)) || report=$(jq '.error = "`inspan update --latest` failed, so no pin of a skill was moved."' <<<"$report")
  fi
  if ((status > 1)); then
    plan=$(inspan update --merge) && status=0 || status=$?
  fi
  ((status <= 1)) || return "$status"
  jq --argjson status "$status" '. + {outdated: input, $status}' <<<"$plan$report"
}

# Prints the branch's head commit, after fetching it, or nothing when there is no such branch.
fetch_branch() {
  local tip
  tip=$(remote ls-remote "refs/heads/$BRANCH" | cut -f1)
  [ -z "$tip" ] || remote fetch "$tip"
  echo "$tip"
}

# A person's commits may be replaced only once a closed pull request preserves them.
may_replace() {
  local tip=$1 pulls=$2
  [ -z "$tip" ] || [ "$(git log -1 --format=%ce "$tip")" = "$BOT_EMAIL" ] ||
    jq -e --arg tip "$tip" 'any(.state == "closed" and .head.sha == $tip)' <<<"$pulls" >/dev/null
}

# propose BASE BODY makes the pull request hold HEAD, or closes it if BODY is empty. It first reads what is there.
propose() {
  local base=$1 body=$2 tip pulls number
  tip=$(fetch_branch)
  pulls=$(api pulls -X GET -f state=all -f head="${GITHUB_REPOSITORY%/*}:$BRANCH" -F per_page=100)
  number=$(jq 'first(.[] | select(.state == "open") | .number)' <<<"$pulls")
  if ! may_replace "$tip" "$pulls"; then
    echo "::warning::$BRANCH holds a person's commits and was left alone. Updates resume when its pull request is merged or closed."
    return
  fi

  if [ -z "$body" ]; then
    echo "The harness is current."
    [ -z "$number" ] || api "pulls/$number" -X PATCH -f state=closed --silent
    return
  fi

  # Pushing the same files again would only rerun CI and dismiss approvals.
  if [ -z "$number" ] || ! git diff --quiet "$tip" HEAD; then
    remote push --force-with-lease="$BRANCH:$tip" "HEAD:refs/heads/$BRANCH"
  fi
  if [ -n "$number" ]; then
    api "pulls/$number" -X PATCH -F body=@- --jq .html_url <<<"$body"
  else
    api pulls -f title="$TITLE" -f head="$BRANCH" -f base="$base" -F body=@- --jq .html_url <<<"$body"
  fi
}

main() {
  local base report plan status body='' attempt
  base=$(git symbolic-ref --short HEAD)
  report=$(outdated)
  plan=$(update "$report")
  status=$(jq .status <<<"$plan")
  if jq -e '.outdated | .error or any(.catalogs[], .skills[]; .state | IN("refused", "unknown"))' <<<"$plan" >/dev/null; then
    echo "::warning::A source was refused or could not be checked. The pull request, or \`inspan outdated\`, says which."
    status=1
  fi
  git add --all
  if ((status != 0)) || ! git diff --cached --quiet; then
    body=$(jq -r --argjson status "$status" --arg run "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" "$DESCRIBE" <<<"$plan")
    # An empty commit carries a pull request that only has problems to report.
    git -c user.name="$BOT" -c user.email="$BOT_EMAIL" commit --quiet --no-verify --allow-empty -m "$TITLE"
  fi

  # Repeating `propose` makes nothing twice. A rate limit asks for a pause of a minute or more.
  for attempt in 0 1 2; do
    sleep $((attempt * 60 * ${RETRY_SECONDS:-1}))
    # In the background, because inside a condition bash would go on after a failed request.
    propose "$base" "$body" &
    if wait $!; then return; fi
  done
  return 1
}

# On one line, so that bash reads no more of this file after the update has rewritten it.
main; exit
