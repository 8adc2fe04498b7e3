#!/usr/bin/env bash
# Measures the release build against its yardsticks, as ratios in one run, and fails if one misses its target.
# usage: scripts/bench.sh [harness] [scale] [routes] [targets] [check] [fleet] [skills] [health]     (default: all)
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
command -v strace >/dev/null || { echo "strace is needed" >&2 && exit 1; }

if [ -z "${INSPAN_BIN:-}" ]; then
  cargo build --release --locked
  INSPAN_BIN=$(realpath "${CARGO_TARGET_DIR:-target}/release/inspan")
fi
work=$(mktemp -d)
git_host=
trap '[ -z "$git_host" ] || kill "$git_host"; rm -rf "$work"' EXIT
mkdir "$work/bin" "$work/home"
cp "$INSPAN_BIN" "$work/bin/inspan"
export PATH="$work/bin:$PATH" HOME="$work/home"
missed=0

# new_repo NAME INIT_FLAG...: installs into a new repository and enters it.
new_repo() {
  git init -q "$work/$1"
  cd "$work/$1"
  shift
  inspan init --yes --backlog github --repo github --no-compile "$@" >/dev/null
}

# Sets $files, and says how much they are.
list_files() {
  files=$(git ls-files --others | tr '\n' ' ')
  echo "  $(wc -w <<<"$files") files, $(($(git ls-files -z --others | xargs -0 cat | wc -c) / 1024)) KiB"
}

with_all_routes() {
  new_repo "$1" --routes all --gateway https://gateway.example.com/v1 --model model
}

# measure ROUNDS RUNS COMMAND...: sets $ms to each command's median. Taking turns spreads any drift over all of them.
measure() {
  local rounds=$1 runs=$2 round
  shift 2
  rm -f "$work"/round-*.json
  for round in $(seq "$rounds"); do
    hyperfine --shell=none --style=none --warmup "${WARMUP:-1}" --runs "$runs" --export-json "$work/round-$round.json" \
      ${EXIT_CODES:+--ignore-failure="$EXIT_CODES"} "$@" 2>"$work/log" || { cat "$work/log" >&2 && exit 1; }
  done
  mapfile -t ms < <(jq -s 'map(.results | map(.times)) | transpose[] | add | sort | .[length / 2 | floor] * 1000' "$work"/round-*.json)
}

# verdict LABEL EXPRESSION OPERATOR TARGET DETAIL
verdict() {
  local value result=ok
  value=$(jq -n "$2")
  jq -en "$value $3 $4" >/dev/null || { result=MISSED && missed=1; }
  printf '  %-7s%-42s%7.2f  (target %s %s)  %s\n' "$result" "$1" "$value" "$3" "$4" "${5:-}"
}

# ratio LABEL NUMERATOR_MS DENOMINATOR_MS OPERATOR TARGET
ratio() {
  verdict "$1" "$2 / $3" "$4" "$5" "$(printf '%.2f ms / %.2f ms' "$2" "$3")"
}

# figure LABEL NUMERATOR_MS DENOMINATOR_MS: a ratio that has no target.
figure() {
  printf '  %-7s%-42s%7.2f  %.2f ms / %.2f ms\n' "" "$1" "$(jq -n "$2 / $3")" "$2" "$3"
}

# peak_memory COMMAND TARGET_MB
peak_memory() {
  measure 1 1 "$1"
  verdict "peak memory, MB" "$(jq '.results[0].memory_usage_byte | max' "$work/round-1.json") / 1e6" '<' "$2"
}

no_op_update() {
  list_files
  measure 10 30 "inspan update" "sha256sum $files"
  ratio "update / sha256sum" "${ms[0]}" "${ms[1]}" '<=' 3
  peak_memory "inspan update" 20
  no_subprocess
}

no_subprocess() {
  strace --follow-forks --trace=execve --output="$work/trace" inspan update >/dev/null
  verdict "subprocesses" "$(grep -c execve "$work/trace") - 1" == 0
}

against_chezmoi() {
  local chezmoi="chezmoi --source $PWD-chezmoi --destination $PWD"
  # shellcheck disable=SC2086 # $files is a list of paths without spaces
  $chezmoi add --secrets ignore $files
  measure 20 10 "$chezmoi apply" "inspan update"
  ratio "chezmoi apply / update" "${ms[0]}" "${ms[1]}" '>=' 3
}

harness() {
  echo "A no-op update of the harness"
  new_repo harness
  no_op_update
}

scale() {
  echo "A catalog ten times the size"
  inspan catalog export "$work/small" >/dev/null
  cp -r "$work/small" "$work/large"
  local copy part
  # Each copy is the whole harness again, templates included, installed below a folder of its own.
  for copy in 1 2 3 4 5 6 7 8 9; do
    part=$work/large/catalog/parts/copy-$copy
    cp -r "$work/small/catalog" "$work/large/catalog/unused-$copy"
    cp -r "$work/small/scaffolding" "$part"
    sed -E "s|^to = \"|to = \"copy-$copy/|; /^requires/d" "$part/harness.toml" |
      awk -v copy="copy-$copy" '!placed && /^\[/ {
        split("skills commands agents plugins files", folders)
        for (i in folders) printf "[[file]]\npath = \"%s\"\nto = \"%s/%s\"\n", folders[i], copy, folders[i]
        placed = 1
      } 1' >"$part/part.toml"
  done
  sed -i "s/^requires = \\[/&$(printf '"copy-%s", ' 1 2 3 4 5 6 7 8 9)/" "$work/large/scaffolding/harness.toml"
  new_repo small-repo --catalog "$work/small"
  list_files
  new_repo large-repo --catalog "$work/large"
  list_files
  measure 5 20 "inspan --root $work/large-repo update" "inspan --root $work/small-repo update"
  ratio "large / small" "${ms[0]}" "${ms[1]}" '<=' 12
}

routes() {
  echo "With all routes"
  with_all_routes routes
  no_op_update
  against_chezmoi
}

targets() {
  echo "With all routes, all targets and an MCP server"
  with_all_routes targets
  inspan config set targets all --no-compile >/dev/null
  inspan mcp add docs --env DOCS_TOKEN --no-compile -- docs-server >/dev/null
  no_op_update
  against_chezmoi
}

check() {
  echo "Every route, template and pack"
  with_all_routes everything
  inspan config set workflows.installInspan true >/dev/null
  inspan list --json | jq -r '.items[].name' | xargs inspan add --no-compile >/dev/null
  list_files
  # Both exit with 1 while the locks are missing, and actionlint afterwards too, for the key `queue`.
  local both=("actionlint -shellcheck= -pyflakes=" "inspan check")
  EXIT_CODES=1 measure 30 10 "${both[@]}"
  ratio "actionlint / check, not compiled" "${ms[0]}" "${ms[1]}" '>' 1
  # The stand-in locks that the tests run under act.
  node --input-type=module --eval '
    const { writeStandInLocks } = await import(process.argv[1]);
    writeStandInLocks({ path: (name) => name });' "$project/tests/real/support/act/worker.mjs"
  EXIT_CODES=1 measure 30 10 "${both[@]}"
  ratio "actionlint / check, with locks" "${ms[0]}" "${ms[1]}" '>' 1
}

# Changes the five skills of the layer, and sets $release to the line that they now have.
release_layer() {
  local number
  release="Release $((++releases))."
  for number in 1 2 3 4 5; do
    mkdir -p "$work/layer/scaffolding/skills/acme-$number"
    printf -- '---\nname: acme-%s\ndescription: A rule.\n---\n%s\n%s\n' "$number" "$release" "$(seq -f 'Step %g.' 60)" \
      >"$work/layer/scaffolding/skills/acme-$number/SKILL.md"
  done
}

# has_line LINE COUNT: a command that left the line in fewer of the layer's files has not done the work that was timed.
has_line() {
  local found
  found=$(sed 's|.*|&/.agents/skills|' "$work/names" | xargs grep -rlxF --include=SKILL.md "$1" | wc -l) || true
  [ "$found" = "$2" ] || { echo "$found files hold \"$1\", and $2 should" >&2 && exit 1; }
}

# timed_release COMMAND: times one command that brings a new release to the repositories in $work/names.
timed_release() {
  local count
  count=$(wc -l <"$work/names")
  release_layer
  sync
  WARMUP=0 measure 1 1 "$1"
  has_line "$release" $((5 * count))
  has_line "Our own step." "$count"
}

# race_updates ROUNDS: sets $ms to the medians of xargs and --repos, which take turns, and $peak to the latter's memory.
race_updates() {
  local apart=() together=() peaks=()
  # shellcheck disable=SC2016 # $ARGS is jq's
  local median='$ARGS.positional | sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2'
  for _ in $(seq "$1"); do
    timed_release "xargs -a $work/names -P $(nproc) -n 1 inspan update --merge --root"
    apart+=("${ms[0]}")
    timed_release "inspan update --merge --repos $(tr '\n' ' ' <"$work/names")"
    together+=("${ms[0]}")
    peaks+=("$(jq '.results[0].memory_usage_byte | max' "$work/round-1.json")")
  done
  ms=("$(jq -n "$median" --jsonargs "${apart[@]}")" "$(jq -n "$median" --jsonargs "${together[@]}")")
  peak=$(jq -n '$ARGS.positional | max / 1e6' --jsonargs "${peaks[@]}")
}

fleet() {
  echo "1,000 repositories with all routes, on $(nproc) cores"
  local together release peak releases=0
  release_layer
  new_repo seeds/seed --routes all --gateway https://gateway.example.com/v1 --model model \
    --catalog builtin --catalog "$work/layer"
  echo "Our own step." >>.agents/skills/acme-1/SKILL.md
  git add --all
  git -c user.name=bench -c user.email=bench@example.invalid commit -q -m "Install the harness"
  git gc --quiet
  # As in a fresh clone. Copies that shared the run lock through a hard link would write one at a time.
  rm -r .git/inspan .git/hooks
  mkdir "$work/fleet"
  cd "$work/fleet"
  seq 1000 >"$work/names"
  xargs -a "$work/names" -P "$(nproc)" -n 1 cp -al "$work/seeds/seed"
  together="inspan status --check --repos $(tr '\n' ' ' <"$work/names")"
  WARMUP=0 measure 2 1 "xargs -a $work/names -P $(nproc) -n 1 inspan status --check --root" "$together"
  ratio "status: xargs -P / --repos" "${ms[0]}" "${ms[1]}" '>' 1
  verdict "peak memory, MB" "$(jq '.results[1].memory_usage_byte | max' "$work/round-1.json") / 1e6" '<' 100

  echo "Five changed files in each, of which one is edited and merges"
  # This run does not count. It gives each copy its own files in place of the links, so that the later runs are alike.
  timed_release "inspan update --merge --repos $(tr '\n' ' ' <"$work/names")"
  race_updates 2
  ratio "update --merge: xargs -P / --repos" "${ms[0]}" "${ms[1]}" '>=' 2
  verdict "peak memory, MB" "$peak" '<' 100

  echo "The same in 200 of them, no two with the same settings"
  seq 200 >"$work/names"
  xargs -a "$work/names" -P "$(nproc)" -I{} inspan config set source.roots src-{} --no-compile --root {} >/dev/null
  race_updates 1
  figure "update --merge: xargs -P / --repos" "${ms[0]}" "${ms[1]}"
  verdict "peak memory, MB" "$peak" '<' 100
}

# publish_skills COUNT: makes the source that the git host serves as COUNT.git.
publish_skills() {
  local tree=$work/source-$1
  node "$project/scripts/bench-skills.mjs" "$tree" "$1"
  git init -q "$tree"
  git -C "$tree" add --all
  git -C "$tree" -c user.name=bench -c user.email=bench@example.invalid commit -q -m "Add the skills"
  git clone -q --bare --no-local "$tree" "$work/served/$1.git"
}

# has_skills FOLDER COUNT: a command that installed fewer has not done the work that was timed.
has_skills() {
  [ "$(find "$1/.agents/skills" -path '*/skill-[0-9]*/SKILL.md' | wc -l)" = "$2" ] ||
    { echo "$1 does not hold $2 added skills" >&2 && exit 1; }
}

# Prints the command that moves these paths out of the way. On ext4, deleting them would slow down the next run's new files.
set_aside() {
  echo "d=\$(mktemp -d -p $work); for path in $*; do ! [ -e \$path ] || mv \$path \$d; done"
}

# Prints the command that makes $work/NAME a freshly installed repository again, with an empty cache.
reset_of() {
  echo "sh -c '$(set_aside "$work/$1" "$HOME/.cache"); cp -a $work/installed $work/$1'"
}

skills() {
  # The skills CLI may reach nothing but the git host, so this case starts again in a network of its own.
  if [ "$(ip -oneline link | wc -l)" != 1 ] || [ -z "$(ip link show lo up)" ]; then
    unshare --net --map-root-user sh -c 'ip link set lo up && exec "$@"' sh \
      env -i PATH="$PATH" HOME="$HOME" TMPDIR="$work" INSPAN_TOOLS="$tools" INSPAN_BIN="$work/bin/inspan" \
      "$project/scripts/bench.sh" skills || missed=1
    return
  fi
  echo "50 skills from one git source on loopback"
  local url requests
  export DISABLE_TELEMETRY=1 DO_NOT_TRACK=1
  unset XDG_CACHE_HOME
  publish_skills 50
  publish_skills 400
  echo "  $(git -C "$work/source-50" ls-files | wc -l) files, $(($(git -C "$work/source-50" grep -h '' | wc -c) / 1024)) KiB"
  read -r url < <(exec node "$project/tests/real/support/git-host.mjs" "$work/served" "$work/requests")
  git_host=$!
  new_repo installed
  cd "$work"

  # The skills CLI works in the current folder. With this agent it writes .agents/skills alone, as inspan does here.
  local add="inspan add --all --yes" cli="node $project/tests/real/node_modules/skills/bin/cli.mjs"
  measure 8 4 \
    --prepare "$(reset_of small)" "env -C small $add $url/50.git" \
    --prepare "sh -c '$(set_aside bare)'" "env git clone --quiet --bare --depth 1 $url/50.git bare" \
    --prepare "sh -c '$(set_aside clone)'" "env git clone --quiet --depth 1 $url/50.git clone" \
    --prepare "$(reset_of theirs)" "env -C theirs $cli add $url/50.git --skill * --agent opencode --yes"
  has_skills small 50
  has_skills theirs 50
  ratio "add / git clone --bare --depth 1" "${ms[0]}" "${ms[1]}" '<=' 2
  figure "add / git clone --depth 1" "${ms[0]}" "${ms[2]}"
  ratio "skills add / add" "${ms[3]}" "${ms[0]}" '>=' 2

  echo "400 skills against 50"
  measure 3 2 \
    --prepare "$(reset_of large)" "$add --root large $url/400.git" \
    --prepare "$(reset_of small)" "$add --root small $url/50.git"
  has_skills large 400
  ratio "add, 400 / 50" "${ms[0]}" "${ms[1]}" '<=' 10
  requests=$(wc -l <"$work/requests")
  measure 5 10 "inspan --root large update" "inspan --root small update"
  ratio "no-op update, 400 / 50" "${ms[0]}" "${ms[1]}" '<=' 10
  verdict "lock with 400, KB" "$(wc -c <large/.opencode/harness-lock.json) / 1000" '<' 500

  echo "A no-op update with 50 skills"
  cd small
  no_subprocess
  verdict "requests" "$(wc -l <"$work/requests") - $requests" == 0
}

# clone_history COMMITS: makes $work/history-COMMITS, with one pack and packed refs as any fresh clone has.
clone_history() {
  git init -q --bare --initial-branch main "$work/history-$1.git"
  node "$project/scripts/bench-history.mjs" "$1" | git -C "$work/history-$1.git" fast-import --quiet
  git clone -q --no-local "$work/history-$1.git" "$work/history-$1"
}

# against_log LABEL COMMITS DAYS: times a report on that history's last DAYS days, and `git log` over their commits.
against_log() {
  local repo=$work/history-$2 last=$(($2 / 100)) range report found wanted
  range=v1.$last
  [ "$3" = "$last" ] || range=v1.$((last - $3))..$range
  report="inspan --root $repo health --offline --since $3d --until $(date -ud "2019-12-31 + $last days" +%F)"
  # A report that counted less has not done the work that was timed.
  found=$($report --json | jq -c '.metrics | [.deployment_frequency.count, .lead_time.count]')
  wanted="[$3,$(git -C "$repo" rev-list --count --no-merges "$range")]"
  [ "$found" = "$wanted" ] || { echo "health counted $found deployments and commits, and $wanted are there" >&2 && exit 1; }
  measure 5 3 "$report" "git -C $repo log $range"
  ratio "$1" "${ms[0]}" "${ms[1]}" '<=' 2
}

health() {
  local large
  echo "health --offline on 100,000 commits and 1,000 tags"
  clone_history 100000
  against_log "all of them: health / git log" 100000 1000
  large=${ms[0]}
  # The report also reads the equally long period before, which the yardstick does not.
  against_log "the last half: health / git log" 100000 500
  against_log "the last 90 days: health / git log" 100000 90

  echo "The same on 10,000 commits and 100 tags"
  clone_history 10000
  against_log "all of them: health / git log" 10000 100
  ratio "health, 100,000 / 10,000" "$large" "${ms[0]}" '<=' 12
}

[ $# -gt 0 ] || set -- harness scale routes targets check fleet skills health
for name in "$@"; do
  case $name in
    harness) harness ;;
    scale) scale ;;
    routes) routes ;;
    targets) targets ;;
    check) check ;;
    fleet) fleet ;;
    skills) skills ;;
    health) health ;;
    *) echo "there is no benchmark named $name" >&2 && exit 2 ;;
  esac
done
exit "$missed"
