// The fake GitHub behaves, towards the real gh and git, as the other tests rely on.
import assert from "node:assert/strict";
import test from "node:test";
import { APP, FakeGitHub, addRun } from "./support/github.mjs";

const gh = (github, as, target, ...args) => github.run("gh", ["api", `repos/{owner}/{repo}/${target}`, ...args], { as });

test("lists come 30 to a page, 100 at most, and link to the rest", async (t) => {
  const github = await FakeGitHub.start(t);
  for (let index = 0; index < 130; index++) github.api("writer", "POST", "labels", { name: `label ${index}` });
  const lengths = async (...args) => (await gh(github, "writer", ...args, "--jq", "length")).stdout;
  assert.equal(await lengths("labels"), "30\n");
  assert.equal(await lengths("labels?per_page=500", "--paginate"), "100\n30\n");
});

test("the token chooses the user, and failures can be injected", async (t) => {
  const github = await FakeGitHub.start(t);
  assert.equal((await gh(github, APP, "issues", "-f", "title=One", "--jq", ".user.type")).stdout, "Bot\n");
  assert.match((await gh(github, "outsider", "issues/1/labels", "-f", "labels[]=ready")).stderr, /HTTP 403/);
  assert.match((await gh(github, "nobody", "issues")).stderr, /Bad credentials \(HTTP 401\)/);
  github.fail("GET issues/:number", 404, { times: 1 });
  assert.equal((await gh(github, "writer", "issues/1")).status, 1);
  assert.equal((await gh(github, "writer", "issues/1")).status, 0);
  assert.deepEqual(github.requests.map(({ status }) => status), [201, 403, 401, 404, 200]);
  assert.deepEqual(github.webhooks.map(({ name, payload }) => `${name} ${payload.action}`), ["issues opened"]);
});

test("a ref is created once, and a pull request follows its branch until it is merged", async (t) => {
  const github = await FakeGitHub.start(t);
  const create = () => gh(github, "writer", "git/refs", "-f", "ref=refs/heads/a/b", "-f", `sha=${github.bare.resolve("main")}`);
  assert.equal((await create()).status, 0);
  assert.match((await create()).stderr, /Reference already exists \(HTTP 422\)/);

  const old = github.bare.commit("a/b", { "README.md": null, "docs/read me.md": "demo\n" });
  github.api("writer", "POST", "issues", { title: "Move it" });
  github.api("writer", "POST", "pulls", { title: "Move", head: "a/b", base: "main", body: "Closes #1" });
  const head = github.bare.commit("a/b", { "new.txt": "new\n" });
  const files = github.api("writer", "GET", "pulls/2/files").map((file) => [file.status, file.filename, file.previous_filename]);
  assert.deepEqual(files, [["renamed", "docs/read me.md", "README.md"], ["added", "new.txt", undefined]]);
  assert.throws(() => github.api("writer", "POST", "pulls/2/reviews", { event: "APPROVE" }), { status: 422 });
  addRun(github, { name: "CI", head_sha: head, jobs: { test: "failure" } });
  assert.equal(github.api("writer", "GET", "commits/a/b/check-runs").check_runs[0].conclusion, "failure");

  const merge = (sha) => gh(github, "writer", "pulls/2/merge", "-X", "PUT", "-f", `sha=${sha}`, "-f", "merge_method=squash");
  assert.match((await merge(old)).stderr, /HTTP 409/);
  assert.equal((await merge(head)).status, 0);
  assert.equal(github.issues[0].state, "closed");
  const remote = await github.run("git", ["ls-remote", `${github.url}.git`, "main"]);
  assert.equal(remote.stdout.split("\t")[0], github.pulls[0].merge_commit_sha);
});
