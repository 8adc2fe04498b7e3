// The jobs around an agent, run without act: the installed run.sh, the real gh and git, and the fake GitHub.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { installRoutes } from "./act.mjs";
import { ACTIONS, APP, FakeGitHub } from "./github.mjs";
import { Scene } from "./scene.mjs";

export class Jobs extends Scene {
  #lastRunId = 100;

  static async start(t, routes) {
    const repo = installRoutes(t, routes, { "src/app.txt": "one\n" });
    repo.commit();
    const github = await FakeGitHub.start(t, { from: repo.dir });
    repo.git("remote", "add", "origin", `${github.url}.git`);
    return new Jobs({ repo, github, forget: () => (github.clockOffsetMs += 2000) });
  }

  // One run of `route`: on Actions for an event from `sender`, or with `by` on that person's machine.
  run(route, number = "", { sender = "writer", by, ...settings } = {}) {
    const { github, actions: { repo } } = this;
    const temp = fs.mkdtempSync(path.join(repo.base, "run-"));
    const write = (name, value) => {
      const file = path.join(temp, name);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, typeof value === "string" ? value : JSON.stringify(value));
      return file;
    };
    const place = by
      ? { RUN_BY: by, BOT_TOKEN: github.token(by), APP_SLUG: "", INSPAN_RUNTIME: "local", SKIPPED_WRITES: write("skipped", "") }
      : {
        BOT_TOKEN: github.token(APP), APP_SLUG: APP.replace("[bot]", ""), INSPAN_RUNTIME: "gh-aw", GITHUB_SERVER_URL: "https://github.com",
        GITHUB_EVENT_NAME: "issues", GITHUB_EVENT_PATH: write("event.json", { sender: github.users.get(sender).account }),
      };
    const env = {
      ...place, ROUTE: route, NUMBER: String(number), MODE: "dispatch", COMMENT_ID: "", MAX_QUESTIONS: "3", MAX_WAITING: "1",
      INSPAN_MODEL: "demo-1", INSPAN_INPUT_PRICE: "1", INSPAN_OUTPUT_PRICE: "4", INSPAN_RUN_CAP: "10", INSPAN_DAILY_CAP: "1000", INSPAN_OUTSIDER_DAILY_CAP: "1000",
      GITHUB_REPOSITORY: github.fullName, GITHUB_RUN_ID: String(++this.#lastRunId), RUNNER_TEMP: temp, RETRY_SECONDS: "0", ...settings,
    };
    const run = {
      env,
      write: (name, value) => write(`agent-job/${name}`, value),
      task: () => fs.readFileSync(path.join(temp, "agent-job/task/task.md"), "utf8"),
      // Gives { status, log }, with the process as `child`. The state and `started` are kept for the next step.
      step(command, more = {}) {
        const output = write("output", "");
        const options = { as: by ?? ACTIONS, cwd: repo.dir, env: { ...env, GITHUB_OUTPUT: output, ...more } };
        const running = github.run("bash", [".github/actions/agent-job/run.sh", ...command.split(" ")], options);
        return Object.assign(running.then(({ status, stdout, stderr }) => {
          if (command === "prepare") {
            const text = fs.readFileSync(output, "utf8");
            env.STATE = text.match(/^state=(.*)/m)?.[1] ?? "";
            run.started = /^run=true$/m.test(text);
          }
          github.clockOffsetMs += 2000;
          return { status, log: stdout + stderr };
        }), { child: running.child });
      },
      async green(command, more) {
        const { status, log } = await run.step(command, more);
        assert.equal(status, 0, log);
        return log;
      },
      prepare: (more) => run.green("prepare", more).then(() => run),
      // Leaves what a successful agent would.
      answer(items, usage) {
        run.write("agent/agent_output.json", { items });
        if (usage) run.write("agent/deep/agent_usage.json", usage);
        env.AGENT_RESULT = "success";
        return run;
      },
    };
    return run;
  }

  recordRefs() {
    return [...this.bare.refs().keys()].filter((ref) => ref.startsWith("refs/inspan/"));
  }

  records() {
    return this.recordRefs().flatMap((ref) => this.bare.read(ref, "runs.jsonl").trim().split("\n").map((line) => JSON.parse(line)));
  }

  record(run) {
    const mine = this.records().filter((record) => record.run === run.env.GITHUB_RUN_ID);
    assert.equal(mine.length, 1);
    return mine[0];
  }

  // Replaces all records with `text`, on the day `daysAgo`.
  setRecords(text, daysAgo = 0) {
    for (const ref of this.recordRefs()) this.bare.git(["update-ref", "-d", ref]);
    if (!text) return;
    const blob = this.bare.git(["hash-object", "-w", "--stdin"], { input: `${text}\n` });
    const commit = this.bare.commitTree(this.bare.git(["mktree"], { input: `100644 blob ${blob}\truns.jsonl\n` }), [], "Records");
    this.bare.git(["update-ref", `refs/inspan/runs/${new Date(Date.now() - daysAgo * 864e5).toISOString().slice(0, 10)}`, commit]);
  }

  labelled(label, login = "writer") {
    const issue = this.issue(login, "Fix the total.");
    this.label(issue, label);
    return issue;
  }

  said(number) {
    return this.get(`issues/${number}/comments`).map(({ body }) => body);
  }
}
