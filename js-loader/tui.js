// The screen half of the plugin. OpenCode 1 calls `tui` and OpenCode 2 calls `setup`.
export default {
  id: "opencode-tare",
  /** @type {import("@opencode-ai/plugin/tui").TuiPlugin} */
  tui: async (api) => (await import("./src/tui/v1.js")).tui(api),
  /** @type {import("@opencode/plugin/tui").Plugin.Definition["setup"]} */
  setup: async (context) => (await import("./src/tui/v2.js")).setup(context),
};
