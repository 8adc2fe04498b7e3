/* eslint-disable -- inspan keeps this file current, in a style of its own. */
/* eslint max-lines: [2, 1], unicorn/no-abusive-eslint-disable: 0, eslint-comments/no-unlimited-disable: 0,
   @eslint-community/eslint-comments/no-unlimited-disable: 0, @eslint-community/eslint-comments/disable-enable-pair: 0
   -- Without these, the first line could be reported as unused or too broad. */

// Keeps one file in .opencode/harness-run/ for each running subagent, so that a lead that resumes, or a person, can
// see what is under way. A file each means that several OpenCodes in one checkout never overwrite each other.
import fs from "node:fs";
import path from "node:path";
import { OPENCODE_DIR, plugin } from "./pc-lib/opencode.js";

/** @typedef {import("./pc-lib/opencode.js").Session} Session */

const FOLDER = path.join(OPENCODE_DIR, "harness-run");

/** @type {(pid: number) => boolean} */
function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code !== "ESRCH";
  }
}

/**
 * The record is a convenience: a read-only checkout must not fail a session.
 * @param {() => void} write
 */
function attempt(write) {
  try {
    write();
  } catch (error) {
    console.error(`could not update ${FOLDER}: ${error}`);
  }
}

function removeLeftoversOfCrashes() {
  for (const name of fs.existsSync(FOLDER) ? fs.readdirSync(FOLDER) : []) {
    const pid = /^(\d+)-.+\.json$/.exec(name)?.[1];
    if (pid && !isAlive(Number(pid)))
      fs.rmSync(path.join(FOLDER, name), { force: true });
  }
}

class Subagents {
  constructor() {
    /** @type {Map<string, Session>} Finished ones stay, because the lead can resume them. */
    this.known = new Map();
    attempt(removeLeftoversOfCrashes);
  }

  /** @param {Session} session */
  created({ sessionID, parentID, agent, title }) {
    if (parentID)
      this.known.set(sessionID, { sessionID, parentID, agent, title });
  }

  /**
   * @param {string} sessionID
   * @param {boolean} running
   */
  changed(sessionID, running) {
    const session = this.known.get(sessionID);
    if (!session) return;
    const file = path.join(FOLDER, `${process.pid}-${sessionID}.json`);
    attempt(() => {
      if (!running) return fs.rmSync(file, { force: true });
      if (fs.existsSync(file)) return;
      fs.mkdirSync(FOLDER, { recursive: true });
      fs.writeFileSync(
        file,
        `${JSON.stringify({ ...session, startedAt: new Date() })}\n`,
      );
    });
  }
}

export default plugin(
  "pc-subagent-record",
  () => {
    const subagents = new Subagents();
    return {
      async event({ event: { type, properties } }) {
        if (type === "session.created")
          subagents.created({
            ...properties.info,
            sessionID: properties.sessionID,
          });
        if (type === "session.status")
          subagents.changed(
            properties.sessionID,
            properties.status?.type !== "idle",
          );
      },
    };
  },
  async (context) => {
    const subagents = new Subagents();
    const unloaded = new AbortController();
    const follow = async () => {
      for await (const { type, location, data } of context.event.subscribe({
        signal: unloaded.signal,
      })) {
        // One service runs the sessions of every open project.
        if (
          type === "session.created" &&
          location?.directory === context.location.directory
        )
          subagents.created(data);
        const [, state] =
          /^session\.execution\.(started|succeeded|failed|interrupted)$/.exec(
            type,
          ) ?? [];
        if (state) subagents.changed(data.sessionID, state === "started");
      }
    };
    follow().catch(
      (error) =>
        unloaded.signal.aborted ||
        console.error(`stopped recording subagents: ${error}`),
    );
    return () => unloaded.abort();
  },
);
