// GitHub Actions for an installed repository: the real act and gh, the fake GitHub, and a scripted agent.
//
//   const actions = await Actions.start(t, installRoutes(t, "refine"));
//   actions.github.api("writer", "POST", "issues", { title: "A bug", labels: ["refine"] });
//   const runs = await actions.settle(({ task }) => [{ type: "add_comment", body: "Which page?" }]);
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import YAML from "yaml";
import { stubActions } from "./act/stubs.mjs";
import { writeStandInLocks } from "./act/worker.mjs";
import { ACTIONS, APP, FakeGitHub } from "./github.mjs";
import { Scratch } from "./scratch.mjs";

const ROUTER = ".github/workflows/work-router.yml";
export const MODEL_KEY = "sk-made-up-for-these-tests";
export const GATEWAY = "https://gateway.example.com/v1";

export function installRoutes(t, routes, files = {}) {
  const repo = new Scratch(t, files);
  repo.init("--repo", "github", "--routes", routes, "--gateway", GATEWAY, "--model", "demo-1");
  return repo;
}

export class Actions {
  // Added to every job's environment.
  env = { CI_POLL_SECONDS: "0", RETRY_SECONDS: "0" };
  // Set it to make threat detection object.
  threat = false;
  // Set it to have gh-aw skip the agent, as it does once the day's credits are spent.
  capReached = false;
  // Set it in a test that is offline already, so that jobs reach that test's servers on loopback.
  sharesNetwork = false;
  #agent;
  #run;
  #lastRunId = 100;

  // Commits `repo` and makes it the fake GitHub's. `options` are the fake's.
  static async start(t, repo, options) {
    repo.commit();
    return new Actions(repo, await FakeGitHub.start(t, { from: repo.dir, ...options }));
  }

  constructor(repo, github) {
    Object.assign(this, { repo, github, ghAw: path.join(repo.base, "gh-aw"), artifacts: path.join(repo.base, "artifacts") });
    this.stubs = stubActions(path.join(repo.base, "stubs"));
    if (fs.existsSync(repo.path(ROUTER))) {
      this.triggers = YAML.parse(repo.read(ROUTER)).on;
      // act reads workflows from the working tree, and rejects `queue`. Jobs check out the commit.
      repo.write(ROUTER, repo.read(ROUTER).replace(/^ +queue: max\n/gm, ""));
    }
    writeStandInLocks(repo, this.ghAw);
    github.bare.git(["config", "uploadpack.allowFilter", "true"]);
    github.route("POST /scripted/agent", ({ body }) => this.#play(body));
    github.route("POST /scripted/detection", () => assert.ok(!this.threat) ?? {});
  }

  // The agent's job. A script that returns nothing leaves no artifact; one that throws fails the job.
  #play({ worker, allowed, workspace }) {
    const task = fs.readFileSync(path.join(this.ghAw, "task/task.md"), "utf8");
    const onlyReads = fs.existsSync(path.join(this.ghAw, "opencode/plugins/read-only.js"));
    Object.assign(this.#run, { worker, task, onlyReads });
    const file = (name) => path.join(workspace, name);
    const write = (name, text) => {
      fs.mkdirSync(path.dirname(file(name)), { recursive: true });
      fs.writeFileSync(file(name), text);
    };
    const items = this.#agent({ worker, task, file, write });
    // gh-aw drops what the worker does not allow.
    const kept = items?.filter((item) => allowed.split(" ").includes(item.type));
    if (kept) fs.writeFileSync(path.join(this.ghAw, "agent_output.json"), JSON.stringify({ items: kept }));
    return {};
  }

  // Runs the router on one event. Gives { ok, log, event }, and `worker`, `task` and `onlyReads` if an agent ran.
  run(name, payload, agent = () => assert.fail("no agent should run")) {
    this.#agent = agent;
    return this.runWorkflow(ROUTER, name, payload);
  }

  // Runs any workflow on one event. `options` are act's.
  async runWorkflow(file, name, payload, ...options) {
    const { github, repo } = this;
    const [run, eventFile] = [{ event: name }, path.join(repo.base, "event.json")];
    this.#run = run;
    fs.writeFileSync(eventFile, JSON.stringify({ repository: github.repository, ...payload }));
    for (const dir of [this.ghAw, this.artifacts]) {
      fs.rmSync(dir, { recursive: true, force: true });
      fs.mkdirSync(dir);
    }
    const env = {
      ...this.env, ARTIFACTS: this.artifacts, CACHES: path.join(repo.base, "caches"), ORIGIN: github.bare.dir, STUB_APP_TOKEN: github.token(APP),
      STUB_APP_SLUG: APP.replace("[bot]", ""), GITHUB_REPOSITORY: github.fullName, GITHUB_RUN_ID: ++this.#lastRunId,
    };
    const secrets = { GITHUB_TOKEN: github.token(ACTIONS), BOT_APP_ID: "app-id", BOT_PRIVATE_KEY: "app-key", OPENAI_API_KEY: MODEL_KEY };
    const flags = (flag, values) => Object.entries(values).flatMap(([key, value]) => [flag, `${key}=${value}`]);
    // With no network of their own, the jobs reach only the fake's socket.
    const { status, stdout, stderr } = await github.run("unshare", [
      ...(this.sharesNetwork ? [] : ["--net"]), ...(process.getuid() === 0 ? [] : ["--map-root-user"]),
      // Rarely, act waits for ever on the terminal of a step that has ended. QUIT makes it show where.
      "timeout", "--foreground", "--signal=QUIT", "300",
      "act", name, "--eventpath", eventFile, "--workflows", file, ...options, "--platform", "ubuntu-latest=-self-hosted",
      "--action-offline-mode", "--no-skip-checkout", "--container-daemon-socket", "-", "--no-cache-server",
      "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1",
      ...this.stubs, ...flags("--env", env), ...flags("--secret", secrets), "--var", `DAILY_CAP_REACHED=${this.capReached}`,
    ], { cwd: repo.dir, env: { PATH: repo.env.PATH, ACT_DISABLE_VERSION_CHECK: "1", GH_TOKEN: undefined, GH_REPO: undefined } });
    // Whatever a person does next happens later than this run.
    github.clockOffsetMs += 2000;
    const log = `${stdout}${stderr}`.split("\n").filter((line) => !/LocalRepositoryCache|⭐|✅|⚙|Cleaning up/.test(line));
    return Object.assign(run, { ok: status === 0, log: log.join("\n") });
  }

  schedule(cron, agent) {
    return this.run("schedule", { schedule: cron }, agent);
  }

  // Runs the router on each waiting event that it subscribes to, and on those that this causes.
  // Every run must be green, unless `red` is set. The bot's own events are dropped unless `bots` is.
  async settle(agent, { red = false, bots = false } = {}) {
    const runs = [];
    while (this.github.webhooks.length > 0) {
      const { name, payload } = this.github.webhooks.shift();
      if (!(name in this.triggers) || this.triggers[name]?.types?.includes(payload.action) === false) continue;
      if (!bots && payload.sender.type === "Bot" && name !== "workflow_dispatch") continue;
      runs.push(await this.run(name, payload, agent));
      assert.ok(red || runs.at(-1).ok, runs.at(-1).log);
      assert.ok(runs.length < 25, "the routes keep starting each other");
    }
    return runs;
  }

  // Forgets the events that setting a scene has caused.
  forget() {
    this.github.webhooks.length = 0;
    this.github.clockOffsetMs += 2000;
  }
}
