// What each real agent makes of a fresh clone, with its target alone and with all, beside the team's own files.
import { AGENTS, Codex } from "./support/agents.mjs";
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, describe, test } from "node:test";
import { parse } from "yaml";
import { conversations } from "./support/conversation.mjs";
import { cloneOf, namesIn } from "./support/harness.mjs";
import { serveOverHttp, STDIO_SERVER } from "./support/mcp.mjs";
import { Scratch } from "./support/scratch.mjs";
import { skill } from "./support/sources.mjs";

const teamServer = { mcpServers: { teams: { command: "node", args: [STDIO_SERVER, "HOME"] } } };
const TEAM = {
  "CLAUDE.md": "Always count in dozens.\n",
  "GEMINI.md": "Always weigh in ounces.\n",
  ".mcp.json": JSON.stringify(teamServer),
  ".claude/settings.json": '{ "includeCoAuthoredBy": false }\n',
  ".codex/config.toml": `# Ours.\n[mcp_servers.teams]\ncommand = "node"\nargs = ${JSON.stringify([STDIO_SERVER, "HOME"])}\n`,
  ".gemini/settings.json": `// Ours.\n${JSON.stringify(teamServer, null, 2)}\n`,
  "opencode.json": JSON.stringify({ mcp: { teams: { type: "local", command: ["node", STDIO_SERVER, "HOME"] } } }),
  ".agents/skills/api-style/SKILL.md": skill("api-style", "How this API is written.", "Use plural nouns."),
  ".claude/skills/release-notes/SKILL.md": skill("release-notes", "How a release is announced.", "Thank the reporters."),
  ".agents/engineers/audit-engineer.md": "---\ndescription: Reads and reports.\npermission: { edit: deny, bash: deny, webfetch: deny }\n---\nYou audit.\n",
};
const SKILL_TEXTS = { "pc-repo-audit": "# Audit", "api-style": "Use plural nouns.", "release-notes": "Thank the reporters." };
const ENV = { LOCAL_TOKEN: "local-value", REMOTE_TOKEN: "remote-value" };

// What all tests share lasts until the last one ends.
const endings = [];
const wholeFile = { after: (end) => endings.push(end) };
after(() => endings.forEach((end) => end()));
const url = await serveOverHttp(wholeFile);
const origins = new Map();

function cloneWith(t, targets) {
  if (!origins.has(targets)) {
    const origin = new Scratch(wholeFile, TEAM);
    origin.init("--targets", targets, "--repo", "github", "--backlog", "github");
    origin.inspan("add", "loop", "--no-compile");
    origin.inspan("mcp", "add", "local", "--env", "LOCAL_TOKEN", "--", "node", STDIO_SERVER, "LOCAL_TOKEN");
    origin.inspan("mcp", "add", "remote", "--env", "REMOTE_TOKEN", "--url", url);
    origin.inspan("mcp", "add", "unset", "--env", "UNSET_TOKEN", "--", "node", STDIO_SERVER, "UNSET_TOKEN");
    origin.inspan("mcp", "add", "unsigned", "--env", "UNSET_TOKEN", "--url", url);
    for (const target of new Set(AGENTS.map(({ target }) => target).filter((target) => [target, "all"].includes(targets)))) {
      const [setting, model] = target === "opencode" ? ["models.fast", "mock/fast-of-opencode"] : [`models.${target}.fast`, `fast-of-${target}`];
      origin.inspan("config", "set", setting, model);
    }
    origins.set(targets, origin);
  }
  return cloneOf(t, origins.get(targets));
}

// Agents escape a description in different ways, so only its letters are compared.
const letters = (text) => text.replace(/&#?\w+;|\\n|[^a-z]/gi, "");
const timesListed = (turn, description) => letters(JSON.stringify(turn.body)).split(letters(description)).length - 1;

function invocation(target, command) {
  const manifest = fs.readFileSync(new URL(`../../catalog/targets/${target}/target.toml`, import.meta.url), "utf8");
  return /^invoke = "(.+)"/m.exec(manifest)[1].replace("{command}", command).replace("{skill}", `pc-${command}`);
}

for (const Agent of AGENTS) {
  const { target, calls } = Agent;
  for (const targets of [target, "all"]) {
    describe(`${Agent.title}, with ${targets === "all" ? "all targets" : "its target alone"}`, () => {
      const start = (t, repo, model) => new Agent(t, repo, model, { env: ENV, models: ["fast-of-opencode"] });
      // Cursor reads Claude Code's subagents, and would not obey the restrictions.
      const hasRestricted = target !== "codex" && !(target === "claude" && targets === "all");

      test("gets the whole harness once, and leaves the clone clean", async (t) => {
        const repo = cloneWith(t, targets);
        const answers = {};
        const { model, turns } = await conversations(t, {
          *"Lead the work."(turn) {
            for (const name of Object.keys(SKILL_TEXTS)) {
              turn = yield calls.skill(name, turn);
              const pointer = /Read `(\S+\/SKILL\.md)`/.exec(turn.messages.slice(-2).map(({ text }) => text).join());
              if (pointer) turn = yield calls.read(repo.path(pointer[1]), turn);
            }
            for (const server of ["local", "remote", "unset", "teams"]) {
              turn = yield calls.mcp(server, turn);
              answers[server] = /credential=\[(.*?)\]/.exec(turn.results.at(-1))?.[1] ?? turn.results.at(-1);
            }
            turn = yield* Agent.delegate("fullstack-engineer-fast", "Rename a route.", turn);
            turn = yield* Agent.delegate("fullstack-engineer-plan", "Weigh a design.", turn);
            if (hasRestricted) yield* Agent.delegate("audit-engineer-build", "Try to write.", turn);
          },
          *"Rename a route."() {},
          *"Weigh a design."() {},
          *"Try to write."(turn) {
            yield calls.write(repo.path("written"), turn);
            yield calls.shell("touch touched", turn);
            yield calls.read(repo.path("CLAUDE.md"), turn);
          },
        });
        await start(t, repo, model).prompt("Lead the work.", ["local", "remote", "unset", "teams"]);
        const [first, last] = [turns("Lead the work.")[0], turns("Lead the work.").at(-1)];

        await t.test("the instructions, and the team's", () => {
          assert.equal(first.count("## Agent harness"), 1);
          const teams = { claude: ["CLAUDE.md"], copilot: ["CLAUDE.md", "GEMINI.md"], gemini: ["GEMINI.md"], opencode: ["CLAUDE.md"], codex: [] }[target];
          for (const file of teams) assert.equal(first.count(TEAM[file].trim()), 1, file);
        });

        await t.test("each skill with its description", () => {
          const files = [...namesIn(repo, ".agents/skills").map((name) => `.agents/skills/${name}/SKILL.md`), ".claude/skills/release-notes/SKILL.md"];
          const listed = (file) => timesListed(first, parse(repo.read(file).split(/^---$/m)[1]).description);
          assert.ok(files.includes(".agents/skills/loop-worker/SKILL.md"));
          assert.deepEqual(files.filter((file) => listed(file) !== 1).map((file) => `${file}: ${listed(file)}`), []);
        });

        await t.test("skills load", () => {
          for (const text of Object.values(SKILL_TEXTS)) assert.deepEqual([first.count(text), Math.min(last.count(text), 1)], [0, 1], text);
        });

        await t.test("MCP tools answer, though a variable is unset", () => {
          assert.deepEqual(answers, { local: "local-value", remote: "remote-value", unset: "", teams: repo.home });
        });

        await t.test("a tier runs on its model, or else on the session's, with the instructions", () => {
          const [[fast], [plan]] = [turns("Rename a route."), turns("Weigh a design.")];
          assert.deepEqual([fast.model, plan.model], [`fast-of-${target}`, first.model]);
          assert.deepEqual([fast.count("You get mechanical work"), fast.count("## Agent harness")], [1, 1]);
          assert.equal(plan.count("You get the hard questions"), 1);
        });

        await t.test(hasRestricted ? "a restricted engineer reads and cannot write" : "a restricted engineer is left out", () => {
          if (!hasRestricted) return assert.equal(first.count("audit-engineer"), 0);
          assert.match(turns("Try to write.").at(-1).results[2], /Always count in dozens/);
          assert.deepEqual(["written", "touched"].filter((file) => fs.existsSync(repo.path(file))), []);
        });

        assert.equal(repo.git("status", "--porcelain"), "");
      });

      test("runs a command as the target spells it", async (t) => {
        const repo = cloneWith(t, targets);
        const { model } = await conversations(t, {
          *"Load the skill `pc-repo-audit`"(turn) {
            yield turn.skill("pc-repo-audit");
          },
        });
        await start(t, repo, model).type(`${invocation(target, "repo-audit")} thriftily`);
        const last = model.turns.at(-1);
        assert.ok(last.count(SKILL_TEXTS["pc-repo-audit"]) > 0 && last.count("thriftily") > 0, last.user);
        assert.equal(repo.git("status", "--porcelain"), "");
      });
    });
  }
}

for (const Agent of AGENTS.filter(({ target }) => target !== "codex")) {
  test(`${Agent.title} denies a tier what the config denies its engineer`, async (t) => {
    const origin = new Scratch(t, { "opencode.json": JSON.stringify({ agent: { "fullstack-engineer": { permission: { edit: "deny" } } } }) });
    origin.init("--targets", "all");
    const repo = cloneOf(t, origin);
    const { model, turns } = await conversations(t, {
      *"Lead the work."(turn) {
        yield* Agent.delegate("fullstack-engineer-build", "Try to write.", turn);
      },
      *"Try to write."(turn) {
        yield Agent.calls.write(repo.path("written"), turn);
      },
    });
    await new Agent(t, repo, model).prompt("Lead the work.");
    assert.deepEqual([turns("Try to write.").length, fs.existsSync(repo.path("written"))], [2, false]);
  });
}

test("Codex is reminded of its skills once after compaction, also in a subfolder", async (t) => {
  const repo = cloneWith(t, "all");
  const { model } = await conversations(t, {
    *"Lead the work."() {
      yield { ...Codex.calls.shell("true"), overflow: true };
    },
  });
  await new Codex(t, repo, model, { cwd: "openspec" }).prompt("Lead the work.");
  assert.deepEqual(model.turns.map((turn) => turn.count("dropped the text of your skills")), [0, 1]);
});
