#!/usr/bin/env bash
# Runs in the agent's job, outside its sandbox.
# usage: workspace.sh open|capture GH_AW_DIR
set -euo pipefail
gh_aw=$2
# The agent can write to the workspace and GH_AW_DIR, but not here.
private=$RUNNER_TEMP/agent-workspace

open() {
  rm -rf "$private"
  mkdir -p "$private" "$gh_aw/opencode"
  # Taken from the default branch, before the task's commit can replace them.
  cp "${BASH_SOURCE[0]}" "$private/workspace.sh"
  cp opencode.ci.json "$gh_aw/opencode/opencode.json"

  git config user.name agent
  git config user.email agent@users.noreply.github.com
  git switch --quiet --force-create agent/work "$(<"$gh_aw/task/base")"
  cp -a .git "$private/git"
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
