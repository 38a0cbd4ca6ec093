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
  const hookFor = (/** @type {Neighbours} */ neighbours) => async (/** @type {SessionContext} */ event) => {
    isAlone ??= ctx.plugin.list().then(
      ({ data }) => data.filter(({ source }) => source.type !== "builtin").length <= 1,
      () => false,
    );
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
    /** A compaction can come without a prompt, and a reload in mid-turn. @param {{type: string}} event */
    note({ type }) {
      if (type === "session.execution.started" || type.startsWith("plugin.")) moveToEnd();
    },
  };
}
