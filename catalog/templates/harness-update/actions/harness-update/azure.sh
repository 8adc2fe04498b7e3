#!/usr/bin/env bash
# shellcheck disable=SC2034 # harness-update.sh reads these variables.
# Pull requests on Azure Repos. Part of harness-update.sh. INSPAN_UPDATE_TOKEN is the job's token.

: "${INSPAN_UPDATE_TOKEN:?}"
export -n INSPAN_UPDATE_TOKEN
BOT=inspan
BOT_EMAIL=${INSPAN_UPDATE_EMAIL:-inspan@noreply.invalid}
BASE=${BUILD_SOURCEBRANCH#refs/heads/}
PROJECT_URL=${SYSTEM_COLLECTIONURI%/}/$SYSTEM_TEAMPROJECTID
RUN_URL="$PROJECT_URL/_build/results?buildId=$BUILD_BUILDID"
MOST_BYTES=3990
# Azure puts the organisation's name into the address, as its user.
REPOSITORY_URL=$(sed -E 's|://[^/]*@|://|' <<<"$BUILD_REPOSITORY_URI")

if [ "$BASE" = "$BUILD_SOURCEBRANCH" ]; then
  echo "error: this run is for $BUILD_SOURCEBRANCH. Run the pipeline on a branch." >&2
  exit 2
fi

warn() { echo "warning: $1"; }

remote() { git_with_token "$REPOSITORY_URL" "$INSPAN_UPDATE_TOKEN" "$1" --quiet "$REPOSITORY_URL" "${@:2}"; }

# api METHOD PATH_AND_QUERY CURL_ARGUMENT... Without the second header, a refused token gets a sign-in page and no error.
api() {
  curl --silent --show-error --fail-with-body --max-time 120 --request "$1" "${@:3}" \
    --header @<(echo "Authorization: Bearer $INSPAN_UPDATE_TOKEN") --header 'X-TFS-FedAuthRedirect: Suppress' \
    "$PROJECT_URL/_apis/git/repositories/$BUILD_REPOSITORY_ID/pullrequests$2api-version=6.0"
}

# send METHOD PATH sends the JSON on standard input, and prints the pull request's address.
send() {
  api "$1" "$2?" --header 'Content-Type: application/json' --data-binary @- |
    jq -er --arg url "$REPOSITORY_URL" '"\($url)/pullrequest/\(.pullRequestId // error(.message))"'
}

# A fork can have a branch of the same name.
list_pulls() {
  api GET "?searchCriteria.status=all&searchCriteria.sourceRefName=refs/heads/$BRANCH&\$top=100&" |
    jq -e '.value // error(.message) | map(select(.forkSource | not) | {number: .pullRequestId, open: (.status == "active"), head: .lastMergeSourceCommit.commitId})'
}

open_pull() {
  jq -Rs --arg title "$TITLE" --arg sourceRefName "refs/heads/$BRANCH" --arg targetRefName "refs/heads/$BASE" \
    '{$title, $sourceRefName, $targetRefName, description: .}' | send POST ''
}

edit_pull() { jq -Rs '{description: .}' | send PATCH "/$1"; }

close_pull() { send PATCH "/$1" <<<'{"status": "abandoned"}'; }
