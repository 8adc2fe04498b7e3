#!/usr/bin/env bash
# shellcheck disable=SC2034 # harness-update.sh reads these variables.
# Pull requests on GitHub. Part of harness-update.sh.
# GH_TOKEN reads catalogs and skills. APP_TOKEN, of the App named APP_SLUG, pushes and writes the pull request.

BOT="${APP_SLUG:?}[bot]"
BOT_EMAIL=$BOT@users.noreply.github.com
BASE=$(git symbolic-ref --short HEAD)
RUN_URL=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID
MOST_BYTES=65000
export -n APP_TOKEN

warn() { echo "::warning::$1"; }

remote() {
  GH_TOKEN=$APP_TOKEN git -c credential.helper= -c 'credential.helper=!gh auth git-credential' \
    "$1" --quiet "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" "${@:2}"
}

api() { GH_TOKEN=$APP_TOKEN gh api "repos/$GITHUB_REPOSITORY/$1" "${@:2}"; }

list_pulls() {
  api pulls -X GET -f state=all -f head="${GITHUB_REPOSITORY%/*}:$BRANCH" -F per_page=100 |
    jq 'map({number, open: (.state == "open"), head: .head.sha})'
}

open_pull() { api pulls -f title="$TITLE" -f head="$BRANCH" -f base="$BASE" -F body=@- --jq .html_url; }

edit_pull() { api "pulls/$1" -X PATCH -F body=@- --jq .html_url; }

close_pull() { api "pulls/$1" -X PATCH -f state=closed --silent; }
