// The bare git repository behind the fake GitHub.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const STATUS = { A: "added", D: "removed", M: "modified", R: "renamed", T: "changed" };
const utc = (date) => new Date(date).toISOString().replace(".000Z", "Z");

export class BareRepository {
  constructor(dir, now) {
    Object.assign(this, { dir, now });
    fs.mkdirSync(dir);
    this.git(["init", "-q", "--bare", "-b", "main"]);
    this.git(["config", "uploadpack.allowAnySHA1InWant", "true"]);
  }

  #spawn(args, { input, env } = {}) {
    const identity = ["AUTHOR", "COMMITTER"].flatMap((role) =>
      [[`GIT_${role}_NAME`, "GitHub"], [`GIT_${role}_EMAIL`, "noreply@example.invalid"], [`GIT_${role}_DATE`, this.now()]]);
    const environment = { PATH: process.env.PATH, GIT_DIR: this.dir, ...Object.fromEntries(identity), ...env };
    return spawnSync("git", args, { env: environment, input, encoding: "utf8", maxBuffer: 1 << 26 });
  }

  git(args, options) {
    const { status, stdout, stderr } = this.#spawn(args, options);
    assert.equal(status, 0, `git ${args.join(" ")}\n${stderr}`);
    return stdout.trimEnd();
  }

  // The output, or undefined when git fails.
  attempt(args) {
    const { status, stdout } = this.#spawn(args);
    return status === 0 ? stdout : undefined;
  }

  resolve(revision) {
    return this.attempt(["rev-parse", "-q", "--verify", "--end-of-options", `${revision}^{commit}`])?.trim();
  }

  // Full ref name to SHA.
  refs() {
    const lines = this.git(["for-each-ref", "--format=%(refname) %(objectname)"]).split("\n");
    return new Map(lines.filter(Boolean).map((line) => line.split(" ")));
  }

  branches() {
    return [...this.refs().keys()].flatMap((ref) => ref.match(/^refs\/heads\/(.+)/)?.[1] ?? []);
  }

  read(revision, file) {
    return this.attempt(["cat-file", "blob", `${revision}:${file}`]);
  }

  commitTree(tree, parents, message) {
    return this.git(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], { input: message });
  }

  // Commits `files` (null deletes one) to `branch`, which starts at `from` if it is new. Returns the SHA.
  commit(branch, files, { message = "Change files", from = "main" } = {}) {
    const parent = this.resolve(`refs/heads/${branch}`) ?? this.resolve(from);
    const env = { GIT_INDEX_FILE: path.join(this.dir, "scene-index") };
    this.git(["read-tree", parent ?? "--empty"], { env });
    const blob = (input) => this.git(["hash-object", "-w", "--stdin"], { input });
    const entries = Object.entries(files).map(([name, text]) =>
      `${text === null ? `0 ${"0".repeat(40)}` : `100644 ${blob(text)}`}\t${name}\0`);
    this.git(["update-index", "-z", "--index-info"], { env, input: entries.join("") });
    const sha = this.commitTree(this.git(["write-tree"], { env }), parent ? [parent] : [], message);
    this.git(["update-ref", `refs/heads/${branch}`, sha]);
    return sha;
  }

  // The merged tree, or undefined on a conflict.
  mergeTree(base, head) {
    return this.attempt(["merge-tree", "--write-tree", base, head])?.trim();
  }

  // Commits as the REST API lists them, newest first.
  log(...range) {
    const records = this.git(["log", "-z", "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%cn%n%ce%n%cI%n%B", ...range, "--"]);
    return records.split("\0").filter(Boolean).map((record) => {
      const [sha, tree, parents, ...rest] = record.split("\n");
      const person = ([name, email, date]) => ({ name, email, date: utc(date) });
      const commit = { author: person(rest), committer: person(rest.slice(3)), message: rest.slice(6).join("\n").trimEnd(), tree: { sha: tree } };
      return { sha, commit, author: null, committer: null, parents: parents.split(" ").filter(Boolean).map((id) => ({ sha: id })) };
    });
  }

  // What `head` changed since it left `base`.
  files(base, head) {
    const range = `${base}...${head}`;
    const fields = this.git(["diff", "-z", "-M", "--name-status", range]).split("\0");
    const patches = this.git(["diff", "-M", range]).split(/^diff --git /m).slice(1);
    return patches.map((text) => {
      const status = STATUS[fields.shift()[0]];
      const previous = status === "renamed" && { previous_filename: fields.shift() };
      const patch = text.match(/^@@[^]*/m)?.[0].trimEnd();
      const [additions, deletions] = [/^\+/gm, /^-/gm].map((sign) => patch?.match(sign)?.length ?? 0);
      return { filename: fields.shift(), status, ...previous, additions, deletions, changes: additions + deletions, patch };
    });
  }
}
