// OpenCode 2's server has no toasts, so they go to the screen half as events.

/** @import { Toast } from "../protocol.js" */

export const TOASTS = /** @type {const} */ ({
  id: "opencode-tare",
  methods: { missed: { input: { type: "object" }, output: { type: "array" } } },
  events: { toast: { schema: { type: "object" } } },
});

const MAX_MISSED = 3;

/** @param {import("./services.js").Context} ctx @returns {Promise<(toast: Toast) => Promise<void>>} */
export async function createToaster(ctx) {
  /** The screen half loads after start-up's warnings are out. They wait here for the first window. @type {Toast[]} */
  const missed = [];
  let watched = false;
  const { events } = await ctx.rpc.register(TOASTS, {
    async missed() {
      watched = true;
      return missed.splice(0);
    },
  });
  return async (toast) => {
    if (!watched && toast.variant === "warning" && missed.length < MAX_MISSED) missed.push(toast);
    await events.emit("toast", { ...toast });
  };
}
