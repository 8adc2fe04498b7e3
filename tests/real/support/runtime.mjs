// A repository whose routes run with inspan's own runtime: the real sandbox, OpenCode, gh and git, and a scripted model.
// A test file that uses this imports offline.mjs first.
import fs from "node:fs";
import path from "node:path";
import { Actions, MODEL_KEY } from "./act.mjs";
import { ScriptedModel } from "./model.mjs";
import { OpenCode1 } from "./opencode.mjs";
import { Scene } from "./scene.mjs";
import { Scratch } from "./scratch.mjs";

export const CLEAR = { prompt_injection: false, secret_leak: false, malicious_patch: false };
export const outcome = (name, input) => ({ tool: `safeoutputs_${name}`, input });

export class Runtime extends Scene {
  // The agent's calls in order. A function among them is given the turn.
  steps = [];
  // Gives detection's reply.
  detector = () => ({ tool: "report_verdict", input: CLEAR });

  // `settings` are keys below `workflows`. With `pushed: false`, GitHub has only `files`.
  static async start(t, routes, { settings = {}, files = {}, flags = [], OpenCode = OpenCode1, pushed = true } = {}) {
    const model = await ScriptedModel.start(t, (turn) => scene.#reply(turn));
    const repo = new Scratch(t, { "src/app.txt": "one\n", ".gitignore": "build/\n", ...files });
    const programs = path.join(repo.base, "programs");
    fs.mkdirSync(programs);
    fs.symlinkSync(OpenCode.program, path.join(programs, "opencode"));
    repo.env.PATH = `${programs}:${repo.env.PATH}`;
    const install = () => {
      repo.init(...flags, "--repo", "github", "--routes", routes, "--runtime", "plain", "--gateway", model.url, "--model", "local:7b");
      for (const [key, value] of Object.entries(settings)) repo.inspan("config", "set", `workflows.${key}`, value);
    };
    if (pushed) install();
    const scene = new Runtime(await Actions.start(t, repo));
    if (!pushed) install();
    scene.actions.sharesNetwork = true;
    repo.git("remote", "add", "origin", `${scene.github.url}.git`);
    return Object.assign(scene, { model, repo, programs });
  }

  #reply(turn) {
    if (turn.tools.includes("report_verdict")) return this.detector(turn);
    const step = this.steps[turn.results.length];
    return typeof step === "function" ? step(turn) : step;
  }

  // What the tools answered in the latest run of an agent.
  get results() {
    return this.model.turns.findLast((turn) => !turn.tools.includes("report_verdict")).results;
  }

  get detections() {
    return this.model.turns.filter((turn) => turn.tools.includes("report_verdict"));
  }

  // `inspan run` as the writer, whose login is gh's own and not a variable.
  run(args, { env, input, as = "writer", program = [process.env.INSPAN_BIN, "run"] } = {}) {
    const { github, repo } = this;
    fs.writeFileSync(path.join(github.configDir, "hosts.yml"), `github.com:\n  user: ${as}\n  oauth_token: ${github.token(as)}\n`);
    const person = { ...repo.env, GH_TOKEN: undefined, OPENAI_API_KEY: MODEL_KEY, RETRY_SECONDS: "0", ...env };
    return github.run(program[0], [...program.slice(1), ...args], { cwd: repo.dir, env: person, input });
  }

  // The requests that would change something, and every ref, to compare before and after.
  written() {
    const isWrite = ({ method, path: target }) => method !== "GET" && target !== "/graphql";
    return [this.github.requests.filter(isWrite), [...this.bare.git(["for-each-ref"]).split("\n")]];
  }

  records() {
    const refs = this.bare.git(["for-each-ref", "--format=%(refname)", "refs/inspan/runs"]).split("\n").filter(Boolean);
    return refs.flatMap((ref) => this.bare.read(ref, "runs.jsonl").trim().split("\n").map((line) => JSON.parse(line)));
  }
}
