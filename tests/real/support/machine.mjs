// A machine with only the chosen programs on its PATH, and what `join` and `doctor` say about it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { npmFile } from "./scratch.mjs";

const FROM_NPM = { opencode: npmFile("opencode-ai/bin/opencode.exe"), openspec: npmFile(".bin/openspec") };

// Returns a folder of links to the real programs.
export function programs(scratch, names) {
  const bin = path.join(scratch.home, "bin");
  fs.mkdirSync(bin);
  for (const name of ["sh", "git", "gh", "node", ...names]) {
    const real = FROM_NPM[name] ?? process.env.PATH.split(":").map((folder) => path.join(folder, name)).find(fs.existsSync);
    assert.ok(real, `${name} is not installed`);
    fs.symlinkSync(real, path.join(bin, name));
  }
  return bin;
}

// Runs inspan with --json against the fake GitHub. `check(name)` finds one result.
export async function report(github, args, options) {
  const env = { INSPAN_CHECK_SECONDS: "300", ...options.env };
  const { status, stdout, stderr } = await github.run(process.env.INSPAN_BIN, [...args, "--json"], { ...options, env });
  assert.ok(status < 2, stderr);
  const json = JSON.parse(stdout);
  return { ...json, status, stdout, stderr, check: (name) => json.checks.find((check) => check.name === name) };
}
