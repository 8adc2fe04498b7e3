/* eslint-disable -- inspan keeps this file current, in a style of its own. */
/* eslint max-lines: [2, 1], unicorn/no-abusive-eslint-disable: 0, eslint-comments/no-unlimited-disable: 0,
   @eslint-community/eslint-comments/no-unlimited-disable: 0, @eslint-community/eslint-comments/disable-enable-pair: 0
   -- Without these, the first line could be reported as unused or too broad. */

// Gives `build`, `plan` and every `*-engineer.TIER` the model of its tier. An agent's own `model` wins.
import fs from "node:fs";
import path from "node:path";
import { OPENCODE_DIR, plugin } from "./pc-lib/opencode.js";
import { tierModels } from "./pc-lib/settings.js";

/** @returns {{agent: string, providerID: string, id: string}[]} */
function assignments() {
  // A workflow chooses its own model, and its runner can reach no other.
  if (process.env.GITHUB_ACTIONS === "true") return [];
  const models = tierModels();
  const folder = path.join(OPENCODE_DIR, "agents");
  const files = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  const engineers = files.flatMap(
    (file) => /^.+-engineer\.(?:plan|build|fast)(?=\.md$)/.exec(file) ?? [],
  );
  return ["build", "plan", ...engineers].flatMap((agent) => {
    const [providerID, ...id] =
      models[agent.slice(agent.lastIndexOf(".") + 1)]?.split("/") ?? [];
    return providerID ? [{ agent, providerID, id: id.join("/") }] : [];
  });
}

export default plugin(
  "pc-tier-models",
  () => ({
    async config(config) {
      const agents = config.agent ?? {};
      config.agent = agents;
      for (const { agent, providerID, id } of assignments()) {
        const ruledOut =
          config.enabled_providers?.includes(providerID) === false ||
          config.disabled_providers?.includes(providerID);
        if (ruledOut) continue;
        const model = agents[agent]?.model ?? `${providerID}/${id}`;
        agents[agent] = { ...agents[agent], model };
      }
    },
  }),
  async (context) => {
    /** @type {string[] | undefined} */
    let providers;
    await context.agent.transform((editor) => {
      for (const { agent, providerID, id } of assignments()) {
        if (providers?.includes(providerID) !== false)
          editor.update(
            agent,
            (draft) => void (draft.model = { providerID, id }),
          );
      }
    });
    // Plugins cannot read the config here, and the providers that it allows are known only after start-up.
    await context.session.hook("prompt", async () => {
      const current = (await context.provider.list()).data.map(({ id }) => id);
      if (current.join() === providers?.join()) return;
      providers = current;
      await context.agent.reload();
    });
  },
);
