// One of Tare's tools may wrap another call, as `mcp` wraps `shop_empty`. The plugins after Tare are shown that
// inner call in their hooks, so that they can refuse or change it as they would without Tare.

/**
 * @import { Relay } from "./relay.js"
 * @import { InnerCall, Tool } from "./protocol.js"
 * @typedef {{session: string, id: string}} CallRef
 */

/** The hosts do not say when a call has been refused, so the oldest are forgotten. */
const MAX_CALLS = 256;

export class InnerCalls {
  #relay;
  /** Tare's own, once they are known. @type {Tool[]} */
  tools = [];
  /** @type {Map<string, InnerCall & {written: string}>} */
  #calls = new Map();

  /** @param {Relay} relay */
  constructor(relay) {
    this.#relay = relay;
  }

  /**
   * Returns the call to show in place of one, if there is any. Without the binary it throws, since a call that the
   * guards have not seen must not run.
   * @param {CallRef & {name: string, args: unknown}} call
   */
  async unwrap({ session, id, name, args }) {
    const key = keyOf({ session, id });
    this.#calls.delete(key); // some providers reuse ids
    const { renamed = {} } = this.#relay.requestOf(session);
    const tool = this.tools.find((own) => own.wraps && name === (renamed[own.name] ?? own.name))?.name;
    const inner = tool && (await this.#relay.unwrap({ session, tool, args }));
    if (!inner) return undefined;
    const call = { ...inner, written: JSON.stringify(inner.args) };
    const [oldest] = this.#calls.set(key, call).keys();
    if (this.#calls.size > MAX_CALLS) this.#calls.delete(oldest);
    return call;
  }

  /** The inner arguments, if a plugin has changed them. @param {CallRef} ref */
  changedArgs(ref) {
    const call = this.#calls.get(keyOf(ref));
    return call && JSON.stringify(call.args) !== call.written ? call.args : undefined;
  }

  /** A call that wraps no other only asks about them. @param {CallRef} ref */
  changesNothing(ref) {
    const call = this.#calls.get(keyOf(ref));
    return !call || Boolean(call.readOnly);
  }

  /** Returns the inner call of one that has ended. @param {CallRef} ref */
  take(ref) {
    const call = this.#calls.get(keyOf(ref));
    this.#calls.delete(keyOf(ref));
    return call;
  }
}

/** @param {CallRef} ref */
const keyOf = ({ session, id }) => `${session} ${id}`;
