// Shows OpenCode 2's later plugins the call that one of Tare's tools wraps.
//
// The host runs whichever tool the event names after the last hook. So Tare's first hook puts the inner call there,
// and a second, kept at the end of the line, puts the outer one back.

/**
 * @import { InnerCalls } from "../inner.js"
 * @import { InnerCall } from "../protocol.js"
 * @import { Context } from "./services.js"
 * @typedef {{sessionID: string, id: string, tool: string, input: unknown}} Event
 */

export class InnerView {
  #ctx;
  #calls;
  /** @type {WeakMap<Event, {inner: InnerCall, tool: string, input: unknown}>} */
  #shown = new WeakMap();
  /** @type {{dispose(): unknown} | undefined} */
  #last;

  /** @param {Context} ctx @param {InnerCalls} calls */
  constructor(ctx, calls) {
    this.#ctx = ctx;
    this.#calls = calls;
  }

  /** Call this before each step: a plugin that was reloaded has added its hooks anew. */
  async moveToEnd() {
    const hook = await this.#ctx.tool.hook("execute.before", (event) => this.#restore(event));
    const earlier = this.#last;
    this.#last = hook;
    await earlier?.dispose();
  }

  /**
   * The inner call decides what the outer one waits for. One that reaches no server is looked at again after the wait,
   * since an earlier call may have added that server, and no call must run that the guards have not seen.
   * @param {Event} event @param {() => unknown} awaitTurn
   */
  async showCall(event, awaitTurn) {
    await this.#unwrap(event);
    await awaitTurn();
    if (!this.#shown.has(event)) await this.#unwrap(event);
  }

  /** @param {Event} event */
  async #unwrap(event) {
    const { sessionID, id, tool, input } = event;
    const inner = await this.#calls.unwrap({ session: sessionID, id, name: tool, args: input });
    if (!inner) return;
    this.#shown.set(event, { inner, tool, input });
    [event.tool, event.input] = [inner.tool, inner.args];
  }

  /** After a call the host reads only its result. @param {Event} event */
  showResult(event) {
    const inner = this.#calls.take({ session: event.sessionID, id: event.id });
    if (inner) [event.tool, event.input] = [inner.tool, inner.args];
  }

  /** A call that a plugin has sent to another tool stays so. @param {Event} event */
  #restore(event) {
    const outer = this.#shown.get(event);
    if (!outer || event.tool !== outer.inner.tool) return;
    outer.inner.args = event.input;
    [event.tool, event.input] = [outer.tool, outer.input];
  }
}
