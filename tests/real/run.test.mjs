// `inspan run`, with the real sandbox, OpenCode, gh and git. Only the model and GitHub are faked.
import "./support/offline.mjs";
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { OpenCode1, VERSIONS } from "./support/opencode.mjs";
import { Runtime, outcome } from "./support/runtime.mjs";

const GO = ["--trust", "--yes"];
const STORY = "As a buyer, I want the right total.";
const VERIFY = "bash check.sh";
const CHECK = { "check.sh": "grep -qx two src/app.txt && echo the-check-passed\n" };

// Every file below a folder, .git included, with its time.
function fingerprint(dir) {
  const files = fs.readdirSync(dir, { recursive: true }).sort().map((name) => path.join(dir, name)).filter((file) => fs.statSync(file).isFile());
  return files.map((file) => `${file} ${fs.statSync(file).mtimeMs} ${createHash("sha1").update(fs.readFileSync(file)).digest("hex")}`);
}

const succeeds = (ran) => assert.equal(ran.status, 0, ran.stdout + ran.stderr) ?? ran;

for (const OpenCode of VERSIONS) {
  test(`with ${OpenCode.title}, an issue is refined and implemented before anything is pushed`, async (t) => {
    const scene = await Runtime.start(t, "refine,implement", { OpenCode, files: CHECK, settings: { verify: VERIFY }, pushed: false });
    const file = (name) => ({ [OpenCode === OpenCode1 ? "filePath" : "path"]: name });
    const issue = scene.issue("outsider", "The total is wrong.");
    scene.repo.write("src/app.txt", "the person's own edit\n");
    const before = fingerprint(scene.repo.dir);

    scene.steps = [
      { tool: "read", input: file("/tmp/gh-aw/task/task.md") },
      (turn) => turn.skill("pc-plan-story"),
      { tool: OpenCode === OpenCode1 ? "bash" : "shell", input: { command: "echo ran-$((1 + 1))", description: "run" } },
      outcome("update_issue", { operation: "replace" }),
      outcome("update_issue", { body: `<!-- hidden -->\n${STORY}`, operation: "replace" }),
    ];
    const refined = succeeds(await scene.run(["refine", `#${issue}`, ...GO]));
    const [task, skill, shell, empty] = scene.results;
    assert.match(task, /The total is wrong/);
    assert.match(skill, /Change no file/);
    assert.doesNotMatch(shell, /ran-2/);
    assert.match(empty, /at least one of/);
    assert.equal(scene.get(`issues/${issue}`).body, STORY);
    assert.deepEqual(scene.labels(issue), ["refined"]);
    assert.match(refined.stdout, /update_issue[^]*As a buyer[^]*Spent: 7 requests[^]*Published to .*issues\/1/);

    scene.steps = [
      (turn) => turn.shell("cat src/app.txt && echo two >src/app.txt && git commit -qam 'Fix the total'"),
      (turn) => turn.shell(turn.user.match(/^ {4}(bash check\.sh)$/m)[1]),
      outcome("create_pull_request", { title: "Fix the total", body: "Checked." }),
    ];
    const built = succeeds(await scene.run(["implement", String(issue), "--yes"]));
    assert.match(scene.results.join("\n"), /^one$[^]*the-check-passed/m);
    assert.match(built.stdout, /^-one\n\+two$[^]*create_pull_request/m);
    assert.match(scene.detections.at(-1).user, /As a buyer[^]*Fix the total[^]*\+two/);
    const [pull, ...others] = scene.pulls();
    assert.deepEqual([pull.user.login, pull.draft, others], ["writer", false, []]);
    assert.deepEqual(scene.get(`pulls/${pull.number}/files`).map(({ filename }) => filename), ["src/app.txt"]);

    assert.deepEqual(fingerprint(scene.repo.dir), before);
    assert.deepEqual(fs.readdirSync(path.join(scene.repo.home, ".cache/inspan/runs")), []);
    const records = scene.records().map(({ route, number, model }) => [route, number, model]);
    assert.deepEqual(records, [["refine", issue, "local:7b"], ["implement", issue, "local:7b"]]);
  });
}
