#!/usr/bin/env bash
# How a job on Azure reads other repositories, and logs. Part of run.sh.

# Never the job's own token, which may also write. Azure leaves `$(NAME)` as it is where no such variable exists.
export INSPAN_GIT_URL=${SYSTEM_COLLECTIONURI%/} INSPAN_GIT_TOKEN=${INSPAN_GIT_TOKEN:-}
[[ $INSPAN_GIT_TOKEN != \$\(* ]] || INSPAN_GIT_TOKEN=''

# The agent obeys `##vso[` anywhere in a line, and a catalog chooses some of what is printed.
to_log() { sed -uE -e 's/##(vso)?\[/## \1[/gI' -e 's/^(warning|error): /##vso[task.logissue type=\1]/'; }
