// OpenCode 1's MCP servers: what is configured, taking some of them from the host, and having it renew a login.
import { dataOf } from "./services.js";

/**
 * @import { Config } from "@opencode-ai/plugin"
 * @import { Changes, Services, Setup } from "../protocol.js"
 * @import { Client } from "./services.js"
 */

/** @param {Config} config @returns {Setup} */
export const readServers = (config) => ({
  servers: config.mcp ?? {},
  mcpTimeout: Reflect.get(config.experimental ?? {}, "mcp_timeout"),
  agents: agentsOf(config),
});

/** The host cannot be asked for its agents while it starts, so this puts their rules together as it will. @param {Config} config */
function agentsOf({ agent, permission }) {
  /** @type {NonNullable<Config["agent"]>} */
  const agents = { build: {}, explore: {}, ...agent };
  return Object.entries(agents)
    .filter(([, own]) => !own?.disable)
    .map(([name, own]) => ({
      name,
      rules: [name === "explore" ? "deny" : "allow", permission, own?.permission].flatMap(rulesOf),
    }));
}

/** Each level is either an action or a map from patterns. @param {unknown} written */
function rulesOf(written) {
  const entries = (/** @type {unknown} */ level) =>
    Object.entries(typeof level === "string" ? { "*": level } : (level ?? {}));
  return entries(written).flatMap(([permission, patterns]) =>
    entries(patterns).map(([pattern, action]) => ({ permission, pattern, action: String(action) })),
  );
}

/** A disabled entry, unlike a deleted one, stays in `opencode mcp list` and `mcp auth`. @param {Config} config @param {Changes} changes */
export function applyServers(config, { disable = [] }) {
  for (const name of disable) {
    if (config.mcp?.[name]) config.mcp = { ...config.mcp, [name]: { ...config.mcp[name], enabled: false } };
  }
}

/** @param {Client} client @returns {Services} */
export function mcpServices(client) {
  /** @param {{server: string}} params */
  const mcpState = async ({ server }) => (await dataOf(client.mcp.status()))[server];
  return {
    mcpState,

    /** The host refreshes a token as it connects. @param {{server: string}} params */
    async mcpRenew({ server }) {
      const before = await mcpState({ server });
      await client.mcp.connect({ path: { name: server } });
      if (before?.status !== "connected") await client.mcp.disconnect({ path: { name: server } });
    },
  };
}
