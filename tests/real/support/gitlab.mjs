// A fake GitLab with merge requests and issues, and its pipelines under the real gitlab-ci-local.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Forge, WRITE_TOKEN } from "./forge.mjs";
import { found } from "./github/http.mjs";
import { npmFile } from "./scratch.mjs";

export const JOB_TOKEN = "dummy-job-token";
export const UPDATE_SCHEDULE = { CI_PIPELINE_SOURCE: "schedule", CI_PIPELINE_SCHEDULE_DESCRIPTION: "inspan update" };
const PROJECT = "/api/v4/projects/:project";

export class FakeGitLab extends Forge {
  issues = [];

  isApi(pathname) {
    return pathname.startsWith("/api/");
  }

  admits(headers) {
    return headers["private-token"] === WRITE_TOKEN;
  }

  #mergeRequest(pull) {
    return {
      iid: pull.number, state: pull.closedAt ? "closed" : "opened", sha: this.headOf(pull),
      source_project_id: pull.fromFork ? 8 : 7, target_project_id: 7, web_url: `${this.origin}/team/app/-/merge_requests/${pull.number}`,
    };
  }

  endpoints() {
    const issue = ({ iid }) => found(this.issues[iid - 1]);
    const author = { id: 1, username: "writer" };
    const created_at = new Date().toISOString();
    return {
      [`GET ${PROJECT}/merge_requests`]: ({ query }) =>
        (query.state === "all" ? this.pulls : this.open()).filter((pull) => pull.source === query.source_branch).map((pull) => this.#mergeRequest(pull)),
      [`POST ${PROJECT}/merge_requests`]: ({ body }) =>
        this.#mergeRequest(this.addPull({ source: body.source_branch, target: body.target_branch, title: body.title, description: body.description })),
      [`PUT ${PROJECT}/merge_requests/:iid`]: ({ params, body }) => {
        const pull = found(this.pulls[params.iid - 1]);
        pull.description = body.description ?? pull.description;
        if (body.state_event === "close") this.close(pull);
        return this.#mergeRequest(pull);
      },

      [`GET ${PROJECT}`]: () => ({ id: 7, path_with_namespace: "team/app", issues_enabled: true, issues_access_level: "enabled", web_url: `${this.origin}/team/app` }),
      [`GET ${PROJECT}/issues`]: ({ query }) =>
        this.issues.filter(({ title, state }) => title.includes(query.search ?? "") && [undefined, "all", state].includes(query.state)),
      [`POST ${PROJECT}/issues`]: ({ body }) => {
        const iid = this.issues.length + 1;
        const web_url = `${this.origin}/team/app/-/issues/${iid}`;
        this.issues.push({ id: 100 + iid, iid, state: "opened", title: body.title, description: body.description, author, created_at, web_url, notes: [] });
        return this.issues.at(-1);
      },
      [`GET ${PROJECT}/issues/:iid`]: ({ params }) => ({ ...issue(params), notes: undefined }),
      [`PUT ${PROJECT}/issues/:iid`]: ({ params, body }) => Object.assign(issue(params), body),
      [`GET ${PROJECT}/issues/:iid/notes`]: ({ params }) => issue(params).notes,
      [`POST ${PROJECT}/issues/:iid/notes`]: ({ params, body }) => {
        const { notes } = issue(params);
        return notes[notes.push({ id: notes.length + 1, body: body.body, author, created_at }) - 1];
      },
    };
  }

  // Runs a pipeline in the repository's checkout. The token is a variable of one environment, as the notice asks.
  pipeline(repo, variables) {
    return ciLocal(repo, [], {
      CI_SERVER_URL: this.origin, CI_API_V4_URL: `${this.origin}/api/v4`, CI_PROJECT_URL: `${this.origin}/team/app`, CI_PROJECT_ID: "7",
      CI_JOB_URL: `${this.origin}/team/app/-/jobs/1`, CI_JOB_TOKEN: JOB_TOKEN, INSPAN_UPDATE_TOKEN: { values: { "harness-update": WRITE_TOKEN } },
      ...variables,
    });
  }
}

async function ciLocal(repo, flags, given) {
  const variables = { CI_COMMIT_BRANCH: "main", CI_DEFAULT_BRANCH: "main", ...given };
  const file = path.join(repo.base, "variables.yml");
  fs.writeFileSync(file, JSON.stringify(variables));
  const always = ["--force-shell-executor", "--no-color", "--no-evaluate-rule-changes", "--variables-file", path.relative(repo.dir, file), "--state-dir", "../state"];
  return repo.start(npmFile(".bin/gitlab-ci-local"), [...always, "--ignore-predefined-vars", Object.keys(variables).join(), ...flags]);
}

// The stage of each job that the pipeline has, by the job's name.
export async function stagesOf(repo, variables) {
  const { status, stdout, stderr } = await ciLocal(repo, ["--list-json"], variables);
  assert.equal(status, 0, stdout + stderr);
  return Object.fromEntries(JSON.parse(stdout).filter((job) => job.when !== "never").map((job) => [job.name, job.stage]));
}
