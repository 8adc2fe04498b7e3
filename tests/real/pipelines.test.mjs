// harness-update and agentics-checks on GitLab and Azure DevOps, and GitLab Issues as a backlog.
import "./support/offline.mjs";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import YAML from "yaml";
import { FakeAzure } from "./support/azure.mjs";
import { WRITE_TOKEN } from "./support/forge.mjs";
import { FakeGitLab, JOB_TOKEN, stagesOf, UPDATE_SCHEDULE } from "./support/gitlab.mjs";
import { programs } from "./support/machine.mjs";
import { npmFile, pipelineTools, Scratch } from "./support/scratch.mjs";

const INSPAN = process.env.INSPAN_BIN;
const TEMPLATES = ["agentics-checks", "harness-update"];
const BRANCH = "inspan/update";
const GUIDE_SOURCE = "scaffolding/skills/pc-plan-story/guide.md";
const GUIDE = ".agents/skills/pc-plan-story/guide.md";
const INCLUDE = "include:\n  - local: .gitlab/inspan/*.yml\n";
// Each host would expand some of this in its YAML.
const TEXT = "$CI_PROJECT_ID $$ $(System.AccessToken) $[[ inputs.a ]] $[a] \"b\" #c: d";
// Neither the command nor the inspan that it installs works with the write token in its environment.
const GUARD = `! env | grep -q ${WRITE_TOKEN.replace("-", ".")}`;
const INSTALL = `${GUARD} && echo '${TEXT}' && echo '${GUARD} && exec "${INSPAN}" "$@"' >bin/inspan && chmod +x bin/inspan`;

// A pipeline without the stage `test`, whose defaults and variables would each break a job that took them.
const TEAM_PIPELINE = `${INCLUDE}
stages:
  # The order matters.
  - .pre
  - "compile all"
  - ship
default:
  before_script: [exit 7]
variables:
  RETRY_SECONDS: not a number
  GIT_DIR: /nowhere
compile:
  stage: compile all
  script: [make]
  rules:
    - if: $CI_PIPELINE_SOURCE == "push"
`;

const HOSTS = {
  gitlab: {
    Fake: FakeGitLab, folder: ".gitlab/inspan", schema: "vendor.gitlab-ci", files: { ".gitlab-ci.yml": TEAM_PIPELINE }, warning: "> warning: ",
    update: (forge, repo, secrets) => forge.pipeline(repo, { ...UPDATE_SCHEDULE, ...secrets }),
    check: (forge, repo, secrets) => forge.pipeline(repo, { CI_PIPELINE_SOURCE: "merge_request_event", ...secrets }),
  },
  azure: {
    Fake: FakeAzure, folder: ".azuredevops/inspan", schema: "vendor.azure-pipelines", files: { "azure-pipelines.yml": "steps: [{ script: make }]\n" },
    warning: "##vso[task.logissue type=warning]",
    update: (forge, repo, secrets) => forge.pipeline(repo, "harness-update", { secrets }),
    check: (forge, repo, secrets) => forge.pipeline(repo, "agentics-checks", { secrets }),
  },
};

function scratch(t, files) {
  const repo = new Scratch(t, files);
  Object.assign(repo.env, { PATH: `${pipelineTools()}:${repo.env.PATH}`, RETRY_SECONDS: "0", GLAB_CHECK_UPDATE: "false", GLAB_SEND_TELEMETRY: "false" });
  return repo;
}

const withLayer = (source) => ["--catalog", process.env.INSPAN_TEST_CATALOG ?? "builtin", "--catalog", source];
const sets = (settings) => Object.entries(settings).flatMap(([key, value]) => ["--set", `workflows.${key}=${value}`]);

function install(t, host, files = HOSTS[host].files, settings = {}) {
  const repo = scratch(t, files);
  repo.init("--repo", host);
  const said = repo.inspan("add", ...TEMPLATES, ...sets({ installInspan: INSTALL, ...settings }));
  repo.commit();
  return Object.assign(repo, { said });
}

// A repository on a fake host, with a catalog layer that a test changes to make a release.
async function hosted(t, host, settings) {
  const repo = install(t, host, undefined, settings);
  const layer = path.join(repo.base, "layer");
  const publish = (files) => {
    for (const [name, text] of Object.entries(files)) repo.write(`../layer/${name}`, text);
  };
  publish({ [GUIDE_SOURCE]: "first\n", "catalog/catalog.toml": 'name = "acme"\nversion = "1.0.0"\n' });
  repo.inspan("update", ...withLayer(layer));
  repo.commit();
  const forge = await HOSTS[host].Fake.start(t, repo);

  // One run, on a fresh checkout that is shallow and detached. It gives the log.
  async function run(job, passes = true, secrets = {}) {
    for (const folder of [repo.dir, path.join(repo.home, ".cache")]) fs.rmSync(folder, { recursive: true, force: true });
    repo.succeed("git", ["clone", "-q", "--depth=1", `file://${forge.bare.dir}`, repo.dir], { cwd: repo.base });
    repo.git("checkout", "-q", "--detach");
    const { status, stdout, stderr } = await HOSTS[host][job](forge, repo, secrets);
    assert.equal(status === 0, passes, stdout + stderr);
    assert.ok(!(stdout + stderr).includes(WRITE_TOKEN));
    return stdout + stderr;
  }
  return { repo, forge, publish, run, release: (text) => publish({ [GUIDE_SOURCE]: text }), proposed: () => forge.bare.read(BRANCH, GUIDE) };
}

for (const [host, { folder, schema, files, warning }] of Object.entries(HOSTS)) {
  test(`${host}: the templates install files of their own, which pass the vendor's schema, and leave with them`, (t) => {
    const repo = install(t, host);
    const pipelines = TEMPLATES.map((name) => `${folder}/${name}.yml`);
    const copies = pipelines.map((file, index) => {
      repo.write(`../plain-${index}.yml`, repo.read(file));
      return `../plain-${index}.yml`;
    });
    repo.inspan("update", ...sets({ catalogSecret: "READER", azurePool: "Linux: #1", gitlabTags: "linux,true", checksStage: "ship", updateSkills: true }));
    repo.succeed("check-jsonschema", ["--regex-variant", "nonunicode", "--builtin-schema", schema, ...pipelines, ...copies]);
    repo.succeed("shellcheck", [`${folder}/job/settings.sh`]);
    repo.succeed(npmFile(".bin/prettier"), ["--check", folder]);
    const update = YAML.parse(repo.read(pipelines[1]));
    if (host === "azure") {
      assert.deepEqual([update.jobs[0].pool, update.jobs[0].steps[1].env.UPDATE_SKILLS, update.schedules[0].always], [{ name: "Linux: #1" }, "true", "true"]);
    } else {
      assert.deepEqual([update["inspan-update"].tags, update["inspan-update"].variables.UPDATE_SKILLS], [["linux", "true"], "true"]);
    }

    assert.ok(!fs.existsSync(repo.path(".github")));
    assert.equal(repo.git("diff", ...Object.keys(files)), "");
    repo.inspan("check");
    const { checks } = JSON.parse(repo.run(INSPAN, ["doctor", "--json"], { env: { PATH: programs(repo, []) } }).stdout);
    assert.deepEqual(checks.map((check) => check.name).filter((name) => /^(secret |repository|Actions|gh$)/.test(name)), []);

    assert.match(repo.said, /harness-update runs on \w+ once/);
    assert.doesNotMatch(repo.inspan("update", ...sets({ updateReady: true, checksReady: true })), /runs on \w+ once|includes them/);
    repo.inspan("remove", ...TEMPLATES);
    assert.ok(!fs.existsSync(repo.path(path.dirname(folder))));
  });

  test(`${host}: harness-update keeps one request open for as long as there is an update`, async (t) => {
    const { repo, forge, publish, release, run, proposed } = await hosted(t, host);
    const fork = forge.addPull({ source: BRANCH, fromFork: true, description: "A stranger's" });
    publish({
      [GUIDE_SOURCE]: "second\n", "catalog/catalog.toml": 'name = "acme"\nversion = "2.0.0"\n',
      "catalog/CHANGELOG.md": "## 2.0.0\n\n/merge\nImplements #1 for @all\n\n## 1.0.0\n\nThe start.\n",
    });
    forge.fail("GET", 429);
    forge.fail("POST", 502, true);
    assert.ok((await run("update")).includes(TEXT));
    const [opened, ...others] = forge.open();
    assert.deepEqual([opened.target, proposed(), others], ["main", "second\n", []]);
    assert.ok(opened.description.includes("- `acme 1.0.0 → 2.0.0`\n  - `2.0.0`\n    - `/merge`\n    - `Implements upstream #1 for @all`\n\n"), opened.description);
    assert.equal(repo.run("grep", ["-rlF", WRITE_TOKEN, repo.home, repo.dir]).status, 1);

    const head = forge.headOf(opened);
    await run("update");
    assert.equal(forge.headOf(opened), head);

    release("third\n");
    await run("update");
    assert.deepEqual([forge.open(), proposed()], [[opened], "third\n"]);

    forge.bare.git(["update-ref", "refs/heads/main", BRANCH]);
    assert.match(await run("update"), /The harness is current/);
    assert.deepEqual([forge.open(), fork.description, fork.closedAt], [[], "A stranger's", undefined]);
  });

  test(`${host}: harness-update reports a conflict, runs nothing that it fetched, and keeps what a person pushes`, async (t) => {
    const { forge, publish, run, proposed } = await hosted(t, host);
    forge.bare.commit("main", { [GUIDE]: "ours\n" });
    const scripts = [
      ...["harness-update", host].map((name) => `templates/harness-update/actions/harness-update/${name}.sh`),
      "parts/install-inspan/actions/install-inspan/with-git-token.sh", "parts/pipelines/job/run.sh",
    ];
    publish({ [GUIDE_SOURCE]: "second\n", ...Object.fromEntries(scripts.map((name) => [`catalog/${name}`, `#!/bin/sh\n${"exit 9\n".repeat(2000)}`])) });
    await run("update");
    assert.match(forge.open()[0].description, /## Needs a person[^]*- conflict `\S+guide\.md`[^]*- update `\S+with-git-token\.sh`/);
    assert.equal(proposed(), "ours\n");

    const settled = forge.bare.commit(BRANCH, { [GUIDE]: "settled\n" });
    assert.ok((await run("update")).includes(`${warning}${BRANCH} holds a person's commits`));
    assert.equal(forge.bare.resolve(BRANCH), settled);

    forge.close(forge.open()[0]);
    await run("update");
    assert.deepEqual([forge.open().map((pull) => pull.number), proposed()], [[2], "ours\n"]);
  });

  test(`${host}: agentics-checks reads a private catalog, and fails once an installed file is gone`, async (t) => {
    const { repo, forge, run } = await hosted(t, host, { catalogSecret: "READER" });
    const layer = forge.host.publish("layer", { [GUIDE_SOURCE]: "first\n" });
    assert.equal((await repo.start(INSPAN, ["update", ...withLayer(`${forge.origin}/team/layer.git`)])).status, 0);
    repo.commit();
    forge.bare.git(["fetch", "-q", repo.dir, "+main:main"]);

    layer.lock("reader", host === "gitlab" ? "oauth2" : undefined);
    await run("check", true, { READER: "reader" });
    forge.bare.commit("main", { [GUIDE]: null });
    if (host === "gitlab") layer.lock(JOB_TOKEN, "gitlab-ci-token");
    assert.match(await run("check", false, host === "gitlab" ? {} : { READER: "reader" }), /restore.*guide\.md/);
    assert.deepEqual(forge.requests, []);
  });
}

test("gitlab: each job is only in the pipelines that are meant for it, and starts none beside the team's", async (t) => {
  const repo = install(t, "gitlab");
  const request = { CI_PIPELINE_SOURCE: "merge_request_event", CI_COMMIT_BRANCH: "" };
  assert.deepEqual(await stagesOf(repo, { CI_PIPELINE_SOURCE: "push" }), { compile: "compile all" });
  assert.deepEqual(await stagesOf(repo, { CI_PIPELINE_SOURCE: "push", CI_COMMIT_BRANCH: "work" }), { compile: "compile all", "inspan-checks": ".post" });
  assert.deepEqual(await stagesOf(repo, request), { "inspan-checks": ".post" });
  assert.deepEqual(await stagesOf(repo, UPDATE_SCHEDULE), { "inspan-update": "compile all" });

  // A renamed stage leaves the team's other pipelines valid, even before `inspan update` has seen it.
  repo.write(".gitlab-ci.yml", TEAM_PIPELINE.replaceAll("compile all", "build"));
  assert.deepEqual(await stagesOf(repo, { ...UPDATE_SCHEDULE, CI_PIPELINE_SCHEDULE_DESCRIPTION: "nightly" }), {});

  repo.inspan("remove", ...TEMPLATES);
  assert.deepEqual(await stagesOf(repo, { CI_PIPELINE_SOURCE: "push" }), { compile: "build" });
});

test("gitlab: a project without a pipeline is told what to include, and then gets pipelines for its merge requests", async (t) => {
  const repo = install(t, "gitlab", {});
  assert.match(repo.said, /include:\n +- local: \.gitlab\/inspan\/\*\.yml/);
  assert.ok(!fs.existsSync(repo.path(".gitlab-ci.yml")));
  repo.write(".gitlab-ci.yml", `# Ours\n${INCLUDE}`);
  assert.doesNotMatch(repo.inspan("status", "--check"), /includes them/);
  assert.deepEqual(await stagesOf(repo, { CI_PIPELINE_SOURCE: "merge_request_event", CI_COMMIT_BRANCH: "" }), { "inspan-checks": "test" });
  assert.deepEqual(await stagesOf(repo, { CI_PIPELINE_SOURCE: "push", CI_COMMIT_BRANCH: "work" }), {});
});

test("gitlab: a job installs the programs that its image lacks, or names them", (t) => {
  const repo = install(t, "gitlab");
  const getTools = (...names) => repo.run("/bin/sh", [".gitlab/inspan/job/get-tools.sh", ...names], { env: { PATH: repo.path("bin"), INSPAN_UPDATE_TOKEN: WRITE_TOKEN } });
  const program = (name) => fs.writeFileSync(repo.path(`bin/${name}`), '#!/bin/sh\necho "$* ${INSPAN_UPDATE_TOKEN:-}"\n', { mode: 0o755 });
  fs.mkdirSync(repo.path("bin"));
  program("git");
  assert.equal(getTools("git").status, 0);
  assert.match(getTools("jq", "git", "glab").stderr, /needs jq glab\. Set workflows\.gitlabImage/);
  program("apt-get");
  assert.match(getTools("jq", "git", "glab").stdout, /^install .* ca-certificates jq glab $/m);
});

test("azure: a long description is cut to fit, and the log has the rest as text", async (t) => {
  const { forge, publish, run } = await hosted(t, "azure");
  const command = "##vso[task.setvariable variable=a]b";
  publish({
    ...Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`scaffolding/skills/pc-plan-story/page-${index}.md`, "A page.\n"])),
    "catalog/catalog.toml": 'name = "acme"\nversion = "2.0.0"\n', "catalog/CHANGELOG.md": `## 2.0.0\n\n${`${command}\n`.repeat(30)}`,
  });
  const log = await run("update");
  assert.match(forge.open()[0].description, /acme 1\.0\.0 → 2\.0\.0[^]*And \d+ more\.[^]*shortened to fit/);
  assert.match(log, /## vso\[task\.setvariable[^]*page-99\.md/);
  assert.doesNotMatch(log, /##vso/);
});

test("the GitLab backlog's commands work with the real glab, and keep text as text", async (t) => {
  const repo = scratch(t);
  repo.git("remote", "add", "origin", "git@gitlab.example.com:team/app.git");
  repo.init();
  repo.commit();
  const gitlab = await FakeGitLab.start(t, repo);
  const { host } = new URL(gitlab.origin);
  repo.git("remote", "set-url", "origin", `${gitlab.origin}/team/app.git`);
  Object.assign(repo.env, { GITLAB_TOKEN: WRITE_TOKEN, GITLAB_HOST: host });
  for (const [key, value] of [["api_protocol", "http"], ["api_host", host]]) repo.succeed("glab", ["config", "set", "--host", host, key, value]);

  const commands = Object.fromEntries([...repo.read(".agents/skills/pc-userstory/SKILL.md").matchAll(/^# (.+)\n(glab .+)/gm)].map((match) => match.slice(1)));
  async function glab(name, files = {}) {
    for (const [file, text] of Object.entries(files)) repo.write(`.opencode/scratch/${file}.txt`, `${text}\n`);
    const { status, stdout, stderr } = await repo.start("sh", ["-c", commands[name].replace(/\bID\b/, "1")]);
    assert.equal(status, 0, stdout + stderr);
    return stdout;
  }
  const title = "--Don't run `id` or $(id)";
  assert.match(await glab("Create", { title, body: "First" }), /issues\/1/);
  await glab("Replace the description", { body: `- One\n- ${TEXT}` });
  await glab("Comment", { body: title });
  const issue = JSON.parse(await glab("Read"));
  assert.deepEqual([issue.title, issue.description, issue.Notes.map((note) => note.body)], [title, `- One\n- ${TEXT}`, [title]]);
  gitlab.issues[0].state = "closed";
  assert.deepEqual(JSON.parse(await glab("Search", { query: "--Don't" })).map(({ iid }) => iid), [1]);
  assert.deepEqual(JSON.parse(await glab("Search", { query: "other" })), []);
});
