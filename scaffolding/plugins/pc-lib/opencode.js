/* eslint-disable -- inspan keeps this file current, in a style of its own. */
/* eslint max-lines: [2, 1], unicorn/no-abusive-eslint-disable: 0, eslint-comments/no-unlimited-disable: 0,
   @eslint-community/eslint-comments/no-unlimited-disable: 0, @eslint-community/eslint-comments/disable-enable-pair: 0
   -- Without these, the first line could be reported as unused or too broad. */

// The parts of OpenCode's two plugin interfaces that the harness uses. OpenCode loads no plugin from this folder.
import { fileURLToPath } from "node:url";

/** The `.opencode` folder. OpenCode's own idea of the directory is wherever it was started. */
export const OPENCODE_DIR = fileURLToPath(new URL("../..", import.meta.url));

/**
 * @typedef {object} Config1
 * @property {Record<string, {model?: string} | undefined>} [agent]
 * @property {string[]} [enabled_providers]
 * @property {string[]} [disabled_providers]
 */

/** @typedef {{sessionID: string, parentID?: string, agent?: string, title?: string}} Session */
/** @typedef {{type: string, properties: {sessionID: string, info?: Omit<Session, "sessionID">, status?: {type: string}}}} Event1 */
/** @typedef {{type: string, location?: {directory: string}, data: Session}} Event2 */

/**
 * @typedef {{
 *   config?: (config: Config1) => Promise<void>,
 *   event?: (input: {event: Event1}) => Promise<void>,
 *   "chat.message"?: (input: Session) => Promise<void>,
 *   "tool.execute.after"?: (input: {sessionID: string, tool: string, args: {name: string}}) => Promise<void>,
 *   "experimental.session.compacting"?: (input: Session) => Promise<void>,
 *   "experimental.chat.system.transform"?: (input: Session, output: {system: string[]}) => Promise<void>,
 * }} Hooks1
 */

/** @typedef {{update(id: string, change: (agent: {model?: {providerID: string, id: string}}) => void): void}} AgentEditor */
/** @typedef {Session & {system: {type: "text", text: string}[]}} Request2 */
/** @typedef {{sessionID: string, tool: string, status: string, input: {id: string}}} ToolCall2 */

/**
 * @typedef {object} Context2
 * @property {{directory: string}} location
 * @property {{transform(edit: (editor: AgentEditor) => void): Promise<unknown>, reload(): Promise<unknown>}} agent
 * @property {{list(): Promise<{data: {id: string}[]}>}} provider
 * @property {{subscribe(options: {signal: AbortSignal}): AsyncIterable<Event2>}} event
 * @property {{hook(name: "prompt" | "context" | "compaction", run: (request: Request2) => unknown): Promise<unknown>}} session
 * @property {{hook(name: "execute.after", run: (call: ToolCall2) => unknown): Promise<unknown>}} tool
 */

/**
 * A plugin that both versions load.
 * @param {string} id
 * @param {() => Hooks1} onOpenCode1
 * @param {(context: Context2) => Promise<void | (() => void)>} onOpenCode2 May return its clean-up.
 */
export function plugin(id, onOpenCode1, onOpenCode2) {
  return {
    id,
    server: async () => onOpenCode1(),
    // OpenCode 1 calls this too, with a context that has no location.
    setup: async (/** @type {Context2} */ context) =>
      context.location ? onOpenCode2(context) : undefined,
  };
}
