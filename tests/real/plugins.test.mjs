// The effect of each plugin on the real OpenCode 1 and 2. Both carry on when a plugin fails, so only effects count.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { clonedInstall, SPECIALIST } from "./support/harness.mjs";
import { ScriptedModel } from "./support/model.mjs";
import { eventually, providerFor, VERSIONS } from "./support/opencode.mjs";

const TEAM = ["--plan-model", "mock/team/plan", "--build-model", "mock/team-build", "--fast-model", "mock/team-fast"];
const MODELS = ["team/plan", "team-build", "team-fast", "mine"];
const isEngineer = (turn) => turn.user.includes("Delegated.");

// The models on which the plan, build and fast tiers run.
async function tierModels(t, OpenCode, repo, optionsFor = () => ({})) {
  const calls = (turn) => ["plan", "build", "fast"].map((tier) => turn.subagent(`fullstack-engineer.${tier}`, "Delegated."));
  const model = await ScriptedModel.start(t, (turn) => (isEngineer(turn) ? undefined : calls(turn)[turn.results.length]));
  await new OpenCode(t, repo, model, { models: MODELS, ...optionsFor(model) }).prompt("Go.", "--agent", "build");
  return { lead: model.turns[0].model, tiers: model.turns.filter(isEngineer).map((turn) => turn.model) };
}

for (const OpenCode of VERSIONS) {
  describe(OpenCode.title, () => {
    test("tiers take their models from settings as people save them, also from a subfolder", async (t) => {
      const repo = clonedInstall(t, { "src/app.js": "" }, ...TEAM);
      repo.write(".opencode/harness.json", `\uFEFF// The team's.\r\n${repo.read(".opencode/harness.json").replaceAll("\n", "\r\n")}`);
      repo.write(".opencode/harness.user.json", '\uFEFF{ "note": "a // b \\" ,}", /* "x" */\r\n"models": { "fast": "mock/mine", // mine\r\n}, }');
      const ran = await tierModels(t, OpenCode, repo, () => ({ cwd: "src" }));
      assert.deepEqual(ran, { lead: "team-build", tiers: ["team/plan", "team-build", "mine"] });
    });

    test("a broken personal file leaves the team's models, and a tier without a model inherits the session's", async (t) => {
      const repo = clonedInstall(t, {}, "--fast-model", "mock/team-fast");
      repo.write(".opencode/harness.user.json", '{ "models": ');
      assert.deepEqual(await tierModels(t, OpenCode, repo), { lead: "base", tiers: ["base", "base", "team-fast"] });
    });

    test("no tier model applies in GitHub Actions", async (t) => {
      const ran = await tierModels(t, OpenCode, clonedInstall(t, {}, ...TEAM), () => ({ env: { GITHUB_ACTIONS: "true" } }));
      assert.deepEqual(ran, { lead: "base", tiers: ["base", "base", "base"] });
    });

    test("no tier model applies when the config allows only another provider, as gh-aw's does", async (t) => {
      const forced = (model) => ({ model: "awf-proxy/forced", enabled_providers: ["awf-proxy"], provider: { "awf-proxy": providerFor(model, ["forced"]) } });
      const ran = await tierModels(t, OpenCode, clonedInstall(t, {}, ...TEAM), (model) => ({
        env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(forced(model)) },
      }));
      assert.deepEqual(ran, { lead: "forced", tiers: ["forced", "forced", "forced"] });
    });

    test("the record holds the subagents that are running, and no others", async (t) => {
      const repo = clonedInstall(t, {});
      const endedPid = repo.run("true", []).pid;
      const otherOpenCode = `${process.pid}-ses_other.json`;
      for (const name of [`${endedPid}-ses_crashed.json`, otherOpenCode]) repo.write(`.opencode/harness-run/${name}`, "{}\n");
      const records = () => fs.readdirSync(repo.path(".opencode/harness-run")).filter((name) => name !== otherOpenCode);

      let whileRunning;
      const model = await ScriptedModel.start(t, async (turn) => {
        if (isEngineer(turn)) {
          // Neither subagent gets its answer until both are on record.
          const read = () => records().map((name) => repo.read(`.opencode/harness-run/${name}`));
          whileRunning ??= eventually("two records", () => read().filter((text) => text.includes("engineer")).length === 2 && read());
          await whileRunning;
        } else if (turn.results.length === 0) {
          return [turn.subagent("fullstack-engineer.build", "Delegated.", "1.1 rows"), turn.subagent("fullstack-engineer.fast", "Delegated.", "1.2 docs")];
        } else {
          await eventually("an empty record", () => records().length === 0);
        }
      });
      await new OpenCode(t, repo, model).prompt("Go.");

      const running = (await whileRunning).map((text) => JSON.parse(text)).map(({ agent, title }) => `${agent} ${title.slice(0, 8)}`);
      assert.deepEqual(running.sort(), ["fullstack-engineer.build 1.1 rows", "fullstack-engineer.fast 1.2 docs"]);
      assert.deepEqual(fs.readdirSync(repo.path(".opencode/harness-run")), [otherOpenCode]);
      assert.equal(repo.git("status", "--porcelain"), "");
    });

    test("after compaction an agent is reminded of its skills until it loads them", async (t) => {
      const isSpecialist = (turn) => turn.system.includes("You own the API");
      const model = await ScriptedModel.start(t, (turn) => {
        if (!isSpecialist(turn)) return turn.results.length === 0 ? turn.subagent("api-engineer.build", "Delegated.") : undefined;
        const steps = [turn.skill("pc-repo-verify"), { ...turn.shell("true"), overflow: true }, turn.skill("api-style"), turn.skill("pc-repo-verify")];
        return steps[model.turns.filter(isSpecialist).length - 1];
      });
      await new OpenCode(t, clonedInstall(t, SPECIALIST), model).prompt("Go.");

      const reminder = (turn) => /was compacted.*still needs: (.*)\./.exec(turn.system)?.[1] ?? "none";
      assert.deepEqual(model.turns.filter(isSpecialist).map(reminder), ["none", "none", "api-style, pc-repo-verify", "pc-repo-verify", "none"]);
      assert.equal(reminder(model.turns.at(-1)), "none", "the lead was not compacted");
    });
  });
}
