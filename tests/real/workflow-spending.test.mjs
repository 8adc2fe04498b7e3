// Records and daily budgets.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { ACTIONS } from "./support/github.mjs";
import { Jobs } from "./support/jobs.mjs";
import { say } from "./support/scene.mjs";

const NOTHING = [{ type: "noop", message: "Nothing." }];
const USAGE = { input_tokens: 1000, output_tokens: 200, cache_read_tokens: 400, cache_write_tokens: 0, ai_credits: 12.5, primary_model: "demo-2" };

test("records", async (t) => {
  const jobs = await Jobs.start(t, "audit,direct");
  const audit = (settings) => jobs.run("audit", "", settings).prepare();

  await t.test("hold one line a run, outside branches and tags, and the page's command prints them", async () => {
    const issue = jobs.labelled("direct");
    const run = await jobs.run("direct", issue).prepare();
    assert.equal(jobs.record(run).status, "running");
    await run.answer([say.comment("Here.")], USAGE).green("publish");
    const { started, ended, minutes, ...rest } = jobs.record(run);
    assert.deepEqual(rest, {
      version: 1, run: "101", attempt: 1, route: "direct", number: issue, runtime: "gh-aw", by: "demo-bot[bot]", budget: "team", cap: 10,
      status: "succeeded", outcome: "add_comment", model: "demo-2", input_tokens: 1000, output_tokens: 200, cache_read_tokens: 400,
      cache_write_tokens: 0, requests: null, cost: 0.125, detection_estimate: null,
    });
    assert.equal(minutes, Math.round((Date.parse(ended) - Date.parse(started)) / 6000) / 10);
    assert.deepEqual([...jobs.bare.refs().keys()], ["refs/heads/main", `refs/inspan/runs/${started.slice(0, 10)}`]);
    const command = fs.readFileSync(new URL("../../docs/spending.md", import.meta.url), "utf8").match(/```sh\n([^]*?)```/)[1];
    assert.deepEqual(JSON.parse((await jobs.github.run("bash", ["-c", command], { cwd: jobs.actions.repo.dir })).stdout), jobs.record(run));
  });

  await t.test("believe only figures that can be true", async () => {
    const zeros = { input_tokens: 0, output_tokens: 0, ai_credits: 0 };
    const cases = [
      [undefined, null], ["{", null], [zeros, null], [{ ...USAGE, ai_credits: 1e6 }, null], [{ ...USAGE, pad: "x".repeat(70000) }, null],
      [{ input_tokens: "9", output_tokens: [], ai_credits: -5, primary_model: {} }, null],
      [{ input_tokens: 1000, output_tokens: 200, primary_model: "a\nb" }, 0.0018],
      [zeros, 0, { INSPAN_RUNTIME: "plain", AGENT_RESULT: "failure" }],
    ];
    for (const [usage, cost, settings] of cases) {
      const run = await audit();
      await run.answer(NOTHING, usage).step("publish", settings);
      assert.deepEqual([jobs.record(run).cost, jobs.record(run).model, jobs.record(run).ended !== null], [cost, "demo-1", true]);
    }
  });

  await t.test("stay in the day on which the run began, and add a line only if the agent runs again", async () => {
    const run = await audit();
    jobs.setRecords(JSON.stringify(jobs.record(run)), 1);
    await run.answer(NOTHING, USAGE).green("publish");
    await run.green("publish", { GITHUB_RUN_ATTEMPT: "2" });
    assert.deepEqual([jobs.recordRefs().length, jobs.record(run).cost], [1, 0.125]);
    await run.answer(NOTHING, { ...USAGE, ai_credits: 50 }).green("publish", { GITHUB_RUN_ATTEMPT: "3" });
    assert.deepEqual(jobs.records().map(({ cost }) => cost), [0.125, 0.5]);
  });

  await t.test("are written once when each push arrives and reports a failure", async () => {
    const bin = fs.mkdtempSync(path.join(jobs.github.base, "bin-"));
    fs.writeFileSync(path.join(bin, "git"), '#!/bin/bash\nPATH=${PATH#*:} git "$@" && [[ " $* " != *" push "* ]]\n', { mode: 0o755 });
    const run = await audit({ PATH: `${bin}:${process.env.PATH}` });
    assert.doesNotMatch(await run.answer(NOTHING, USAGE).green("publish"), /warning/);
    assert.equal(jobs.record(run).status, "succeeded");
  });

  await t.test("that cannot be read start no agent, and redden no outcome", async () => {
    const [first, second] = [jobs.labelled("direct"), jobs.labelled("direct")];
    const run = await jobs.run("direct", first).prepare();
    jobs.setRecords("not JSON");
    assert.match(await run.answer([say.comment("Here.")]).green("publish"), /::warning::This run could not be recorded/);
    const next = jobs.run("direct", second);
    assert.match((await next.step("prepare")).log, /::error::The records/);
    assert.deepEqual([next.started, jobs.labels(first), jobs.labels(second)], [false, [], ["review"]]);
    jobs.label(second, "direct");
    await jobs.run("direct", second).step("prepare");
    assert.deepEqual(jobs.said(second).map((text) => text.includes("git push origin --delete refs/inspan/runs/2")), [true]);
    const third = jobs.labelled("direct");
    await jobs.run("direct", third, { sender: "outsider" }).step("prepare");
    assert.deepEqual([jobs.labels(third), jobs.said(third)], [["direct", "review"], []]);
  });
});

test("daily budgets", async (t) => {
  const jobs = await Jobs.start(t, "all");
  const spend = (budget, daysAgo) => jobs.setRecords(JSON.stringify({ run: "1", budget, cost: 1000, cap: 10 }), daysAgo);

  await t.test("let no burst through, and free what a run did not spend", async () => {
    const audit = () => jobs.run("audit", "", { INSPAN_DAILY_CAP: "30", GITHUB_EVENT_NAME: "workflow_dispatch" }).prepare();
    const started = (await Promise.all(Array.from({ length: 6 }, audit))).filter((run) => run.started);
    assert.deepEqual([started.length, jobs.records().length], [3, 3]);
    await started[0].answer(NOTHING).green("publish");
    assert.equal((await audit()).started, false);
    await started[1].step("report", { AGENT_RESULT: "skipped", STATE: "" });
    assert.deepEqual([jobs.record(started[1]).status, (await audit()).started], ["not_started", true]);
  });

  await t.test("count an estimate for gh-aw's threat detection", async () => {
    const audit = (settings) => jobs.run("audit", "", { INSPAN_DETECTION_CAP: "4", ...settings }).prepare();
    jobs.setRecords("");
    for (const [cents, estimate, settings] of [[2, 0.4], [100, 1], [900, 4], [0, 4], [2, null, { INSPAN_RUNTIME: "plain" }]]) {
      const run = await audit(settings);
      await run.answer(NOTHING, { ai_credits: cents }).green("publish");
      assert.deepEqual([jobs.record(run).cost, jobs.record(run).detection_estimate], [cents / 100 || null, estimate]);
    }
    assert.deepEqual([(await audit({ INSPAN_DAILY_CAP: "29.44" })).started, (await audit({ INSPAN_DAILY_CAP: "29.45" })).started], [false, true]);
  });

  await t.test("tell a writer once, and leave outsiders, local runs and the next day alone", async () => {
    spend("team");
    const issue = jobs.labelled("implement");
    for (const settings of [{}, { sender: ACTIONS, GITHUB_EVENT_NAME: "workflow_dispatch" }]) {
      jobs.label(issue, "implement");
      assert.deepEqual([(await jobs.run("implement", issue, settings).prepare()).started, jobs.labels(issue)], [false, ["review"]]);
    }
    assert.deepEqual(jobs.said(issue).map((text) => text.includes("`workflows.maxDailyCost`")), [true]);
    assert.equal(jobs.record(await jobs.run("triage", jobs.issue("outsider", "Broken."), { sender: "outsider" }).prepare()).budget, "outsiders");
    assert.equal((await jobs.run("audit", "", { by: "writer" }).prepare()).started, true);
    spend("team", 1);
    assert.equal((await jobs.run("audit").prepare()).started, true);
  });

  await t.test("post nothing for outsiders, whose spending stops no writer", async () => {
    spend("outsiders");
    const issue = jobs.labelled("refine", "outsider");
    const reply = await jobs.run("refine", issue, { sender: "outsider" }).prepare();
    assert.deepEqual([reply.started, jobs.labels(issue), jobs.said(issue)], [false, ["refine", "review"], []]);
    assert.equal((await jobs.run("refine", issue).prepare()).started, true);
  });

  await t.test("give one issue only a share of the outsiders' budget", async () => {
    const [issue, other] = [jobs.labelled("refine", "outsider"), jobs.labelled("refine", "outsider")];
    const starts = async (number, cap) =>
      (await jobs.run("refine", number, { sender: "outsider", INSPAN_RUN_CAP: cap, INSPAN_OUTSIDER_DAILY_CAP: "20" }).prepare()).started;
    for (const [cost, cap, started] of [[5, "14", true], [6, "14", false], [9, "1", true], [10, "1", false]]) {
      jobs.setRecords(JSON.stringify({ run: "1", number: issue, budget: "outsiders", cost }));
      assert.equal(await starts(issue, cap), started);
    }
    assert.equal(await starts(other, "1"), true);
  });

  await t.test("leave the gate's pull request to its schedule", async () => {
    spend("team");
    for (const test of ["success", "failure"]) {
      const pull = jobs.pull({ "src/app.txt": `${test}\n` });
      jobs.ci(pull, { jobs: { test } });
      const run = jobs.run("merge-gate", pull, { CI_NAME: "App: CI", MAX_REPAIRS: "2", MERGE_METHOD: "squash" });
      assert.match(await run.green("prepare"), /maxDailyCost/);
      assert.deepEqual([run.started, jobs.labels(pull), jobs.said(pull)], [false, [], []]);
    }
  });
});
