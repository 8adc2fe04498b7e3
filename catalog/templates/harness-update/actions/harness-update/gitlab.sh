#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2016 # harness-update.sh reads these variables, and a `$` in single quotes is jq's.
# Merge requests on GitLab. Part of harness-update.sh. INSPAN_UPDATE_TOKEN pushes and writes the merge request.

: "${INSPAN_UPDATE_TOKEN:?is not set for this job. Save it for the environment harness-update, and run on a protected branch.}"
export -n INSPAN_UPDATE_TOKEN
BOT=inspan
BOT_EMAIL=${INSPAN_UPDATE_EMAIL:-inspan@noreply.invalid}
BASE=${CI_COMMIT_BRANCH:?is not set, so this pipeline is not for a branch.}
RUN_URL=$CI_JOB_URL
MOST_BYTES=65000

warn() { echo "warning: $1"; }

remote() { git_with_token "$CI_SERVER_URL" "$INSPAN_UPDATE_TOKEN" "$1" --quiet "$CI_PROJECT_URL.git" "${@:2}"; }

# api METHOD PATH GLAB_ARGUMENT... With a whole URL, glab needs no config for the server's protocol, port or path.
api() {
  GITLAB_TOKEN=$INSPAN_UPDATE_TOKEN GITLAB_HOST=$CI_SERVER_URL SSL_CERT_FILE=${SSL_CERT_FILE:-${CI_SERVER_TLS_CA_FILE:-}} \
    GLAB_CHECK_UPDATE=false GLAB_SEND_TELEMETRY=false \
    glab api --method "$1" "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests$2" "${@:3}"
}

# send METHOD PATH sends the JSON on standard input, and prints the merge request's address.
send() { api "$1" "$2" --header 'Content-Type: application/json' --input - | jq -er '.web_url // error(tojson)'; }

# A fork can have a branch of the same name.
list_pulls() {
  api GET "?state=all&source_branch=${BRANCH//\//%2F}&per_page=100" |
    jq 'map(select(.source_project_id == .target_project_id) | {number: .iid, open: (.state | IN("opened", "locked")), head: .sha})'
}

open_pull() {
  jq -Rs --arg title "$TITLE" --arg source_branch "$BRANCH" --arg target_branch "$BASE" \
    '{$title, $source_branch, $target_branch, description: ., remove_source_branch: true}' | send POST ''
}

edit_pull() { jq -Rs '{description: .}' | send PUT "/$1"; }

close_pull() { send PUT "/$1" <<<'{"state_event": "close"}'; }
