#!/usr/bin/env bash
# Runs in the agent's job, outside its sandbox.
# usage: workspace.sh open|capture GH_AW_DIR
set -euo pipefail
gh_aw=$2
# The agent can write to the workspace and GH_AW_DIR, but not here.
private=$RUNNER_TEMP/agent-workspace

open() {
  local here file configs=()
  here=$(dirname "${BASH_SOURCE[0]}")
  rm -rf "$private"
  mkdir -p "$private" "$gh_aw/opencode/plugins"
  # Taken from the default branch, before the task's commit can replace them.
  cp "$here/workspace.sh" "$here/config.jq" opencode.ci.json "$private"
  cp "$here/mcp-off.js" "$gh_aw/opencode/plugins"

  git config user.name agent
  git config user.email agent@users.noreply.github.com
  git switch --quiet --force-create agent/work "$(<"$gh_aw/task/base")"
  # Or a change could call its own files binary, and neither threat detection nor the gate would see their text.
  mkdir -p .git/info
  echo '* !diff' >.git/info/attributes
  cp -a .git "$private/git"

  for file in {.,.opencode}/opencode.{json,jsonc}; do
    [ ! -f "$file" ] || configs+=(--rawfile "$file" "$file")
  done
  jq -n --rawfile ci "$private/opencode.ci.json" "${configs[@]}" --from-file "$private/config.jq" >"$gh_aw/opencode/opencode.json"
}

# Git runs commands that a repository's config names, so the agent's .git and any submodule's are never opened.
capture() {
  export GIT_DIR=$private/git GIT_WORK_TREE=$PWD GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  { printf '.\0' && git ls-files --stage -z | sed -zn 's/^160000 [^\t]*\t/:(exclude,literal)/p'; } |
    git add --all --pathspec-from-file=- --pathspec-file-nul
  git diff-index --cached --patch --binary HEAD >"$private/change.patch"
  # Threat detection reads every aw-*.patch.
  cp --remove-destination --no-target-directory "$private/change.patch" "$gh_aw/aw-published.patch"
}

"$1"
