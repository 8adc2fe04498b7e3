#!/usr/bin/env bash
# Runs a command whose git signs in to this GitHub host, and to no other, with GH_TOKEN.
# usage: with-git-token.sh COMMAND...
set -euo pipefail

# In the environment, so that no file holds the token. The empty value drops the runner's helpers, which could store it.
count=${GIT_CONFIG_COUNT:-0}
# shellcheck disable=SC2016 # git's shell expands the token
for helper in '' '!f() { [ "$1" != get ] || printf "username=x-access-token\npassword=%s\n" "$GH_TOKEN"; }; f'; do
  export "GIT_CONFIG_KEY_$count=credential.${GITHUB_SERVER_URL:?}.helper" "GIT_CONFIG_VALUE_$count=$helper"
  count=$((count + 1))
done
GIT_CONFIG_COUNT=$count exec "$@"
