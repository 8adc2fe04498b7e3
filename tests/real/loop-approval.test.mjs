// The loop's verdicts and its approval bridge, with the real gh against the fake GitHub.
import assert from "node:assert/strict";
import test from "node:test";
import { ACCOUNT, Fleet } from "./support/fleet.mjs";
import { APP } from "./support/github.mjs";

async function approved(fleet, agent, files) {
  const change = await fleet.propose(agent, files);
  await fleet.run("reviewer", "verdict", change.pull, change.commit, "approve");
  return change;
}

test("a verdict and green checks squash into integration and close the issue", async (t) => {
  const fleet = await Fleet.start(t, { integrationBranch: "develop" });
  const base = fleet.bare.commit("develop", {});
  const { issue, pull, commit } = await fleet.propose("author");
  assert.deepEqual([fleet.get(`pulls/${pull}`).draft, (await fleet.run("author", "open", "Again")).pull], [false, pull]);
  assert.equal((await fleet.attempt("author", ["next-review"])).status, 3);
  assert.equal((await fleet.run("reviewer", "next-review")).commit, commit);
  await fleet.run("reviewer", "verdict", pull, commit.slice(0, 8), "approve");
  await fleet.route("approval", [pull]);
  assert.deepEqual([fleet.approvals(pull), fleet.labels(pull), fleet.merged(pull)], [["APPROVED"], ["loop:approved"], false]);

  fleet.ci(commit);
  assert.equal((await fleet.run("author", "claim")).next, "wait");
  assert.deepEqual(fleet.github.dispatches.map(({ inputs }) => inputs), [{ operation: "loop-approval", "pr-number": String(pull) }]);
  await fleet.route("approval");
  assert.deepEqual([fleet.approvals(pull), fleet.merged(pull)], [["APPROVED"], true]);
  assert.deepEqual(fleet.get("commits/develop").parents, [{ sha: base }]);
  assert.deepEqual([fleet.get(`issues/${issue}`).state, fleet.labels(issue), fleet.bare.branches()], ["closed", [], ["develop", "main"]]);
});

test("these verdicts approve nothing", async (t) => {
  const fleet = await Fleet.start(t);
  const cases = {
    "from a stranger": (change) => fleet.postVerdict("outsider", change, "r"),
    "from an App that is not listed": (change) => fleet.postVerdict(APP, change, "r"),
    "that is only quoted": (change) => fleet.postVerdict(ACCOUNT, change, "r", "> "),
    "from the authoring agent": async (change, author) => {
      await fleet.refused(author, ["verdict", change.pull, change.commit, "approve"], /may not review/);
      fleet.github.api(ACCOUNT, "PATCH", `pulls/${change.pull}`, { body: "No marker." });
      fleet.postVerdict(ACCOUNT, change, author);
    },
    "on an old commit": async (change) => {
      fleet.postVerdict(ACCOUNT, change, "r");
      fleet.bare.commit(change.branch, { "late.txt": "late\n" });
      await fleet.refused("r", ["verdict", change.pull, change.commit, "approve"], /head of #\d+ is now/);
    },
    "that another reviewer contradicts": async (change) => {
      await fleet.run("strict", "verdict", change.pull, change.commit, "request-changes");
      fleet.postVerdict(ACCOUNT, change, "r");
    },
    "on a fork's branch of the same name": (change) => {
      fleet.github.pulls.at(-1).fork = "outsider/demo";
      fleet.postVerdict(ACCOUNT, change, "r");
    },
    "on a pull request for another branch": (change) => {
      fleet.bare.commit("production", {});
      fleet.github.api(ACCOUNT, "PATCH", `pulls/${change.pull}`, { base: "production" });
      fleet.postVerdict(ACCOUNT, change, "r");
    },
  };
  for (const [index, [name, act]] of Object.entries(cases).entries()) {
    await t.test(name, async () => {
      const change = await fleet.propose(`author${index}`);
      await act(change, `author${index}`);
      fleet.ci(fleet.bare.resolve(change.branch));
      await fleet.route("approval", [change.pull]);
      assert.deepEqual([fleet.approvals(change.pull), fleet.merged(change.pull)], [[], false]);
    });
  }
});

test("a human-only path goes to a person, also past the first page and when it is moved away", async (t) => {
  const fleet = await Fleet.start(t);
  const many = Object.fromEntries(Array.from({ length: 101 }, (_, index) => [`a/${index}.txt`, "text\n"]));
  const moved = { "AGENTS.md": null, "docs/agents.txt": fleet.repo.read("AGENTS.md") };
  for (const [files, named] of [[{ ...many, "db/migrations/1.sql": "grant\n" }, "db/migrations/1.sql"], [moved, "AGENTS.md"]]) {
    // One agent does both, because a pull request that is handed over frees it.
    const { issue, pull, commit } = await approved(fleet, "author", files);
    fleet.ci(commit);
    await fleet.route("approval");
    await fleet.route("approval", [pull]);
    assert.deepEqual([fleet.approvals(pull), fleet.merged(pull), fleet.labels(pull), fleet.labels(issue)], [[], false, ["needs-human"], ["blocked"]]);
    assert.deepEqual(fleet.comments(pull).map((text) => text.includes(named)), [true]);
  }
});

test("a push voids the approval, also when it lands while the bridge is at work", async (t) => {
  const fleet = await Fleet.start(t);
  const { pull, branch } = await approved(fleet, "author");
  const push = () => {
    const commit = fleet.bare.commit(branch, { "late.txt": `${fleet.github.nextId()}\n` });
    fleet.ci(commit);
    return commit;
  };
  await fleet.route("approval", [pull]);
  let commit = push();
  await fleet.route("approval", [pull]);
  assert.deepEqual([fleet.approvals(pull), fleet.labels(pull), fleet.merged(pull)], [["DISMISSED"], [], false]);

  for (const [moment, approvals] of [["GET pulls/:number/files", 1], ["PUT pulls/:number/merge", 2]]) {
    fleet.postVerdict(ACCOUNT, { pull, commit }, "r");
    const stop = fleet.github.before(moment, () => (commit = push()));
    await fleet.route("approval", [pull]);
    stop();
    assert.deepEqual([fleet.approvals(pull).length, fleet.merged(pull)], [approvals, false]);
  }
});

test("merging waits for every check but the router's own, and for a person who objects", async (t) => {
  const fleet = await Fleet.start(t);
  const { github } = fleet;
  const change = await fleet.propose("author");
  github.api("maintainer", "POST", `pulls/${change.pull}/reviews`, { event: "REQUEST_CHANGES", body: "No." });
  const { pull } = change;
  const commit = fleet.bare.commit(change.branch, { "better.txt": "better\n" });
  fleet.postVerdict(ACCOUNT, { pull, commit }, "r");
  const status = (state) => github.api(APP, "POST", `statuses/${commit}`, { state, context: "external" });
  const router = { path: ".github/workflows/work-router.yml" };
  const steps = [
    [() => fleet.ci(commit, "success", router), /checks are: none/],
    [() => fleet.ci(commit, "skipped", { jobs: { test: "skipped", "dispatch-merge-gate": "success" } }), /checks are: none/],
    [() => fleet.ci(commit, "cancelled"), /checks are: cancelled/],
    [() => fleet.ci(commit, null), /checks are: pending/],
    [() => fleet.ci(commit, "failure"), /checks are: failure/],
    [() => fleet.ci(commit, "success", { head_repository: { full_name: "outsider/demo" } }), /checks are: failure/],
    [() => [fleet.ci(commit), status("error")], /checks are: failure/],
    [() => [status("success"), fleet.ci(commit, null, router)], /waits for maintainer/],
    [() => github.api("maintainer", "POST", `pulls/${pull}/reviews`, { event: "APPROVE" }), /Merged/],
  ];
  for (const [change, outcome] of steps) {
    assert.equal(fleet.merged(pull), false);
    change();
    assert.match(await fleet.route("approval", [pull]), outcome);
  }
  assert.equal(fleet.merged(pull), true);
});

test("two rounds of requested changes go to a person, and two reviewers of one commit are one round", async (t) => {
  const fleet = await Fleet.start(t);
  const { issue, pull, branch, commit } = await fleet.propose("author");
  for (const reviewer of ["r1", "r2"]) await fleet.run(reviewer, "verdict", pull, commit, "request-changes");
  await fleet.route("approval", [pull]);
  assert.deepEqual([fleet.labels(pull), (await fleet.run("author", "claim")).next], [["loop:changes-requested"], "revise"]);

  await fleet.run("r1", "verdict", pull, fleet.bare.commit(branch, { "second.txt": "2\n" }), "request-changes");
  await fleet.route("approval", [pull]);
  const third = fleet.bare.commit(branch, { "third.txt": "3\n" });
  fleet.ci(third);
  fleet.postVerdict(ACCOUNT, { pull, commit: third }, "r1");
  await fleet.route("approval", [pull]);
  assert.deepEqual([fleet.labels(pull), fleet.labels(issue), fleet.approvals(pull)], [["needs-human"], ["blocked"], []]);
  assert.equal(fleet.comments(pull).length, 1);
});

test("with trusted reviewers listed, only their verdicts count", async (t) => {
  const fleet = await Fleet.start(t, { trustedReviewers: `outsider,${APP.toUpperCase()}` });
  const change = await approved(fleet, "author");
  fleet.postVerdict("outsider", change, "o");
  await fleet.route("approval", [change.pull]);
  assert.deepEqual(fleet.approvals(change.pull), []);
  fleet.postVerdict(APP, change, "app");
  await fleet.route("approval", [change.pull]);
  assert.deepEqual(fleet.approvals(change.pull), ["APPROVED"]);
});

test("when GitHub fails or refuses, nothing is merged and the cause is told", async (t) => {
  const fleet = await Fleet.start(t);
  const { github } = fleet;
  const { pull, commit } = await approved(fleet, "author");
  fleet.ci(commit);
  for (const endpoint of ["pulls/:number/files", "collaborators/:login/permission", "commits/:sha/check-runs"]) {
    const mend = github.fail(`GET ${endpoint}`, 502);
    await fleet.route("approval", [pull], 1);
    mend();
  }
  github.workflowPermissions.can_approve_pull_request_reviews = false;
  assert.match(await fleet.route("approval", [pull], 1), /Allow GitHub Actions to create and approve/);
  assert.deepEqual([fleet.approvals(pull), fleet.merged(pull)], [[], false]);

  github.workflowPermissions.can_approve_pull_request_reviews = true;
  const pass = github.fail("PUT pulls/:number/merge", 405, { message: 'Required status check "deploy" is expected.' });
  await fleet.route("approval", [pull]);
  await fleet.route("approval", [pull]);
  assert.deepEqual([fleet.comments(pull), fleet.labels(pull)], [[], ["loop:approved"]]);
  pass();
  github.fail("PUT pulls/:number/merge", 405, { message: "Waiting on code owner review" });
  await fleet.route("approval", [pull]);
  assert.match(fleet.comments(pull).join(), /A person must[^]*code owner review/);
});
