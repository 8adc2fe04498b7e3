// The real OpenCode, wired as a worker wires it, against a scripted gateway.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { agentSteps, readWorker } from "./support/act/worker.mjs";
import { ScriptedModel } from "./support/model.mjs";
import { OpenCode1, VERSIONS } from "./support/opencode.mjs";
import { Scratch } from "./support/scratch.mjs";

// Each server leaves a file if it is started, which would then show in the patch.
const server = (name) => JSON.stringify({ type: "local", command: ["touch", `started-${name}`] });

const projectConfig = (shell) => `\uFEFF{
  // The team's own choices, which must not reach CI.
  "mcp": { "ours": ${server("ours")}, "kept": ${server("kept")}, /* "old": {}, */ },
  "$schema": "https://opencode.ai/config.json",
  "model": "mock/base",
  "permission": { "webfetch": "allow", "*": "${shell}", "bash": "${shell}" },
}
`;

// What gh-aw's engine definition passes in OPENCODE_CONFIG_CONTENT: its proxy as the only provider.
function forcedProvider(OpenCode, gateway, id) {
  const [connection, models] = [{ baseURL: gateway.url, apiKey: "awf-proxy" }, { [id]: { name: id } }];
  const permissions = [{ action: "*", resource: "*", effect: "allow" }];
  const policies = [["*", "deny"], ["awf-proxy", "allow"]].map(([resource, effect]) => ({ action: "provider.use", resource, effect }));
  const first = {
    enabled_providers: ["awf-proxy"], permission: "allow", agent: { build: { permission: "allow" } },
    provider: { "awf-proxy": { npm: "@ai-sdk/openai-compatible", options: connection, models } },
  };
  const second = {
    experimental: { policies }, permissions, agents: { build: { permissions } },
    providers: { "awf-proxy": { package: "@opencode/ai/providers/openai-compatible", settings: connection, models } },
  };
  return JSON.stringify({ model: `awf-proxy/${id}`, ...(OpenCode === OpenCode1 ? first : second) });
}

// Loads the skills that the prompt names, and then delegates, as pc-plan-goal would.
function script(turn) {
  if (turn.user.includes("Write the code.")) return turn.results.length === 0 ? turn.shell("echo built > built.txt") : undefined;
  const skills = [...turn.user.matchAll(/skill `([\w-]+)`/g)].map(([, name]) => turn.skill(name));
  return [...skills, turn.subagent("fullstack-engineer.fast", "Write the code.")][turn.results.length];
}

for (const OpenCode of VERSIONS) {
  for (const forced of [false, true]) {
    test(`${OpenCode.title} runs a worker on ${forced ? "gh-aw's forced provider" : "opencode.ci.json's gateway"}`, async (t) => {
      const gateway = await ScriptedModel.start(t, script);
      // On OpenCode 2 a project's `ask` beats opencode.ci.json, and it is gh-aw's own rule that lifts it.
      const repo = new Scratch(t, { "opencode.jsonc": projectConfig(OpenCode === OpenCode1 || forced ? "ask" : "allow") });
      const tiers = ["plan", "build", "fast"].flatMap((tier) => [`--${tier}-model`, `mock/team-${tier}`]);
      repo.init("--repo", "github", "--routes", "implement", "--gateway", gateway.url, "--model", "org/ci-model", "--tools", "codegraph", ...tiers);
      repo.inspan("add", "autopilot");
      repo.write(".opencode/opencode.json", `{ "$schema": "https://opencode.ai/config.json", "mcp": { "servers": { "newer": ${server("newer")} } } }`);
      repo.write("opencode.ci.json", repo.read("opencode.ci.json").replace("{", `{ "mcp": { "kept": ${server("kept")} },`));
      repo.commit();

      const ghAw = path.join(repo.base, "gh-aw");
      const local = (text) => text.replaceAll("/tmp/gh-aw", ghAw);
      fs.mkdirSync(path.join(ghAw, "task"), { recursive: true });
      fs.writeFileSync(path.join(ghAw, "task/base"), repo.git("rev-parse", "HEAD"));
      const worker = repo.path(".github/workflows/agent-implement.md");
      const { head, prompt } = readWorker(worker);
      const { before, after } = agentSteps(worker);
      const runSteps = (steps) => steps.filter((step) => step.run).forEach((step) =>
        repo.succeed("bash", ["-ec", local(step.run)], { env: { RUNNER_TEMP: repo.base } }));

      runSteps(before);
      const { mcp } = JSON.parse(fs.readFileSync(path.join(ghAw, "opencode/opencode.json")));
      for (const name of ["codegraph", "agentic-workflow-kit"]) assert.equal(mcp[name]?.enabled, false, name);
      const id = head.model.replace("openai/", "");
      const env = {
        ...JSON.parse(local(JSON.stringify(head.engine.env))), GITHUB_ACTIONS: "true", OPENAI_API_KEY: "team-key",
        ...(forced && { OPENCODE_CONFIG_CONTENT: forcedProvider(OpenCode, gateway, id) }),
      };
      const opencode = new OpenCode(t, repo, gateway, { env, models: ["team-plan", "team-build", "team-fast"] });
      await opencode.prompt(prompt.trim(), "--agent", "build", ...(forced ? ["--model", `awf-proxy/${id}`] : []));
      runSteps(after);

      const { turns } = gateway;
      const seen = (read) => [...new Set(turns.flatMap(read))];
      assert.match(turns.at(-1).results.join(), /# Deliver a goal unattended[^]*# Verify/);
      assert.ok(turns.some((turn) => turn.user.includes("Write the code.")));
      assert.deepEqual(seen((turn) => turn.model), ["org/ci-model"]);
      assert.deepEqual(seen((turn) => turn.headers.authorization), [forced ? "Bearer awf-proxy" : "Bearer team-key"]);
      assert.deepEqual(seen((turn) => turn.tools).filter((tool) => /webfetch|websearch|question|codegraph/.test(tool)), []);
      // Only the subagent's work and the one kept server's file are in the patch: starting OpenCode has changed nothing.
      const patch = fs.readFileSync(path.join(ghAw, "aw-published.patch"), "utf8");
      assert.deepEqual(patch.match(/^diff .*/gm), ["built.txt", "started-kept"].map((name) => `diff --git a/${name} b/${name}`));
    });
  }
}
