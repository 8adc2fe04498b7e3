/* eslint-disable -- inspan keeps this file current, in a style of its own. */
/* eslint max-lines: [2, 1], unicorn/no-abusive-eslint-disable: 0, eslint-comments/no-unlimited-disable: 0,
   @eslint-community/eslint-comments/no-unlimited-disable: 0, @eslint-community/eslint-comments/disable-enable-pair: 0
   -- Without these, the first line could be reported as unused or too broad. */

// Compaction drops the text of loaded skills, and the agent goes on without their rules. This names them in the
// system prompt, each until it is loaded again.
import fs from "node:fs";
import path from "node:path";
import { OPENCODE_DIR, plugin } from "./pc-lib/opencode.js";

const SKILL_FOLDERS = ["../.agents/skills", "skills"].map((folder) =>
  path.join(OPENCODE_DIR, folder),
);

/**
 * The installed skills that an agent's file names, in backticks or after an `@`.
 * @param {string | undefined} agent
 * @returns {string[]}
 */
function skillsOf(agent) {
  const file = path.join(OPENCODE_DIR, "agents", `${agent}.md`);
  if (!fs.existsSync(file)) return [];
  const names = fs.readFileSync(file, "utf8").match(/(?<=[`@])[\w-]+/g) ?? [];
  return names.filter((name) =>
    SKILL_FOLDERS.some((folder) =>
      fs.existsSync(path.join(folder, name, "SKILL.md")),
    ),
  );
}

class Reminders {
  constructor() {
    /** @type {Map<string, {agent?: string, loaded: Set<string>, dropped: Set<string>}>} */
    this.sessions = new Map();
  }

  /** @param {string} sessionID */
  of(sessionID) {
    const session = this.sessions.get(sessionID) ?? {
      loaded: new Set(),
      dropped: new Set(),
    };
    this.sessions.set(sessionID, session);
    return session;
  }

  /**
   * @param {string} sessionID
   * @param {string} skill
   */
  loaded(sessionID, skill) {
    this.of(sessionID).loaded.add(skill);
    this.of(sessionID).dropped.delete(skill);
  }

  /** @param {string} sessionID */
  compacted(sessionID) {
    const session = this.of(sessionID);
    session.dropped = new Set([...skillsOf(session.agent), ...session.loaded]);
  }

  /**
   * @param {string} sessionID
   * @returns {string[]} One reminder, or none.
   */
  due(sessionID) {
    const skills = [...this.of(sessionID).dropped].join(", ");
    if (!skills) return [];
    return [
      `This conversation was compacted, which dropped the text of your skills. Load again those that your work still needs: ${skills}.`,
    ];
  }
}

export default plugin(
  "pc-skill-reminder",
  () => {
    const reminders = new Reminders();
    return {
      async "chat.message"({ sessionID, agent }) {
        if (agent) reminders.of(sessionID).agent = agent;
      },
      async "tool.execute.after"({ sessionID, tool, args }) {
        if (tool === "skill") reminders.loaded(sessionID, args.name);
      },
      async "experimental.session.compacting"({ sessionID }) {
        reminders.compacted(sessionID);
      },
      async "experimental.chat.system.transform"({ sessionID }, { system }) {
        // Joined to the last part, because some model servers refuse a second system message.
        for (const text of reminders.due(sessionID))
          system.push(`${system.pop() ?? ""}\n\n${text}`);
      },
    };
  },
  async (context) => {
    const reminders = new Reminders();
    await context.tool.hook(
      "execute.after",
      ({ sessionID, tool, status, input }) => {
        if (tool === "skill" && status === "completed")
          reminders.loaded(sessionID, input.id);
      },
    );
    // The event that ends a compaction arrives after the next request has been built, so use the hook that starts it.
    await context.session.hook("compaction", ({ sessionID, agent }) => {
      reminders.of(sessionID).agent = agent;
      reminders.compacted(sessionID);
    });
    await context.session.hook("context", ({ sessionID, system }) => {
      for (const text of reminders.due(sessionID))
        system.push({ type: "text", text });
    });
  },
);
