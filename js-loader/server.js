// The server half of the plugin. OpenCode 1 calls `server` and OpenCode 2 calls `setup`.
export default {
  id: "opencode-tare",
  /** @type {import("@opencode-ai/plugin").Plugin} */
  server: async (input, options) => (await import("./src/v1/plugin.js")).server(input, options),
  /** @type {import("@opencode/plugin").Plugin.Plugin["setup"]} */
  setup: async (context) => (await import("./src/v2/plugin.js")).setup(context),
};
