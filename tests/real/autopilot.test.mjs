// The autopilot pack against its real runtime. Nothing here launches Codex.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { ScriptedModel } from "./support/model.mjs";
import { VERSIONS } from "./support/opencode.mjs";
import { npmFile, Scratch } from "./support/scratch.mjs";

const RUNTIME = "@agentic-workflow-kit/orchestrator";
const SERVER = "agentic-workflow-kit";
const SKILL = ".agents/skills/workflow-autopilot";
const RUNS = ".codex/agentic-workflow-kit/runs";

function withPack(t) {
  const repo = new Scratch(t);
  repo.init();
  repo.inspan("add", "autopilot");
  repo.commit();
  // npx takes a package from a folder above when its version is the pinned one, and so needs no registry.
  fs.mkdirSync(path.join(repo.base, "node_modules", path.dirname(RUNTIME)), { recursive: true });
  for (const name of [RUNTIME, ".bin"]) fs.symlinkSync(npmFile(name), path.join(repo.base, "node_modules", name));
  repo.env.npm_config_offline = "true";
  return repo;
}

// Runs the command line as the skill spells it.
function runtime(repo, args) {
  const [npx, ...prefix] = /^npx .*/m.exec(repo.read(`${SKILL}/SKILL.md`))[0].split(" ");
  return repo.succeed(npx, [...prefix, ...args.split(" ")]);
}

test("the runtime accepts the starters and dry-runs the first story, leaving git clean", (t) => {
  const repo = withPack(t);
  assert.equal(JSON.parse(runtime(repo, "config status --json")).status, "current");
  const { report } = JSON.parse(runtime(repo, "tracker validate --track setup --json")).result;
  assert.deepEqual([report.ok, report.diagnostics], [true, []]);
  assert.match(runtime(repo, "list-eligible --track setup"), /SET1/);
  const { dryRunDispatch, runId } = JSON.parse(runtime(repo, "run-eligible --dry-run --track setup --json"));
  assert.deepEqual(dryRunDispatch, ["SET1"]);
  assert.equal(repo.git("status", "--porcelain"), "");

  const run = `${RUNS}/${runId}`;
  const taught = ["SKILL.md", "references/recovery.md"].flatMap((file) => repo.read(`${SKILL}/${file}`).match(/(?<=`KIT )[^`]+/g));
  for (const args of new Set(taught)) runtime(repo, args.replace("TRACK", "setup").replace("RUN", repo.path(run)));

  const { agents, pr, implement } = JSON.parse(repo.read(`${run}/config.resolved.json`));
  assert.equal(agents.resolved.implementStory.sandbox, "workspace-write");
  assert.deepEqual([pr.merge.auto, pr.review.wait], [false, "human"]);
  assert.deepEqual([implement.review.prePr.mode, implement.review.prePr.downgradeTo], ["orchestrator", "none"]);
});

test("the config reference gives the runtime's own defaults", async (t) => {
  const { ConfigSchema } = await import(npmFile(`${RUNTIME}/dist/config/schema.js`));
  const defaults = ConfigSchema.parse({ version: "0.6.0" });
  const rows = [...withPack(t).read(`${SKILL}/references/config-schema.md`).matchAll(/^\| `(.+?)` +\| `(.+?)` +\|/gm)];
  assert.ok(rows.length > 20);
  for (const [, key, text] of rows) {
    const actual = key.split(".").reduce((value, part) => value[part], defaults);
    assert.deepEqual(typeof actual === "string" ? text : parse(text), actual, key);
  }
});

// OpenCode 1 offers each MCP tool by name, and OpenCode 2 through code.
function serverCall(turn, tool, input) {
  if (!turn.tools.includes("execute")) return { tool: `${SERVER}_${tool}`, input };
  return { tool: "execute", input: { code: `return await tools["${SERVER}"].${tool}(${JSON.stringify(input)})` } };
}

for (const OpenCode of VERSIONS) {
  test(`${OpenCode.title} connects to the MCP server, and /workflow-autopilot dry-runs through it`, async (t) => {
    const repo = withPack(t);
    const model = await ScriptedModel.start(t, (turn) => {
      return [turn.skill("workflow-autopilot"), serverCall(turn, "run_eligible", { cwd: repo.dir, track: "setup" })][turn.results.length];
    });
    const opencode = new OpenCode(t, repo, model);
    assert.ok(await opencode.isConnected(SERVER));
    await opencode.command("workflow-autopilot");

    const { tools, results } = model.turns.at(-1);
    assert.match(results[0], /# Autopilot/);
    const [runId] = fs.readdirSync(repo.path(RUNS));
    assert.ok(results[1].includes(runId), results[1]);
    assert.deepEqual(JSON.parse(repo.read(`${RUNS}/${runId}/state.json`)).dryRunDispatch, ["SET1"]);
    assert.equal(repo.git("status", "--porcelain"), "");
    if (tools.includes("execute")) return;

    const named = results[0].match(/(?<=`)(workflow|run)_\w+/g);
    assert.deepEqual(named.filter((name) => !tools.includes(`${SERVER}_${name}`)), [], "tools that the skill names and the server lacks");
  });
}
