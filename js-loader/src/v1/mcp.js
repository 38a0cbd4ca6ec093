// OpenCode 1's MCP servers: what is configured, and taking some of them from the host.

/**
 * @import { Config } from "@opencode-ai/plugin"
 * @import { Changes, Services, Setup } from "../protocol.js"
 * @import { Client } from "./services.js"
 */

/** @param {Config} config @returns {Setup} */
export const readServers = (config) => ({
  servers: config.mcp ?? {},
  mcpTimeout: Reflect.get(config.experimental ?? {}, "mcp_timeout"),
});

/** A disabled entry, unlike a deleted one, stays in `opencode mcp list` and `mcp auth`. @param {Config} config @param {Changes} changes */
export function applyServers(config, { disable = [] }) {
  for (const name of disable) {
    if (config.mcp?.[name]) config.mcp = { ...config.mcp, [name]: { ...config.mcp[name], enabled: false } };
  }
}

/** @param {Client} _client @returns {Services} */
export const mcpServices = (_client) => ({});
