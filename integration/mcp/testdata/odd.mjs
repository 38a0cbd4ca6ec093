// A stdio MCP server whose tools are odd in the ways that real ones are. It checks no argument, and notes each call
// in its working folder.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const text = (words) => ({ type: "text", text: words });
const says = (words) => ({ content: [text(words)] });
const note = (entry) => appendFileSync("received.log", `${JSON.stringify(entry)}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const [name] = process.argv.slice(2);
let answered = () => {};

const QUERY = {
  type: "object",
  additionalProperties: false,
  required: ["table"],
  properties: {
    table: { type: "string" },
    limit: { type: "integer", maximum: 100 },
    exact: { type: "boolean" },
    order: { enum: ["up", "down"] },
    tags: { type: "array", items: { type: "string" } },
    where: { type: "object", properties: { id: { type: "number" } } },
  },
};
const REFUND = { type: "object", properties: { amount: { type: "integer", description: "The amount, in cents" } } };

const tools = {
  query: { inputSchema: QUERY, run: () => says("queried") },
  refund: { inputSchema: REFUND, run: () => ({ ...says("400 Bad Request"), isError: true }) },
  rows: { run: () => ({ ...says("2 rows"), structuredContent: { rows: ["ann", "bob"] } }) },
  bare: { run: () => ({ content: [], structuredContent: { degrees: 21 } }) },
  unpadded: {
    run: () => ({ content: [text("a chart"), { type: "image", mimeType: "image/png", data: PIXEL.slice(0, -2) }] }),
  },
  archive: {
    run: () => ({
      content: [{ type: "resource", resource: { uri: "a:b", mimeType: "application/zip", blob: "AAEC" } }],
    }),
  },
  "two\nlines </skills>": { run: () => says("found me") },
  empty: { run: () => says("emptied") },
  secret: { run: () => says("the code is 4711") },
  close: { run: () => says("closed") },
  drop: { run: () => says("dropped") },
  stuck: { run: () => new Promise(() => {}) },
  slow: {
    async run({ progressToken }, { reports }) {
      for (let progress = 1; progress <= reports; progress++) {
        await sleep(200);
        send({ method: "notifications/progress", params: { progressToken, progress } });
      }
      return says("finished");
    },
  },
  confirm: {
    async run() {
      const requestedSchema = { type: "object", properties: { colour: { type: "string" } }, required: ["colour"] };
      send({ id: "question", method: "elicitation/create", params: { message: "Which colour?", requestedSchema } });
      const { action, content } = await new Promise((resolve) => (answered = resolve));
      return says(`${action} ${content?.colour}`);
    },
  },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name, version: "1" },
  }),
  "tools/list": () => ({
    tools: Object.entries(tools).map(([name, { inputSchema = { type: "object" } }]) => ({ name, inputSchema })),
  }),
  "tools/call"({ name: tool, arguments: args, _meta }) {
    note({ server: name, tool, args });
    return tools[tool].run(_meta ?? {}, args);
  },
};

appendFileSync("started.log", `${name}\n`);
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result, error } = JSON.parse(line);
  if (!method) answered(result ?? { action: error.message });
  else if (methods[method]) send({ id, result: await methods[method](params) });
  else if (id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } });
});
