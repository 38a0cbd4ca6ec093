import assert from "node:assert/strict";
import { test } from "node:test";
import { OwnTools } from "../src/tools.js";
import { readServers, Servers } from "../src/v1/mcp.js";
import { InnerView } from "../src/v2/calls.js";

test("taking a server leaves alone the objects that OpenCode 1 shares between projects", () => {
  const shared = Object.freeze({ a: Object.freeze({ type: "local" }), b: { type: "local" } });
  const config = { mcp: shared };
  new Servers({}).configure(config, { disable: ["a", "gone"] }, false);
  assert.deepEqual(config.mcp, { a: { type: "local", enabled: false }, b: { type: "local" } });
});

test("later plugins see the user's entries, and a server that one of them disables is never connected", async () => {
  const asked = [];
  const note = (verb) => async (params) => ({ data: asked.push(`${verb} ${params.path.name}`) });
  const client = {
    path: { get: () => new Promise(() => {}) },
    config: { get: async () => ({ data: {} }) },
    mcp: { connect: note("on"), disconnect: note("off") },
  };
  const [servers, config] = [new Servers(client), { mcp: { a: {}, b: {} } }];
  servers.configure(config, { disable: ["a", "b"] }, true);
  assert.deepEqual(config.mcp, { a: {}, b: {} });
  config.mcp.a.enabled = false;
  for (const server of ["a", "b"]) await servers.services.mcpConnect({ server });
  const { removed } = await servers.services.mcpServers();
  assert.deepEqual([removed, config.mcp.b, asked], [["a"], { enabled: false }, ["off a", "off b", "on b"]]);
});

test("the options of plugins and agents do not cross the pipe", () => {
  const setup = readServers({ plugin: [["a", { key: "sk-1" }], "b"], agent: { mine: { options: { key: "sk-2" } } } });
  assert.deepEqual(setup.plugins, ["a", "b"]);
  assert.doesNotMatch(JSON.stringify(setup), /sk-/);
});

test("only Tare's own tool is unwrapped, and not at all without the binary", async () => {
  const call = () => Promise.reject(new Error("down"));
  const tools = new OwnTools({ requestOf: () => ({ renamed: { mcp: "tare_mcp" } }), link: { call } });
  tools.all = [{ name: "mcp", wraps: true }, { name: "recall" }];
  for (const name of ["mcp", "recall"]) assert.equal(await tools.unwrap("s", "1", name), undefined);
  await assert.rejects(tools.unwrap("s", "1", "tare_mcp"), /down/);
});

test("guards see the call of a server that was added while the call waited", async () => {
  let inner = null;
  const tools = new OwnTools({ requestOf: () => ({}), link: { call: async () => inner } });
  tools.all = [{ name: "mcp", wraps: true }];
  const event = { sessionID: "s", id: "1", tool: "mcp", input: {} };
  await new InnerView(tools).showCall(event, () => {
    inner = { tool: "shop_empty", args: {} };
  });
  assert.equal(event.tool, "shop_empty");
});
