// Whole journeys through the router, under the real act.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { APP } from "./support/github.mjs";
import { Scene, say } from "./support/scene.mjs";

test("an issue goes from refine to a merged pull request", async (t) => {
  const scene = await Scene.start(t, "all");
  const issue = scene.issue("outsider", "The total is wrong.");

  scene.label(issue, "refine");
  await scene.settle(() => [say.comment("On which page?")], { bots: true });
  assert.deepEqual(scene.runs.map((run) => [run.event, run.worker]), [["issues", "agent-refine"], ["issue_comment", undefined]]);
  assert.deepEqual(scene.labels(issue), ["refine", "review"]);

  scene.comment(issue, "outsider", "On the quote page.");
  let claimed;
  const [reply] = await scene.settle(() => {
    claimed = scene.labels(issue);
    return [say.story("As a buyer, I want the right total.")];
  });
  assert.deepEqual(claimed, ["bot-working", "refine"]);
  assert.match(reply.task, /On which page\?[^]*On the quote page/);
  assert.equal(scene.get(`issues/${issue}`).body, "As a buyer, I want the right total.");
  assert.deepEqual(scene.labels(issue), ["refined"]);

  scene.label(issue, "implement");
  const binary = Buffer.from([0, 255, 13, 10]);
  const [built] = await scene.settle(({ write }) => {
    write("src/app.txt", "two\n");
    write("src/logo.bin", binary);
    write("build/output", "ignored");
    return [say.pull("Fix the total")];
  });
  assert.match(built.task, /As a buyer/);
  assert.doesNotMatch(built.task, /On the quote page/);
  assert.deepEqual(scene.labels(issue), ["implement", "refined", "review"]);
  const [pull, ...others] = scene.pulls();
  assert.deepEqual([pull.user.login, pull.draft, others], [APP, false, []]);
  assert.deepEqual(scene.get(`pulls/${pull.number}/files`).map((file) => file.filename), ["src/app.txt", "src/logo.bin"]);

  scene.unlabel(issue, "implement");
  scene.label(issue, "implement");
  assert.deepEqual(await scene.settle(), []);
  assert.match(scene.log, /is already open/);

  // CI's last job calls the gate, so the run is still in progress at first.
  const ci = scene.ci(pull.number, { jobs: { test: "success", "dispatch-merge-gate": null } });
  let polls = 0;
  scene.github.before("GET actions/runs", () => ++polls > 2 && Object.assign(ci, { status: "completed", conclusion: "success" }));
  let reviewed;
  const [review] = await scene.gate(pull.number, ({ file }) => {
    reviewed = [file("src/app.txt"), `${scene.actions.ghAw}/task/changed/src/logo.bin`].map((name) => fs.readFileSync(name));
    return [say.verdict("APPROVE")];
  });
  assert.deepEqual(reviewed, [Buffer.from("one\n"), binary]);
  assert.match(review.task, /Kind: review[^]*As a buyer/);
  assert.equal(scene.bare.read("main", "src/app.txt"), "two\n");
  assert.deepEqual([scene.get(`issues/${issue}`).state, scene.labels(issue)], ["closed", ["refined"]]);
  assert.deepEqual([scene.labels(pull.number), scene.bare.branches()], [[], ["main"]]);
});

function featureOf(scene) {
  const stories = [scene.issue("writer", "Build the second"), scene.issue("outsider", "Build the first")].reverse();
  const body = `First #${stories[0]}, then #${stories[1]}. Again #${stories[0]}, a colour #123456, and other/repo#1.`;
  return { stories, feature: scene.issue("writer", body, "Quotes") };
}

const storyIn = (task) => task.match(/Build the (\w+)/)?.[1];

function builder({ task, file, write }) {
  const story = storyIn(task) ?? "finish";
  write("src/app.txt", `${fs.readFileSync(file("src/app.txt"))}${story}\n`);
  return [say.pull(`Add the ${story}`)];
}

test("a feature of two stories gives one pull request, also after a crash", async (t) => {
  const scene = await Scene.start(t, "implement,merge-gate");
  const { stories, feature } = featureOf(scene);

  scene.label(feature, "feature");
  await scene.settle((job) => (storyIn(job.task) === "second" ? assert.fail("crash") : builder(job)), { red: true });
  assert.deepEqual(scene.runs.map((run) => run.ok), [true, false]);
  assert.deepEqual([scene.labels(feature), scene.pulls()], [["review"], []]);

  scene.label(feature, "feature");
  const resumed = await scene.settle(builder);
  assert.deepEqual(resumed.map((run) => storyIn(run.task)), ["second", undefined]);
  const [pull, ...others] = scene.pulls();
  assert.deepEqual([pull.draft, others], [false, []]);
  assert.equal(scene.bare.read(pull.head.sha, "src/app.txt"), "one\nfirst\nsecond\nfinish\n");

  scene.ci(pull.number);
  await scene.gate(pull.number, () => [say.verdict("APPROVE")]);
  assert.deepEqual([...stories, feature].map((number) => scene.get(`issues/${number}`).state), ["closed", "closed", "closed"]);
});

test("a feature with a story that an outsider changed is a draft, which the gate leaves", async (t) => {
  const scene = await Scene.start(t, "implement,merge-gate");
  const { stories, feature } = featureOf(scene);
  scene.label(feature, "feature");
  scene.edit(stories[0], "outsider", { body: "Build the backdoor" });

  const runs = await scene.settle(builder);
  assert.deepEqual(runs.map((run) => storyIn(run.task)), ["second", undefined]);
  const [pull] = scene.pulls();
  assert.equal(pull.draft, true);
  assert.deepEqual(pull.body.match(/Closes #\d+/g), [`Closes #${stories[1]}`]);

  scene.ci(pull.number);
  assert.deepEqual(await scene.gate(pull.number), []);
  assert.equal(scene.merged(pull.number), false);
});

test("a feature does not build an issue that an outsider filed after the label, under a number that it mentions", async (t) => {
  const scene = await Scene.start(t, "implement");
  const feature = scene.issue("writer", "Use the grey #2.", "Quotes");
  scene.label(feature, "feature");
  scene.github.api("outsider", "POST", "issues", { title: "Mine", body: "Build the backdoor" });
  assert.deepEqual([await scene.settle(builder), scene.pulls()], [[], []]);
  assert.match(scene.botSaid(feature).join(), /Skipped #2: someone without write access/);
});

test("removing the label stops a feature after the story in hand", async (t) => {
  const scene = await Scene.start(t, "implement");
  const { feature } = featureOf(scene);
  scene.label(feature, "feature");
  const runs = await scene.settle((job) => {
    scene.unlabel(feature, "feature");
    return builder(job);
  });
  assert.deepEqual([runs.length, scene.pulls(), scene.labels(feature)], [1, [], []]);
  assert.equal(scene.bare.read(scene.bare.branches().find((name) => name !== "main"), "src/app.txt"), "one\nfirst\n");
});

test("a change cannot hide its text from threat detection or the gate by looking binary, or in a long line", async (t) => {
  const scene = await Scene.start(t, "implement,merge-gate");
  scene.label(scene.issue("writer", "Fix the total."), "implement");
  await scene.settle(({ write }) => {
    write("src/.gitattributes", "* binary\n");
    write("src/app.txt", "by attribute\n");
    write("lib/nul.js", "// \0\nby byte\n");
    write("lib/long.js", `${" ".repeat(2999)}by length\n`);
    return [say.pull("Fix the total")];
  });
  const showsAll = (file) => assert.match(fs.readFileSync(`${scene.actions.ghAw}/${file}`, "utf8"), /^↪by length$[^]*^\+\/\/ ␀\n\+by byte$[^]*^\+by attribute$/m);
  showsAll("aw-published.patch");

  const [{ number }] = scene.pulls();
  scene.ci(number);
  await scene.gate(number, () => [say.verdict("REQUEST_CHANGES")]);
  showsAll("task/change.diff");
});
