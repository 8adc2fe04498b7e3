// The template health-report under act, with the real inspan, against the fake GitHub as an enterprise's host.
import "./support/offline.mjs";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { Actions } from "./support/act.mjs";
import { ACTIONS } from "./support/github.mjs";
import { ENTERPRISE } from "./support/github/proxy.mjs";
import { Scratch } from "./support/scratch.mjs";

const TITLE = "``` <b>x</b> ##[error]STRANGE";

test("under act, health-report publishes a summary and a page, and then fails if GitHub could not be read", async (t) => {
  const repo = new Scratch(t);
  repo.init("--repo", "github");
  // The stand-in for checkout clones a folder, so this also gives the clone the remote that the real one would.
  const install = `mkdir -p bin && ln -sf '${process.env.INSPAN_BIN}' bin && echo "$PWD/bin" >>"$GITHUB_PATH"`
    + ' && git -C "$GITHUB_WORKSPACE" remote set-url origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"';
  repo.inspan("add", "health-report", "--set", `workflows.installInspan=${install}`, "--set", "workflows.healthPeriod=2w");
  const actions = await Actions.start(t, repo, { tls: true });
  const { github } = actions;
  Object.assign(actions, { sharesNetwork: true, env: { GITHUB_SERVER_URL: `https://${ENTERPRISE}` } });
  github.clockOffsetMs = -60_000;
  github.api("writer", "POST", "issues", { title: TITLE, labels: ["needs-human"] });
  github.bare.commit("topic", { "a.txt": "a\n" });
  const { number } = github.api("writer", "POST", "pulls", { title: "A change", head: "topic", base: "main" });
  github.api("writer", "PUT", `pulls/${number}/merge`, { merge_method: "squash" });
  github.bare.git(["tag", "v1.0.0", "main"]);

  async function report() {
    github.requests.length = 0;
    const { ok, log } = await actions.runWorkflow(".github/workflows/health-report.yml", "schedule", {});
    // act prints the summary as it is, and the job's name before each line of the log.
    const lines = log.split("\n");
    assert.deepEqual(lines.filter((line) => line.includes("STRANGE") && !line.startsWith("    ")), []);
    assert.deepEqual([...new Set(github.requests.map(({ login, method, host }) => `${login} ${method} ${host}`))], [`${ACTIONS} GET ${ENTERPRISE}`], log);
    const summary = lines.filter((line) => line.startsWith("    ")).join("\n");
    const page = fs.readFileSync(path.join(actions.artifacts, "health-report.html"), "utf8");
    const askedForSquash = github.requests.some((request) => request.path.endsWith(`/pulls/${number}/commits`));
    return { ok, log, summary, page, askedForSquash };
  }

  const first = await report();
  assert.deepEqual([first.ok, first.askedForSquash], [true, true], first.log);
  // One deployment in two weeks.
  assert.match(first.summary, /Deployment frequency +0\.5\/week/);
  assert.ok(first.summary.includes(TITLE), first.log);
  assert.match(first.page, /<svg[^]*STRANGE/);

  github.fail("GET issues", 403);
  const second = await report();
  assert.deepEqual([second.ok, second.askedForSquash], [false, false], second.log);
  assert.match(second.log, /GitHub could not be read, so the report is incomplete/);
  assert.match(second.summary, /Deployment frequency +0\.5\/week/);
  assert.match(second.page, /<svg/);
});
