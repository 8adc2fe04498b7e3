// The proposed verify commands, after the setup that is proposed with them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { installRoutes } from "./support/act.mjs";
import { PACKAGE, python } from "./support/python.mjs";

const PROJECT = PACKAGE["pyproject.toml"];
const EXTRA = { ...PACKAGE, "pyproject.toml": `${PROJECT}[project.optional-dependencies]\ntest = ["six"]\n` };
const PROJECTS = {
  uv: EXTRA,
  "a package": EXTRA,
  "dependency groups": { ...PACKAGE, "pyproject.toml": `${PROJECT}[dependency-groups]\ntest = ["six"]\n` },
  Poetry: { ...PACKAGE, "pyproject.toml": `${PROJECT}[tool.poetry.group.dev.dependencies]\nsix = "*"\n` },
  requirements: { "requirements-dev.txt": "six\n", "demo.py": "", "tests/test_a.py": PACKAGE["tests/test_a.py"] },
};

for (const [kind, files] of Object.entries(PROJECTS)) {
  test(`with ${kind}, the tests run and nothing is left in the working tree`, (t) => {
    const repo = installRoutes(t, "none", files);
    const [bin, added] = ["bin", "github-path"].map((name) => path.join(repo.base, name));
    const env = python(repo);
    if (kind === "uv") repo.succeed("uv", ["lock"], { env });
    repo.inspan("add", "implement");
    repo.commit();
    const { setup, verify } = JSON.parse(repo.inspan("config", "get", "workflows", "--json"));

    // uv stands in for the runner's pipx, and installs the same release.
    fs.mkdirSync(bin);
    fs.writeFileSync(path.join(bin, "pipx"), '#!/bin/sh\nexec uv tool "$@"\n', { mode: 0o755 });
    fs.writeFileSync(added, "");
    const PATH = () => [...fs.readFileSync(added, "utf8").split("\n").filter(Boolean), bin, repo.env.PATH].join(":");
    const runner = { ...env, UV_TOOL_BIN_DIR: bin, RUNNER_TOOL_CACHE: `${repo.base}/tools`, RUNNER_TEMP: repo.base, GITHUB_PATH: added };
    for (const command of setup) repo.succeed("bash", ["-ec", command], { env: { ...runner, PATH: PATH() } });

    const HOME = fs.mkdtempSync(path.join(repo.base, "home-"));
    assert.match(repo.succeed("bash", ["-c", verify], { env: { ...env, HOME, PATH: PATH() } }), /1 passed/);
    assert.equal(repo.git("status", "--porcelain"), "");
  });
}
