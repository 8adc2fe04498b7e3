#!/bin/sh
# Installs those of the named programs that the image lacks, from its distribution's signed packages.
# usage: get-tools.sh PROGRAM...
set -eu

for program; do
  shift
  command -v "$program" >/dev/null || set -- "$@" "$program"
done
[ $# -gt 0 ] || exit 0

unset INSPAN_UPDATE_TOKEN
if command -v apk >/dev/null; then
  apk add --no-cache "$@" && exit
elif command -v apt-get >/dev/null; then
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends ca-certificates "$@" && exit
fi
echo "error: this job needs $*. Set workflows.gitlabImage to an image that has them, or install them on the runner." >&2
exit 2
