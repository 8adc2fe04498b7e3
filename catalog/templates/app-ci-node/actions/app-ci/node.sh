#!/usr/bin/env bash
# Installs what the lock file in this folder pins, then runs the package's own checks.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 1
}

[ -f package.json ] || fail "There is no package.json here. Name its folder in the setting workflows.nodeFolders."
scripts=$(jq -r '["lint", "typecheck", "build", "test"][] as $name | select(.scripts[$name]) | $name' package.json)
[ -n "$scripts" ] || fail "package.json has no lint, typecheck, build or test script, so CI would check nothing."

if [ -f pnpm-lock.yaml ]; then
  manager=pnpm
elif [ -f yarn.lock ]; then
  manager=yarn
elif [ -f package-lock.json ] || [ -f npm-shrinkwrap.json ]; then
  manager=npm
else
  fail "There is no npm, pnpm or Yarn lock file here. Commit one: the install and the dependency scan read it."
fi

if [ "$manager" = npm ]; then
  npm ci
else
  corepack enable
  "$manager" install --frozen-lockfile
fi
for script in $scripts; do
  "$manager" run "$script"
done
