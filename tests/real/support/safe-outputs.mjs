// Stands in for gh-aw's MCP server `safeoutputs`, with one tool. It writes a call's arguments to the file that it is given.
import fs from "node:fs";
import { createInterface } from "node:readline";

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "safeoutputs", version: "1" } }),
  "tools/list": () => ({
    tools: [{ name: "submit_pull_request_review", inputSchema: { type: "object", properties: { event: { type: "string" } } } }],
  }),
  "tools/call"(call) {
    fs.writeFileSync(process.argv[2], JSON.stringify(call.arguments));
    return { content: [{ type: "text", text: "Recorded." }] };
  },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = method in METHODS ? { result: METHODS[method](params) } : { error: { code: -32601, message: "Unknown method" } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
}
