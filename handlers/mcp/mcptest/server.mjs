// A stdio MCP server for tests, with the bad habits of real ones. It appends what happens to the file named by its
// first argument. A file of that name plus ".die", ".hang", ".loop", ".reverse" or ".prompts" turns on a habit.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const [journal, padding = "0"] = process.argv.slice(2);
const note = (line) => appendFileSync(journal, `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const says = (text) => ({ content: [{ type: "text", text }] });
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const key = process.env.FIXTURE_KEY ?? "";

note(`start ${process.pid}`);
if (existsSync(`${journal}.die`)) {
  console.error(`\x1b[31mcannot log in\x1b[0m with ${key}`);
  process.exit(3);
}
console.log("Listening on stdio...");

const tools = {
  echo: ({ text }) => says(`echo ${text}`),
  raw: (_, line) => says(line),
  fail: () => ({ ...says("the disk is full"), isError: true }),
  picture: () => ({ content: [{ type: "image", mimeType: "image/png", data: PIXEL }] }),
  structured: () => ({ content: [], structuredContent: { degrees: 21 } }),
  huge: () => says(JSON.stringify(Array.from({ length: 20_000 }, (_, i) => `item${i}`))),
  where: () => says(`${process.cwd()} ${process.env.FIXTURE_SETTING}`),
  wipe: () => says("wiped"),
  publish: () => says("published"),
  crash() {
    console.error("out of memory");
    process.exit(7);
  },
  async slow({ steps }) {
    await sleep(100 * steps);
    return says("finished");
  },
  async block() {
    while (!existsSync(`${journal}.go`)) await sleep(20);
    return says("unblocked");
  },
  grow({ quietly }) {
    tools[quietly ? "secretly_added" : "added"] = () => says("new");
    if (!quietly) send({ method: "notifications/tools/list_changed" });
    return says("grown");
  },
  // Neither it nor its children leave when asked. They give up after a while, should a test fail to end them.
  breed() {
    const stubborn = "process.on('SIGTERM', () => {}); setTimeout(() => {}, 300_000)";
    for (const detached of [false, true]) {
      note(`child ${spawn(process.execPath, ["-e", stubborn], { detached, stdio: "ignore" }).pid}`);
    }
    process.on("SIGTERM", () => {});
    return says("bred");
  },
};
for (let i = 0; i < Number(padding); i++) tools[`filler_${i}`] = () => says("filled");

const ECHO = {
  description: "Repeats a sentence like a parrot.",
  inputSchema: {
    type: "object",
    properties: { text: { type: "string", description: "What to repeat" }, tone: { enum: ["loud", "soft"] } },
    required: ["text"],
  },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true }, prompts: {} },
    serverInfo: { name: "fixture", version: "1" },
    instructions: `Speak kindly. ${key}`,
  }),
  "tools/list"({ cursor = "0" } = {}) {
    const names = Object.keys(tools);
    if (existsSync(`${journal}.reverse`)) names.reverse();
    const end = Number(cursor) + 5 + Number(padding) / 10;
    const page = names.slice(Number(cursor), end).map((name) => {
      return {
        name,
        description: `Does the ${name} job.`,
        inputSchema: { type: "object" },
        ...(name === "echo" && ECHO),
      };
    });
    // In a loop, the last page points to itself.
    return {
      tools: page,
      nextCursor: end < names.length ? String(end) : existsSync(`${journal}.loop`) ? cursor : undefined,
    };
  },
  "prompts/list": () => ({ prompts: existsSync(`${journal}.prompts`) ? [{ name: "review" }] : [] }),
  "tools/call"({ name, arguments: args }, line) {
    note(`call ${name}`);
    return tools[name](args, line);
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "notifications/cancelled") note("cancelled");
  if (id === undefined || existsSync(`${journal}.hang`)) return;
  if (methods[method]) send({ id, result: await methods[method](params, line) });
  else send({ id, error: { code: -32601, message: "Method not found" } });
});
