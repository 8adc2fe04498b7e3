// `cargo install` gives a program that needs nothing of the checkout. Both builds are debug ones in one target folder.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Scratch } from "./support/scratch.mjs";

const project = fileURLToPath(new URL("../..", import.meta.url));
const kept = path.resolve(project, process.env.CARGO_TARGET_DIR ?? "target", "install-test");
const ONBOARD = ["init", "--yes", "--repo", "github", "--routes", "all", "--gateway", "forge", "--no-compile"];

// The user's registry and configuration, with git checkouts of its own that the test may delete.
function cargoHome() {
  const [home, users] = [path.join(kept, "cargo-home"), process.env.CARGO_HOME ?? path.join(os.homedir(), ".cargo")];
  fs.rmSync(home, { recursive: true, force: true });
  fs.mkdirSync(home, { recursive: true });
  for (const name of ["registry", "config.toml", "config"].filter((name) => fs.existsSync(path.join(users, name)))) {
    fs.symlinkSync(path.join(users, name), path.join(home, name));
  }
  return home;
}

function copyOfCheckout(t) {
  const copy = new Scratch(t);
  const env = { ...process.env };
  for (const name of copy.succeed("git", ["-C", project, "ls-files", "-z"], { env }).split("\0").filter(Boolean)) {
    fs.cpSync(path.join(project, name), copy.path(name));
  }
  copy.commit();
  return copy;
}

const digestIn = (repo) => JSON.parse(repo.read(".opencode/harness-lock.json")).catalogs[0].digest;

test("cargo install, from the packaged crate and from a git URL, onboards with the checkout gone", (t) => {
  const checkout = copyOfCheckout(t);
  const env = { ...process.env, CARGO_HOME: cargoHome(), CARGO_TARGET_DIR: path.join(kept, "target"), CARGO_INCREMENTAL: "0" };
  const cargo = (...args) => checkout.succeed("cargo", [...args, "--locked"], { env, timeout: 1_800_000 });
  const fromFolder = new Scratch(t);
  fromFolder.inspan(...ONBOARD, "--catalog", checkout.dir);

  cargo("package", "--no-verify");
  const { version } = JSON.parse(cargo("metadata", "--no-deps", "--format-version=1")).packages[0];
  checkout.succeed("tar", ["-xzf", path.join(kept, `target/package/inspan-${version}.crate`), "-C", checkout.base]);
  const sources = [
    ["--path", path.join(checkout.base, `inspan-${version}`)],
    ["--git", pathToFileURL(checkout.dir).href],
  ];
  const users = sources.map((source) => {
    const user = new Scratch(t);
    cargo("install", "--debug", "--root", user.home, ...source);
    return user;
  });
  for (const folder of [checkout.base, env.CARGO_HOME]) fs.rmSync(folder, { recursive: true });

  for (const user of users) {
    const inspan = path.join(user.home, "bin/inspan");
    user.succeed(inspan, ONBOARD);
    user.succeed(inspan, ["status", "--check"]);
    assert.equal(digestIn(user), digestIn(fromFolder), "a file of the catalog is missing from the binary");
    user.succeed(user.path(".github/actions/verify-route-matrix/verify-route-matrix.sh"), []);
  }
});
