// The loop pack in a scratch repository, with its agents acting on the fake GitHub as one account.
import assert from "node:assert/strict";
import { ACTIONS, FakeGitHub, addRun } from "./github.mjs";
import { Scratch } from "./scratch.mjs";

export const ACCOUNT = "writer";
const HOUR_MS = 3_600_000;

// `settings` are keys below `loop`.
export function installLoop(t, settings = {}, files = {}) {
  const repo = new Scratch(t, files);
  repo.init("--repo", "github");
  repo.inspan("add", "loop");
  for (const [key, value] of Object.entries(settings)) repo.inspan("config", "set", `loop.${key}`, value);
  return repo;
}

export class Fleet {
  static async start(t, settings) {
    const repo = installLoop(t, settings);
    repo.commit();
    return new Fleet(repo, await FakeGitHub.start(t, { from: repo.dir }));
  }

  constructor(repo, github) {
    Object.assign(this, { repo, github, bare: github.bare });
  }

  // Starts loop.sh, and gives its result whatever the exit code.
  attempt(agent, args, { input = "Because.", as = ACCOUNT } = {}) {
    const script = ".agents/skills/loop-protocol/scripts/loop.sh";
    return this.github.run("bash", [script, "--agent", agent, ...args.map(String)], { as, input, cwd: this.repo.dir });
  }

  async run(agent, ...args) {
    const { status, stdout, stderr } = await this.attempt(agent, args);
    assert.equal(status, 0, stderr);
    return stdout ? JSON.parse(stdout) : undefined;
  }

  async refused(agent, args, reason, options) {
    const { status, stderr } = await this.attempt(agent, args, options);
    assert.match(stderr, reason);
    assert.equal(status, 2);
  }

  // The script of a route, as its job runs it.
  async route(name, args = [], expected = 0) {
    const options = { as: ACTIONS, cwd: this.repo.dir, env: { GITHUB_REPOSITORY: this.github.fullName } };
    const { status, stdout, stderr } = await this.github.run("bash", [`.github/actions/loop/${name}.sh`, ...args.map(String)], options);
    assert.equal(status, expected, stdout + stderr);
    return stdout + stderr;
  }

  // What follows happens that long ago.
  hoursAgo(hours) {
    this.github.clockOffsetMs = -hours * HOUR_MS;
  }

  issue(labels = ["ready"], author = "maintainer") {
    const { number } = this.github.api(author, "POST", "issues", { title: "A task", body: "Do it." });
    this.github.api("maintainer", "POST", `issues/${number}/labels`, { labels });
    return number;
  }

  // A new issue, taken by `agent` as far as an open pull request. Gives { issue, branch, pull, commit }.
  async propose(agent, files = { [`src/${agent}.txt`]: "work\n" }) {
    this.issue();
    const { issue, branch } = await this.run(agent, "claim");
    const commit = this.bare.commit(branch, files);
    const { pull } = await this.run(agent, "open", "Do the task");
    return { issue, branch, pull, commit };
  }

  // A verdict posted without loop.sh, so without its checks.
  postVerdict(login, { pull, commit }, agent, prefix = "") {
    const body = `${prefix}<!-- loop-verdict: approve agent=${agent} commit=${commit} -->\nFine.`;
    this.github.api(login, "POST", `pulls/${pull}/reviews`, { event: "COMMENT", commit_id: commit, body });
  }

  ci(head_sha, test = "success", fields = {}) {
    return addRun(this.github, { name: "CI", head_sha, jobs: { test }, ...fields });
  }

  get(target) {
    return this.github.api("maintainer", "GET", target);
  }

  labels(number) {
    return this.get(`issues/${number}`).labels.map((label) => label.name).sort();
  }

  comments(number) {
    return this.get(`issues/${number}/comments`).map(({ body }) => body);
  }

  // The states of the bridge's reviews.
  approvals(pull) {
    return this.get(`pulls/${pull}/reviews`).filter(({ user }) => user.login === ACTIONS).map(({ state }) => state);
  }

  merged(pull) {
    return this.get(`pulls/${pull}`).merged;
  }
}
