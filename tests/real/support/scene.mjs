// What people and CI do on a repository with the routes installed, and what an agent may answer.
import { Actions, installRoutes } from "./act.mjs";
import { ACTIONS, APP, addRun } from "./github.mjs";

export const say = {
  comment: (body) => ({ type: "add_comment", body }),
  story: (body) => ({ type: "update_issue", body, operation: "replace" }),
  pull: (title, body = "What changed.") => ({ type: "create_pull_request", title, body }),
  verdict: (event, body = "The reasons.") => ({ type: "submit_pull_request_review", event, body }),
  labels: (...labels) => ({ type: "add_labels", labels }),
};

export class Scene {
  // `settings` are keys below `workflows`.
  static async start(t, routes, settings = {}) {
    const repo = installRoutes(t, routes, { "src/app.txt": "one\n", ".gitignore": "build/\n" });
    // The scripted agent leaves no figures, so each of its runs counts as a whole cap.
    for (const [key, value] of Object.entries({ maxDailyCost: "1000", ...settings })) repo.inspan("config", "set", `workflows.${key}`, value);
    return new Scene(await Actions.start(t, repo));
  }

  constructor(actions) {
    Object.assign(this, { actions, github: actions.github, bare: actions.github.bare });
  }

  // Handles the waiting events, and gives the runs in which an agent ran.
  async settle(agent, options) {
    this.runs = await this.actions.settle(agent, options);
    this.log = this.runs.map((run) => run.log).join("\n");
    return this.runs.filter((run) => run.worker);
  }

  // An issue that nothing has reacted to.
  issue(login, body, title = "The total is wrong") {
    const { number } = this.github.api(login, "POST", "issues", { title, body });
    this.actions.forget();
    return number;
  }

  label(number, name, login = "writer") {
    this.github.api(login, "POST", `issues/${number}/labels`, { labels: [name] });
  }

  unlabel(number, name) {
    this.github.api("writer", "DELETE", `issues/${number}/labels/${name}`);
  }

  comment(number, login, body) {
    this.github.api(login, "POST", `issues/${number}/comments`, { body });
  }

  edit(number, login, fields) {
    this.github.api(login, "PATCH", `issues/${number}`, fields);
  }

  get(target) {
    return this.github.api("maintainer", "GET", target);
  }

  labels(number) {
    return this.get(`issues/${number}`).labels.map((label) => label.name).sort();
  }

  botSaid(number) {
    return this.get(`issues/${number}/comments`).filter(({ user }) => user.login === APP).map(({ body }) => body);
  }

  pulls() {
    return this.get("pulls?state=all&direction=asc");
  }

  // An open pull request from a new branch, that nothing has reacted to.
  pull(files, { login = APP, ...fields } = {}) {
    const head = `agent/${this.github.nextId()}`;
    this.bare.commit(head, files);
    const { number } = this.github.api(login, "POST", "pulls", { title: "A change", head, base: "main", ...fields });
    this.actions.forget();
    return number;
  }

  head(number) {
    return this.get(`pulls/${number}`).head;
  }

  push(number, files) {
    return this.bare.commit(this.head(number).ref, files);
  }

  merged(number) {
    return this.get(`pulls/${number}`).merged;
  }

  ci(number, fields = {}) {
    return addRun(this.github, { name: "App: CI", head_sha: this.head(number).sha, ...fields });
  }

  dispatch(inputs, login = ACTIONS) {
    this.github.api(login, "POST", "actions/workflows/work-router.yml/dispatches", { ref: "main", inputs });
  }

  // What CI's last job does. Gives the runs in which an agent ran.
  gate(number, agent, options) {
    this.dispatch({ operation: "merge-gate", "pr-number": String(number) });
    return this.settle(agent, options);
  }
}
