// Gives Tare the last turn with the history on OpenCode 2, wherever it is listed.
//
// It then cuts and quotes only what every other plugin has let through. Hooks run in the order in which they were
// added, and a request keeps to those that there were when it began. So these are added anew between requests.

/**
 * @import { Neighbours } from "../protocol.js"
 * @import { Context } from "./services.js"
 * @import { SessionContext } from "@opencode/plugin/promise/session"
 */

const HOOKS = /** @type {const} */ (["context", "compaction", "generate"]);
/** It tells Tare among the plugins even where a script passes it on. */
export const OWN_ID = "opencode-tare";

/**
 * Returns a function that adds hooks at the end of the line, and then removes those that it added before. Call it
 * often: a plugin that was reloaded has added its own anew.
 * @param {() => Promise<{dispose(): unknown}>[]} add
 */
export function mover(add) {
  /** @type {{dispose(): unknown}[]} */
  let added = [];
  let moved = Promise.resolve();
  const move = async () => {
    const earlier = added;
    added = await Promise.all(add());
    await Promise.all(earlier.map((hook) => hook.dispose()));
  };
  return () => (moved = moved.then(move).catch(() => {}));
}

/** @param {Context} ctx @param {(event: SessionContext, neighbours: Neighbours) => unknown} edit */
export async function takeLastTurn(ctx, edit) {
  /** Where other plugins stand, if there are any. At first the later ones have yet to add their hooks. @type {Neighbours} */
  let others = "unsure";
  /** @type {Promise<boolean> | undefined} */
  let isAlone;
  let isFirst = false;
  const look = async () => {
    const plugins = (await ctx.plugin.list()).data.filter(({ source }) => source.type !== "builtin");
    isFirst = plugins[0]?.id === OWN_ID;
    return plugins.length <= 1;
  };
  const hookFor = (/** @type {Neighbours} */ neighbours) => async (/** @type {SessionContext} */ event) => {
    isAlone ??= look().catch(() => false);
    await edit(event, (await isAlone) ? "" : neighbours);
  };
  const moveToEnd = mover(() => HOOKS.map((name) => ctx.session.hook(name, hookFor(others))));
  await moveToEnd();
  others = "before";
  await ctx.session.hook("model.request", () => void moveToEnd());
  await ctx.session.hook("prompt", () => {
    isAlone = undefined; // plugins may have come or gone
    return moveToEnd();
  });
  return {
    /** Whether Tare is listed first, so that the hooks which it does not move run before those of others. */
    isFirst: () => isFirst,
    /** A compaction can come without a prompt, and a reload in mid-turn. @param {{type: string}} event */
    note({ type }) {
      if (type === "session.execution.started" || type.startsWith("plugin.")) moveToEnd();
    },
  };
}
