// OpenCode 1's side of the MCP proxy. `handlers/mcp/host.go` says what each service is for.
import { dataOf } from "./services.js";

/**
 * @import { Config, ToolContext } from "@opencode-ai/plugin"
 * @import { Calls } from "../calls.js"
 * @import { InnerCalls } from "../inner.js"
 * @import { McpApproval, Changes, Known, Setup } from "../protocol.js"
 * @import { Client } from "./services.js"
 */

/** Only the named fields cross: a plugin's or an agent's options may hold keys. @param {Config} config @returns {Known<Setup>} */
export const readServers = ({ mcp = {}, experimental = {}, plugin = [], permission, agent = {} }) => ({
  servers: mcp,
  mcpTimeout: Reflect.get(experimental, "mcp_timeout"),
  plugins: plugin.map((entry) => (Array.isArray(entry) ? entry[0] : entry)),
  permissions: {
    permission,
    agent: Object.fromEntries(
      Object.entries(agent).map(([name, own]) => [name, { permission: own?.permission, disable: own?.disable }]),
    ),
  },
});

/** A disabled entry, unlike a deleted one, stays in `opencode mcp list` and `mcp auth`. @param {Config} config @param {Changes} changes */
export function applyServers(config, { disable = [] }) {
  for (const name of disable) {
    if (config.mcp?.[name]) config.mcp = { ...config.mcp, [name]: { ...config.mcp[name], enabled: false } };
  }
}

/** @param {Client} client @param {Calls<ToolContext>} calls */
export const mcpServices = (client, calls) => ({
  /** The entries as every plugin has left them. */
  mcpServers: async () => ({ servers: (await dataOf(client.config.get())).mcp ?? {} }),
  /** @param {{server: string}} params */
  mcpState: async ({ server }) => (await dataOf(client.mcp.status()))[server],
  /** @param {{server: string}} params */
  mcpConnect: ({ server }) => dataOf(client.mcp.connect({ path: { name: server } })),
  /** @param {{server: string}} params */
  mcpDisconnect: ({ server }) => dataOf(client.mcp.disconnect({ path: { name: server } })),

  /** @param {McpApproval} approval */
  mcpApprove: ({ handle, permission, resource, always, metadata }) =>
    calls.onBehalf(handle, (context) =>
      context.ask({ permission, patterns: [resource], always: [always], metadata: Object(metadata) }),
    ),
});

/**
 * Every plugin's hook gets these same two objects, and the host reads neither again.
 * @param {InnerCalls} innerCalls
 * @param {{tool: string, sessionID: string, callID: string}} call
 * @param {{args: unknown}} output
 */
export async function showInnerCall(innerCalls, call, output) {
  const inner = await innerCalls.unwrap({
    session: call.sessionID,
    id: call.callID,
    name: call.tool,
    args: output.args,
  });
  if (inner) [call.tool, output.args] = [inner.tool, inner.args];
}

/**
 * A hook on an MCP tool expects the result as `content`, while the host reads ours from `output`.
 * @param {InnerCalls} innerCalls
 * @param {{tool: string, sessionID: string, callID: string, args: unknown}} call
 * @param {{output: string}} result
 */
export function showInnerResult(innerCalls, call, result) {
  const inner = innerCalls.take({ session: call.sessionID, id: call.callID });
  if (!inner) return;
  [call.tool, call.args] = [inner.tool, inner.args];
  const view = Object.assign(result, { content: [{ type: "text", text: result.output }] });
  Object.defineProperty(result, "output", {
    get: () => view.content.flatMap((item) => item.text ?? []).join("\n\n"),
    set: (text) => {
      view.content = [{ type: "text", text }];
    },
  });
}
