// The routes' scripts as `inspan run` starts them, under a person's login; and the causes of a refused push.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { APP } from "./support/github.mjs";
import { Scene, say } from "./support/scene.mjs";

const SECOND_LINE = /^<!-- .* -->\n<!-- inspan run -->\n/;
const patchOf = (file) => `diff --git a/${file} b/${file}\nnew file mode 100644\n--- /dev/null\n+++ b/${file}\n@@ -0,0 +1 @@\n+new\n`;

function script(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
}

test("under a person's login", async (t) => {
  const scene = await Scene.start(t, "implement,apply-review,merge-gate");
  const { github, bare } = scene;
  const file = (name) => path.join(github.base, name);
  await github.run("git", ["clone", "-q", `file://${bare.dir}`, file("clone")]);
  // Each of these would stop the push, or send it elsewhere.
  script(file("hooks/pre-push"), "exit 1");
  fs.writeFileSync(file(".gitconfig"), `[core]\nhooksPath = ${file("hooks")}\n[commit]\ngpgSign = true\n[push]\ngpgSign = true
[url "${file("elsewhere")}"]\npushInsteadOf = file://${bare.dir}\n[http]\nsslCAInfo = /a b/ca.pem\n`);

  // Runs `prepare`, and `publish` with `items` if that asks for an agent. Gives the log, and the task if there is one.
  async function run(ROUTE, number, items, { status = 0, ...given } = {}) {
    const temp = fs.mkdtempSync(file("run-"));
    const work = (name) => path.join(temp, "agent-job", name);
    const env = {
      ROUTE, NUMBER: number, RUN_BY: "writer", BOT_TOKEN: github.token("writer"), APP_SLUG: "", BOT_LOGIN: "", RUNNER_TEMP: temp,
      GITHUB_REPOSITORY: github.fullName, GITHUB_SERVER_URL: "https://github.com", GITHUB_RUN_ID: github.nextId(),
      GITHUB_OUTPUT: path.join(temp, "output"), SKIPPED_WRITES: file("skipped"), NEXT_RUNS: file("next"),
      CI_NAME: "App: CI", MAX_REPAIRS: "2", MERGE_METHOD: "squash", AGENT_RESULT: "success", ...given,
    };
    async function stage(name, expected, more) {
      const result = await github.run("bash", [".github/actions/agent-job/run.sh", name], { as: "writer", cwd: file("clone"), env: { ...env, ...more } });
      assert.equal(result.status, expected, result.stdout + result.stderr);
      return result.stdout + result.stderr;
    }
    const log = await stage("prepare", 0);
    const STATE = fs.existsSync(env.GITHUB_OUTPUT) && fs.readFileSync(env.GITHUB_OUTPUT, "utf8").match(/^state=(.*)/m)?.[1];
    if (!STATE) return { log };
    for (const [name, text] of [["agent/agent_output.json", JSON.stringify({ items })], ["change/change.patch", patchOf(`src/${env.GITHUB_RUN_ID}.txt`)]]) {
      fs.mkdirSync(path.dirname(work(name)), { recursive: true });
      fs.writeFileSync(work(name), text);
    }
    return { log: log + await stage("publish", status, { STATE }), task: fs.readFileSync(work("task/task.md"), "utf8") };
  }
  function story() {
    const issue = scene.issue("writer", "Fix the total.");
    scene.label(issue, "implement");
    return issue;
  }
  const hook = (name, text) => script(path.join(bare.dir, "hooks", name), text);

  await t.test("a dry run pushes and writes nothing", async () => {
    await run("implement", story(), [say.pull("Fix it")], { DRY_RUN: "true" });
    assert.deepEqual([bare.branches(), github.requests.filter(({ method, path }) => method !== "GET" && path !== "/graphql")], [["main"], []]);
    assert.match(fs.readFileSync(file("skipped"), "utf8"), /^git push refs\/heads\/agent\/1-\d+\nPOST pulls\nPOST issues\/1\/comments$/m);
  });

  await t.test("a pull request goes from implement to a merge, which Actions would leave to its author", async () => {
    const issue = story();
    await run("implement", issue, [say.pull("Fix it")]);
    const [{ number, body, head }] = scene.pulls();
    assert.match(body, SECOND_LINE);
    assert.equal(bare.git(["log", "-1", "--format=%an %ae %cn %ce", head.sha]), "writer writer@users.noreply.github.com writer writer@users.noreply.github.com");

    const { id } = github.api("writer", "POST", `pulls/${number}/comments`, { body: "Rename this.", path: "a", commit_id: head.sha });
    scene.ci(number);
    for (const route of ["apply-review", "merge-gate"]) assert.match((await run(route, number, [], { RUN_BY: "", APP_SLUG: "demo-bot" })).log, /not the bot's$/m);
    const { task } = await run("apply-review", number, [{ type: "reply_to_pull_request_review_comment", comment_id: id, body: "Done." }, say.comment("Applied.")]);
    assert.match(task, /from="writer" write-access="true">\nRename this/);
    assert.match(scene.get(`pulls/${number}/comments`)[1].body, SECOND_LINE);
    assert.match((await run("apply-review", number)).log, /awaits an answer/);

    scene.ci(number);
    await run("merge-gate", "");
    assert.equal(fs.readFileSync(file("next"), "utf8"), `merge-gate ${number}\n`);
    github.pulls.at(-1).mergeableState = "blocked";
    assert.match((await run("merge-gate", number, [say.verdict("APPROVE")])).log, /branch protection does not allow/);
    delete github.pulls.at(-1).mergeableState;
    await run("merge-gate", number);
    assert.deepEqual([scene.merged(number), scene.labels(issue), github.dispatches], [true, [], []]);
  });

  await t.test("the App's pull request counts once botLogin names it, and an outsider's never", async () => {
    const number = scene.pull({ "src/app.txt": "two\n" });
    assert.match((await run("apply-review", number)).log, /If demo-bot\[bot\] is your App, set workflows\.botLogin/);
    assert.match((await run("apply-review", number, [], { BOT_LOGIN: APP })).log, /awaits an answer/);
    const forged = scene.pull({ "src/app.txt": "two\n" }, { login: "outsider", body: "<!-- agent-issues: 0 -->\n<!-- inspan run -->\n" });
    assert.match((await run("apply-review", forged)).log, /not the bot's/);
  });

  await t.test("a fetch that fails once, and a push whose answer is lost, give one pull request", async () => {
    const once = (name, text) => `[ -e ${file(name)} ] || { touch ${file(name)}; ${text}; }`;
    script(file("upload-pack"), `${once("fetched", "echo 'Connection reset by peer' >&2; exit 1")}; exec git upload-pack "$@"`);
    await github.run("git", ["config", "remote.origin.uploadpack", file("upload-pack")], { cwd: file("clone") });
    // The hook's parent is the git that receives this push.
    hook("reference-transaction", `[ "$1" != committed ] || ! grep -q refs/heads/agent/ || ${once("pushed", "kill $PPID")}`);
    const before = scene.pulls().length;
    await run("implement", story(), [say.pull("Fix it")]);
    assert.deepEqual([scene.pulls().length - before, fs.existsSync(file("fetched")), fs.existsSync(file("pushed"))], [1, true, true]);
  });

  await t.test("a refused push gives its cause, in git's words and with no token", async () => {
    const causes = {
      "error: GH013: Repository rule violations found for refs/heads/x.": /ruleset forbids it[^]*GH013/,
      "refusing to allow a GitHub App to create or update workflow ci.yml without workflows permission": /lacks the Workflows permission/,
      [`No, ${github.token("writer")} at https://me:secret@example.invalid/`]: /A hook on the server declined it[^]*No, \*\*\* at https:\/\/example/,
      "Internal Server Error": /The network or GitHub failed/,
    };
    for (const [said, cause] of Object.entries(causes)) {
      hook("pre-receive", `echo '${said}'; exit 1`);
      const issue = story();
      await run("implement", issue, [say.pull("Fix it")], { status: 1 });
      assert.match(scene.get(`issues/${issue}/comments`).at(-1).body, cause);
    }
  });
});
