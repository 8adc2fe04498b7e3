// Stands in for gh-aw's MCP server `safeoutputs`, and adds each call's arguments to FILE as a line.
// usage: node safe-outputs.mjs FILE TOOL...
import fs from "node:fs";
import { createInterface } from "node:readline";

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "safeoutputs", version: "1" } }),
  "tools/list": () => ({
    tools: process.argv.slice(3).map((name) => ({ name, inputSchema: { type: "object", properties: { event: { type: "string" }, body: { type: "string" } } } })),
  }),
  "tools/call"(call) {
    fs.appendFileSync(process.argv[2], `${JSON.stringify(call.arguments)}\n`);
    return { content: [{ type: "text", text: "Recorded." }] };
  },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = method in METHODS ? { result: METHODS[method](params) } : { error: { code: -32601, message: "Unknown method" } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
}
