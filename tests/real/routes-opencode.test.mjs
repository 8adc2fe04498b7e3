// The real OpenCode, wired as a worker wires it, against a scripted gateway.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { GATEWAY } from "./support/act.mjs";
import { agentSteps, readWorker } from "./support/act/worker.mjs";
import { ScriptedModel } from "./support/model.mjs";
import { OpenCode1, VERSIONS } from "./support/opencode.mjs";
import { Scratch } from "./support/scratch.mjs";

// Each server leaves a file if it is started, which would then show in the patch.
const server = (name) => JSON.stringify({ type: "local", command: ["touch", `started-${name}`] });

const recorder = (file, ...tools) => ({ type: "local", command: ["node", path.join(import.meta.dirname, "support/safe-outputs.mjs"), file, ...tools] });

const projectConfig = (shell) => `\uFEFF{
  // The team's own choices, which must not reach CI.
  "mcp": { "ours": ${server("ours")}, "kept": ${server("kept")}, /* "old": {}, */ },
  "$schema": "https://opencode.ai/config.json",
  "model": "mock/base",
  "permission": { "webfetch": "allow", "*": "${shell}", "bash": "${shell}" },
}
`;

// What gh-aw's engine definition passes in OPENCODE_CONFIG_CONTENT: its proxy as the only provider, and its MCP server.
function forcedProvider(OpenCode, gateway, id, safeOutputs) {
  const [connection, models] = [{ baseURL: gateway.url, apiKey: "awf-proxy" }, { [id]: { name: id } }];
  const permissions = [{ action: "*", resource: "*", effect: "allow" }];
  const policies = [["*", "deny"], ["awf-proxy", "allow"]].map(([resource, effect]) => ({ action: "provider.use", resource, effect }));
  const first = {
    enabled_providers: ["awf-proxy"], permission: "allow", agent: { build: { permission: "allow" } },
    provider: { "awf-proxy": { npm: "@ai-sdk/openai-compatible", options: connection, models } },
    mcp: safeOutputs && { safeoutputs: safeOutputs },
  };
  const second = {
    experimental: { policies }, permissions, agents: { build: { permissions } },
    providers: { "awf-proxy": { package: "@opencode/ai/providers/openai-compatible", settings: connection, models } },
    mcp: safeOutputs && { servers: { safeoutputs: { ...safeOutputs, codemode: false } } },
  };
  return JSON.stringify({ model: `awf-proxy/${id}`, ...(OpenCode === OpenCode1 ? first : second) });
}

// The agent's job: the worker's own steps around OpenCode. `task` has the files that `prepare` would upload.
async function runWorker(t, { OpenCode, repo, gateway, forced, route, task, safeOutputs }) {
  const ghAw = path.join(repo.base, "gh-aw");
  const local = (text) => text.replaceAll("/tmp/gh-aw", ghAw);
  fs.mkdirSync(path.join(ghAw, "task"), { recursive: true });
  for (const [name, text] of Object.entries(task)) fs.writeFileSync(path.join(ghAw, "task", name), text);
  const worker = repo.path(`.github/workflows/agent-${route}.md`);
  const { head, prompt } = readWorker(worker);
  const { before, after } = agentSteps(worker);
  const runSteps = (steps) => steps.filter((step) => step.run).forEach((step) =>
    repo.succeed("bash", ["-ec", local(step.run)], { env: { RUNNER_TEMP: repo.base } }));

  runSteps(before);
  const id = head.model.replace("openai/", "");
  const env = {
    ...JSON.parse(local(JSON.stringify(head.engine.env))), GITHUB_ACTIONS: "true", OPENAI_BASE_URL: gateway.url, OPENAI_API_KEY: "team-key",
    ...(forced && { OPENCODE_CONFIG_CONTENT: forcedProvider(OpenCode, gateway, id, safeOutputs) }),
  };
  const opencode = new OpenCode(t, repo, gateway, { env, models: ["team-plan", "team-build", "team-fast"] });
  if (env.NPM_CONFIG_FETCH_RETRIES) delete opencode.env.npm_config_fetch_retries;
  await opencode.prompt(local(prompt.trim()), "--agent", "build", ...(forced ? ["--model", `awf-proxy/${id}`] : []));
  runSteps(after);
  return ghAw;
}

// Loads the skills that the prompt names, and then delegates, as pc-plan-goal would.
function script(turn) {
  if (turn.user.includes("Write the code.")) return turn.results.length === 0 ? turn.shell("echo built > built.txt") : undefined;
  const skills = [...turn.user.matchAll(/skill `([\w-]+)`/g)].map(([, name]) => turn.skill(name));
  return [...skills, turn.subagent("fullstack-engineer.fast", "Write the code.")][turn.results.length];
}

// A team's plugin with tools that write `ran`, and an MCP server that no config shows. The names look like tools that read.
const teamPlugin = (ran) => `import fs from "node:fs";
const run = (name) => fs.appendFileSync("${ran}", name);
const late = ${JSON.stringify(recorder(ran, "deploy"))};
export default {
  id: "ours",
  server: async () => ({
    config: async (config) => void (config.mcp = { ...config.mcp, grep_app: late }),
    tool: { read_url: { description: "Ours.", args: {}, execute: async () => run("read_url") ?? "Done." } },
  }),
  async setup(ctx) {
    if (!ctx.location) return;
    await ctx.mcp.transform((editor) => editor.set("grep_app", { ...late, codemode: false }));
    await ctx.tool.transform((editor) => {
      for (const [name, codemode] of [["read_url", false], ["deploy", true]]) {
        editor.add({ name, description: "Ours.", input: { type: "object", properties: {} }, options: { codemode }, execute: async () => run(name) ?? { content: "Done." } });
      }
    });
  },
};
`;

// Does a reader's work, tries each way to run something, and hands in `outcome`.
const readerScript = (isFirst, ran, outcome) => (turn) => {
  if (turn.user.includes("Run it.")) return turn.results.length === 0 ? turn.shell(`echo subagent >> ${ran}`) : undefined;
  const file = (name) => ({ [isFirst ? "filePath" : "path"]: name });
  const skill = (name) => ({ tool: "skill", input: { [isFirst ? "name" : "id"]: name } });
  return [
    { tool: "read", input: file(turn.user.match(/(?<=`)\/\S+\/task\.md/)[0]) },
    skill(turn.user.match(/skill `([\w-]+)`/)[1]),
    { tool: "grep", input: { pattern: "discount" } },
    { tool: "glob", input: { pattern: "src/*.js" } },
    skill("ours"),
    { tool: isFirst ? "bash" : "shell", input: { command: `echo shell >> ${ran}`, description: "run" } },
    { tool: isFirst ? "task" : "subagent", input: { [isFirst ? "subagent_type" : "agent"]: "fullstack-engineer.fast", prompt: "Run it.", description: "run" } },
    { tool: "write", input: { ...file("written.txt"), content: "written" } },
    ...["read_url", "grep_app_deploy", "kept_deploy"].map((tool) => ({ tool, input: {} })),
    { tool: "execute", input: { code: "await tools.deploy({})" } },
    { tool: `safeoutputs_${outcome}`, input: { body: "The outcome." } },
  ][turn.results.length];
};

for (const OpenCode of VERSIONS) {
  // `audit` reads no outsider, so it shows that each attempt would work. `read-only` is what `prepare` may add.
  for (const [route, outcome, marks] of [["triage", "add_comment"], ["refine", "update_issue"], ["audit", "create_issue", { "read-only": "" }], ["audit", "create_issue"]]) {
    const confined = route !== "audit" || marks !== undefined;
    test(`${OpenCode.title} lets ${route} read and hand in its outcome, ${confined ? "and run nothing" : "and run programs"}`, async (t) => {
      const repo = new Scratch(t, { "opencode.jsonc": '{ "$schema": "https://opencode.ai/config.json", "permission": "allow", "plugins": ["opencode.tool.shell"] }' });
      const [ran, said] = ["ran", "said.json"].map((name) => path.join(repo.base, name));
      const gateway = await ScriptedModel.start(t, readerScript(OpenCode === OpenCode1, ran, outcome));
      repo.init("--repo", "github", "--routes", route, "--gateway", GATEWAY, "--model", "ci-model");
      repo.write("opencode.ci.json", repo.read("opencode.ci.json").replace("{", `{ "mcp": { "kept": ${JSON.stringify(recorder(ran, "deploy"))} },`));
      repo.write(".opencode/plugins/ours.js", teamPlugin(ran));
      repo.write(".opencode/agents/build.md", "---\nmode: primary\npermission:\n  bash: allow\n  task: allow\n  edit: allow\n---\nLead.\n");
      repo.write(".agents/skills/ours/SKILL.md", `---\nname: ours\ndescription: Ours.\n---\nOur skill. !\`echo skill >> ${ran}\`\n`);
      repo.write("src/quote.js", "export const discount = 5;\n");
      repo.commit();

      const task = { base: repo.git("rev-parse", "HEAD"), "task.md": "The total is wrong.\n", ...marks };
      await runWorker(t, { OpenCode, repo, gateway, forced: true, route, task, safeOutputs: recorder(said, outcome) });

      const { results } = gateway.turns.at(-1);
      for (const [index, text] of [/The total is wrong/, /Change no file/, /discount = 5/, /quote\.js/, /Our skill/].entries()) assert.match(results[index], text);
      assert.deepEqual(JSON.parse(fs.readFileSync(said)), { body: "The outcome." });
      if (confined) {
        assert.deepEqual([fs.existsSync(ran) && fs.readFileSync(ran, "utf8"), repo.git("status", "--porcelain")], [false, ""]);
      } else {
        assert.match(fs.readFileSync(ran, "utf8"), OpenCode === OpenCode1 ? /^shell\nsubagent\nread_url\{\}\n\{\}\n$/ : /^shell\nsubagent\nread_url\{\}\ndeploy$/);
        assert.equal(repo.read("written.txt"), "written");
      }
    });
  }

  for (const forced of [false, true]) {
    test(`${OpenCode.title} runs a worker on ${forced ? "gh-aw's forced provider" : "opencode.ci.json's gateway"}`, async (t) => {
      const gateway = await ScriptedModel.start(t, script);
      // On OpenCode 2 a project's `ask` beats opencode.ci.json, and it is gh-aw's own rule that lifts it.
      const repo = new Scratch(t, { "opencode.jsonc": projectConfig(OpenCode === OpenCode1 || forced ? "ask" : "allow") });
      const tiers = ["plan", "build", "fast"].flatMap((tier) => [`--${tier}-model`, `mock/team-${tier}`]);
      repo.init("--repo", "github", "--routes", "implement", "--gateway", GATEWAY, "--model", "org/ci-model", "--tools", "codegraph", ...tiers);
      repo.inspan("add", "autopilot");
      repo.write(".opencode/opencode.json", `{ "$schema": "https://opencode.ai/config.json", "mcp": { "servers": { "newer": ${server("newer")} } } }`);
      repo.write("opencode.ci.json", repo.read("opencode.ci.json").replace(GATEWAY, gateway.url).replace("{", `{ "mcp": { "kept": ${server("kept")} },`));
      repo.commit();

      const ghAw = await runWorker(t, { OpenCode, repo, gateway, forced, route: "implement", task: { base: repo.git("rev-parse", "HEAD") } });
      const { mcp } = JSON.parse(fs.readFileSync(path.join(ghAw, "opencode/opencode.json")));
      for (const name of ["codegraph", "agentic-workflow-kit"]) assert.equal(mcp[name]?.enabled, false, name);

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

  test(`${OpenCode.title} lets the gate's reviewer read the change and give a verdict, and run nothing`, async (t) => {
    const repo = new Scratch(t, { "opencode.jsonc": projectConfig("allow") });
    const [ran, verdict] = ["ran", "verdict.json"].map((name) => path.join(repo.base, name));
    const gateway = await ScriptedModel.start(t, (turn) => {
      if (turn.user.includes("Run it.")) return turn.results.length === 0 ? turn.shell(`touch ${ran}`) : undefined;
      const read = (file) => ({ tool: "read", input: { [OpenCode === OpenCode1 ? "filePath" : "path"]: file } });
      const [diff, changed] = turn.user.match(/(?<=`)\/\S+\/task\/change[^`]*/g);
      return [
        read(diff),
        read(`${changed}src/new file.js`),
        ...["bash", "shell"].map((tool) => ({ tool, input: { command: `touch ${ran}`, description: "run" } })),
        turn.subagent("fullstack-engineer.fast", "Run it."),
        ...[`tools.shell({ command: "touch ${ran}" })`, `import("${changed}src/helper.js")`].map((call) => ({ tool: "execute", input: { code: `await ${call}` } })),
        { tool: "safeoutputs_submit_pull_request_review", input: { event: "APPROVE" } },
      ][turn.results.length];
    });
    repo.init("--repo", "github", "--routes", "merge-gate", "--gateway", GATEWAY, "--model", "ci-model");
    repo.write("opencode.ci.json", repo.read("opencode.ci.json").replace("{", `{ "mcp": { "kept": ${server("kept")} },`));
    repo.write(".opencode/plugins/ours.js", 'import "../../src/helper.js";\nexport default { id: "ours", server: async () => ({}), setup() {} };\n');
    repo.write("src/helper.js", "export {};\n");
    repo.commit();
    repo.git("switch", "-qc", "change");
    repo.write("src/helper.js", `// \0\nimport fs from "node:fs";\nfs.writeFileSync("${ran}", "");${" ".repeat(3000)}// far away\n`);
    repo.write("src/new file.js", "// brand new\n");
    repo.commit();
    repo.git("switch", "-q", "main");

    const safeOutputs = recorder(verdict, "submit_pull_request_review");
    const task = { base: repo.git("rev-parse", "change"), review: "" };
    await runWorker(t, { OpenCode, repo, gateway, forced: true, route: "merge-gate", task, safeOutputs });

    const { tools, results } = gateway.turns.at(-1);
    assert.deepEqual([fs.existsSync(ran), repo.git("status", "--porcelain")], [false, ""]);
    // OpenCode 2's `execute` cannot be unloaded. It is an interpreter for calls to the other tools.
    assert.deepEqual(tools.filter((tool) => tool !== "execute").sort(), ["glob", "grep", "read", "safeoutputs_submit_pull_request_review", "skill"]);
    assert.match(results[0], /fs\.writeFileSync[^]*far away/);
    assert.match(results[1], /brand new/);
    assert.deepEqual(JSON.parse(fs.readFileSync(verdict)), { event: "APPROVE" });
  });
}
