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

export class LastTurn {
  #ctx;
  #edit;
  /** @type {{dispose(): unknown}[]} */
  #added = [];
  /** @type {Promise<unknown>} */
  #moved = Promise.resolve();
  /** @type {Promise<boolean> | undefined} */
  #isAlone;

  /** @param {Context} ctx @param {(event: SessionContext, neighbours: Neighbours) => unknown} edit */
  constructor(ctx, edit) {
    this.#ctx = ctx;
    this.#edit = edit;
  }

  /** The plugins that are listed later have yet to add their hooks. */
  start() {
    return this.#add("unsure");
  }

  /** Call this often: a plugin that was reloaded has added its hooks anew. */
  moveToEnd() {
    this.#moved = this.#moved.then(() => this.#add("before")).catch(() => {});
    return this.#moved;
  }

  /** A compaction can come without a prompt, and a reload in mid-turn. @param {{type: string}} event */
  note({ type }) {
    if (type === "session.execution.started" || type.startsWith("plugin.")) this.moveToEnd();
  }

  /** Call this when plugins may have come or gone. */
  recount() {
    this.#isAlone = undefined;
  }

  /** @param {Neighbours} others where other plugins will stand, if there are any */
  async #add(others) {
    const hook = async (/** @type {SessionContext} */ event) => {
      this.#isAlone ??= this.#ctx.plugin.list().then(
        ({ data }) => data.filter(({ source }) => source.type !== "builtin").length <= 1,
        () => false,
      );
      await this.#edit(event, (await this.#isAlone) ? "" : others);
    };
    const earlier = this.#added;
    this.#added = await Promise.all(HOOKS.map((name) => this.#ctx.session.hook(name, hook)));
    await Promise.all(earlier.map((added) => added.dispose()));
  }
}
