// The real formatters and linters, each giving the files that it objects to.
import assert from "node:assert/strict";
import path from "node:path";
import { npmFile } from "./scratch.mjs";

/** @typedef {import("./scratch.mjs").Scratch} Scratch */
/**
 * @typedef {object} Tool
 * @property {string} program
 * @property {string[]} all The arguments that name every file.
 * @property {RegExp} takes The files that a hook would pass.
 * @property {string[]} check
 * @property {string[]} fix
 * @property {RegExp} finding Captures a file in the output.
 */

/** @type {Tool} */
export const prettier = {
  program: "prettier/bin/prettier.cjs",
  all: ["."],
  takes: /./,
  check: ["--ignore-unknown", "--list-different"],
  fix: ["--ignore-unknown", "--write"],
  finding: /^(\S+)$/gm,
};

/** @type {Tool} */
export const eslint = {
  program: "eslint/bin/eslint.js",
  all: ["."],
  takes: /\.m?js$/,
  check: ["--max-warnings", "0"],
  fix: ["--fix"],
  finding: /^(\/\S+)$/gm,
};

/** @type {Tool} */
export const eslint8 = { ...eslint, program: "eslint8/bin/eslint.js" };

/** @type {Tool} */
export const biome = {
  program: "@biomejs/biome/bin/biome",
  all: ["."],
  takes: /\.(m?js|jsonc?|graphql|md|ya?ml)$/,
  check: ["check", "--error-on-warnings", "--reporter=github"],
  fix: ["check", "--write"],
  finding: /^::(?:error|warning) .*?file=([^,]+)/gm,
};

/** @type {Tool} */
export const biome1 = { ...biome, program: "biome1/bin/biome", takes: /\.(m?js|jsonc?|graphql)$/ };

/** @type {Tool} */
export const markdownlint = {
  program: "markdownlint-cli/markdownlint.js",
  all: ["--dot", "**/*.md"],
  takes: /\.md$/,
  check: [],
  fix: ["--fix"],
  finding: /^(\S+\.md):\d/gm,
};

/** @type {Tool} */
export const markdownlint2 = { ...markdownlint, program: "markdownlint-cli2/markdownlint-cli2-bin.mjs", all: ["**/*.md"] };

/** @type {(repo: Scratch, tool: Tool, args: string[]) => {status: number | null, output: string}} */
function run(repo, tool, args) {
  const { status, stdout, stderr } = repo.run("unshare", ["--net", "node", npmFile(tool.program), ...args], { env: { NO_COLOR: "1" } });
  return { status, output: stdout + stderr };
}

/** @type {(repo: Scratch, tool: Tool, files?: string[]) => string[]} */
export function objections(repo, tool, files = tool.all) {
  const { status, output } = run(repo, tool, [...tool.check, ...files]);
  const found = [...output.matchAll(tool.finding)].map(([, file]) => path.relative(repo.dir, path.resolve(repo.dir, file)));
  assert.equal(status, found.length ? 1 : 0, output);
  return [...new Set(found)].sort();
}

/** @type {(repo: Scratch, tool: Tool) => string[]} What a hook passes when every file is staged. */
export const named = (repo, tool) =>
  repo.git("ls-files", "-co", "--exclude-standard").split("\n").filter((file) => tool.takes.test(file));

/** @type {(repo: Scratch, tool: Tool, files?: string[]) => void} */
export function fix(repo, tool, files = tool.all) {
  const { status, output } = run(repo, tool, [...tool.fix, ...files]);
  assert.ok(status === 0 || status === 1, output);
}
