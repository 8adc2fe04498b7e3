// The opt-in templates: what the linters say of them, and what their scripts do.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import YAML from "yaml";
import { Actions, installRoutes } from "./support/act.mjs";
import { ACTIONS, APP, FakeGitHub } from "./support/github.mjs";
import { PACKAGE, python } from "./support/python.mjs";
import { Scratch } from "./support/scratch.mjs";
import { skill, startGitHost } from "./support/sources.mjs";

const INSPAN = process.env.INSPAN_BIN;
const STACKS = ["app-ci-dotnet", "app-ci-go", "app-ci-node", "app-ci-python", "app-ci-rust"];
const COMMAND = ".opencode/commands/repo-help.md";
const RUN_ACTIONLINT = 'while [[ $1 != rhysd/actionlint:* ]]; do shift; done; exec actionlint "${@:2}"';
const TEMPLATES = ["agentics-checks", ...STACKS, "bug-report", "feature-request", "github-release", "harness-update", "health-report"];

function install(t, templates, settings = {}) {
  const repo = new Scratch(t);
  repo.init("--repo", "github");
  for (const [key, value] of Object.entries(settings)) repo.inspan("config", "set", key, value);
  if (templates.length) repo.inspan("add", ...templates);
  repo.commit();
  return repo;
}

// A catalog folder is saved as a relative path, which a job's checkout finds only inside the repository.
function startWithCatalog(t, repo) {
  const source = process.env.INSPAN_TEST_CATALOG;
  if (source) {
    for (const name of ["catalog", "scaffolding"]) fs.cpSync(path.join(source, name), repo.path(`ours/${name}`), { recursive: true });
    repo.inspan("update", "--catalog", "ours");
  }
  return Actions.start(t, repo);
}

const workflow = (repo, name) => YAML.parse(repo.read(`.github/workflows/${name}.yml`));
const lastScript = (job) => ["-eo", "pipefail", "-c", job.steps.at(-1).run];

// Puts a shell script on the PATH, in place of a program that cannot run here.
function standIn(repo, name, script) {
  const bin = path.join(repo.base, "bin");
  fs.mkdirSync(bin, { recursive: true });
  fs.writeFileSync(path.join(bin, name), `#!/usr/bin/env bash\n${script}\n`, { mode: 0o755 });
  repo.env.PATH = `${bin}:${process.env.PATH}`;
}

function assertLintersPass(repo, names) {
  const files = names.map((name) => `.github/workflows/${name}.yml`);
  repo.succeed("actionlint", files);
  repo.succeed("zizmor", ["--offline", "--min-severity", "medium", ...files]);
}

test("all templates install without a gateway and satisfy the linters", (t) => {
  const command = `cargo install --git "https://git.example.com/a b" # it's: pinned`;
  const repo = install(t, TEMPLATES, {
    "workflows.installInspan": command, "workflows.catalogSecret": "CATALOG_TOKEN", "workflows.ciName": `CI: "main" #1`,
  });
  assertLintersPass(repo, ["agentics-checks", "app-ci", "github-release", "harness-update", "health-report"]);
  repo.succeed("shellcheck", repo.git("ls-files", ".github/*.sh").trim().split("\n"));
  assert.equal(workflow(repo, "app-ci").name, `CI: "main" #1`);
  assert.equal(workflow(repo, "harness-update").jobs.update.steps[1].env.COMMAND, command);
  for (const [form, label] of [["bug-report", "bug"], ["feature-request", "enhancement"]]) {
    assert.deepEqual(YAML.parse(repo.read(`.github/ISSUE_TEMPLATE/${form}.yml`)).labels, [label]);
  }
  repo.inspan("remove", ...TEMPLATES);
  assert.ok(!fs.existsSync(repo.path(".github")));
});

test("CI templates share one workflow, with a job for each", (t) => {
  const repo = install(t, ["app-ci-node"]);
  const scans = ["secret-scan", "sast-scan", "dependency-scan"];
  assert.deepEqual(Object.keys(workflow(repo, "app-ci").jobs), ["node", ...scans]);
  repo.inspan("add", "app-ci-dotnet");
  repo.inspan("config", "set", "workflows.nodeFolders", "web,admin");
  const { jobs } = workflow(repo, "app-ci");
  assert.deepEqual(Object.keys(jobs), ["dotnet", "node", ...scans]);
  assert.deepEqual(jobs.node.strategy.matrix.folder, ["web", "admin"]);
});

test("with routes, CI's last job calls the merge gate, and the checks and the update compile", (t) => {
  const repo = installRoutes(t, "all");
  repo.inspan("config", "set", "workflows.installInspan", "true");
  repo.inspan("add", ...TEMPLATES);
  repo.commit();
  assertLintersPass(repo, ["agentics-checks", "app-ci", "harness-update"]);
  const scripts = (name) => Object.values(workflow(repo, name).jobs).flatMap((job) => job.steps.map((step) => step.run)).join("\n");
  assert.match(scripts("agentics-checks"), /verify-route-matrix\.sh[^]*install github\/gh-aw[^]*compile-workflows\.sh/);
  assert.match(scripts("harness-update"), /install github\/gh-aw/);

  const { "dispatch-merge-gate": last, ...others } = workflow(repo, "app-ci").jobs;
  assert.deepEqual(last.needs, Object.keys(others));
  assert.deepEqual([last.permissions, last.steps.at(-1).env.GH_TOKEN], [{ actions: "write" }, "${{ github.token }}"]);
  assert.doesNotMatch(repo.read(".github/workflows/app-ci.yml"), /secrets\.|zizmor/);
});

test("under act, CI checks each folder, and calls the gate for the bot's pull request whether it passed or not", async (t) => {
  const lock = JSON.stringify({ name: "demo", lockfileVersion: 3, packages: { "": { name: "demo" } } });
  const manifest = JSON.stringify({ name: "demo", scripts: { test: 'test "$(basename "$PWD")" != "$BROKEN"' } });
  const folders = ["web", "the admin"];
  const files = folders.flatMap((folder) => [[`${folder}/package.json`, manifest], [`${folder}/package-lock.json`, lock]]);
  const repo = installRoutes(t, "merge-gate", Object.fromEntries(files));
  repo.inspan("add", "app-ci-node");
  repo.inspan("config", "set", "workflows.nodeFolders", folders.join());
  for (const name of ["docker", "pipx"]) standIn(repo, name, 'echo "$@"');
  const actions = await Actions.start(t, repo);
  const { github } = actions;
  Object.assign(actions.env, { npm_config_offline: "true", npm_config_audit: "false", npm_config_update_notifier: "false" });
  function ci(login, BROKEN) {
    const head = `topic/${github.nextId()}`;
    github.bare.commit(head, { "a.txt": "a\n" });
    actions.env.BROKEN = BROKEN;
    const pull = github.api(login, "POST", "pulls", { title: "A change", head, base: "main" });
    return actions.runWorkflow(".github/workflows/app-ci.yml", "pull_request", { pull_request: pull });
  }

  const green = await ci("writer", "none");
  assert.ok(green.ok, green.log);
  assert.ok(green.log.includes(`--baseline-commit ${github.bare.resolve("main")}`));
  assert.equal((await ci(APP, "the admin")).ok, false);
  assert.deepEqual(github.dispatches, [{ workflow: "work-router.yml", ref: "main", inputs: { operation: "merge-gate", "pr-number": "2" }, login: ACTIONS }]);
});

test("under act, CI installs the pinned gh-aw over another release, and fails on a lock that is missing or stale", async (t) => {
  const repo = installRoutes(t, "refine");
  repo.inspan("add", "agentics-checks");
  const actions = await Actions.start(t, repo);
  const { github } = actions;
  const lock = ".github/workflows/agent-refine.lock.yml";
  const assets = (tag) => ["amd64", "arm64"].map((arch) => ({ name: `linux-${arch}`, url: `https://api.github.com/assets/${tag}` }));
  const release = (tag) => ({ tag_name: tag, assets: assets(tag) });
  github.route("GET /repos/github/gh-aw/releases/latest", () => release("v9.0.0"));
  github.route("GET /repos/github/gh-aw/releases/tags/:tag", ({ params }) => release(params.tag));
  github.route("GET /assets/:tag", ({ params }) => `#!/bin/sh\n[ "$1" != compile ] || echo ${params.tag} >${lock}\necho ${params.tag}\n`);
  assert.equal((await github.run("gh", ["extension", "install", "github/gh-aw", "--pin", "v1.0.0"])).status, 0);

  const compiled = () => actions.runWorkflow(".github/workflows/agentics-checks.yml", "workflow_dispatch", {}, "--job", "compiled");
  for (const committed of ["v1.0.0\n", "v1.2.2\n"]) {
    const { ok, log } = await compiled();
    assert.deepEqual([ok, log.includes("+v1.2.2")], [false, true], log);
    github.bare.commit("main", { [lock]: committed });
  }
  const { ok, log } = await compiled();
  assert.ok(ok, log);
});

test("templates that cannot work are refused, with the setting to change", (t) => {
  const repo = install(t, []);
  const refusal = (...args) => {
    const { status, stderr } = repo.run(INSPAN, ["add", ...args]);
    assert.equal(status, 2);
    return stderr;
  };
  for (const name of ["harness-update", "health-report"]) assert.match(refusal(name), /config set workflows\.installInspan/);
  for (const period of ["3m", "0d", "d5"]) {
    assert.match(refusal("health-report", "--set", "workflows.installInspan=true", "--set", `workflows.healthPeriod=${period}`), /like 90d or 12w/);
  }
  assert.equal(repo.git("status", "--porcelain"), "");
  repo.inspan("config", "set", "platform.repo", "gitlab");
  for (const name of ["bug-report", "health-report"]) assert.match(refusal(name), /platform\.repo is gitlab/);
});

test("agentics-checks needs no setting, and its lint fails on a broken workflow or script", (t) => {
  const repo = install(t, ["agentics-checks"]);
  assertLintersPass(repo, ["agentics-checks"]);
  const { jobs } = workflow(repo, "agentics-checks");
  assert.deepEqual(jobs.inspan.steps.slice(-2).map((step) => step.run), ["inspan check --format github", "bash .github/actions/install-inspan/with-git-token.sh inspan status --check"]);
  assert.match(repo.succeed("bash", ["-ec", jobs.inspan.steps[1].run]), /^::warning .*workflows\.installInspan/);

  standIn(repo, "docker", RUN_ACTIONLINT);
  const lint = (name, text) => {
    repo.write(name, text);
    repo.git("add", name);
    const { status } = repo.run("bash", lastScript(jobs.lint));
    repo.git("rm", "-qf", name);
    return status;
  };
  assert.equal(lint(".github/workflows/a.lock.yml", "jobs: 1\n"), 0);
  assert.equal(lint(".github/workflows/a.yml", "jobs: 1\n"), 1);
  assert.equal(lint(".github/actions/a/a b.sh", "#!/bin/sh\nif true\n"), 1);
});

test("under act, agentics-checks is green on a fresh installation, and red once an installed file is gone", async (t) => {
  const repo = install(t, ["agentics-checks"]);
  standIn(repo, "docker", RUN_ACTIONLINT);
  repo.inspan("config", "set", "workflows.installInspan", `mkdir -p bin && ln -sf '${INSPAN}' bin && echo "$PWD/bin" >>"$GITHUB_PATH"`);
  const actions = await startWithCatalog(t, repo);
  const checks = () => actions.runWorkflow(".github/workflows/agentics-checks.yml", "workflow_dispatch", {});
  const fresh = await checks();
  assert.ok(fresh.ok, fresh.log);
  actions.github.bare.commit("main", { [COMMAND]: null });
  const { ok, log } = await checks();
  assert.deepEqual([ok, /restore.*repo-help\.md/.test(log)], [false, true], log);
});

test("the Node job runs the package's checks, and fails when one fails or there is none", (t) => {
  const repo = install(t, ["app-ci-node"]);
  const check = (scripts) => {
    repo.write("package.json", JSON.stringify({ name: "demo", scripts }));
    const env = { GITHUB_WORKSPACE: repo.dir, npm_config_offline: "true", npm_config_audit: "false", npm_config_update_notifier: "false" };
    return repo.run("bash", lastScript(workflow(repo, "app-ci").jobs.node), { env });
  };
  assert.match(check({ test: "true" }).stdout, /::error::There is no npm, pnpm or Yarn lock file/);
  repo.write("package-lock.json", JSON.stringify({ name: "demo", lockfileVersion: 3, packages: { "": { name: "demo" } } }));
  assert.equal(check({ test: "echo test >>ran", lint: "echo lint >>ran", start: "exit 1" }).status, 0);
  assert.equal(repo.read("ran"), "lint\ntest\n");
  assert.equal(check({ lint: "exit 3", test: "true" }).status, 3);
  assert.match(check({}).stdout, /would check nothing/);
});

// The last step of a stack's job in `folder`. It gives the output, and asserts how the step ended.
function stackJob(repo, stack, folder, env) {
  const script = lastScript(workflow(repo, "app-ci").jobs[stack]);
  return (passes, files = {}) => {
    for (const [name, text] of Object.entries(files)) repo.write(`${folder}/${name}`, text);
    repo.commit();
    const { status, stdout, stderr } = repo.run("bash", script, { cwd: repo.path(folder), env: { GITHUB_WORKSPACE: repo.dir, ...env } });
    assert.equal(status === 0, passes, stdout + stderr);
    return stdout + stderr;
  };
}

test("the Go job fails on the format, an untidy go.mod, vet or a test", (t) => {
  const repo = install(t, ["app-ci-go"]);
  const job = stackJob(repo, "go", "the api", { GOPROXY: "off", GOTOOLCHAIN: "local" });
  const source = (body) => ({ "a_test.go": `package a\n\nimport "testing"\n\nfunc TestA(t *testing.T) {\n${body}\n}\n` });
  const module = "module example.com/a\n\ngo 1.22\n";
  assert.match(job(false, source("\tt.Log(1)")), /::error::There is no go\.mod/);
  assert.match(job(true, { "go.mod": module, "testdata/odd.go": "package   odd" }), /^ok\s+example\.com\/a/m);
  assert.match(job(false, source("t.Log( 1 )")), /Run gofmt on a_test\.go\./);
  assert.match(job(false, source('\tt.Logf("%d", "a")')), /wrong type/);
  assert.match(job(false, source("\tt.Fail()")), /FAIL: TestA/);
  const unused = `${module}\nrequire example.com/b v0.0.0\n\nreplace example.com/b => ./b\n`;
  assert.match(job(false, { "go.mod": unused, "b/go.mod": "module example.com/b\n" }), /Run go mod tidy/);
});

test("the Python job installs from each kind of project", (t) => {
  const repo = install(t, ["app-ci-python"]);
  const env = python(repo);
  const job = (folder) => stackJob(repo, "python", folder, env);
  const project = PACKAGE["pyproject.toml"];
  const extra = `${project}[project.optional-dependencies]\ntest = ["six"]\n`;
  assert.match(job("none")(false, { "a.txt": "" }), /::error::There is no pyproject\.toml/);
  for (const [folder, files] of Object.entries({
    "an extra": { ...PACKAGE, "pyproject.toml": extra },
    group: { ...PACKAGE, "pyproject.toml": `${project}[dependency-groups]\ndev = ["six"]\n` },
    poetry: { ...PACKAGE, "pyproject.toml": `${project}[tool.poetry.group.dev.dependencies]\nsix = "*"\n` },
    plain: { "requirements-dev.txt": "six\n", "demo.py": "", "tests/test_a.py": PACKAGE["tests/test_a.py"] },
  })) assert.match(job(folder)(true, files), /1 passed/, folder);

  repo.succeed("uv", ["lock"], { cwd: repo.path("an extra"), env });
  fs.rmSync(repo.path("an extra/.venv"), { recursive: true });
  job("an extra")(true);
  assert.match(job("an extra")(false, { "pyproject.toml": project }), /needs to be updated/);
});

test("the Python job runs the checks that the project configures, and fails when one fails", (t) => {
  const repo = install(t, ["app-ci-python"]);
  const job = stackJob(repo, "python", ".", python(repo));
  const check = (passes, config, code) => job(passes, { "pyproject.toml": config, "a.py": code });
  assert.match(check(false, "", ""), /no tests ran/);
  repo.write("test_a.py", "def test_a():\n    pass\n");
  check(true, "", "import os\nA=1\n");
  assert.match(check(false, "", "print(b)\n"), /F821/);
  assert.match(check(false, "[tool.ruff]\n", "A=1\n"), /would be reformatted/);
  assert.match(check(false, '[tool.ruff.lint]\nselect = ["F"]\n', "import os\n"), /F401/);
  assert.match(check(false, "[tool.black]\n", "A=1\n"), /would reformat/);
  assert.match(check(false, "[tool.mypy]\n", 'A: int = "a"\n'), /Incompatible types/);
  check(true, '[tool.ruff]\n[tool.mypy]\nfiles = ["test_a.py"]\n', 'A: int = "a"\n');
  repo.write(".flake8", "[flake8]\n");
  assert.match(check(false, "", "A=1\n"), /E225/);
});

test("the scans cover a change's own commits, or all when there is no base", (t) => {
  const repo = install(t, ["app-ci-rust"]);
  const base = repo.git("rev-parse", "HEAD").trim();
  repo.commit();
  for (const name of ["docker", "pipx"]) standIn(repo, name, 'echo "$@"');
  const scan = (job, BASE_SHA) => repo.succeed("bash", lastScript(workflow(repo, "app-ci").jobs[job]), { env: { BASE_SHA } });
  assert.match(scan("secret-scan", base), new RegExp(`--log-opts=${base}\\.\\.HEAD`));
  assert.match(scan("sast-scan", base), new RegExp(`--baseline-commit ${base}`));
  assert.match(scan("secret-scan", "0".repeat(40)), /--log-opts=HEAD/);
  assert.doesNotMatch(scan("sast-scan", ""), /baseline/);
});

test("under act, github-release publishes each tag once, and marks pre-releases", async (t) => {
  const actions = await Actions.start(t, install(t, ["github-release"]));
  const { github } = actions;
  for (const tag of ["v1.0.0+build-1", "v1.1.0-rc.1", "v1.1.0-rc.1"]) {
    const { ok, log } = await actions.runWorkflow(".github/workflows/github-release.yml", "push", { ref: `refs/tags/${tag}` });
    assert.ok(ok, log);
  }
  assert.deepEqual(github.releases.map((made) => [made.tag_name, made.prerelease]), [["v1.0.0+build-1", false], ["v1.1.0-rc.1", true]]);
});

const GUIDE_SOURCE = "scaffolding/skills/pc-plan-story/guide.md";
const GUIDE = ".agents/skills/pc-plan-story/guide.md";

// A repository with harness-update and a catalog of its own, whose files a test changes to make a release.
// `prepare(repo, host)` can add more to it. The git host has the address of the job's GitHub.
async function updating(t, prepare = () => {}) {
  const repo = new Scratch(t);
  const catalog = path.join(repo.base, "catalog");
  const source = process.env.INSPAN_TEST_CATALOG ?? "builtin";
  const publish = (name, text) => {
    const file = path.join(catalog, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  };
  publish(GUIDE_SOURCE, "first\n");
  repo.inspan("init", "--yes", "--repo", "github", "--catalog", source, "--catalog", catalog);
  repo.inspan("config", "set", "workflows.installInspan", "true");
  repo.inspan("add", "harness-update");
  const host = await startGitHost(t, repo);
  const prepared = await prepare(repo, host);
  repo.commit();
  const github = await FakeGitHub.start(t, { from: repo.dir });
  standIn(repo, "inspan", `test -z "$APP_TOKEN" && exec "${INSPAN}" "$@"`);
  const job = workflow(repo, "harness-update").jobs.update;

  // One scheduled run, on a fresh shallow checkout and with no cache.
  async function run(expected = 0) {
    for (const folder of [repo.dir, path.join(repo.home, ".cache")]) fs.rmSync(folder, { recursive: true, force: true });
    await github.run("git", ["clone", "-q", "--depth=1", `file://${github.bare.dir}`, repo.dir]);
    const env = {
      ...repo.env, APP_TOKEN: github.token(APP), APP_SLUG: "demo-bot", UPDATE_SKILLS: job.steps.at(-1).env.UPDATE_SKILLS,
      GITHUB_REPOSITORY: github.fullName, GITHUB_SERVER_URL: host.origin, GITHUB_RUN_ID: "7",
      GIT_ALLOW_PROTOCOL: "file:http", GIT_CONFIG_VALUE_0: `${host.origin}/${github.fullName}.git`,
    };
    const result = await github.run("bash", lastScript(job), { as: ACTIONS, cwd: repo.dir, env });
    assert.equal(result.status, expected, result.stdout + result.stderr);
    return result;
  }
  const release = (text) => publish(GUIDE_SOURCE, text);
  const pulls = () => github.api(APP, "GET", "pulls");
  const proposed = (file = GUIDE) => github.bare.read("inspan/update", file);
  return { repo, host, github, publish, release, run, pulls, proposed, ...prepared };
}

test("harness-update keeps one pull request, from the App, for as long as there is an update", async (t) => {
  const { github, release, run, pulls, proposed } = await updating(t);
  await run();
  assert.deepEqual(github.bare.branches(), ["main"]);

  release("second\n");
  github.fail("GET pulls", 429, { times: 1 });
  github.fail("POST pulls", 502, { times: 1, applied: true });
  await run();
  const [opened] = pulls();
  assert.equal(opened.user.login, APP);
  assert.match(opened.body, /## Changed\n\n- update `\S+guide\.md`/);
  assert.doesNotMatch(opened.body, /Needs a person/);
  await run();
  assert.equal(pulls()[0].head.sha, opened.head.sha);

  release("third\n");
  await run();
  assert.deepEqual([pulls().map((pull) => pull.number), proposed()], [[opened.number], "third\n"]);

  release("first\n");
  await run();
  assert.deepEqual(pulls(), []);
});

test("harness-update reports a conflict, and keeps what a person then pushes", async (t) => {
  const { github, release, run, pulls, proposed } = await updating(t);
  github.bare.commit("main", { [GUIDE]: "ours\n" });
  release("second\n");
  await run();
  assert.match(pulls()[0].body, /## Needs a person[^]*- conflict `\S+guide\.md`/);
  assert.equal(proposed(), "ours\n");

  const settled = github.bare.commit("inspan/update", { [GUIDE]: "settled\n" });
  release("third\n");
  assert.match((await run()).stdout, /::warning::.*a person's commits/);
  assert.equal(github.bare.resolve("inspan/update"), settled);

  github.api("writer", "PATCH", "pulls/1", { state: "closed" });
  await run();
  assert.deepEqual([pulls()[0].number, github.bare.resolve("refs/pull/1/head")], [2, settled]);
});

test("harness-update runs none of the code that it fetched, and a failed update proposes nothing", async (t) => {
  const { github, publish, run, pulls } = await updating(t);
  const folder = "catalog/templates/harness-update/actions/harness-update";
  publish(`${folder}/harness-update.sh`, `#!/usr/bin/env bash\n${"exit 9\n".repeat(2000)}`);
  publish(`${folder}/describe.jq`, '"replaced"\n');
  await run();
  assert.match(pulls()[0].body, /- update `.github\/actions\/harness-update\/describe\.jq`/);

  github.requests.length = 0;
  publish("scaffolding/harness.toml", "not = [toml");
  await run(2);
  assert.deepEqual(github.requests, []);
});

const ACTION = ".github/actions/harness-update";
const installedSkill = (name) => `.agents/skills/${name}/SKILL.md`;
const skillFiles = (body, ...names) => Object.fromEntries(names.map((name) => [`skills/${name}/SKILL.md`, skill(name, `Use for ${name}.`, body)]));
const sectionOf = (body, title) => body.split("\n## ").find((section) => section.startsWith(`${title}\n`));

function addSkills(repo, host, ...names) {
  const source = host.publish(names[0], { ...skillFiles("one\n\ntwo\n\nthree", ...names), [`skills/${names[0]}/run.sh`]: "#!/bin/sh\n" });
  repo.inspan("add", source.url, "--all", "--yes");
  return source;
}

function addCatalog(repo, host) {
  const layer = host.publish("layer", { [GUIDE_SOURCE]: "layered\n" });
  const sources = [...JSON.parse(repo.read(".opencode/harness.json")).catalogs, layer.url];
  repo.inspan("update", ...sources.flatMap((source) => ["--catalog", source]));
  return layer;
}

const takingSkills = (t, prepare) => updating(t, (repo, host) => {
  repo.inspan("config", "set", "workflows.updateSkills", "true");
  return prepare(repo, host);
});

test("by default harness-update reports a catalog's commits, and asks no skill's source", async (t) => {
  const { host, source, layer, run, pulls, proposed } = await updating(t, (repo, host) =>
    ({ source: addSkills(repo, host, "tidy"), layer: addCatalog(repo, host) }));
  source.commit("main", skillFiles("newer", "tidy"));
  const from = layer.resolve("main");
  const to = layer.commit("main", { [GUIDE_SOURCE]: "better\n", "scaffolding/skills/pc-plan-story/count.sh": "#!/bin/sh\n" }, { message: "Improve the guide" });
  host.takeRequests();
  await run();
  assert.deepEqual(host.takeRequests().filter((request) => !request.path.startsWith("/layer.git/")), []);
  assert.equal(proposed(), "better\n");
  assert.match(proposed(installedSkill("tidy")), /three/);
  const { body } = pulls()[0];
  assert.ok(sectionOf(body, "Catalogs").includes(`moves (\`${from.slice(0, 7)}\` to \`${to.slice(0, 7)}\`)\n  - \`${to.slice(0, 7)}\` \`Improve the guide\``), body);
  assert.match(sectionOf(body, "Scripts"), /- new `\S+count\.sh`/);
  assert.doesNotMatch(body, /tidy|Needs a/);
});

test("with updateSkills, harness-update merges newer skills, and lists their commits and scripts", async (t) => {
  const { github, source, run, pulls, proposed } = await takingSkills(t, (repo, host) => ({ source: addSkills(repo, host, "tidy", "lost", "same") }));
  await run();
  assert.deepEqual(pulls(), []);

  github.bare.commit("main", { [installedSkill("tidy")]: skill("tidy", "Use for tidy.", "ours\n\ntwo\n\nthree") });
  source.commit("main", skillFiles("one\n\ntwo\n\ntheirs", "tidy"), { message: "Reword the end" });
  source.commit("main", { "skills/tidy/run.sh": "#!/bin/sh\ntrue\n", "skills/tidy/more.py": "#!/usr/bin/env python3\n" }, { message: "Script more" });
  source.commit("main", { "skills/lost/SKILL.md": null }, { message: "Drop a skill" });
  await run();
  assert.match(proposed(installedSkill("tidy")), /ours\n\ntwo\n\ntheirs/);
  assert.match(proposed(installedSkill("lost")), /three/);
  const { body } = pulls()[0];
  assert.match(sectionOf(body, "Skills"), /^Skills\n\n- `tidy` from `\S+` moves \(`\w{7}` to `\w{7}`\)\n {2}- `\w{7}` `Script more`\n {2}- `\w{7}` `Reword the end`\n$/);
  assert.match(sectionOf(body, "Scripts"), /- changed `\S+run\.sh`, of `tidy`\n- new `\S+more\.py`, of `tidy`/);
  assert.match(sectionOf(body, "Gone from their source"), /- `lost` from `\S+` has gone/);
  assert.doesNotMatch(body, /`same`|Needs a/);
});

test("a moved tag and a source that is away are reported, and hold no other update back", async (t) => {
  const { source, tagged, away, release, run, pulls, proposed } = await takingSkills(t, (repo, host) => {
    const tagged = host.publish("tagged", skillFiles("reviewed", "tagged"));
    tagged.git(["tag", "v1", "main"]);
    repo.inspan("add", `${tagged.url}#v1`, "--all", "--yes");
    return { tagged, source: addSkills(repo, host, "tidy"), away: addSkills(repo, host, "away") };
  });
  tagged.git(["tag", "--force", "v1", tagged.commit("main", skillFiles("swapped", "tagged"))]);
  fs.rmSync(away.dir, { recursive: true });
  assert.match((await run()).stdout, /::warning::A source was refused/);
  assert.match(sectionOf(pulls()[0].body, "Needs a look"), /- `away` from `\S+` could not be checked: `cannot fetch[^]*- `tagged` from `\S+` is refused: `the tag .* has moved/);

  source.commit("main", skillFiles("newer", "tidy"));
  release("second\n");
  await run();
  assert.equal(proposed(), "second\n");
  assert.deepEqual(["tidy", "tagged"].map((name) => proposed(installedSkill(name)).split("\n").at(-2)), ["newer", "reviewed"]);
  assert.match(sectionOf(pulls()[0].body, "Needs a look"), /`away`[^]*`tagged`/);
});

test("when `outdated` or `update --latest` fails, harness-update says so and proposes the rest", async (t) => {
  const { repo, source, release, run, pulls, proposed } = await takingSkills(t, (repo, host) => ({ source: addSkills(repo, host, "tidy") }));
  source.commit("main", skillFiles("newer", "tidy"));
  for (const [word, command] of [["outdated", "outdated"], ["--latest", "update --latest"]]) {
    standIn(repo, "inspan", `[[ $* != *${word}* ]] || exit 2\nexec "${INSPAN}" "$@"`);
    release(`${word}\n`);
    await run();
    assert.equal(proposed(), `${word}\n`);
    assert.match(proposed(installedSkill("tidy")), /three/);
    assert.ok(sectionOf(pulls()[0].body, "Needs a look").includes(`\`inspan ${command}\` failed`));
    assert.equal(sectionOf(pulls()[0].body, "Skills"), undefined);
  }
});

test("harness-update gives GH_TOKEN to its own host, and no token to another host or a file", async (t) => {
  const { repo, host, other, github, ours, theirs, run, pulls, proposed } = await takingSkills(t, async (repo, host) => {
    const other = await startGitHost(t, repo);
    return { other, ours: addSkills(repo, host, "ours"), theirs: addSkills(repo, other, "theirs") };
  });
  repo.git("config", "--global", "credential.helper", "store");
  for (const [name, source] of Object.entries({ ours, theirs })) {
    source.commit("main", skillFiles("newer", name));
    source.lock(github.token(ACTIONS));
  }
  const { stdout, stderr } = await run();
  assert.match(proposed(installedSkill("ours")), /newer/);
  assert.match(sectionOf(pulls()[0].body, "Needs a look"), /`theirs` from `\S+` could not be checked/);
  const passwords = (server) => [...new Set(server.takeRequests().flatMap(({ authorization }) => authorization ? atob(authorization.slice(6)).split(":")[1] : []))];
  assert.deepEqual([passwords(host), passwords(other)], [[github.token(ACTIONS)], []]);
  const tokens = [ACTIONS, APP].map((login) => github.token(login));
  assert.equal(repo.run("grep", ["-rlF", tokens.join("\n"), repo.home, repo.dir]).status, 1);
  assert.ok(tokens.every((token) => !(stdout + stderr + pulls()[0].body).includes(token)));
});

test("harness-update's text keeps other people's words as text, and fits a pull request", (t) => {
  const repo = install(t, ["harness-update"], { "workflows.installInspan": "true" });
  const describe = (plan) => repo.succeed("jq", ["-r", "--argjson", "status", "1", "--arg", "run", "URL", "-f", `${ACTION}/describe.jq`], { input: JSON.stringify(plan) });
  const planOf = (count, words) => {
    const many = (item) => Array.from({ length: count }, (_, index) => item(index));
    const news = (state) => (index) => ({
      name: `${state}-${index}`, source: words, state, pinned: words, newest: "b".repeat(40), diverged: true, reason: state === "newer" ? null : words,
      commits: ["", words].map((subject) => ({ id: "c".repeat(40), subject })), notes: [{ title: words, text: `${words}\n`.repeat(count) }], scripts: [{ path: words, new: true }],
    });
    return {
      files: ["conflict", "update", "keep"].flatMap((action) => many(() => ({ action, path: words, note: words }))),
      notices: [{ text: words, needs_person: true }],
      skills: many((index) => ({ name: `newer-${index}`, commit: "d".repeat(40) })),
      outdated: { catalogs: many(news("newer")), skills: ["newer", "gone", "refused"].flatMap((state) => many(news(state))) },
    };
  };
  const words = "STRANGE `` @octocat <img src=x> [a](b) ` Fixes #1, closes: a/b#2\n\n# resolved https://github.com/a/b/issues/3 \u202e";
  const text = describe(planOf(1, words));
  assert.match(text, /`STRANGE +@octocat <img src=x> \[a\]\(b\) Fixes upstream #1, closes upstream a\/b#2 # resolved upstream https/);
  assert.match(text, /`newer-0` moved on to `ddddddd` during this run/);
  assert.doesNotMatch(text, /``|\u202e|(fixes|closes|resolved):? (?!upstream)/i);
  assert.doesNotMatch(text.replace(/`[^`\n]+`/g, ""), /STRANGE|[`@<]|#\d|github\.com/);

  const long = describe(planOf(60, "🙂 é ".repeat(20)));
  assert.ok(Buffer.byteLength(long) < 65_536, `${Buffer.byteLength(long)} bytes`);
  assert.equal(long.match(/^And \d+ more\.$/gm).length, 8);

  const notes = [{ title: "2.0.0", text: "Adds a rule." }];
  const released = describe({
    files: [], removed: ["loop"], notices: [{ text: "The original has changed.", needs_person: false }],
    catalogs: [{ summary: "acme 1.0.0 → 2.0.0", notes }],
    outdated: { catalogs: [{ name: "acme", source: "../acme", state: "newer", commits: [], scripts: [], notes: [...notes, { title: "v2", text: "Tagged." }] }] },
  });
  assert.equal(sectionOf(released, "Releases"), "Releases\n\n- `acme 1.0.0 → 2.0.0`\n  - `2.0.0`\n    - `Adds a rule.`\n");
  assert.match(sectionOf(released, "Catalogs"), /moves\n {2}- `v2`\n {4}- `Tagged\.`\n/);
  assert.match(sectionOf(released, "Uninstalled"), /- `loop`/);
  assert.match(sectionOf(released, "Notices"), /The original has changed/);

  // An edited harness-update.sh stays as it is through an update, and may pass the plan alone.
  assert.match(describe({ files: [{ action: "update", path: "a" }] }), /^This is the result of `inspan update --merge`[^]*## Changed\n\n- update `a`/);
});

test("under act, harness-update opens its pull request as the App", async (t) => {
  const repo = install(t, ["harness-update"], { "workflows.installInspan": "true" });
  standIn(repo, "inspan", `exec "${INSPAN}" "$@"`);
  const actions = await startWithCatalog(t, repo);
  actions.github.bare.commit("main", { [COMMAND]: null });
  const { ok, log } = await actions.runWorkflow(".github/workflows/harness-update.yml", "schedule", {});
  assert.ok(ok, log);
  const [pull] = actions.github.api(APP, "GET", "pulls");
  assert.deepEqual([pull.user.login, pull.base.ref], [APP, "main"]);
  assert.match(pull.body, /- restore `\S+repo-help\.md`/);
});
