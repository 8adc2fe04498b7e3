// The real OpenCode 1 and 2 behind one interface, in a Scratch repository, talking only to a ScriptedModel.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { CONTEXT_TOKENS } from "./model.mjs";
import { npmFile } from "./scratch.mjs";

const PATIENCE_MS = 300_000;

// The config of an OpenAI-compatible provider that offers `ids` from the scripted model.
export function providerFor(model, ids) {
  return {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: model.url, apiKey: "unused" },
    models: Object.fromEntries(ids.map((id) => [id, { limit: { context: CONTEXT_TOKENS, output: 1000 } }])),
  };
}

// Asks `probe` until it gives something.
export async function eventually(what, probe) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

class OpenCode {
  // The user's global config gets the provider `mock`, with the default model `mock/base` and `models`.
  // `env` is added to every call, and `cwd` is relative to the repository.
  constructor(t, repo, model, { models = [], env = {}, cwd = "." } = {}) {
    this.t = t;
    this.repo = repo;
    this.cwd = repo.path(cwd);
    this.configDir = path.join(repo.home, ".config/opencode");
    const disabled = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"].map((what) => [`OPENCODE_DISABLE_${what}`, "1"]);
    this.env = {
      ...repo.env,
      ...Object.fromEntries(disabled),
      PWD: this.cwd,
      // Whatever still wants the network reaches the scripted model's server, which refuses it.
      HTTP_PROXY: model.origin,
      HTTPS_PROXY: model.origin,
      NO_PROXY: "127.0.0.1",
      npm_config_registry: `${model.origin}/npm/`,
      npm_config_fetch_retries: "0",
      ...env,
    };
    const config = {
      $schema: "https://opencode.ai/config.json",
      share: "disabled",
      model: "mock/base",
      small_model: "mock/base",
      provider: { mock: providerFor(model, ["base", ...models]) },
      ...this.constructor.offline,
    };
    fs.mkdirSync(this.configDir, { recursive: true });
    fs.writeFileSync(path.join(this.configDir, "opencode.json"), JSON.stringify(config));
  }

  // Runs the program to success and gives its output, which goes through a file because a pipe cuts it short.
  async exec(...args) {
    const [out, err] = ["stdout", "stderr"].map((name) => path.join(this.repo.base, `opencode.${name}`));
    const descriptors = [out, err].map((file) => fs.openSync(file, "w"));
    const options = { cwd: this.cwd, env: this.env, stdio: ["ignore", ...descriptors], timeout: PATIENCE_MS };
    const [status] = await once(spawn(this.constructor.program, args, options), "exit");
    descriptors.forEach((descriptor) => fs.closeSync(descriptor));
    const output = fs.readFileSync(out, "utf8");
    assert.equal(status, 0, `opencode ${args.join(" ")}\n${output}${fs.readFileSync(err, "utf8")}`);
    return output;
  }
}

export class OpenCode1 extends OpenCode {
  static title = "OpenCode 1";
  static program = npmFile("opencode-ai/bin/opencode.exe");
  static offline = {};

  // Sends one message, without a terminal, and waits for the session to end.
  prompt(text, ...flags) {
    return this.exec("run", ...flags, text);
  }

  command(name, ...words) {
    return this.exec("run", "--command", name, ...words);
  }

  // The names of what it has loaded.
  async list() {
    const config = JSON.parse(await this.exec("debug", "config"));
    const skills = JSON.parse(await this.exec("debug", "skill"));
    return { commands: Object.keys(config.command), agents: Object.keys(config.agent), skills: skills.map((skill) => skill.name) };
  }

  // The names of its agents, the built-in and hidden ones included.
  async allAgents() {
    return [...(await this.exec("agent", "list")).matchAll(/^(\S+) \(\w+\)$/gm)].map(([, name]) => name);
  }

  // The agent's permission rules in order, as "ACTION RESOURCE EFFECT".
  async permissions(agent) {
    const { permission } = JSON.parse(await this.exec("debug", "agent", agent));
    return permission.map((rule) => `${rule.permission} ${rule.pattern} ${rule.action}`);
  }

  async isConnected(server) {
    return stripVTControlCharacters(await this.exec("mcp", "list")).includes(`${server} connected`);
  }
}

export class OpenCode2 extends OpenCode {
  static title = "OpenCode 2";
  static program = npmFile("@opencode/cli/bin/opencode.exe");
  // Some built-in providers probe for local model servers and cloud credentials.
  static offline = { plugins: ["-opencode.provider.*"], disabled_providers: ["opencode"] };
  #origin;

  prompt(text, ...flags) {
    return this.exec("run", "--standalone", ...flags, text);
  }

  async command(name, ...words) {
    await this.#loaded("command", (commands) => commands.some((command) => command.name === name));
    const { id } = await this.api("POST", "session", { location: { directory: this.cwd } });
    await this.api("POST", `session/${id}/command`, { name, text: words.join(" ") });
    await this.api("POST", `experimental/session/${id}/wait`);
  }

  async list() {
    const commands = await this.#loaded("command", (all) => all.some(({ name }) => name === "repo-help"));
    const skills = await this.#loaded("skill", (all) => all.some(({ id }) => id === "pc-repo-help"));
    const agents = await this.#agents();
    return { commands: commands.map(({ name }) => name), agents: agents.map(({ id }) => id), skills: skills.map(({ id }) => id) };
  }

  async allAgents() {
    return (await this.#loaded("agent", (all) => all.some(({ id }) => id === "build"))).map(({ id }) => id);
  }

  async permissions(agent) {
    const { permissions } = (await this.#agents()).find(({ id }) => id === agent);
    return permissions.map((rule) => `${rule.action} ${rule.resource} ${rule.effect}`);
  }

  async isConnected(server) {
    const stateIn = (servers) => servers.find(({ name }) => name === server)?.status.status ?? "pending";
    return stateIn(await this.#loaded("mcp", (servers) => stateIn(servers) !== "pending")) === "connected";
  }

  #agents() {
    return this.#loaded("agent", (all) => all.some(({ id, description }) => id === "fullstack-engineer" && description));
  }

  // The server's lists start empty and fill as it loads.
  #loaded(kind, isReady) {
    return eventually(`the ${kind} list`, async () => {
      const all = await this.api("GET", kind);
      return isReady(all) && all;
    });
  }

  async api(method, route, body) {
    this.#origin ??= this.#serve();
    const headers = { authorization: `Basic ${btoa("opencode:test")}`, "content-type": "application/json", "x-opencode-directory": this.cwd };
    const response = await fetch(`${await this.#origin}/api/${route}`, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${route}: ${response.status} ${text}`);
    return text && JSON.parse(text).data;
  }

  // A server of our own, so that no background service is left behind. It ends when its input closes.
  async #serve() {
    const options = { cwd: this.cwd, env: { ...this.env, OPENCODE_PASSWORD: "test" }, stdio: ["pipe", "pipe", "inherit"] };
    const server = spawn(OpenCode2.program, ["serve", "--stdio", "--hostname", "127.0.0.1", "--port", "0"], options);
    const exited = once(server, "exit");
    this.stop = async () => {
      server.stdin.end();
      await exited;
    };
    this.t.after(this.stop);
    for await (const line of createInterface(server.stdout)) return JSON.parse(line).url;
    assert.fail("opencode serve ended without an address");
  }
}

export const VERSIONS = [OpenCode1, OpenCode2];
