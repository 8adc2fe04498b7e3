#!/usr/bin/env bash
# What CI said about one commit, read from GitHub. Whoever called the gate is not believed.

# The job that calls the gate checks nothing, and its failure is what the gate's schedule makes up for.
CALLER_JOB=dispatch-merge-gate

# ci_result SHA prints success, failure, pending or none. The jobs are left in ci-jobs.json.
ci_result() {
  local runs id
  # A commit can have a run for each event. The newest of each counts, and all of those must pass.
  runs=$(list "actions/runs?head_sha=$1" workflow_runs | jq --arg sha "$1" '
    map(select(.name == env.CI_NAME and .head_sha == $sha and .head_repository.full_name == env.GITHUB_REPOSITORY))
    | group_by([.path, .event]) | map(max_by(.id))')
  if [ "$(jq 'any(.status != "completed")' <<<"$runs")" = true ]; then
    echo pending
    return
  fi
  for id in $(jq '.[].id' <<<"$runs"); do
    list "actions/runs/$id/jobs" jobs
  done | jq -s 'add // []' >"$WORK/all-jobs.json"
  jq --arg caller "$CALLER_JOB" 'map(select(.name != $caller))' "$WORK/all-jobs.json" >"$WORK/ci-jobs.json"
  jq -r --arg caller "$CALLER_JOB" --slurpfile all "$WORK/all-jobs.json" --slurpfile jobs "$WORK/ci-jobs.json" '
    def red: .conclusion | IN("failure", "timed_out");
    def not_passed: .id as $run | [$all[0][] | select(.run_id == $run and (.conclusion | IN("success", "skipped") | not)).name];
    if all(.conclusion == "success" or (red and not_passed == [$caller])) and any($jobs[0][]; .conclusion == "success") then "success"
    elif any(red) and any($jobs[0][]; red) then "failure"
    else "none" end' <<<"$runs"
}

# CI's last job calls the gate, so its run has not ended yet. Waits up to two minutes for that.
settled_ci_result() {
  local result
  for _ in {1..12}; do
    result=$(ci_result "$1")
    [ "$result" = pending ] || break
    sleep "${CI_POLL_SECONDS:-10}"
  done
  echo "$result"
}

quote_failed_jobs() {
  local id raw=()
  # Logs are coloured, and a recent gh must be told to print that. The colours are removed below.
  [[ $(gh api --help) != *--allow-escape-sequences* ]] || raw=(--allow-escape-sequences)
  for id in $(jq 'map(select(.conclusion | IN("failure", "timed_out")))[:5][].id' "$WORK/ci-jobs.json"); do
    {
      jq -r --argjson id "$id" '.[] | select(.id == $id).name' "$WORK/ci-jobs.json"
      api_unless "404|410" "actions/jobs/$id/logs" "${raw[@]}" | tail -n 300
    } | jq -Rs '{what: "a failed job and the end of its log", text: gsub("\u001b\\[[0-9;]*[a-zA-Z]"; "")}' | quote
  done
}
