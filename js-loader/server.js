// The server half of the plugin. OpenCode 1 calls `server` and OpenCode 2 calls `setup`.
import { isOff, stayOff } from "./src/off.js";

export default {
  id: "opencode-tare",
  /** @type {import("@opencode-ai/plugin").Plugin} */
  async server(input, options) {
    if (isOff()) return { dispose: stayOff(input.directory) };
    return (await import("./src/v1/plugin.js")).server(input, options);
  },
  /** @type {import("@opencode/plugin").Plugin.Plugin["setup"]} */
  async setup(context) {
    if (isOff()) return stayOff(context.location.directory);
    return (await import("./src/v2/plugin.js")).setup(context);
  },
};
