// The installed routes, as the linters, gh-aw's schema and the route matrix see them.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import Ajv from "ajv";
import YAML from "yaml";
import { Actions, GATEWAY, installRoutes } from "./support/act.mjs";
import { readWorker, workerFiles, writeStandInLocks } from "./support/act/worker.mjs";
import { Scene, say } from "./support/scene.mjs";
import { Scratch, dataFile } from "./support/scratch.mjs";
import { teamLayer } from "./support/team.mjs";

const MATRIX = ".github/actions/verify-route-matrix/verify-route-matrix.sh";
const CLASSIFIER = ".github/actions/classify-route/classify-route.sh";
const ROUTER = ".github/workflows/work-router.yml";

// Keys that gh-aw gained after its schema of May 2026.
const NEWER_KEYS = [
  ["model"], ["max-turn-cache-misses"], ["models", "default-ai-credits-pricing"],
  ["safe-outputs", "report-failed-jobs"], ["safe-outputs", "threat-detection", "report-as-issue"],
  ["safe-outputs", "report-missing-tool"], ["safe-outputs", "report-missing-data"], ["jobs", "report", "detection-gate"],
  ["max-turns"], ["max-ai-credits"], ["max-daily-ai-credits"],
  ...["max-ai-credits", "retries", "engine-timeout", "max-turns"].map((key) => ["safe-outputs", "threat-detection", key]),
];

function withoutNewerKeys(head) {
  const copy = structuredClone(head);
  for (const keys of NEWER_KEYS) {
    const parent = keys.slice(0, -1).reduce((table, key) => table[key], copy);
    // With detection off, its settings and the job `report` are absent.
    if (!parent && head["safe-outputs"]["threat-detection"] === false) continue;
    assert.ok(keys.at(-1) in parent, `${keys.join(".")} is listed and not used`);
    delete parent[keys.at(-1)];
  }
  return copy;
}

const ODD_SETTINGS = {
  ownScanners: "true", botLogin: "team-bot[bot]", ciName: `CI: "it's" #1`, maxRunCost: "2.55", inputPrice: "0.25", outputPrice: "0",
  verify: `make check && echo 'a: "b"' # done`, rules: "Use tabs.\n---\nname: not frontmatter\n",
};

for (const [title, settings] of [["default settings", {}], ["unusual settings", ODD_SETTINGS]]) {
  test(`all routes, with ${title}`, async (t) => {
    const repo = installRoutes(t, "all");
    for (const [key, value] of Object.entries(settings)) repo.inspan("config", "set", `workflows.${key}`, value);
    writeStandInLocks(repo);
    const workers = workerFiles(repo);
    assert.equal(workers.length, 8);

    await t.test("pass actionlint", () => {
      repo.succeed("actionlint", ["-ignore", 'unexpected key "queue"']);
    });

    await t.test("pass shellcheck", () => {
      repo.succeed("shellcheck", fs.globSync(repo.path(".github/{actions/*,scripts}/*.sh")));
    });

    await t.test("give zizmor nothing of medium or high severity", () => {
      const audit = ["--offline", "--strict-collection", "--min-severity", "medium"];
      repo.succeed("zizmor", [...audit, ROUTER]);
      // Any compiled worker has this finding, since gh-aw reads the model's key outside an environment.
      const inLocks = JSON.parse(repo.succeed("zizmor", [...audit, "--no-exit-codes", "--format", "json", ".github/workflows"]));
      assert.deepEqual([...new Set(inLocks.map((finding) => finding.ident))], ["secrets-outside-env"]);
    });

    await t.test("pass gh-aw's schema", () => {
      const schema = JSON.parse(fs.readFileSync(dataFile("gh-aw-workflow-schema.json")));
      const validate = new Ajv({ strict: false, validateFormats: false, allErrors: true }).compile(schema);
      const shared = fs.globSync(repo.path(".github/workflows/shared/*.md")).map((file) => ({ on: "push", ...readWorker(file).head }));
      for (const head of [...workers.map((file) => withoutNewerKeys(readWorker(file).head)), ...shared]) {
        assert.ok(validate(head), `${head.name}: ${JSON.stringify(validate.errors, null, 1)}`);
      }
    });

    await t.test("are granted what their jobs ask for, and give the agent no write", () => {
      const { jobs } = YAML.parse(repo.read(ROUTER));
      for (const file of workers) {
        const { head } = readWorker(file);
        const granted = jobs[`call-${head.jobs.prepare.env.ROUTE}`].permissions;
        const asked = Object.values(head.jobs).flatMap((job) => Object.entries(job.permissions ?? {}));
        assert.deepEqual([...asked, ["id-token", "write"], ["checks", "read"]].filter(([scope, level]) => ![level, "write"].includes(granted[scope])), []);
        assert.deepEqual(head.permissions, { contents: "read" });
      }
    });

    await t.test("stop the agent before its job, at the caps, and let detection see the task", () => {
      for (const file of workers) {
        const { head } = readWorker(file);
        const { "threat-detection": detection, "create-pull-request": pull } = head["safe-outputs"];
        assert.ok(head["timeout-minutes"] < head.jobs.agent["timeout-minutes"]);
        assert.deepEqual([head["max-ai-credits"], head["max-turns"]], [file.endsWith("triage.md") ? 100 : settings.maxRunCost ? 255 : 1000, 500]);
        if (pull) assert.deepEqual([pull["patch-format"], pull["allow-empty"]], ["am", true]);
        if (!detection) continue;
        const credits = Math.min(400, head["max-ai-credits"]);
        assert.deepEqual([detection["max-ai-credits"], head.jobs.prepare.steps.find((step) => step.run).env.INSPAN_DETECTION_CAP * 100], [credits, credits]);
        assert.ok((detection.retries + 1) * parseInt(detection["engine-timeout"]) < head.jobs.detection["timeout-minutes"]);
        assert.ok(detection.prompt.includes(`${detection.steps[0].with.path}/task.md`));
      }
    });

    await t.test("report a failure also when the App's token failed", () => {
      for (const { publish, report = publish } of workers.map((file) => readWorker(file).head.jobs)) {
        assert.deepEqual([publish.steps.at(-1).if, report.steps.at(-1).if], ["always()", "always()"]);
      }
    });

    await t.test("carry the settings as they were given", () => {
      const { head, prompt } = readWorker(repo.path(".github/workflows/agent-merge-gate.md"));
      const lock = YAML.parse(repo.read(".github/workflows/agent-merge-gate.lock.yml"));
      for (const job of [lock.jobs.prepare, lock.jobs.publish]) {
        const env = { ...job.env, ...job.steps.find((step) => step.run).env };
        assert.deepEqual([env.CI_NAME, env.BOT_LOGIN, env.MAX_REPAIRS], [settings.ciName ?? "App: CI", settings.botLogin ?? "", "2"]);
      }
      // gh-aw refuses a price of zero.
      assert.deepEqual(head.models["default-ai-credits-pricing"], settings.inputPrice ? { input: 0.25, output: 0.000001 } : { input: 1, output: 4 });
      assert.equal(head["safe-outputs"]["threat-detection"] === false, "ownScanners" in settings);
      for (const text of [settings.verify, settings.rules].filter(Boolean)) assert.ok(prompt.includes(text));
    });
  });
}

test("a saved gateway and model that gh-aw cannot use can be changed together, as the hint says", (t) => {
  const repo = installRoutes(t, "refine");
  for (const file of [".opencode/harness.json", ".opencode/harness-lock.json"]) {
    repo.write(file, repo.read(file).replaceAll(GATEWAY, "https://gateway.example.com:8443/v1").replaceAll("demo-1", "demo:1"));
  }
  assert.throws(() => repo.inspan("config", "set", "workflows.model", "demo-2"), /inspan update --set workflows.gateway=URL --set workflows.model=ID/);
  repo.inspan("update", "--set", `workflows.gateway=${GATEWAY}`, "--set", "workflows.model=demo-2");
  assert.match(repo.read(".github/workflows/agent-refine.md"), /openai\/demo-2/);
});

test("the route matrix", async (t) => {
  const repo = installRoutes(t, "all");
  repo.commit();
  assert.match(repo.succeed("bash", [MATRIX]), /^(\d+) of \1 checks passed/);
  function failsAfter(change, what) {
    change();
    assert.notEqual(repo.git("status", "--short"), "", what);
    assert.equal(repo.run("bash", [MATRIX]).status, 1, what);
    repo.git("checkout", ".");
  }
  const replace = (file, from, to) => () => repo.write(file, repo.read(file).replace(from, to));

  await t.test("fails when any rule of the classifier is removed, or loses any condition", () => {
    for (const rule of repo.read(CLASSIFIER).match(/^rule .*/gm)) {
      failsAfter(replace(CLASSIFIER, `${rule}\n`, ""), rule);
      // With `action`, `event` is redundant in some rules, and an empty value matters only beside another route.
      for (const word of rule.match(/ (label|has_label|subject|author|command|cron)='[^']+'| mode=\S+/g) ?? []) {
        failsAfter(replace(CLASSIFIER, rule, rule.replace(word, "")), `${rule} without${word}`);
      }
      if (!rule.includes("schedule")) failsAfter(replace(CLASSIFIER, rule, rule.replace(/allow=\w+/, "allow=anyone")), rule);
    }
  });

  await t.test("fails when a worker, its call or its trigger is gone", () => {
    failsAfter(() => fs.rmSync(repo.path(".github/workflows/agent-triage.md")), "worker");
    failsAfter(replace(ROUTER, "agent-audit.lock", "agent-other.lock"), "call");
    failsAfter(replace(ROUTER, "  pull_request_review:", "  push:"), "trigger");
    failsAfter(replace(ROUTER, "[labeled, opened]", "[labeled]"), "trigger type");
    failsAfter(replace(ROUTER, /17 5 \* \* 1/g, "17 5 * * 2"), "cron");
  });
});

test("the verify command is proposed from the repository", (t) => {
  const expected = { "Cargo.toml": "cargo test", "App.sln": "dotnet test", "go.mod": "go test", "pnpm-lock.yaml": "pnpm test", "package-lock.json": "npm ci", "pyproject.toml": "pytest" };
  for (const [file, command] of Object.entries(expected)) {
    const repo = installRoutes(t, "implement", { [file]: "", "package.json": "{}" });
    assert.match(repo.read(".github/workflows/agent-implement.md"), new RegExp(`^    .*${command}`, "m"), file);
  }
});

test("a team's own routes work beside the built-in ones", async (t) => {
  const repo = new Scratch(t);
  repo.init(...teamLayer(repo), "--repo", "github", "--routes", "stale-drafts");
  assert.equal(fs.existsSync(repo.path("opencode.ci.json")), false);
  repo.inspan("add", "explain", "refine", "apply-review", "--gateway", GATEWAY, "--model", "demo-1");
  repo.succeed("bash", [MATRIX]);

  const actions = await Actions.start(t, repo);
  const { github } = actions;
  github.api("writer", "POST", "issues", { title: "Totals", labels: ["refine"] });
  github.bare.commit("topic", { "a.txt": "a\n" });
  github.api("demo-bot[bot]", "POST", "pulls", { title: "A change", head: "topic", base: "main" });
  actions.forget();
  github.api("writer", "POST", "issues/1/comments", { body: "/explain" });
  github.api("writer", "POST", "pulls/2/reviews", { event: "COMMENT", body: "<!-- verdict: approve -->" });
  const [explained, reviewed] = await actions.settle(() => [{ type: "add_comment", body: "It adds up." }]);
  assert.deepEqual([explained.worker, explained.onlyReads], ["agent-explain", true]);
  assert.match(github.comments.at(-1).body, /It adds up/);
  assert.deepEqual([reviewed.worker, reviewed.log.includes("plain-42")], [undefined, true]);
  assert.match((await actions.schedule("41 3 * * *")).log, /plain-42/);
});

test("an outsider's issue reaches a shell only with a writer's approval", async (t) => {
  const repo = new Scratch(t);
  const layer = teamLayer(repo);
  const manifest = "team/catalog/routes/explain/route.toml";
  repo.write(manifest, `${repo.read(manifest)}reads_outsiders = false\n`);
  repo.init(...layer, "--repo", "github", "--routes", "explain,direct", "--gateway", GATEWAY, "--model", "demo-1");
  const scene = new Scene(await Actions.start(t, repo));
  for (const [author, command, onlyReads] of [["writer", "/explain", false], ["outsider", "/explain", true], ["outsider", "/direct look", false]]) {
    scene.comment(scene.issue(author, "Why?"), "writer", command);
    const [run] = await scene.settle(() => [say.comment("Because.")]);
    assert.equal(run.onlyReads, onlyReads, `${command} on the issue of a ${author}`);
  }
});

test("a route that writes code and that anyone can start has a shell only with a writer's approval", async (t) => {
  const prepare = (steps) => `prepare() {\n  load_open_issue\n  ${steps.join("\n  ")}\n  start_agent\n}\n`;
  const approved = ["require_label ready", "require_unchanged ready", "quote_issue"];
  for (const [steps, onlyReads] of [[["brief Look."], true], [approved, false], [[...approved, 'quote_comments "$NUMBER" outsider'], true]]) {
    const repo = new Scratch(t);
    const layer = teamLayer(repo);
    const manifest = "team/catalog/routes/explain/route.toml";
    const open = repo.read(manifest).replace('"/explain" } }]', '"/explain" }, allow = "anyone" }]');
    repo.write(manifest, `${open.split("examples")[0]}writes_code = true\n`);
    repo.write("team/catalog/routes/explain/actions/agent-explain/route.sh", prepare(steps));
    repo.init(...layer, "--repo", "github", "--routes", "explain", "--gateway", GATEWAY, "--model", "demo-1");
    const actions = await Actions.start(t, repo);
    actions.github.api("writer", "POST", "issues", { title: "Totals", labels: ["ready"] });
    actions.forget();
    actions.github.api("outsider", "POST", "issues/1/comments", { body: "/explain" });
    const [run] = await actions.settle(() => [say.comment("Because.")]);
    assert.deepEqual([run.worker, run.onlyReads], ["agent-explain", onlyReads], steps.join("; "));
  }
});
