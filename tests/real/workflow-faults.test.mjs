// The routes under the real act, with a GitHub that fails one request in five.
import assert from "node:assert/strict";
import test from "node:test";
import { APP } from "./support/github.mjs";
import { Scene, say } from "./support/scene.mjs";

const WRITES = ["POST issues", "POST issues/:number/comments", "POST pulls", "POST pulls/:number/comments/:id/replies", "POST git/refs",
  "PUT pulls/:number/merge", "POST actions/workflows/:file/dispatches"];

test("each outcome arrives exactly once", async (t) => {
  const scene = await Scene.start(t, "all");
  const { github, bare } = scene;
  // Whatever the seed draws, each kind of write also loses its answer once.
  for (const pattern of WRITES) github.fail(pattern, 502, { times: 1, applied: true });
  github.beFlaky(20_270_102);
  const markers = (number) => scene.botSaid(number).map((body) => body.match(/^<!-- ([a-z-]+)/)[1]);
  async function once(agent) {
    assert.equal((await scene.settle(agent)).length, 1, scene.log);
  }

  const { number: issue } = github.api("outsider", "POST", "issues", { title: "The total is wrong" });
  await once(() => [say.comment("It is a bug."), say.labels("triaged")]);
  scene.label(issue, "refine");
  await once(() => [say.story("As a buyer, I want the right total.")]);
  scene.label(issue, "implement");
  await once(({ write }) => write("src/app.txt", "two\n") ?? [say.pull("Fix the total")]);
  const [{ number: pull }] = scene.pulls();
  github.api("writer", "POST", `pulls/${pull}/reviews`, { event: "COMMENT", comments: [{ path: "src/app.txt", line: 1, body: "Three." }] });
  const [thread] = scene.get(`pulls/${pull}/comments`);
  await once(({ write }) => write("src/app.txt", "three\n") ??
    [{ type: "reply_to_pull_request_review_comment", comment_id: thread.id, body: "Done." }, say.comment("Applied.")]);
  scene.ci(pull);
  scene.dispatch({ operation: "merge-gate", "pr-number": String(pull) });
  await once(() => [say.verdict("APPROVE")]);
  assert.deepEqual([markers(issue), markers(pull)], [["triage-seen", "implement-pr"], ["reviews-read", "merge-gate"]]);
  assert.deepEqual(scene.get(`pulls/${pull}/comments`).map(({ user }) => user.login), ["writer", APP]);
  assert.deepEqual([bare.read("main", "src/app.txt"), scene.get(`pulls/${pull}`).commits, scene.pulls().length], ["three\n", 2, 1]);
  assert.deepEqual([scene.get(`issues/${issue}`).state, scene.labels(issue), scene.labels(pull)], ["closed", ["refined", "triaged"], []]);

  const audit = await scene.actions.schedule("17 5 * * 1", () => [{ type: "create_issue", title: "A finding", body: "Look." }]);
  assert.ok(audit.ok, audit.log);
  assert.equal(scene.get("issues?labels=audit").length, 1);

  const feature = scene.issue("writer", `Only #${scene.issue("writer", "A story")}.`);
  github.dispatches.length = 0;
  scene.label(feature, "feature");
  const runs = await scene.settle(({ task, write }) => write("src/feature.txt", task) ?? [say.pull("Add the story")]);
  assert.deepEqual([runs.length, github.dispatches.length, scene.pulls().length], [2, 1, 2]);
  assert.deepEqual(markers(feature), ["feature-branch", "feature-done", "implement-pr"]);

  const share = github.requests.filter(({ fault }) => fault).length / github.requests.length;
  assert.ok(share > 0.15, `only ${share} of the requests failed`);
});
