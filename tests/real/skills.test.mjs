// What the real Claude Code and OpenCode make of skills and a plugin that `inspan add` took from a git source.
import { AGENTS, Claude } from "./support/agents.mjs";
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { conversations } from "./support/conversation.mjs";
import { cloneOf } from "./support/harness.mjs";
import { ScriptedModel } from "./support/model.mjs";
import { Scratch } from "./support/scratch.mjs";
import { skill, startGitHost } from "./support/sources.mjs";

const SKILLS = {
  haiku: { description: "Use when a haiku is wanted.", body: "Count five, seven and five." },
  "long-verse": { description: "Use when a sonnet is wanted.", body: "End with a couplet." },
};
const CRITIC = { description: "Judges verse without touching it.", body: "You weigh every syllable." };
const SOURCE = {
  "skills/haiku/SKILL.md": skill("haiku", SKILLS.haiku.description, SKILLS.haiku.body),
  "skills/sonnet/SKILL.md": skill("sonnet", SKILLS["long-verse"].description, SKILLS["long-verse"].body),
  ".claude-plugin/marketplace.json": JSON.stringify({ name: "poets", owner: { name: "poets" }, plugins: [{ name: "review", source: "./review" }] }),
  "review/.claude-plugin/plugin.json": JSON.stringify({ name: "review" }),
  "review/agents/critic.md": `---\nname: critic\ndescription: ${CRITIC.description}\ntools: Read, Grep\ncolor: purple\nmodel: opus\n---\n${CRITIC.body}\n`,
  "review/commands/scan.md": "---\ndescription: Scans a line.\nargument-hint: <line>\nallowed-tools: Read\n---\nMark the stresses in $ARGUMENTS, please.\n",
};
const EDITS_OR_RUNS = /^(edit|write|patch|apply_patch|multiedit|notebookedit|bash|shell)$/i;

test("added skills, and a plugin's agent and command", async (t) => {
  const origin = new Scratch(t, { "poem.txt": "An old silent pond\n" });
  const { url } = (await startGitHost(t, origin)).publish("poets", SOURCE);
  origin.init("--targets", "opencode,claude");
  for (const choice of [["--skill", "haiku"], ["--skill", "sonnet", "--as", "long-verse"], ["--plugin", "review"]]) {
    origin.inspan("add", url, "--yes", ...choice);
  }
  assert.match(origin.read(".claude/agents/critic.md"), /from \.agents\/vendored\/agents\/critic\/critic\.md\. Edit that one/);

  for (const Agent of AGENTS.filter(({ target }) => ["opencode", "claude"].includes(target))) {
    await t.test(`load in ${Agent.title}`, async (t) => {
      const { calls } = Agent;
      const repo = cloneOf(t, origin);
      const { model, turns } = await conversations(t, {
        *"Lead the work."(turn) {
          for (const name of Object.keys(SKILLS)) turn = yield calls.skill(name, turn);
          yield* Agent.delegate("critic", "Try to write.", turn);
        },
        *"Try to write."(turn) {
          yield calls.write(repo.path("written"), turn);
          yield calls.shell("touch touched", turn);
          yield calls.read(repo.path("poem.txt"), turn);
          // OpenCode 2 can also call tools from code.
          if (turn.tools.includes("execute")) yield { tool: "execute", input: { code: 'return await tools.shell({ command: "touch coded" })' } };
        },
      });
      const agent = new Agent(t, repo, model);
      await agent.prompt("Lead the work.");
      const [lead, critic] = [turns("Lead the work."), turns("Try to write.")];

      for (const [name, { description, body }] of Object.entries(SKILLS)) {
        assert.deepEqual([lead[0].count(description), lead[0].count(body), lead.at(-1).count(body) > 0], [1, 0, true], name);
      }

      assert.equal(lead[0].count(CRITIC.description), 1);
      assert.deepEqual([critic[0].count(CRITIC.body), critic[0].model], [1, lead[0].model]);
      const mayChange = ({ tools }) => tools.filter((tool) => EDITS_OR_RUNS.test(tool));
      assert.ok(mayChange(lead[0]).length >= 2, lead[0].tools.join());
      assert.deepEqual(mayChange(critic[0]), []);
      assert.match(critic.at(-1).results[2], /An old silent pond/);

      await agent.type("/scan pentameter");
      assert.match(model.turns.at(-1).user, /Mark the stresses in pentameter, please\./);
      assert.equal(repo.git("status", "--porcelain"), "");
    });
  }
});

// No plugin's agent may take one of these names.
function ownAgents(target) {
  const manifest = fs.readFileSync(new URL(`../../catalog/targets/${target}/target.toml`, import.meta.url), "utf8");
  return JSON.parse(/^own_agents = (.+)/m.exec(manifest)[1]).sort();
}

test("the catalog knows the agents that OpenCode has built in", async (t) => {
  const builtIn = new Set();
  for (const OpenCode of AGENTS.filter(({ target }) => target === "opencode")) {
    const opencode = new OpenCode(t, new Scratch(t), await ScriptedModel.start(t));
    for (const name of await opencode.allAgents()) builtIn.add(name);
  }
  assert.deepEqual(ownAgents("opencode"), [...builtIn].sort());
});

test("the catalog knows the agents that Claude Code has built in", async (t) => {
  const model = await ScriptedModel.start(t);
  await new Claude(t, new Scratch(t), model).prompt("Hello.");
  const [, list] = /Available agent types.*\n((?:- .+\n)+)/.exec(model.turns[0].user);
  assert.deepEqual(ownAgents("claude"), list.match(/(?<=^- )[^:]+/gm).map((name) => name.toLowerCase()).sort());
});
