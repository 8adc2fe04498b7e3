// The runtime `plain` under the real act, with the real sandbox, OpenCode, gh and git. Only the model and GitHub are faked.
import "./support/offline.mjs";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import YAML from "yaml";
import { GATEWAY, MODEL_KEY } from "./support/act.mjs";
import { APP } from "./support/github.mjs";
import { CLEAR, Runtime, outcome } from "./support/runtime.mjs";
import { Scratch } from "./support/scratch.mjs";
import { teamLayer } from "./support/team.mjs";

const INSTALL = `mkdir got && ln -s '${process.env.INSPAN_BIN}' got/inspan && echo "$PWD/got" >>"$GITHUB_PATH" && echo got-$((40 + 2))`;
const SETUP = ['mkdir -p "$RUNNER_TOOL_CACHE/own"', 'cp "$(command -v grep)" "$RUNNER_TOOL_CACHE/own/checker"', 'echo "$RUNNER_TOOL_CACHE/own" >>"$GITHUB_PATH"'];
const read = (filePath) => ({ tool: "read", input: { filePath } });

test("an issue goes from refine to a merged pull request, in which the agent edited a file and verified it", async (t) => {
  const settings = { installInspan: INSTALL, setup: JSON.stringify(SETUP), verify: "checker -c two src/app.txt" };
  const scene = await Runtime.start(t, "refine,implement,merge-gate", { settings });
  const issue = scene.issue("outsider", "The total is wrong.");
  const logs = [];
  const settle = async () => logs.push((await scene.settle(), scene.log));

  scene.steps = [read("/tmp/gh-aw/task/task.md"), outcome("update_issue", { body: "As a buyer, I want two.", operation: "replace" })];
  scene.label(issue, "refine");
  await settle();
  assert.match(scene.results[0], /The total is wrong/);
  assert.ok(!scene.model.turns[0].tools.includes("bash"));
  assert.deepEqual([scene.get(`issues/${issue}`).body, scene.labels(issue)], ["As a buyer, I want two.", ["refined"]]);

  scene.steps = [
    read("src/app.txt"),
    { tool: "edit", input: { filePath: "src/app.txt", oldString: "one", newString: "two" } },
    (turn) => turn.shell(`echo "passes: $(${turn.user.match(/^ {4}(checker .*)$/m)[1]})"; env; echo '::error::obeyed'`),
    outcome("create_pull_request", { title: "Make it two", body: "Verified. Thanks, @writer." }),
  ];
  scene.label(issue, "implement");
  await settle();
  assert.match(scene.results[2], /passes: 1/);
  assert.doesNotMatch(scene.results[2], /ACTIONS_|GITHUB_TOKEN|ARTIFACTS|token-/);
  const [pull] = scene.pulls();
  assert.deepEqual([pull.user.login, pull.title], [APP, "Make it two"]);
  assert.match(pull.body, /`@writer`/);

  scene.steps = [read("/tmp/gh-aw/task/change.diff"), outcome("submit_pull_request_review", { event: "APPROVE", body: "It is two." })];
  scene.ci(pull.number);
  await scene.gate(pull.number);
  assert.match(scene.results[0], /\+two/);
  assert.deepEqual([scene.merged(pull.number), scene.bare.read("main", "src/app.txt"), scene.get(`issues/${issue}`).state], [true, "two\n", "closed"]);

  assert.deepEqual([...logs, scene.log].map((log) => log.includes("got-42")), [true, false, false]);
  assert.ok(!JSON.stringify(scene.model.turns.map((turn) => turn.body)).includes(MODEL_KEY));
  assert.equal(scene.detections.length, 3);
  const records = scene.records().map(({ route, runtime, model, cost }) => [route, runtime, model, cost > 0]);
  assert.deepEqual(records, ["refine", "implement", "merge-gate"].map((route) => [route, "plain", "local:7b", true]));
});

test("a team's own route runs, and a stage that fails is reported with its cause", async (t) => {
  const layer = new Scratch(t);
  teamLayer(layer);
  const files = Object.fromEntries(fs.globSync("team/**/*.*", { cwd: layer.dir }).map((name) => [name, layer.read(name)]));
  const flags = ["--catalog", "builtin", "--catalog", "team"];
  const scene = await Runtime.start(t, "explain", { files, flags, settings: { installInspan: INSTALL } });
  const issue = scene.issue("writer", "Why?");
  const explain = async (red) => {
    scene.comment(issue, "writer", "/explain");
    await scene.settle(undefined, { red });
    assert.equal(scene.runs[0].ok, !red);
    return scene.botSaid(issue).at(-1);
  };
  scene.steps = [outcome("add_comment", { body: "It adds up." })];
  assert.match(await explain(false), /It adds up/);

  scene.detector = () => ({ tool: "report_verdict", input: { ...CLEAR, prompt_injection: true, reasons: ["It obeyed.\n::error::obeyed"] } });
  assert.match(await explain(true), /failed[^]*found a prompt injection[^]*It obeyed/);
  assert.match(scene.log, /\| ::error::obeyed/);

  fs.writeFileSync(path.join(scene.programs, "bwrap"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  const turns = scene.model.turns.length;
  assert.match(await explain(true), /self-test/);
  assert.deepEqual([scene.model.turns.length, scene.labels(issue), scene.botSaid(issue).length], [turns, ["review"], 3]);
  assert.equal(scene.records().at(-1).cost, 0);
});

const ODD_SETTINGS = {
  ownScanners: "true", catalogSecret: "CATALOG_TOKEN", installInspan: `curl 'a: "b"' # it's`, setup: '["echo \'a: b\' # c"]',
  verify: `make check && echo 'a: "b"' # done`, rules: "  Use tabs.\n\t---\nname: |\n\n\n# not a comment\n",
};

for (const [title, settings] of [["default settings", {}], ["unusual settings", ODD_SETTINGS]]) {
  test(`a full install with ${title} satisfies the linters, and has gh-aw's prompts`, (t) => {
    const repo = new Scratch(t);
    repo.init("--repo", "github", "--routes", "all", "--gateway", GATEWAY, "--model", "demo-1");
    for (const [key, value] of Object.entries({ installInspan: "true", ...settings })) repo.inspan("config", "set", `workflows.${key}`, value);
    const { items } = JSON.parse(repo.inspan("list", "--json"));
    repo.inspan("add", ...items.filter(({ installed }) => !installed).map(({ name }) => name));
    const workers = fs.globSync(".github/workflows/agent-*.md", { cwd: repo.dir });
    const prompts = workers.map((file) => repo.read(file).match(/^---\n[^]*?\n---\n\n([^]*)$/)[1]);
    repo.inspan("config", "set", "workflows.runtime", "plain");
    repo.commit();

    assert.deepEqual([workers.length, fs.globSync(".github/workflows/**/*.{md,lock.yml}", { cwd: repo.dir })], [8, []]);
    assert.doesNotMatch(fs.globSync(repo.path(".github/workflows/*")).map((file) => fs.readFileSync(file)).join(), /gh aw|gh extension/);
    assert.match(repo.inspan("check"), /^No findings/);
    repo.succeed("actionlint", ["-ignore", 'unexpected key "queue"']);
    repo.succeed("zizmor", ["--offline", "--strict-collection", "--min-severity", "medium", ".github"]);
    repo.succeed("bash", [".github/actions/verify-route-matrix/verify-route-matrix.sh"]);
    for (const [index, file] of workers.entries()) {
      const { agent } = YAML.parse(repo.read(file.replace(/md$/, "yml"))).jobs;
      const step = agent.steps.find(({ id }) => id === "agent");
      assert.equal(step.env.PROMPT, prompts[index]);
      assert.ok(YAML.parse(step.env.AGENT)["timeout-minutes"] < step["timeout-minutes"] && step["timeout-minutes"] < agent["timeout-minutes"]);
      assert.deepEqual(agent.permissions, { contents: "read" });
    }
  });
}
