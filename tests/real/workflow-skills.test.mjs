// The skills workflow-author and workflow-consumer say what is true of the installed routes.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { Actions, installRoutes } from "./support/act.mjs";

const SKILLS = ["workflow-author/SKILL.md", "workflow-author/route.md", "workflow-author/traps.md", "workflow-consumer/SKILL.md"];
const read = (repo, name) => repo.read(`.agents/skills/${name}`);

test("they name only files, settings and functions that exist", (t) => {
  const repo = installRoutes(t, "all");
  const text = SKILLS.map((name) => read(repo, name)).join("");
  const files = text.match(/\.github\/(actions|scripts|workflows)\/[\w./-]*[\w/]/g).filter((name) => !name.includes("NAME"));
  assert.deepEqual(files.filter((name) => !fs.existsSync(repo.path(name))), []);
  for (const key of new Set(text.match(/(?<=`)workflows\.[a-z]\w+/g))) repo.inspan("config", "get", key);

  repo.commit();
  const defined = repo.git("grep", "-ohE", "^[a-z_]+\\(\\)", ".github/actions/agent-job", ".github/actions/route-lib").split("()\n");
  const functions = read(repo, SKILLS[1]).split("| Functions ")[1].match(/(?<=`)[a-z_]+(?=`)/g);
  assert.deepEqual(functions.filter((name) => !defined.includes(name)), []);
});

test("the example route installs as the skill says, and runs", async (t) => {
  const repo = installRoutes(t, "refine");
  for (const [, name, text] of read(repo, SKILLS[1]).matchAll(/^`(catalog\S+)`:\n\n```\w+\n([^]*?)^```/gm)) {
    repo.write(`harness/${name.replaceAll("NAME", "test-plan")}`, text);
  }
  repo.inspan("update", "--catalog", process.env.INSPAN_TEST_CATALOG ?? "builtin", "--catalog", "harness");
  repo.inspan("add", "test-plan");
  repo.succeed("bash", [".github/actions/verify-route-matrix/verify-route-matrix.sh"]);

  const actions = await Actions.start(t, repo);
  const { number } = actions.github.api("writer", "POST", "issues", { title: "A bug", labels: ["test-plan"] });
  await actions.settle(() => [{ type: "add_comment", body: "Test the empty cart." }]);
  assert.match(actions.github.api("writer", "GET", `issues/${number}/comments`)[0].body, /Test the empty cart/);
});
