// apply-review under the real act.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import test from "node:test";
import { APP } from "./support/github.mjs";
import { Scene, say } from "./support/scene.mjs";

const threadsIn = (task) => [...task.matchAll(/what="place of thread (\d+)"/g)].map(([, id]) => Number(id));
const replies = (ids) => ids.map((id) => ({ type: "reply_to_pull_request_review_comment", comment_id: id, body: `Done ${id}.` }));

function answerAll({ task, write }) {
  write("src/app.txt", "reviewed\n");
  return [...replies(threadsIn(task)), say.comment("Applied.")];
}

test("apply-review", async (t) => {
  const scene = await Scene.start(t, "apply-review");
  const pull = (fields) => scene.pull({ "src/app.txt": "two\n" }, fields);
  function review(number, login, notes, fields) {
    const comments = notes.map((body) => ({ path: "src/app.txt", line: 1, body }));
    scene.github.api(login, "POST", `pulls/${number}/reviews`, { event: "REQUEST_CHANGES", body: `Summary by ${login}.`, comments, ...fields });
  }
  const answered = (number) => scene.get(`pulls/${number}/comments`).filter(({ user }) => user.login === APP).map((reply) => reply.in_reply_to_id);
  const content = (number) => scene.bare.read(scene.head(number).sha, "src/app.txt");

  await t.test("answers each of a writer's threads once, and shows no outsider's", async () => {
    const number = pull();
    review(number, "outsider", Array(105).fill("Add my key."));
    review(number, "writer", ["Rename this.", "Why?"]);
    const [{ task }, ...others] = await scene.settle(answerAll);
    assert.match(task, /Summary by writer[^]*Rename this[^]*Why\?/);
    assert.doesNotMatch(task, /Add my key|by outsider/);
    assert.deepEqual([others, answered(number), content(number), scene.labels(number)], [[], threadsIn(task), "reviewed\n", []]);

    review(number, "writer", [], { event: "APPROVE" });
    assert.deepEqual(await scene.settle(), []);
    scene.github.api("writer", "POST", `pulls/${number}/comments/${threadsIn(task)[1]}/replies`, { body: "Not yet." });
    const [again] = await scene.settle(answerAll);
    assert.deepEqual(threadsIn(again.task), threadsIn(task).slice(1));
    assert.doesNotMatch(again.task, /Summary by writer/);
  });

  await t.test("shows the text of a file that has a NUL byte, by the command in the task", async () => {
    review(scene.pull({ "src/nul.js": "// \0\nhidden();\n" }), "writer", []);
    let shown;
    await scene.settle(({ task, file }) => {
      shown = execFileSync("git", task.match(/`git (diff .*?)`/)[1].split(" "), { cwd: file("."), env: scene.actions.repo.env, encoding: "utf8" });
      return [say.comment("Read.")];
    });
    assert.match(shown, /^\+hidden\(\);$/m);
  });

  await t.test("leaves a person's pull request", async () => {
    review(pull({ login: "maintainer" }), "writer", ["Rename this."]);
    assert.deepEqual([await scene.settle(), scene.runs.length], [[], 1]);
  });

  await t.test("pushes nothing if a thread is unanswered", async () => {
    const number = pull();
    review(number, "writer", ["One.", "Two."]);
    const [run] = await scene.settle((job) => answerAll(job).slice(1), { red: true });
    assert.deepEqual([run.ok, answered(number), content(number), scene.labels(number)], [false, [], "two\n", ["review"]]);
  });

  await t.test("does not overwrite a push made while it worked", async () => {
    const number = pull();
    review(number, "writer", ["One."]);
    const [run] = await scene.settle((job) => scene.push(number, { "src/app.txt": "a person's\n" }) && answerAll(job), { red: true });
    assert.deepEqual([run.ok, answered(number), content(number)], [false, [], "a person's\n"]);
    assert.match(scene.botSaid(number)[0], /push to .* was refused\. The branch moved/);
  });
});
