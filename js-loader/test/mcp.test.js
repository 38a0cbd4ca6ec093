import assert from "node:assert/strict";
import { test } from "node:test";
import { applyServers, mcpServices, readServers } from "../src/v1/mcp.js";

test("taking a server leaves alone the objects that OpenCode 1 shares between projects", () => {
  const shared = Object.freeze({ a: Object.freeze({ type: "local" }), b: { type: "local" } });
  const config = { mcp: shared };
  applyServers(config, { disable: ["a", "gone"] });
  assert.deepEqual(config.mcp, { a: { type: "local", enabled: false }, b: { type: "local" } });
});

test("an agent's rules are the host's default, then everyone's, then its own", () => {
  const { agents } = readServers({
    permission: { bash: { "rm *": "ask" } },
    agent: { mine: { permission: "deny" }, gone: { disable: true } },
  });
  const brief = agents.map(({ name, rules }) => [name, ...rules.map((rule) => Object.values(rule).join(" "))]);
  assert.deepEqual(brief, [
    ["build", "* * allow", "bash rm * ask"],
    ["explore", "* * deny", "bash rm * ask"],
    ["mine", "* * allow", "bash rm * ask", "* * deny"],
  ]);
});

test("renewing a login does not switch off a server that the user has switched on", async () => {
  for (const [status, expected] of [
    ["disabled", ["connect", "disconnect"]],
    ["connected", ["connect"]],
  ]) {
    const done = [];
    const mcp = {
      status: async () => ({ data: { box: { status } } }),
      connect: async () => done.push("connect"),
      disconnect: async () => done.push("disconnect"),
    };
    await mcpServices({ mcp }).mcpRenew({ server: "box" });
    assert.deepEqual(done, expected);
  }
});
