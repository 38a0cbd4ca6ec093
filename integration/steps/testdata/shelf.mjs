// An MCP server with one tool that says it only reads, and one that says nothing.
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { note: { type: "string" } } };
const tools = [
  { name: "count", inputSchema, annotations: { readOnlyHint: true } },
  { name: "stock", inputSchema },
];

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const serverInfo = { name: "shelf", version: "1" };
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
    "tools/list": { tools },
    "tools/call": { content: [{ type: "text", text: `${params?.name} done` }] },
  };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
}
