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
const ADDRESS = "https://git.example.invalid/acme/skills.git";
// Their order by bytes is not their order by localeCompare, and metadata.json is hashed but never copied.
const SKILL_FILES = [
  "references/a.md", "references.md", "references-2/A.md", "Refs_old/z", "_first", "-dash", ".dot", "a_b", "a-b", "a.b", "a b", "a+b",
  "ab", "aB2", "Ab3", "B", "Zed", "2.md", "10.md", "é.md", "e.md", "Ëx", "ñ", "straße", "strasse2", "Øre", "яблоко", "日本語.md", "😀",
  "metadata.json", "__pycache__/a.pyc",
];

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

// Installs and records the skill with its own CLI, which gets no network.
function addWithCli(first, source, ...flags) {
  const command = [npmFile(".bin/skills"), "add", source, "-y", "-a", "opencode", ...flags];
  first.succeed("unshare", ["--net", "--map-root-user", ...command], { env: { DISABLE_TELEMETRY: "1" } });
  assert.match(JSON.parse(first.read("skills-lock.json")).skills.demo.computedHash, /^[0-9a-f]{64}$/);
}

// Likewise, and leaves its files uncommitted.
function lockSkill(first, source) {
  addWithCli(first, source);
  fs.rmSync(first.path(".agents/skills/demo"), { recursive: true });
}

// A repository with the harness, and one with the skill that it reaches as ADDRESS.
function withGitSource(t, ...flags) {
  const source = new Scratch(t, { "skills/demo/SKILL.md": SKILL, "skills/demo/node_modules/unhashed.js": "" });
  for (const name of SKILL_FILES) source.write(`skills/demo/${name}`, `${name}\n`);
  source.commit();
  const first = new Scratch(t);
  first.init(...flags);
  first.git("config", "--global", `url.file://${source.dir}.insteadOf`, ADDRESS);
  const change = (text) => {
    source.write("skills/demo/SKILL.md", SKILL + text);
    source.commit();
  };
  return { source, first, change };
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

for (const autocrlf of ["false", "true"]) {
  test(`the hash that the CLI made with core.autocrlf=${autocrlf} finds its commit, without Node`, async (t) => {
    const { source, first, change } = withGitSource(t);
    first.git("config", "--global", "core.autocrlf", autocrlf);
    lockSkill(first, ADDRESS);
    first.git("config", "--global", "core.autocrlf", "false");
    const pinned = source.git("rev-parse", "HEAD").slice(0, 7);
    change("Something new.\n");
    const { cwd, join, status } = await cloneOf(t, first, ["opencode"]);
    for (const name of ["node", "npm", "npx"]) fs.rmSync(path.join(first.home, "bin", name));

    const { check } = await join(["--yes"]);
    assert.equal(check("skill demo").detail, `restored; its hash matches the earlier commit ${pinned}`);
    assert.equal(fs.readFileSync(`${cwd}/.agents/skills/demo/SKILL.md`, "utf8"), SKILL);
    assert.equal(status(), "");
  });
}

test("a copy that the CLI made follows the pin that the CLI moves", async (t) => {
  const { first, change } = withGitSource(t);
  first.write(".gitignore", ".agents/skills/demo\n");
  addWithCli(first, ADDRESS);
  const { cwd, join } = await cloneOf(t, first, ["opencode", "openspec"]);
  fs.cpSync(first.path(".agents/skills/demo"), `${cwd}/.agents/skills/demo`, { recursive: true });
  change("Something new.\n");
  addWithCli(first, ADDRESS);
  fs.copyFileSync(first.path("skills-lock.json"), `${cwd}/skills-lock.json`);

  assert.equal((await join(["--yes"])).check("skill demo").detail, "replaced; its hash matches");
  assert.equal(fs.readFileSync(`${cwd}/.agents/skills/demo/SKILL.md`, "utf8"), `${SKILL}Something new.\n`);
});

for (const flags of [[], ["--copy"]]) {
  test(`add --from takes over what \`${["skills add", ...flags].join(" ")}\` installed for two agents, with an edit`, (t) => {
    const { first, change } = withGitSource(t, "--targets", "opencode,claude");
    addWithCli(first, ADDRESS, "claude-code", ...flags);
    assert.equal(fs.lstatSync(first.path(".claude/skills/demo")).isSymbolicLink(), flags.length === 0);
    const edited = SKILL.replace("A skill.", "Our skill.");
    for (const folder of [".agents", ".claude"]) first.write(`${folder}/skills/demo/SKILL.md`, edited);
    first.commit();
    change("Something new.\n");

    first.inspan("add", "--from", "skills-lock.json");
    assert.deepEqual(JSON.parse(first.read("skills-lock.json")).skills, {});
    first.inspan("update", "--latest", "--merge");
    assert.equal(first.read(".agents/skills/demo/SKILL.md"), `${edited}Something new.\n`);
    first.inspan("status", "--check");
  });
}
