// Checks, statuses, workflow runs and the Actions settings.
import path from "node:path";
import YAML from "yaml";
import { HttpError, countedPage, created, found, noContent, page, requireFields } from "./http.mjs";

// Records a workflow run, with a job and a check run for each entry of `jobs` (name to conclusion; null is running).
export function addRun(github, { name, head_sha, jobs = { test: "success" }, log = "", ...fields }) {
  const progress = (conclusion) => ({ status: conclusion ? "completed" : "in_progress", conclusion });
  const results = Object.values(jobs);
  const conclusion = results.includes(null) ? null : (results.find((result) => !["success", "skipped"].includes(result)) ?? "success");
  const id = github.nextId();
  const run = {
    id, name, head_sha, head_branch: null, event: "pull_request", path: ".github/workflows/ci.yml", run_attempt: 1,
    check_suite_id: github.nextId(), created_at: github.now(), updated_at: github.now(), pull_requests: [],
    html_url: `${github.url}/actions/runs/${id}`, head_repository: github.repository, ...progress(conclusion), ...fields,
  };
  const checks = Object.entries(jobs).map(([job, result]) => ({
    id: github.nextId(), name: job, head_sha, ...progress(result), app: { slug: "github-actions" }, check_suite: { id: run.check_suite_id },
  }));
  const runJobs = checks.map((check) => ({ id: check.id, run_id: id, name: check.name, head_sha, steps: [], ...progress(check.conclusion) }));
  Object.defineProperties(run, { jobs: { value: runJobs }, log: { value: log } });
  github.checkRuns.push(...checks);
  github.runs.push(run);
  return run;
}

export function actionEndpoints(github) {
  const { bare } = github;
  const [write, admin] = [{ needs: "write" }, { needs: "admin" }];
  const shaOf = ({ params }) => found(bare.resolve(params.ref));
  const runOf = ({ params }) => found(github.runs.find((run) => run.id === Number(params.id)));
  const statusesOf = (request) => github.statuses.filter((status) => status.sha === shaOf(request)).reverse();

  github.route("GET commits/*ref/check-runs", (request) => {
    const { check_name: name, filter = "latest" } = request.query;
    const sha = shaOf(request);
    const all = github.checkRuns.filter((check) => check.head_sha === sha && (!name || check.name === name));
    const latest = new Map(all.map((check) => [`${check.check_suite?.id} ${check.name}`, check]));
    return countedPage(request, "check_runs", (filter === "all" ? all : [...latest.values()]).reverse());
  });
  github.route("POST check-runs", ({ user, body }) => {
    if (user.type !== "Bot") throw new HttpError(403, "You must authenticate via a GitHub App.");
    requireFields(body, "name", "head_sha");
    const app = { slug: user.login.replace("[bot]", "") };
    const status = body.conclusion ? "completed" : "queued";
    github.checkRuns.push({ id: github.nextId(), status, conclusion: null, app, check_suite: { id: user.id }, ...body });
    return created(github.checkRuns.at(-1));
  }, write);
  github.route("POST statuses/:ref", (request) => {
    requireFields(request.body, "state");
    const defaults = { id: github.nextId(), context: "default", description: null, target_url: null, created_at: github.now() };
    github.statuses.push({ ...defaults, ...request.body, sha: shaOf(request), creator: request.user });
    return created(github.statuses.at(-1));
  }, write);
  github.route("GET commits/*ref/statuses", (request) => page(request, statusesOf(request)));
  // With no status at all, the combined state is `pending`. This view does not say who set each one.
  github.route("GET commits/*ref/status", (request) => {
    const latest = [...new Map(statusesOf(request).reverse().map((status) => [status.context, { ...status, creator: undefined }])).values()];
    const any = (...states) => latest.some((status) => states.includes(status.state));
    const state = any("error", "failure") ? "failure" : any("pending") || !latest.length ? "pending" : "success";
    return page(request, latest, (statuses) => ({ state, sha: shaOf(request), total_count: latest.length, statuses }));
  });

  function listRuns(request) {
    const { head_sha, branch, event, status } = request.query;
    const wanted = Object.entries({ head_sha, head_branch: branch, event }).filter(([, value]) => value);
    const { file } = request.params;
    const runs = github.runs.filter((run) => wanted.every(([key, value]) => run[key] === value) &&
      (!status || [run.status, run.conclusion].includes(status)) && (!file || path.basename(run.path) === file));
    return countedPage(request, "workflow_runs", runs.reverse());
  }
  github.route("GET actions/runs", listRuns);
  github.route("GET actions/workflows/:file/runs", listRuns);
  github.route("GET actions/runs/:id", runOf);
  github.route("GET actions/runs/:id/jobs", (request) => countedPage(request, "jobs", runOf(request).jobs));
  github.route("GET actions/jobs/:id/logs", ({ params }) => found(github.runs.find((run) => run.jobs.some((job) => job.id === Number(params.id)))).log);

  // The workflow and its inputs must exist in the bare repository, as they must on GitHub.
  github.route("POST actions/workflows/:file/dispatches", ({ params, body, user }) => {
    requireFields(body, "ref");
    const refuse = (message) => new HttpError(422, message);
    if (!bare.resolve(body.ref)) throw refuse(`No ref found for: ${body.ref}`);
    const workflow = `.github/workflows/${params.file}`;
    const { on } = YAML.parse(found(bare.read(body.ref, workflow)));
    if (on?.workflow_dispatch === undefined) throw refuse("Workflow does not have 'workflow_dispatch' trigger");
    const declared = on.workflow_dispatch?.inputs ?? {};
    const inputs = body.inputs ?? {};
    for (const [name, value] of Object.entries(inputs)) {
      if (!(name in declared)) throw refuse(`Unexpected inputs provided: ["${name}"]`);
      if (declared[name].options?.includes(value) === false) throw refuse(`Provided value '${value}' for input '${name}' not in the list of allowed values`);
    }
    const missing = Object.keys(declared).find((name) => declared[name].required && !("default" in declared[name]) && !(name in inputs));
    if (missing) throw refuse(`Required input '${missing}' not provided`);
    github.dispatches.push({ workflow: params.file, ref: body.ref, inputs, login: user.login });
    if (params.file === "work-router.yml") {
      const number = inputs["issue-number"] || inputs["pr-number"];
      const name = `Route: ${inputs.operation}${number ? ` #${number}` : ""}`;
      addRun(github, { name, display_title: name, head_sha: bare.resolve(body.ref), event: "workflow_dispatch", path: workflow, jobs: {} });
    }
    github.emit("workflow_dispatch", user, { workflow, ref: `refs/heads/${body.ref}`, inputs });
    return noContent();
  }, write);

  for (const [target, field] of [["actions/permissions", "actions"], ["actions/permissions/workflow", "workflowPermissions"]]) {
    github.route(`GET ${target}`, () => github[field], admin);
    github.route(`PUT ${target}`, ({ body }) => {
      Object.assign(github[field], body);
      return noContent();
    }, admin);
  }
  for (const [target, field] of [["actions/secrets", "secrets"], ["actions/organization-secrets", "organizationSecrets"]]) {
    github.route(`GET ${target}`, (request) => countedPage(request, "secrets", github[field].map((name) => ({ name }))), write);
  }
  github.route("GET actions/runners", (request) => countedPage(request, "runners", github.runners), admin);
}
