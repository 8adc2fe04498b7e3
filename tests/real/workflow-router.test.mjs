// The router's run names, its pause, and what it makes of the posts of `inspan run`.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import YAML from "yaml";
import { Scene } from "./support/scene.mjs";

const ROUTER = ".github/workflows/work-router.yml";
const BY_RUN = "<!-- refine-seen: 0 -->\n<!-- inspan run -->\nOn which page?";

test("the router", async (t) => {
  const scene = await Scene.start(t, "all");
  const { github, actions } = scene;
  const { repo } = actions;
  const issue = scene.issue("writer", "A bug.");
  const pull = scene.pull({ "src/app.txt": "two\n" });
  const event = (act) => {
    act();
    return github.webhooks.pop();
  };
  const labelled = event(() => scene.label(issue, "Refine"));
  const commented = (body) => event(() => scene.comment(issue, "writer", body));
  const reviewed = event(() => github.api("writer", "POST", `pulls/${pull}/reviews`, { event: "COMMENT", comments: [{ path: "a", line: 1, body: "Why?" }] }));
  const dispatched = event(() => scene.dispatch({ operation: "merge-gate", "pr-number": String(pull) }));
  const scheduled = { name: "schedule", payload: { schedule: "17 5 * * 1" } };

  async function classify({ name, payload }, env) {
    const [GITHUB_EVENT_PATH, GITHUB_OUTPUT] = ["event.json", "output"].map((file) => path.join(repo.base, file));
    fs.writeFileSync(GITHUB_EVENT_PATH, JSON.stringify(payload));
    const { status, stdout, stderr } = await github.run("bash", [repo.path(".github/actions/classify-route/route-event.sh")],
      { env: { GITHUB_REPOSITORY: github.fullName, GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH, GITHUB_OUTPUT, ...env } });
    assert.equal(status, 0, stderr);
    return stdout.match(/^route=(.*)/m)?.[1];
  }

  await t.test("names a run after the route that the classifier chooses", async () => {
    const { "run-name": NAME, on } = YAML.parse(repo.read(ROUTER));
    const steps = [{ env: { NAME }, run: 'echo "[[$NAME]]"' }];
    repo.write(".github/workflows/name.yml", YAML.stringify({ on, jobs: { name: { "runs-on": "ubuntu-latest", steps } } }));
    const cases = [
      [labelled, "refine #1"], [commented("/directory is wrong"), "refine #1"], [commented("/direct\r\nRename it."), "direct #1"],
      [commented(BY_RUN), "none, on issue_comment #1"], [event(() => scene.label(issue, "bug")), "none, on issues #1"],
      [reviewed, "apply-review #2"], [dispatched, "merge-gate #2"], [scheduled, "audit"],
    ];
    for (const [given, expected] of cases) {
      const { log } = await actions.runWorkflow(".github/workflows/name.yml", given.name, given.payload);
      assert.equal(log.match(/\| \[\[(.*)\]\]/)?.[1], `Route: ${expected}`, log);
      assert.equal(await classify(given) ?? "none", expected.split(/,? /)[0]);
    }
    // A lost dispatch is looked for under this name.
    assert.equal(github.runs.at(-1).display_title, "Route: merge-gate #2");
  });

  await t.test("starts nothing from a post of inspan run, and still does from a person's quote or label", async () => {
    const [thread] = scene.get(`pulls/${pull}/comments`);
    const replied = (body) => event(() => github.api("writer", "POST", `pulls/${pull}/comments/${thread.id}/replies`, { body }));
    scene.edit(issue, "writer", { body: BY_RUN });
    const events = [replied(BY_RUN), replied("Not yet."), commented(`> ${BY_RUN}`), event(() => scene.label(issue, "implement"))];
    const routes = [];
    for (const given of events) routes.push(await classify(given));
    assert.deepEqual(routes, [undefined, "apply-review", "refine", "implement"]);
  });

  await t.test("pauses every route while INSPAN_PAUSED is set", async () => {
    for (const INSPAN_PAUSED of ["", "0", "False"]) assert.equal(await classify(labelled, { INSPAN_PAUSED }), "refine");
    for (const [given, INSPAN_PAUSED] of [[labelled, "1"], [scheduled, "no"]]) assert.equal(await classify(given, { INSPAN_PAUSED }), undefined);
    const { ok, log } = await actions.runWorkflow(ROUTER, dispatched.name, dispatched.payload, "--var", "INSPAN_PAUSED=TRUE");
    assert.ok(ok, log);
    assert.match(log, /INSPAN_PAUSED pauses every route/);
    assert.doesNotMatch(log, /call-merge-gate/);
  });
});
