#!/usr/bin/env bash
# Tries a built inspan on this machine, then packs it with its man pages, completions, schema and licence.
# usage: scripts/package.sh BINARY TAG OUTPUT_DIR
set -euo pipefail
binary=${1:?usage: scripts/package.sh BINARY TAG OUTPUT_DIR} tag=${2:?} output=${3:?}
[ ! -f "$binary.exe" ] || binary=$binary.exe
project=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$("$binary" --version)
if [ "$version" != "inspan ${tag#v}" ]; then
  echo "the tag $tag does not name this build, $version" >&2
  exit 1
fi

git init -q "$work/trial"
"$binary" --root "$work/trial" init --yes --repo github --routes all --gateway https://example.com --model m --no-compile
"$binary" --root "$work/trial" status --check
"$binary" --root "$work/trial" undo

name=inspan-$tag-$(rustc --print host-tuple)
folder=$work/$name
mkdir -p "$folder/completions" "$output"
cp "$binary" "$project/LICENSE" "$project/docs/harness.schema.json" "$folder"
"$binary" man "$folder/man"
for pair in bash:inspan.bash zsh:_inspan fish:inspan.fish powershell:inspan.ps1; do
  "$binary" completions "${pair%:*}" >"$folder/completions/${pair#*:}"
done
tar -czf - -C "$work" "$name" >"$output/$name.tar.gz"
