// What `inspan check` says of OpenCode's files, against what the real OpenCode 1 does with them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ScriptedModel } from "./support/model.mjs";
import { OpenCode1 } from "./support/opencode.mjs";
import { Scratch } from "./support/scratch.mjs";

const markdown = (header) => `---\n${header}\n---\nText.\n`;
const agent = (header) => ({ ".opencode/agents/a.md": markdown(header) });
const config = (value) => ({ "opencode.json": JSON.stringify(value) });
const skill = (name, header) => ({ [`.agents/skills/${name}/SKILL.md`]: markdown(header) });

async function both(t, files) {
  const repo = new Scratch(t, files);
  const { findings } = JSON.parse(repo.run(process.env.INSPAN_BIN, ["check", "--json"]).stdout);
  return { findings, opencode: new OpenCode1(t, repo, await ScriptedModel.start(t)) };
}

for (const files of [
  agent("color: #ff0000"),
  agent("tools: Read, Bash"),
  agent("steps: 0"),
  // Mending the first colon turns the map into text as well.
  agent("description: Use when: needed\npermission: { bash: ask }"),
  agent("permission:\n  bash: yes"),
  { ".opencode/commands/c.md": markdown("description:") },
  config({ command: { c: { description: "No template" } } }),
  config({ mcp: { m: { type: "local", command: "true" } } }),
  config({ mcp: { m: { command: ["true"] } } }),
  config({ share: false }),
]) {
  test(`opencode-invalid stops OpenCode: ${JSON.stringify(files)}`, async (t) => {
    const { findings, opencode } = await both(t, files);
    assert.deepEqual(findings.map((finding) => finding.rule), ["opencode-invalid"]);
    await assert.rejects(opencode.exec("--pure", "debug", "config"), /invalid/i);
  });
}

test("OpenCode starts on the near misses, and drops exactly what check reports", async (t) => {
  const { findings, opencode } = await both(t, {
    ...agent('description: Use when: needed\ncolor: "#ff0000"\neffort: high\npermission:\n  bash: { "*": ask }'),
    ...config({ mcpServers: {}, mcp: { off: { enabled: false }, untyped: { command: ["true"], enabled: true } } }),
    ...skill("colon", "name: colon\ndescription: Use when: needed"),
    ...skill("nameless", "description: A skill"),
    ...skill("listed", "name: listed\ndescription: [a]"),
    ...skill("broken", "name: broken\ndescription: [a] [b]"),
  });
  const places = findings.map((finding) => finding.path.replace(/^.agents.skills.|.SKILL.md$/g, ""));
  assert.deepEqual(places, ["broken", "listed", "nameless", "opencode.json", "opencode.json"]);
  const loaded = JSON.parse(await opencode.exec("--pure", "debug", "config"));
  assert.equal(loaded.agent.a.description, "Use when: needed");
  assert.equal(loaded.mcpServers, undefined);
  assert.equal(loaded.mcp.untyped.command, undefined);
  const skills = JSON.parse(await opencode.exec("--pure", "debug", "skill"));
  assert.deepEqual(skills.filter(({ location }) => location.includes(".agents")).map(({ name }) => name), ["colon"]);
});

test("a command goes by its `name`, for OpenCode and for check", async (t) => {
  const { findings, opencode } = await both(t, {
    ".opencode/commands/group/a.md": markdown("name: short"),
    ".opencode/commands/b.md": "Run `/short`, then run `/absent`.\n",
  });
  assert.deepEqual(findings.map((finding) => finding.message), ["the command `/absent` is not installed"]);
  const loaded = JSON.parse(await opencode.exec("--pure", "debug", "config"));
  assert.deepEqual(Object.keys(loaded.command).sort(), ["b", "short"]);
});
