// What the harness says, for every choice of platforms, checked against the real gh and OpenSpec.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { FakeGitHub } from "./support/github.mjs";
import { clonedInstall, namesIn } from "./support/harness.mjs";
import { npmFile, Scratch } from "./support/scratch.mjs";

const MENTIONS = {
  github: /GitHub|\bgh [a-z]/,
  gitlab: /GitLab|\bglab\b|merge request/,
  azure: /Azure|\baz [a-z]/,
  jira: /Jira|\bacli\b/,
};
const TOOLS = ["rtk", "quota", "caveman", "codegraph", "memory", "humanizer", "browser"];

function installed(t, files, ...flags) {
  const repo = new Scratch(t, files);
  repo.init(...flags);
  return repo;
}

function documents(repo) {
  const files = repo.git("ls-files", "--cached", "--others", "*.md").trim().split("\n");
  return files.map((file) => [file, repo.read(file)]);
}

function assertConsistent(repo) {
  const commands = namesIn(repo, ".opencode/commands");
  const skills = namesIn(repo, ".agents/skills");
  for (const [file, text] of documents(repo)) {
    if (/^\.opencode\/|SKILL\.md$/.test(file)) {
      const { name, description } = parse(/^---\n([^]*?)\n---\n/.exec(text)[1]);
      assert.match(description, /^.{20,1024}$/, file);
      if (file.endsWith("SKILL.md")) assert.equal(name, path.basename(path.dirname(file)));
    }
    for (const [skill] of text.matchAll(/\bpc-[a-z-]+|browser-automation/g)) assert.ok(skills.includes(skill), `${file} names ${skill}`);
    for (const [script] of text.matchAll(/\.agents\/skills\/[a-z-]+\/[\w-]+\.(?:sh|mjs)/g)) assert.ok(fs.existsSync(repo.path(script)), `${file} runs ${script}`);
    for (const [, link] of text.matchAll(/\]\((.+?)\)/g)) assert.ok(fs.existsSync(repo.path(path.join(file, "..", link))), `${file} links ${link}`);
    assert.doesNotMatch(text, /<%|%>|\n\n\n/, file);
  }
  const help = repo.read(".agents/skills/pc-repo-help/SKILL.md");
  assert.deepEqual([...help.matchAll(/^- `pc-(.+?)`: /gm)].map(([, name]) => name).sort(), commands.sort());
}

for (const backlog of ["github", "azure", "gitlab", "jira", "browser", "none"]) {
  for (const host of ["github", "azure", "gitlab", "none"]) {
    test(`backlog ${backlog} with repository ${host} refers to what is installed, and to no other platform`, (t) => {
      const repo = installed(t, {}, "--backlog", backlog, "--repo", host);
      assertConsistent(repo);
      for (const [platform, mention] of Object.entries(MENTIONS)) {
        const files = documents(repo).filter(([, text]) => mention.test(text)).map(([file]) => file);
        assert.equal(files.length > 0, [backlog, host].includes(platform), `${platform} in [${files}]`);
      }
    });
  }
}

const OPENCODE_ONLY =
  /opencode|(?<![\w./-])\/(?:(?:repo|plan|make|ops|loop|workflow)-[a-z]|quota)|(?:engineer|NAME|`)\.(?:plan|build|fast)\b|mode: subagent|harness-run|\bbrowser_|(?:skill|task|subagent)`? tool|`task`|\$ARGUMENTS/i;
// These stay in .opencode/ whatever the targets.
const SHARED_PATHS = /\.opencode\/(?:scratch|harness(?:-lock)?\.json|(?=`))/g;

function namingOpenCode(repo) {
  const files = repo.git("ls-files", "--cached", "--others", ".agents", ":(glob)*.md", "openspec").trim().split("\n");
  return files.filter((file) => OPENCODE_ONLY.test(repo.read(file).replaceAll(SHARED_PATHS, "")));
}

test("skills name what only OpenCode has in the places that go by agent, and nowhere without it", (t) => {
  const repo = installed(t, {}, "--targets", "all", "--repo", "github", "--backlog", "browser", "--tools", TOOLS.join());
  repo.inspan("add", "loop", "autopilot");
  const byAgent = ["loop-orchestrator/by-agent.md", "pc-make-user-model/by-agent.md", "pc-repo-help/SKILL.md"];
  assert.deepEqual(namingOpenCode(repo), byAgent.map((file) => `.agents/skills/${file}`));

  for (const [file, text] of documents(repo).filter(([file]) => file.endsWith("/SKILL.md"))) {
    assert.match(parse(/^---\n([^]*?)\n---\n/.exec(text)[1]).description, /^.{20,160}$/, file);
  }

  repo.inspan("config", "set", "targets", '["claude", "codex", "copilot", "gemini", "cursor"]');
  assert.deepEqual(namingOpenCode(repo), []);
  assert.match(repo.read(".agents/skills/pc-repo-help/SKILL.md"), /^- Codex: `\$pc-plan-quick`$[^]*^- `pc-repo-debug`: /m);
  assert.doesNotMatch(repo.read(".agents/skills/pc-guardrails-generic/SKILL.md"), /browser|quota/i);
});

test("the real gh knows every command and flag in the GitHub skills", (t) => {
  const repo = installed(t, {}, "--backlog", "github", "--repo", "github");
  const lines = documents(repo).flatMap(([, text]) => text.match(/(?<=^ *)gh .*/gm) ?? []);
  assert.ok(lines.length > 10);
  for (const line of new Set(lines)) {
    const help = repo.succeed("gh", [.../^gh (api|\w+ \w+)/.exec(line)[1].split(" "), "--help"], { env: { GH_NO_UPDATE_NOTIFIER: "1" } });
    const flags = line.replaceAll(/\$\(.*?\)/g, "").match(/--[a-z-]+/g) ?? [];
    const fields = /--json (\S+)/.exec(line)?.[1].split(",") ?? [];
    for (const word of [...flags, ...fields]) assert.match(help, new RegExp(`\\s${word}[\\s,]`), `${word} in ${line}`);
  }
});

test("/ops-review's commands tell a resolved thread from an open one, and reply with the file's text", async (t) => {
  const repo = installed(t, {}, "--repo", "github");
  const github = await FakeGitHub.start(t);
  github.bare.commit("topic", { "a.txt": "a\n" }, { from: "main" });
  const { number, head } = github.api("writer", "POST", "pulls", { title: "A", head: "topic", base: "main" });
  const remark = (body) => github.api("maintainer", "POST", `pulls/${number}/comments`, { body, commit_id: head.sha, path: "a.txt", line: 1 });
  const [settled, open] = [remark("Typo."), remark("Why?")];
  github.pulls[0].reviewComments[0].resolved = true;

  const lines = repo.read(".agents/skills/pc-ops-review/SKILL.md").split("\n");
  const run = async (word) => {
    const line = lines.find((text) => text.includes(word)).replace("NUMBER", number).replace("FIRST_COMMENT_ID", open.id);
    const { status, stdout, stderr } = await github.run("sh", ["-c", line], { cwd: repo.dir, as: "writer" });
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout);
  };
  assert.deepEqual((await run("--paginate")).map(({ body }) => body), ["Typo.", "Why?"]);
  const threads = (await run("graphql")).data.repository.pullRequest.reviewThreads.nodes;
  assert.deepEqual(github.requests.at(-1).body.variables, { owner: "acme", repo: "demo", number });
  assert.deepEqual(threads.map(({ isResolved, comments }) => [Number(comments.nodes[0].fullDatabaseId), isResolved]), [[settled.id, true], [open.id, false]]);

  const text = 'See `{owner}` and "$(pwd)".\n';
  repo.write(".opencode/scratch/reply.txt", text);
  const reply = await run("/replies");
  assert.deepEqual([reply.in_reply_to_id, reply.body], [open.id, text]);
});

test("each tool brings its guardrails and keys, and only when it is on", (t) => {
  const files = { "opencode.jsonc": '{ "plugin": ["ours"] }\n' };
  const sections = (repo) => TOOLS.filter((tool) => new RegExp(`^## ${tool}$`, "im").test(repo.read(".agents/skills/pc-guardrails-generic/SKILL.md")));
  assert.deepEqual(sections(installed(t, files)), []);

  const repo = installed(t, files, "--tools", TOOLS.join(), "--backlog", "browser");
  assertConsistent(repo);
  assert.deepEqual(sections(repo), TOOLS);
  const { plugin, mcp } = JSON.parse(repo.read("opencode.jsonc").replace(/,(?=\s*[}\]])/g, ""));
  assert.deepEqual(plugin.sort(), ["@different-ai/opencode-browser@4.6.1", "@slkiser/opencode-quota@4.8.2", "ours"]);
  assert.deepEqual(Object.keys(mcp).sort(), ["agentmemory", "codegraph"]);
  assert.deepEqual(Object.keys(JSON.parse(repo.read("skills-lock.json")).skills).sort(), ["caveman", "humanizer"]);
  assert.ok(!fs.existsSync(repo.path("opencode.json")));
});

test("the real skills CLI restores a third-party skill at the commit in its entry, and a project's own entry stays", (t) => {
  const own = { source: "acme/caveman", sourceType: "github", computedHash: "abc" };
  const files = { "skills-lock.json": JSON.stringify({ version: 1, skills: { caveman: own } }) };
  const { skills: { caveman, humanizer } } = JSON.parse(installed(t, files, "--tools", "caveman,humanizer").read("skills-lock.json"));
  assert.deepEqual(caveman, own);
  assert.match(humanizer.ref, /^[0-9a-f]{40}$/);

  const skill = "---\nname: humanizer\ndescription: A skill.\n---\nAs pinned.\n";
  const source = new Scratch(t, { "SKILL.md": skill });
  source.commit();
  const ref = source.git("rev-parse", "HEAD").trim();
  source.write("SKILL.md", `${skill}Something new.\n`);
  source.commit();
  const repo = new Scratch(t, { "skills-lock.json": JSON.stringify({ version: 1, skills: { humanizer: { ...humanizer, ref } } }) });
  repo.git("config", "--global", `url.file://${source.dir}.insteadOf`, `https://github.com/${humanizer.source}.git`);
  repo.succeed("unshare", ["--net", "--map-root-user", npmFile(".bin/skills"), "experimental_install"], { env: { DISABLE_TELEMETRY: "1" } });
  assert.equal(repo.read(".agents/skills/humanizer/SKILL.md"), skill);
});

test("CLAUDE.md is not switched on where the project's own AGENTS.md had it off", (t) => {
  const repo = installed(t, { "AGENTS.md": "Ours.\n", "CLAUDE.md": "Stale.\n" });
  assert.equal(JSON.parse(repo.read("opencode.json")).instructions, undefined);
});

test("git keeps installed scripts LF", (t) => {
  const scripts = ["run.sh", "run all.sh"].map((name) => `skills/ours/${name}`);
  const layer = new Scratch(t, Object.fromEntries(scripts.map((script) => [`scaffolding/${script}`, "#!/bin/sh\n"])));
  const repo = new Scratch(t);
  repo.inspan("init", "--yes", "--catalog", process.env.INSPAN_TEST_CATALOG ?? "builtin", "--catalog", layer.dir);
  for (const script of scripts) assert.match(repo.git("check-attr", "eol", `.agents/${script}`), /eol: lf/);
});

test("the real OpenSpec accepts the workspace, and the example change that the skills teach", (t) => {
  const repo = clonedInstall(t, {});
  const env = { OPENSPEC_TELEMETRY: "0", OPENSPEC_NO_UPDATE_CHECK: "1" };
  const openspec = (...args) => repo.succeed(npmFile(".bin/openspec"), args, { env });
  openspec("validate", "--all", "--strict", "--no-interactive");

  const format = repo.read(".agents/skills/pc-plan-propose/change-format.md");
  for (const [, file, text] of format.matchAll(/^## `(.+)`$[^]*?^```\w+\n([^]*?)^```/gm)) repo.write(`openspec/changes/add-export/${file}`, text);
  repo.succeed(npmFile(".bin/markdownlint"), ["openspec/changes/add-export"]);
  repo.succeed(npmFile(".bin/prettier"), ["--check", "openspec/changes/add-export"]);
  openspec("validate", "add-export", "--strict", "--no-interactive");
  assert.equal(JSON.parse(openspec("list", "--json")).changes[0].totalTasks, 2);
  openspec("archive", "add-export", "--yes");
  assert.match(repo.read("openspec/specs/invoice-export/spec.md"), /Requirement: Monthly export/);
  openspec("validate", "invoice-export", "--type", "spec", "--strict", "--no-interactive");
});

test("the platform preflight fails each domain until its standard is met", (t) => {
  const preflight = (repo) => {
    const { status, stdout } = repo.run("node", [".agents/skills/platform-onboard/preflight.mjs"]);
    return [status, ...stdout.match(/^\S+/gm)];
  };
  const begun = installed(t, { "openspec/changes/archive/2026-01-01-onboard-agents/proposal.md": "## Why\n" });
  assert.deepEqual(preflight(begun), [1, "FAIL", "FAIL", "FAIL", "N/A", "N/A", "N/A"]);
  const absent = begun.run("node", [".agents/skills/platform-onboard/preflight.mjs", "../api"]);
  assert.deepEqual([absent.status, absent.stdout], [2, ""]);
  assert.match(absent.stderr, /^The source root \.\.\/api must be a git checkout: .*\n$/);

  const repo = installed(t, { "web/package.json": '{ "dependencies": { "vue": "3" } }', "api/Api.csproj": "<Project />" }, "--repo", "github");
  assert.deepEqual(preflight(repo), [1, ...Array(6).fill("FAIL")]);
  const met = {
    ".agents/skills/pc-guardrails-project/SKILL.md": "## Checks\n\n`make test`\n",
    "ARCHITECTURE.md": "# Architecture\n",
    "DESIGN.md": "# Design\n",
    "openspec/changes/archive/2026-01-01-project-history/proposal.md": "## Why\n",
    "web/package.json": '{ "dependencies": { "vue": "3", "eslint": "10" } }',
    "web/tsconfig.json": '{ "compilerOptions": { "strict": true } }',
    "web/playwright.config.ts": "",
    "web/e2e/home.spec.ts": 'import { test } from "@playwright/test";',
    ".github/workflows/work-router.yml": "",
    ".github/workflows/agent-refine.md": "",
    ".github/workflows/agent-refine.lock.yml": "",
    "global.json": '{ "sdk": { "version": "10.0.100" } }',
    ".editorconfig": "",
    "Directory.Build.props": "<Nullable>enable</Nullable><TreatWarningsAsErrors>true</TreatWarningsAsErrors><EnforceCodeStyleInBuild>true</EnforceCodeStyleInBuild>",
  };
  for (const [file, text] of Object.entries(met)) repo.write(file, text);
  assert.deepEqual(preflight(repo), [0, ...Array(6).fill("PASS")]);
});
