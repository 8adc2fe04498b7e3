// `inspan join` on a clone, with the real gh, npm, OpenCode, OpenSpec and skills CLI.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { FakeGitHub } from "./support/github.mjs";
import { programs, report } from "./support/machine.mjs";
import { Scratch, npmFile } from "./support/scratch.mjs";

const SKILL = "---\nname: demo\ndescription: A skill.\n---\nRead references/a.md.\n";
// Their order by bytes is not their order by localeCompare, and metadata.json is hashed but never copied.
const SKILL_FILES = ["references/a.md", "a_b", "a-b", "B", "é.md", "metadata.json"];

// npm reaches the registry as this machine's own does.
const registryAccess = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /proxy$|CA_CERTS$|^npm_config_registry$/i.test(name))),
  npm_config_userconfig: process.env.npm_config_userconfig ?? path.join(os.homedir(), ".npmrc"),
};

async function cloneOf(t, first, installed) {
  first.commit();
  const github = await FakeGitHub.start(t);
  const cwd = path.join(first.base, "clone");
  first.git("clone", "-q", first.dir, cwd);
  const prefix = path.join(first.home, "prefix");
  const PATH = `${prefix}/bin:${programs(first, ["npm", "npx", ...installed])}`;
  const machine = { ...registryAccess, PATH, HOME: first.home, npm_config_prefix: prefix };
  return {
    cwd, github, prefix,
    join: (args, env) => report(github, ["join", ...args], { cwd, env: { ...machine, ...env } }),
    status: () => first.git("-C", cwd, "status", "--porcelain"),
  };
}

// Records the skill as its own CLI does, and leaves its files uncommitted.
function lockSkill(first, source) {
  first.succeed(npmFile(".bin/skills"), ["add", source, "-a", "opencode", "-y"], { env: { DISABLE_TELEMETRY: "1" } });
  fs.rmSync(first.path(".agents/skills/demo"), { recursive: true });
  assert.match(JSON.parse(first.read("skills-lock.json")).skills.demo.computedHash, /^[0-9a-f]{64}$/);
}

test("installs OpenSpec, restores a skill, reports gh signed out, and leaves git status empty", async (t) => {
  // npm would fail if it read this.
  const first = new Scratch(t, { ".npmrc": "offline=true\n", "package.json": "{}\n", "../source/demo/SKILL.md": SKILL });
  for (const name of SKILL_FILES) first.write(`../source/demo/${name}`, name);
  first.init("--repo", "github", "--backlog", "github");
  lockSkill(first, "../source");
  const { cwd, github, prefix, join, status } = await cloneOf(t, first, ["opencode"]);
  const signedOut = { GH_TOKEN: "" };

  const dry = await join(["--dry-run"], signedOut);
  assert.deepEqual(dry.steps.map((step) => step.name), ["openspec", "skill demo"]);
  assert.equal(dry.steps[1].source, `${first.base}/source (hash recorded)`);
  assert.ok(!fs.existsSync(prefix));

  const joined = await join(["--yes", "--plan-model", "acme/mine"], signedOut);
  assert.deepEqual(joined.installed, ["openspec", "skill demo"], joined.stdout);
  assert.deepEqual([joined.status, joined.check("gh").state, joined.check("gh").fix], [1, "signed-out", "gh auth login"]);
  assert.equal(joined.check("opencode").detail, "1.19.5");
  assert.equal(first.succeed(`${prefix}/bin/openspec`, ["--version"], { env: { OPENSPEC_TELEMETRY: "0" } }).trim(), "1.13.2");
  assert.equal(fs.readFileSync(`${cwd}/.agents/skills/demo/references/a.md`, "utf8"), "references/a.md");
  assert.equal(status(), "");
  assert.deepEqual(github.requests, []);

  const again = await join(["--plan-model", "acme/mine"]);
  assert.deepEqual([again.status, again.steps, again.written], [0, [], []], again.stdout);

  assert.equal((await join([], { GH_TOKEN: "expired" })).check("gh").state, "signed-out");
  github.fail("GET /user", 503);
  assert.equal((await join([])).check("gh").state, "could-not-check");
});

test("a skill from git is refused once its source has changed, and restored at the recorded ref", async (t) => {
  const source = new Scratch(t, { "skills/demo/SKILL.md": SKILL });
  source.commit();
  source.git("tag", "v1");
  const first = new Scratch(t);
  first.init();
  const address = "https://git.example.invalid/acme/skills.git";
  first.git("config", "--global", `url.file://${source.dir}.insteadOf`, address);
  lockSkill(first, address);
  source.write("skills/demo/SKILL.md", `${SKILL}Something new.\n`);
  source.commit();
  const { cwd, join, status } = await cloneOf(t, first, ["opencode", "openspec"]);

  const refused = await join(["--yes"]);
  assert.equal(refused.status, 1);
  assert.match(refused.check("skill demo").detail, /no longer matches the hash/);
  assert.ok(!fs.existsSync(`${cwd}/.agents/skills/demo`));
  assert.equal(status(), "");

  const lock = JSON.parse(first.read("skills-lock.json"));
  lock.skills.demo.ref = "v1";
  fs.writeFileSync(`${cwd}/skills-lock.json`, JSON.stringify(lock));
  const restored = await join(["--yes"]);
  assert.equal(restored.status, 0, restored.stdout);
  assert.equal(fs.readFileSync(`${cwd}/.agents/skills/demo/SKILL.md`, "utf8"), SKILL);
});
