// What a release is made of: the schema, the workflow and its archive.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import Ajv from "ajv";
import { Scratch } from "./support/scratch.mjs";

const project = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
const SETTINGS = ".opencode/harness.json";

test("the schema accepts what inspan writes, and both refuse the same mistakes", (t) => {
  const validate = new Ajv({ strict: true }).compile(JSON.parse(fs.readFileSync(project("docs/harness.schema.json"), "utf8")));
  const repo = new Scratch(t, { "Cargo.toml": "", "a b/x": "" });
  const assertValid = () => assert.ok(validate(JSON.parse(repo.read(SETTINGS))), JSON.stringify(validate.errors));
  repo.init();
  assertValid();
  const answers = ["--repo", "GitHub", "--routes", "all", "--gateway", "forge", "--tools", "rtk,browser"];
  repo.init(...answers, "--plan-model", "a/b/c:free", "--source-root", "a b", "--source-root", "..", "--no-compile");
  repo.inspan("config", "set", "workflows.rules", "one\ntwo", "--no-compile");
  assertValid();

  const good = JSON.parse(repo.read(SETTINGS));
  for (const mistake of [
    { version: 4 },
    { agents: { maxConcurrent: 0 } },
    { platform: { repo: "svn" } },
    { models: { plan: "no-provider" } },
    { source: { roots: ["/absolute"] } },
    { tools: { rtk: "yes" } },
    { routes: "refine" },
    { workflows: { ...good.workflows, runner: "two words" } },
  ]) {
    repo.write(SETTINGS, JSON.stringify({ ...good, ...mistake }));
    assert.equal(validate({ ...good, ...mistake }), false, JSON.stringify(mistake));
    assert.equal(repo.run(process.env.INSPAN_BIN, ["status"]).status, 2, JSON.stringify(mistake));
  }
});

test("the release workflow passes actionlint and zizmor", (t) => {
  const workflow = ".github/workflows/release.yml";
  const repo = new Scratch(t, { [workflow]: fs.readFileSync(project(workflow)) });
  repo.succeed("actionlint", [workflow]);
  repo.succeed("zizmor", ["--offline", "--persona", "pedantic", workflow]);
});

test("the release archive holds a working program, and only a matching tag makes one", (t) => {
  const repo = new Scratch(t);
  const tag = `v${repo.inspan("--version").trim().split(" ")[1]}`;
  const env = { RUSTUP_HOME: process.env.RUSTUP_HOME ?? `${os.homedir()}/.rustup` };
  const pack = (name) => repo.run(project("scripts/package.sh"), [process.env.INSPAN_BIN, name, "dist"], { env });
  assert.match(pack("v999.0.0").stderr, /does not name this build/);
  assert.ok(!fs.existsSync(repo.path("dist")));

  const packed = pack(tag);
  assert.equal(packed.status, 0, packed.stderr);
  repo.succeed("tar", ["-xzf", `dist/${fs.readdirSync(repo.path("dist"))[0]}`, "--strip-components=1"]);
  assert.equal(repo.succeed("./inspan", ["man"]), repo.read("man/inspan.1"));
  for (const name of ["LICENSE", "harness.schema.json", "completions/_inspan"]) assert.ok(repo.read(name), name);
});
