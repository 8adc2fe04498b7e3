// route-lib's retries, merging and dry run, with the real gh against the fake GitHub.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { APP, FakeGitHub } from "./support/github.mjs";

const LIB = fileURLToPath(new URL("../../catalog/parts/router/actions/route-lib/github.sh", import.meta.url));
const ROUTER = "on: { workflow_dispatch: { inputs: { operation: {}, issue-number: {} } } }\n";

// Issue 1, and pull request 2 with a review thread.
async function start(t) {
  const github = await FakeGitHub.start(t);
  github.bare.commit("main", { ".github/workflows/work-router.yml": ROUTER });
  const sha = github.bare.commit("work", { "a.txt": "a\n" });
  const post = (target, body) => github.api("writer", "POST", target, body);
  post("issues", { title: "A bug" });
  post("pulls", { title: "A change", head: "work", base: "main" });
  const thread = post("pulls/2/comments", { body: "Why?", path: "a.txt", commit_id: sha }).id;
  const attempt = (script, env) =>
    github.run("bash", ["-c", `source "$0"; ${script}`, LIB], { as: APP, env: { GITHUB_REPOSITORY: github.fullName, ...env } });
  async function run(script, env) {
    const { status, stdout, stderr } = await attempt(script, env);
    assert.deepEqual([status, stderr], [0, ""], script);
    return stdout;
  }
  return { github, sha, thread, post, attempt, run, get: (target) => github.api("writer", "GET", target) };
}

const FAULTS = [[502, {}], [502, { applied: true }], ["drop", {}], ["drop", { applied: true }], [429, {}]];

test("a write is made once, whether it fails before or after GitHub has applied it", async (t) => {
  const { github, sha, thread, run, get } = await start(t);
  // Each text is the same every time, so an earlier one must not be taken for the new one.
  const writes = [
    ["POST issues/1/comments", "post_comment 1 <<<'Hello. '", () => get("issues/1/comments")],
    ["POST issues", "api issues -f title=New -F body=@- --jq .number <<<Text", () => get("issues").filter(({ title }) => title === "New")],
    ["POST pulls/2/comments/:id/replies", `api pulls/2/comments/${thread}/replies --input - --silent <<<'{"body": "So."}'`, () => get("pulls/2/comments").slice(1)],
    ["POST pulls/2/reviews", "api pulls/2/reviews -fevent=COMMENT --raw-field=body=Fine --silent", () => get("pulls/2/reviews").filter(({ body }) => body)],
    ["POST git/refs", `api git/refs -f ref=refs/heads/new-$N -f sha=${sha} --silent`, () => github.bare.branches().filter((name) => /^(new|kept)-/.test(name))],
    ["POST branches/:name/rename", "api branches/new-$N/rename -f new_name=kept-$N --silent", () => get("git/matching-refs/heads/kept-")],
    ["POST pulls", "api pulls -f title=Next -f head=kept-$N -f base=main --silent", () => get("pulls").slice(0, -1)],
    ["POST actions/workflows/:file/dispatches", "dispatch implement issue-number 1", () => github.dispatches],
  ];
  for (const [N, [status, fault]] of FAULTS.entries()) {
    for (const [pattern, script, made] of writes) {
      github.fail(pattern, status, { times: 1, ...fault });
      const output = await run(script, { N });
      assert.equal(made().length, N + 1, `${script} after ${status} ${JSON.stringify(fault)}`);
      if (pattern === "POST issues") assert.equal(output, `${made()[0].number}\n`);
    }
  }

  const { id } = github.api("maintainer", "POST", "pulls/2/reviews", { event: "APPROVE" });
  for (const pattern of ["PUT pulls/2/reviews/:id/dismissals", "PUT pulls/2/merge", "DELETE git/refs/heads/work"]) github.fail(pattern, 502, { times: 1, applied: true });
  const output = await run(`api pulls/2/reviews/${id}/dismissals -X PUT -f message=No --silent
    api pulls/2/merge -X PUT -f sha=${sha} --jq .sha; api git/refs/heads/work -X DELETE`);
  assert.equal(output, `${github.bare.resolve("main")}\n`);
});

test("a branch that somebody else made meanwhile is not taken for ours, and an unknown write is not repeated", async (t) => {
  const { github, sha, attempt } = await start(t);
  github.fail("POST git/refs", 502, { times: 1 });
  github.before("POST git/refs", () => github.bare.git(["update-ref", "refs/heads/claim", "main"]));
  assert.match((await attempt(`api git/refs -f ref=refs/heads/claim -f sha=${sha}`)).stderr, /^gh: Reference already exists \(HTTP 422\)\n$/);

  github.fail("POST releases", 502, { times: 1, applied: true });
  assert.deepEqual([(await attempt("api releases -f tag_name=v1")).stderr, github.requests.at(-1).status], ["gh: Bad Gateway (HTTP 502)\n", 502]);
});

test("a failed page neither repeats nor loses an item, in REST and in GraphQL", async (t) => {
  const { github, post, run } = await start(t);
  const ids = Array.from({ length: 130 }, (_, index) => post("issues/1/comments", { body: `${index}` }).id);
  for (let count = 0; count < 130; count++) github.api("writer", "PATCH", "issues/1", { body: `${count}` });
  const faults = [];
  github.before("* /*any", (request) => {
    if (request.query.page || request.body.variables?.endCursor) request.fault = faults.pop();
  });
  const edits = "gh api graphql --paginate -F number=1 -f query='query($endCursor: String) { userContentEdits }' --jq '.data[][][].nodes[]' | wc -l";
  for (const [script, expected] of [["list issues/1/comments | jq 'map(.id)'", ids], [edits, 130]]) {
    faults.push({ status: 503 }, { status: "drop" }, { status: "cut", applied: true });
    assert.deepEqual([JSON.parse(await run(script)), faults], [expected, []]);
  }
  github.fail("GET issues/1", "cut", { times: 1, applied: true });
  assert.equal(JSON.parse(await run("api issues/1")).number, 1);
});

test("a rate limit is waited out, unless that would outlast the job", async (t) => {
  const { github, attempt, run } = await start(t);
  const now = () => Math.floor(Date.now() / 1000);
  const spent = (seconds) => ({ "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(now() + seconds) });
  for (const [status, headers] of [[429, () => ({ "retry-after": "1" })], [403, () => ({ "retry-after": "1" })], [403, () => spent(1)]]) {
    const started = Date.now();
    github.fail("GET issues/1", status, { times: 1, headers: headers() });
    await run("api issues/1");
    assert.ok(Date.now() - started >= 1000);
  }
  github.fail("POST releases", 403, { times: 1, message: "You have exceeded a secondary rate limit." });
  await run("api releases -f tag_name=v1");
  // GraphQL answers 200, also when it fails.
  const errors = ["API rate limit exceeded for installation ID 1.", "Something went wrong while executing your query."];
  github.route("POST /graphql", () => (errors.length > 0 ? { errors: [{ message: errors.pop() }] } : { data: 1 }));
  assert.equal(await run("gh api graphql -f query='{ a }' --jq .data"), "1\n");

  for (const [status, headers, requests] of [[403, spent(3000), 1], [429, { "retry-after": "900" }, 1], [403, {}, 1], [404, spent(1), 1], [500, {}, 8]]) {
    const mend = github.fail("GET issues/1", status, { headers });
    github.requests.length = 0;
    const { status: exit, stderr } = await attempt("api issues/1");
    assert.match(stderr, new RegExp(`^gh: .* \\(HTTP ${status}\\)\n$`));
    assert.deepEqual([exit, github.requests.length], [1, requests]);
    mend();
  }
});

test("a refused merge waits only for what passes by itself", async (t) => {
  const { github, sha, run } = await start(t);
  const refusals = {
    'Required status check "code review" is in progress.': "unchecked",
    'Repository rule violations found\n\nRequired status check "ci" is queued.\n\n': "unchecked",
    "2 of 3 required status checks are expected.": "unchecked",
    "2 of 3 required status checks have not succeeded: 1 expected and 1 failing.": "refused",
    'Required status check "ci" is in progress. At least 1 approving review is required by reviewers with write access.': "refused",
    'Required status check "pending" is failing.': "refused",
    "Base branch was modified. Review and try the merge again.": "later",
    "Pull Request is not mergeable": "refused",
  };
  for (const [message, result] of Object.entries(refusals)) {
    github.fail("PUT pulls/2/merge", 405, { times: 1, message });
    assert.equal(await run(`source "$ROUTE_LIB/merging.sh"; merge_pull 2 ${sha} squash; echo "$MERGE_RESULT"`), `${result}\n`, message);
  }
});

test("a dry run reads, and lists each write in place of making it", async (t) => {
  const { github, run } = await start(t);
  const [SKIPPED_WRITES, NEXT_RUNS] = ["skipped", "next"].map((name) => path.join(github.base, name));
  const writes = {
    "head -c 200000 /dev/zero | tr '\\0' x | post_comment 1": "POST issues/1/comments",
    "remove_labels 1 review": "DELETE issues/1/labels/review",
    "gh api -iXpatch /repos/acme/demo/issues/1": "PATCH issues/1",
    "gh api -H 'Accept: x' --field=title=New repos/acme/other/issues": "POST repos/acme/other/issues",
    "gh api graphql -F query=@- <<<'mutation{ addStar }'": "POST graphql",
    "gh api graphql --input - <<<'{\"query\": \"# c\\nmutation M { addStar }\"}'": "POST graphql",
    "head -c 200000 /dev/zero | gh issue comment 1 --body-file -": "gh issue comment",
    "bash -c 'gh pr merge 2'": "gh pr merge",
  };
  const reads = `api issues -X GET -f state=open --jq length; gh api graphql -F number=1 -f query='{ userContentEdits }' --jq '.data | length'
    gh --version >/dev/null; RUN_BY=writer dispatch implement issue-number 1`;
  assert.equal(await run(`${Object.keys(writes).join("\n")}\n${reads}`, { DRY_RUN: "true", SKIPPED_WRITES, NEXT_RUNS }), "2\n1\n");
  assert.deepEqual(fs.readFileSync(SKIPPED_WRITES, "utf8").trimEnd().split("\n"), Object.values(writes));
  assert.equal(fs.readFileSync(NEXT_RUNS, "utf8"), "implement 1\n");
  assert.deepEqual(github.requests.map(({ method, path }) => `${method} ${path}`), ["GET /repos/acme/demo/issues", "POST /graphql"]);
});
