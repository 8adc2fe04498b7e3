// A scripted OpenAI-compatible model on loopback. It runs in this process, so start its clients asynchronously.
import { once } from "node:events";
import http from "node:http";
import { text as bodyOf } from "node:stream/consumers";

export const CONTEXT_TOKENS = 100_000;

const textOf = ({ content }) => (typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n"));

// One request, as a script or an assertion wants to see it.
class Turn {
  constructor(body, headers) {
    this.model = body.model;
    this.headers = headers;
    this.messages = body.messages;
    this.tools = (body.tools ?? []).map((tool) => tool.function.name);
    this.system = this.#texts("system").join("\n");
    this.user = this.#texts("user").join("\n");
    this.results = this.#texts("tool");
    this.isSummary = textOf(body.messages.at(-1)).includes("<template>");
  }

  #texts(role) {
    return this.messages.filter((message) => message.role === role).map(textOf);
  }

  // The tool calls whose names or arguments differ between OpenCode 1 and 2.
  skill(name) {
    return { tool: "skill", input: this.tools.includes("shell") ? { id: name } : { name } };
  }

  shell(command) {
    return this.tools.includes("shell") ? { tool: "shell", input: { command } } : { tool: "bash", input: { command, description: "run" } };
  }

  subagent(agent, prompt, description = "delegated task") {
    return this.tools.includes("subagent")
      ? { tool: "subagent", input: { agent, prompt, description } }
      : { tool: "task", input: { subagent_type: agent, prompt, description } };
  }
}

export class ScriptedModel {
  // Every request that offered tools, in order. Requests for titles and summaries are answered without the script.
  turns = [];
  // Anything else that was asked of this server, as "METHOD PATH".
  strays = [];

  // `script(turn)` returns, or promises, a tool call, a list of them, or nothing to finish with text.
  // A call with `overflow: true` also reports a full context window, which makes OpenCode compact.
  static async start(t, script = () => {}) {
    const model = new ScriptedModel();
    model.script = script;
    const server = http.createServer((request, response) => model.#serve(request, response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    model.origin = `http://127.0.0.1:${server.address().port}`;
    model.url = `${model.origin}/v1`;
    return model;
  }

  async #serve(request, response) {
    const body = await bodyOf(request);
    if (!request.url.endsWith("/chat/completions")) {
      this.strays.push(`${request.method} ${request.url}`);
      return response.writeHead(404).end();
    }
    const turn = new Turn(JSON.parse(body), request.headers);
    const scripted = turn.tools.length > 0 && !turn.isSummary;
    if (scripted) this.turns.push(turn);
    const id = `reply${this.turns.length}`;
    const calls = scripted ? [(await this.script(turn)) ?? []].flat() : [];

    const toolCalls = calls.map(({ tool, input }, index) => ({
      index,
      id: `${id}_${index}`,
      type: "function",
      function: { name: tool, arguments: JSON.stringify(input) },
    }));
    // OpenCode 2 rejects a summary without this heading.
    const delta = calls.length > 0 ? { tool_calls: toolCalls } : { content: turn.isSummary ? "## Objective\n- Go on." : "Finished." };
    const tokens = calls.some((call) => call.overflow) ? CONTEXT_TOKENS - 1 : 1;
    const chunks = [
      { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
      {
        choices: [{ index: 0, delta: {}, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }],
        usage: { prompt_tokens: tokens, completion_tokens: 1, total_tokens: tokens + 1 },
      },
    ];
    const events = chunks.map((chunk) => JSON.stringify({ id, object: "chat.completion.chunk", model: turn.model, ...chunk }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end([...events, "[DONE]"].map((event) => `data: ${event}\n\n`).join(""));
  }
}
