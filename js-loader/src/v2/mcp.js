// OpenCode 2's MCP servers: what is configured, and taking some of them from the host.

/**
 * @import { Calls } from "../calls.js"
 * @import { Changes, Services, Setup } from "../protocol.js"
 * @import { Context, ToolContext } from "./services.js"
 */

/**
 * @param {Context} ctx
 * @param {Calls<ToolContext>} _calls
 * @returns {Promise<{read(): Promise<Setup>, apply(changes: Changes): Promise<void>, services: Services}>}
 */
export async function connectServers(ctx, _calls) {
  return {
    read: async () => ({ servers: {} }),
    async apply({ disable = [], borrow = [] }) {
      await ctx.mcp.transform((editor) => {
        for (const name of disable) editor.update(name, (server) => Object.assign(server, { disabled: true }));
        for (const name of borrow) editor.update(name, (server) => Object.assign(server, { codemode: false }));
      });
    },
    services: {},
  };
}
