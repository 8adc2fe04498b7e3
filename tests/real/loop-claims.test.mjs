// The loop's scripts and its janitor, with the real gh against the fake GitHub.
import assert from "node:assert/strict";
import test from "node:test";
import { ACCOUNT, Fleet } from "./support/fleet.mjs";
import { APP } from "./support/github.mjs";

// Holds the first `count` matching requests until all of them have arrived.
function gather(github, pattern, count) {
  const { promise, resolve } = Promise.withResolvers();
  github.before(pattern, () => {
    if (--count === 0) resolve();
    return promise;
  });
}

test("20 workers race for 5 issues, and each issue is claimed exactly once", async (t) => {
  const fleet = await Fleet.start(t);
  const issues = Array.from({ length: 5 }, () => fleet.issue());
  gather(fleet.github, "POST git/refs", 20);
  const results = await Promise.all(Array.from({ length: 20 }, (_, index) => fleet.attempt(`w${index}`, ["claim"])));

  assert.deepEqual(results.map(({ status }) => status).sort(), [...Array(5).fill(0), ...Array(15).fill(3)], results.map(({ stderr }) => stderr).join(""));
  const winners = results.flatMap(({ stdout }, index) => (stdout ? [[JSON.parse(stdout).issue, `w${index}`]] : [])).sort();
  assert.deepEqual(winners.map(([issue]) => issue), issues);
  assert.deepEqual((await fleet.run("any", "status", "--json")).claims.map(({ issue, agent }) => [issue, agent]), winners);
  for (const [issue, agent] of winners) {
    assert.deepEqual(fleet.labels(issue), ["claimed"]);
    assert.deepEqual(fleet.get(`issues/${issue}`).assignees.map(({ login }) => login), [ACCOUNT]);
    assert.deepEqual(fleet.comments(issue), [`Claimed by \`${agent}\`, on \`loop/issue-${issue}\`.\n`]);
  }
  assert.equal(fleet.github.requests.filter(({ path }) => path.endsWith("/assignees")).length, 5);
});

test("an agent holds one claim, even when it runs twice at once", async (t) => {
  const fleet = await Fleet.start(t);
  const [first] = [fleet.issue(), fleet.issue(), fleet.issue()];
  assert.equal((await fleet.run("ada", "claim")).issue, first);
  assert.equal((await fleet.run("ADA", "claim")).issue, first);

  gather(fleet.github, "POST git/refs", 2);
  await Promise.all([fleet.attempt("twin", ["claim"]), fleet.attempt("twin", ["claim"])]);
  const { claims } = await fleet.run("any", "status", "--json");
  assert.ok(claims.filter(({ agent }) => agent === "twin").length <= 1);
});

test("claiming takes priority first, on any page, and passes over outsiders' and held issues", async (t) => {
  const fleet = await Fleet.start(t);
  fleet.issue(["ready", "priority"], "outsider");
  for (let index = 0; index < 101; index++) fleet.issue(["ready", "blocked"]);
  const [plain, urgent] = [fleet.issue(), fleet.issue(["ready", "priority"])];
  assert.equal((await fleet.run("a", "claim")).issue, urgent);
  assert.equal(JSON.parse((await fleet.attempt("b", ["claim"], { as: APP })).stdout).issue, plain);
  assert.equal((await fleet.attempt("c", ["claim"])).status, 3);
});

test("an issue closed during the claim is let go, and a refused ref is an error, not a lost race", async (t) => {
  const fleet = await Fleet.start(t);
  const [closed, next] = [fleet.issue(), fleet.issue()];
  const stopFailing = fleet.github.fail("POST git/refs", 422, { message: "Reference update failed" });
  const { status, stderr } = await fleet.attempt("a", ["claim"]);
  assert.deepEqual([status, /Reference update failed/.test(stderr)], [1, true]);
  stopFailing();

  fleet.github.before("POST git/refs", () => fleet.github.api("maintainer", "PATCH", `issues/${closed}`, { state: "closed" }));
  assert.equal((await fleet.run("a", "claim")).issue, next);
  assert.deepEqual(fleet.bare.branches(), [`loop/issue-${next}`, "main"]);
});

test("the janitor frees the issue of a worker killed between the ref and the label", async (t) => {
  const fleet = await Fleet.start(t);
  fleet.hoursAgo(4);
  const issue = fleet.issue();
  const worker = fleet.attempt("doomed", ["claim"]);
  const stop = fleet.github.before("POST issues/:number/assignees", () => worker.child.kill("SIGKILL"));
  await worker;
  stop();
  fleet.hoursAgo(0);
  assert.deepEqual([fleet.labels(issue), fleet.bare.branches()], [["ready"], [`loop/issue-${issue}`, "main"]]);
  assert.equal((await fleet.attempt("next", ["claim"])).status, 3);

  await fleet.route("janitor");
  assert.deepEqual([fleet.bare.branches(), fleet.get(`issues/${issue}`).assignees], [["main"], []]);
  assert.equal((await fleet.run("next", "claim")).issue, issue);
});

test("the janitor keeps an abandoned branch's commits, leaves live claims, and carries on after a failure", async (t) => {
  const fleet = await Fleet.start(t);
  fleet.hoursAgo(5);
  const [broken, abandoned, live] = [fleet.issue(), fleet.issue(), fleet.issue()];
  for (const agent of ["a", "b", "c"]) await fleet.run(agent, "claim");
  fleet.github.api("maintainer", "POST", `issues/${abandoned}/assignees`, { assignees: ["maintainer"] });
  const work = fleet.bare.commit(`loop/issue-${abandoned}`, { "half.txt": "half\n" });
  fleet.hoursAgo(2);
  fleet.bare.commit(`loop/issue-${live}`, { "busy.txt": "busy\n" });
  fleet.hoursAgo(0);
  fleet.github.fail(`GET issues/${broken}`, 502);

  await fleet.route("janitor", [], 1);
  const [kept, ...others] = fleet.bare.branches();
  assert.deepEqual(others, [`loop/issue-${broken}`, `loop/issue-${live}`, "main"]);
  assert.equal(fleet.bare.resolve(kept), work);
  assert.ok(fleet.comments(abandoned).at(-1).includes(kept));
  assert.deepEqual([fleet.labels(abandoned), fleet.labels(live)], [["ready"], ["claimed"]]);
  assert.deepEqual(fleet.get(`issues/${abandoned}`).assignees.map(({ login }) => login), ["maintainer"]);
});

test("the janitor nudges an idle pull request once, and keeps its claim", async (t) => {
  const fleet = await Fleet.start(t);
  fleet.hoursAgo(80);
  const idle = await fleet.propose("a");
  fleet.hoursAgo(20);
  const recent = await fleet.propose("b");
  // The first nudge is itself two days old by the second run.
  for (const hours of [50, 0]) {
    fleet.hoursAgo(hours);
    await fleet.route("janitor");
  }
  assert.deepEqual([fleet.comments(idle.pull).length, fleet.comments(recent.pull).length], [1, 0]);
  assert.deepEqual([fleet.labels(idle.issue), fleet.get(`pulls/${idle.pull}`).state], [["claimed"], "open"]);
});

test("the janitor closes the issue of a pull request that a person merged, unless it was reopened", async (t) => {
  const fleet = await Fleet.start(t, { integrationBranch: "develop" });
  fleet.bare.commit("develop", {});
  fleet.hoursAgo(1);
  const changes = [await fleet.propose("a"), await fleet.propose("b"), await fleet.propose("c")];
  await fleet.run("b", "block", changes[1].issue);
  for (const { pull } of changes) {
    fleet.github.api("maintainer", "PUT", `pulls/${pull}/merge`, { merge_method: "squash" });
    fleet.github.repository.delete_branch_on_merge = true;
  }
  fleet.hoursAgo(0);
  for (const state of ["closed", "open"]) fleet.github.api("maintainer", "PATCH", `issues/${changes[2].issue}`, { state });
  await fleet.route("janitor");
  assert.deepEqual(changes.map(({ issue }) => fleet.get(`issues/${issue}`).state), ["closed", "closed", "open"]);
  assert.deepEqual(fleet.bare.branches(), ["develop", "main"]);
});

test("release and block keep the work, and are the holder's to do", async (t) => {
  const fleet = await Fleet.start(t);
  const issue = fleet.issue();
  const { branch } = await fleet.run("a", "claim");
  await fleet.refused("a", ["open", "Nothing"], /push it first/);
  await fleet.refused("b", ["release", issue], /held by a/);
  await fleet.run("b", "release", issue, "--force");
  assert.deepEqual([fleet.labels(issue), fleet.bare.branches()], [["ready"], ["main"]]);

  await fleet.run("b", "claim");
  const work = fleet.bare.commit(branch, { "half.txt": "half\n" });
  await fleet.run("b", "block", issue);
  assert.deepEqual([fleet.labels(issue), fleet.bare.resolve(fleet.bare.branches()[0])], [["blocked"], work]);
  await fleet.refused("b", ["open", "Late"], /holds no claim/);
  await fleet.run("planner", "ready", issue);
  assert.equal((await fleet.run("c", "claim")).issue, issue);
});

test("the planner stops at the limit, text stays text, and bad input changes nothing", async (t) => {
  const fleet = await Fleet.start(t, { minReady: "1", maxReady: "1" });
  const [title, input] = ['@file "$(id)" \u001b[2J', "@body\n`id` {owner}\n"];
  await fleet.attempt("p", ["file", title], { input });
  assert.deepEqual([fleet.get("issues/1").title, fleet.get("issues/1").body], [title, input]);
  await fleet.refused("p", ["file", "Another"], /limit/);
  await fleet.run("p", "file", "Another", "--later");
  await fleet.refused("p", ["ready", fleet.issue([], "outsider")], /no write access/);
  assert.match((await fleet.attempt("p", ["status"])).stdout, /^Ready: 1 \(keep 1 to 1\)\n {2}#1 @file "\$\(id\)" \P{Cc}*2J\n/u);

  fleet.github.requests.length = 0;
  await fleet.refused("a b", ["claim"], /--agent ID/);
  await fleet.refused("a", ["block", "1/labels"], /expected the number/);
  await fleet.refused("a", ["block", 1], /standard input/, { input: " \n" });
  await fleet.refused("a", ["claim", "1"], /usage/);
  assert.deepEqual(fleet.github.requests.filter(({ method }) => method !== "GET"), []);
});

test("show leaves out what strangers said", async (t) => {
  const fleet = await Fleet.start(t);
  const change = await fleet.propose("a");
  for (const login of ["outsider", "maintainer"]) {
    fleet.github.api(login, "POST", `issues/${change.pull}/comments`, { body: "A remark." });
    fleet.postVerdict(login, change, "r");
  }
  assert.deepEqual((await fleet.run("a", "show", change.pull)).comments.map(({ author }) => author), ["maintainer", "maintainer"]);
});

test("a promotion is a merge commit, made only on green checks", async (t) => {
  const fleet = await Fleet.start(t, { integrationBranch: "develop", stagingBranch: "main" });
  const head = fleet.bare.commit("develop", { "new.txt": "new\n" });
  await fleet.refused("o", ["promote", "production"], /loop\.productionBranch/);
  const { pull } = await fleet.run("o", "promote", "staging");
  assert.equal((await fleet.run("o", "promote", "staging")).pull, pull);
  await fleet.refused("o", ["promote", "staging", "--merge"], /checks on develop are: none/);
  fleet.ci(head);
  fleet.github.repository.delete_branch_on_merge = true;
  await fleet.refused("o", ["promote", "staging", "--merge"], /protect develop/);
  fleet.github.repository.delete_branch_on_merge = false;
  await fleet.run("o", "promote", "staging", "--merge");
  assert.equal(fleet.bare.resolve("main^2"), head);
  assert.equal((await fleet.attempt("o", ["promote", "staging"])).status, 3);
});

test("loop.sh stops at once beside a library that is too old", async (t) => {
  const fleet = await Fleet.start(t);
  for (const file of ["route-lib/merging.sh", "loop/protocol.sh"]) {
    fleet.repo.write(`.github/actions/${file}`, "");
    await fleet.refused("worker-1", ["claim"], /older than this skill; run: inspan update --merge/);
    fleet.repo.git("checkout", ".");
  }
  assert.deepEqual(fleet.github.requests, []);
});
