// A stateful fake of GitHub's REST API for one repository, served on a unix socket to the real `gh`.
// With `tls` it is served through a proxy on loopback instead, which inspan's own client can use too.
// Its git data is a real bare repository, so scripts can fetch from it and push to it.
//
//   const github = await FakeGitHub.start(t, { from: scratch.dir });
//   const { number } = github.api("maintainer", "POST", "issues", { title: "A bug" });
//   await github.run("gh", ["api", `repos/acme/demo/issues/${number}`], { as: "writer" });
//
// The server shares the test's event loop: run its clients with `github.run`, never with spawnSync.
import { execFile } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { actionEndpoints, addRun } from "./github/actions.mjs";
import { BareRepository } from "./github/bare.mjs";
import { gitEndpoints } from "./github/git.mjs";
import { graphqlEndpoints } from "./github/graphql.mjs";
import { HttpError, Reply, compile, notFound, page, refusal } from "./github/http.mjs";
import { issueEndpoints } from "./github/issues.mjs";
import { startProxy } from "./github/proxy.mjs";
import { pullEndpoints, syncPulls } from "./github/pulls.mjs";
import { repositoryEndpoints } from "./github/repository.mjs";
import { reviewEndpoints } from "./github/reviews.mjs";

export { HttpError, Reply, addRun, page };

export const ACTIONS = "github-actions[bot]";
export const APP = "demo-bot[bot]";
const ROLES = ["none", "read", "triage", "write", "maintain", "admin"];

// An enterprise's server has its API below a prefix, and nothing of it outside.
function belowApi({ host, pathname }) {
  if (host === "api.github.com") return pathname;
  return pathname.match(/^\/api(?:\/v3|(?=\/graphql$))(.*)/)?.[1] ?? `/website${pathname}`;
}

export class FakeGitHub {
  // Tests may read and edit all of this state.
  users = new Map();
  labels = [];
  issues = [];
  comments = [];
  pulls = [];
  checkRuns = [];
  statuses = [];
  runs = [];
  releases = [];
  runners = [];
  secrets = [];
  organizationSecrets = [];
  actions = { enabled: true, allowed_actions: "all" };
  workflowPermissions = { default_workflow_permissions: "read", can_approve_pull_request_reviews: true };
  // { workflow, ref, inputs, login } for each workflow dispatch.
  dispatches = [];
  // { name, payload } for each event that would start a workflow.
  webhooks = [];
  // { login, method, host, path, query, body, status, fault } for each request that was served.
  requests = [];
  // Added to the real time. A negative value makes what is written next look old.
  clockOffsetMs = 0;

  #endpoints = [];
  #hooks = [];
  #lastId = 1000;
  #proxyEnv = {};

  // `from` is a git repository whose branches are copied; without it, main holds one commit.
  static async start(t, { from, tls, owner = "acme", name = "demo" } = {}) {
    const github = new FakeGitHub(owner, name, from);
    const server = http.createServer((request, response) => github.#serve(request, response));
    await new Promise((resolve) => server.listen(github.socket, resolve));
    t.after(() => {
      server.closeAllConnections();
      server.close();
      fs.rmSync(github.base, { recursive: true, force: true });
    });
    if (tls) {
      github.#proxyEnv = await startProxy(t, server, github.base);
      fs.writeFileSync(path.join(github.configDir, "config.yml"), 'version: "1"\n');
    }
    return github;
  }

  constructor(owner, name, from) {
    this.base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "github-")));
    this.socket = path.join(this.base, "api.sock");
    this.configDir = path.join(this.base, "gh");
    fs.mkdirSync(this.configDir);
    fs.writeFileSync(path.join(this.configDir, "config.yml"), `version: "1"\nhttp_unix_socket: ${this.socket}\n`);

    this.fullName = `${owner}/${name}`;
    this.url = `https://github.com/${this.fullName}`;
    this.repository = {
      id: 1, name, full_name: this.fullName, owner: { login: owner, type: "Organization" }, html_url: this.url,
      private: true, visibility: "private", fork: false, archived: false, has_issues: true, default_branch: "main",
      allow_squash_merge: true, allow_merge_commit: true, allow_rebase_merge: true, allow_auto_merge: false,
      delete_branch_on_merge: false,
    };
    this.bare = new BareRepository(path.join(this.base, "origin.git"), () => this.now());
    if (from) this.bare.git(["fetch", "-q", from, "+refs/heads/*:refs/heads/*"]);
    else this.bare.commit("main", { "README.md": "demo\n" });

    const roles = { maintainer: "admin", writer: "write", outsider: "read", [ACTIONS]: "write", [APP]: "write" };
    for (const [login, role] of Object.entries(roles)) this.addUser(login, role);
    const groups = [repositoryEndpoints, issueEndpoints, pullEndpoints, reviewEndpoints, gitEndpoints, actionEndpoints, graphqlEndpoints];
    for (const register of groups) register(this);
  }

  // `role` is one of ROLES. A login that ends in `[bot]` is an App.
  addUser(login, role) {
    const account = { login, id: this.nextId(), type: login.endsWith("[bot]") ? "Bot" : "User" };
    this.users.set(login, { account, role });
  }

  token(login) {
    return `token-${login.replace("[bot]", ".bot")}`;
  }

  // What `gh` needs to act as `login`, and git to find the bare repository at `${github.url}.git`.
  env(login = "maintainer") {
    return {
      GH_CONFIG_DIR: this.configDir, GH_TOKEN: this.token(login), GH_REPO: this.fullName,
      GH_NO_UPDATE_NOTIFIER: "1", GH_TELEMETRY: "false", RETRY_SECONDS: "0", GIT_ALLOW_PROTOCOL: "file", GIT_CONFIG_COUNT: "2",
      GIT_CONFIG_KEY_0: `url.${this.bare.dir}.insteadOf`, GIT_CONFIG_VALUE_0: `${this.url}.git`,
      GIT_CONFIG_KEY_1: `url.${this.bare.dir}.insteadOf`, GIT_CONFIG_VALUE_1: this.url,
      ...this.#proxyEnv,
    };
  }

  // Resolves to { status, stdout, stderr }, whatever the exit code. The promise has the process as `child`.
  run(program, args, { as, env, input = "", cwd = this.base, ...options } = {}) {
    const { promise, resolve, reject } = Promise.withResolvers();
    const environment = { PATH: process.env.PATH, HOME: this.base, ...this.env(as), ...env };
    const settings = { cwd, env: environment, maxBuffer: 1 << 26, timeout: 600_000, ...options };
    const child = execFile(program, args, settings, (error, stdout, stderr) =>
      typeof error?.code === "string" ? reject(error) : resolve({ status: child.exitCode, stdout, stderr }));
    // A program may exit without reading its input.
    child.stdin.on("error", () => {}).end(input);
    return Object.assign(promise, { child });
  }

  // Calls an endpoint directly, to set a scene or read one, and throws an HttpError on failure.
  // A path without a leading slash is below the repository. Lists come whole, and nothing is logged.
  api(login, method, target, body = {}) {
    const url = new URL(this.#absolute(target), "https://api.github.com");
    return structuredClone(this.#answer({ login, method, url, body, whole: true }).body);
  }

  // Adds an endpoint, or replaces one: `route("GET issues/:number", handler)`. `*name` also spans slashes.
  // The handler gets { params, query, body, user, url } and returns a body, a Reply or `page(request, list)`.
  // `needs` is one of ROLES, or "no login".
  route(pattern, handler, { needs = "read" } = {}) {
    this.#endpoints.unshift({ match: this.#matcher(pattern), handler, needs });
  }

  // Awaits `hook(request)` before each matching request on the socket. Returns a function that removes it.
  before(pattern, hook) {
    const entry = { match: this.#matcher(pattern), hook };
    this.#hooks.push(entry);
    return () => (this.#hooks = this.#hooks.filter((other) => other !== entry));
  }

  // Makes matching requests fail, `times` times. Returns a function that ends it.
  // `status` may be "drop", for no answer, or "cut", for half of one. With `applied`, the request takes effect first.
  fail(pattern, status, { times = Infinity, ...fault } = {}) {
    return this.before(pattern, (request) => {
      if (times-- > 0) request.fault = { status, ...fault };
    });
  }

  // Makes one request in five fail, in each of the ways that pass by themselves. One seed gives one sequence.
  // A request that has failed thrice in a row is let through, so that no seed outlasts the retries.
  beFlaky(seed) {
    const faults = [
      { status: 500 }, { status: 502, applied: true }, { status: "drop" }, { status: "drop", applied: true },
      { status: 429, headers: { "retry-after": "0" } }, { status: 403, message: "You have exceeded a secondary rate limit." },
    ];
    const draw = (count) => (seed = (seed * 48271) % 2147483647) % count;
    const streaks = new Map();
    return this.before("* /*any", (request) => {
      const key = `${request.method} ${request.path}`;
      const fails = !request.path.startsWith("/scripted/") && draw(5) === 0 && !(streaks.get(key) >= 3);
      streaks.set(key, fails ? (streaks.get(key) ?? 0) + 1 : 0);
      if (fails) request.fault ??= faults[draw(faults.length)];
    });
  }

  nextId() {
    return ++this.#lastId;
  }

  now() {
    return new Date(Date.now() + this.clockOffsetMs).toISOString().replace(/\.\d+Z$/, "Z");
  }

  hasRole(login, role) {
    return ROLES.indexOf(this.users.get(login)?.role) >= ROLES.indexOf(role);
  }

  association({ login, type }) {
    return type === "User" && this.hasRole(login, "triage") ? "COLLABORATOR" : "NONE";
  }

  // GITHUB_TOKEN starts no workflow, except by a dispatch.
  emit(name, sender, fields) {
    if (sender.login === ACTIONS && name !== "workflow_dispatch") return;
    this.webhooks.push({ name, payload: structuredClone({ ...fields, repository: this.repository, sender }) });
  }

  #absolute(target) {
    return target.startsWith("/") ? target : `/repos/${this.fullName}/${target}`.replace(/\/$/, "");
  }

  #matcher(pattern) {
    const [method, target = ""] = pattern.split(" ");
    return compile(method, this.#absolute(target));
  }

  #answer(request) {
    const { login, method, url, isAnonymous } = request;
    const endpoint = this.#endpoints.find(({ match }) => match(method, belowApi(url)));
    const isOpen = endpoint?.needs === "no login";
    if (!this.users.has(login) && !(isOpen && isAnonymous)) throw new HttpError(401, "Bad credentials");
    if (!endpoint) throw notFound();
    const { match, handler, needs } = endpoint;
    if (!isOpen) {
      if (needs !== "none" && !this.hasRole(login, "read")) throw notFound();
      if (!this.hasRole(login, needs)) throw new HttpError(403, `Must have ${needs} rights to Repository.`);
    }
    syncPulls(this);
    const [params, query] = [match(method, belowApi(url)), Object.fromEntries(url.searchParams)];
    const result = handler({ ...request, params, query, user: this.users.get(login)?.account });
    return result instanceof Reply ? result : new Reply(200, result);
  }

  async #serve(incoming, response) {
    const url = new URL(incoming.url, `https://${incoming.socket.encrypted ? incoming.headers.host : "api.github.com"}`);
    const token = incoming.headers.authorization?.split(" ").at(-1);
    const login = [...this.users.keys()].find((candidate) => this.token(candidate) === token);
    const entry = { login, method: incoming.method, host: url.host, path: belowApi(url), query: Object.fromEntries(url.searchParams) };
    this.requests.push(entry);
    let reply;
    try {
      const text = Buffer.concat(await incoming.toArray()).toString();
      entry.body = text ? JSON.parse(text) : {};
      for (const { match, hook } of this.#hooks) if (match(entry.method, entry.path)) await hook(entry);
      if (!entry.fault || entry.fault.applied) reply = this.#answer({ login, isAnonymous: !token, method: entry.method, url, body: entry.body, accept: incoming.headers.accept });
    } catch (error) {
      const status = error instanceof HttpError ? error.status : 500;
      const message = status === 500 ? error.stack : error.message;
      reply = new Reply(status, { message, errors: error.errors, status: String(status) });
    }
    if (typeof entry.fault?.status === "number") reply = refusal(entry.fault);
    entry.status = entry.fault?.status ?? reply.status;
    if (entry.status === "drop") return response.destroy();
    const raw = typeof reply.body === "string";
    const type = raw ? "text/plain" : "application/json";
    response.writeHead(reply.status, { "content-type": `${type}; charset=utf-8`, ...reply.headers });
    const content = raw ? reply.body : JSON.stringify(reply.body);
    if (entry.status === "cut") response.write(content?.slice(0, content.length / 2) ?? "", () => response.destroy());
    else response.end(content);
  }
}
