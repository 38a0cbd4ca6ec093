// What both adapters do for Tare's own tools: name them, run their calls, and show other plugins what those wrap.
import { Recent } from "./common.js";

/**
 * @import { Relay } from "./relay.js"
 * @import { InnerCall, Request, Tool } from "./protocol.js"
 * @typedef {Required<Pick<Request, "renamed" | "foreign">>} Owners A tool's name does not show who owns it.
 * @typedef {{session: string, id: string}} CallRef
 */

/** The hosts do not say when a call has been refused, so the oldest are forgotten. */
const MAX_INNER_CALLS = 256;

/**
 * Returns the name to offer one of Tare's tools under: `recall`, or `tare_recall` if that is taken.
 * @param {string} name
 * @param {(name: string) => boolean} isTaken
 * @returns {string}
 */
export const freeName = (name, isTaken) => (isTaken(name) ? freeName(`tare_${name}`, isTaken) : name);

/**
 * Returns the function that has the binary answer a call.
 * @template Context
 * @param {Relay} relay @param {Calls<Context>} calls @param {InnerCalls} innerCalls
 * @returns {(context: Context, call: CallRef & {agent: string, tool: string, args: unknown}, signal: AbortSignal) => ReturnType<Relay["tool"]>}
 */
export const runnerOf =
  (relay, calls, innerCalls) =>
  (context, { id, ...call }, signal) =>
    calls.run(context, async (handle) => {
      const innerArgs = innerCalls.changedArgs({ session: call.session, id });
      const result = await relay.tool({ ...call, innerArgs, handle }, signal);
      relay.additions.noteOwn(call.session, id, result.text);
      return result;
    });

/**
 * The calls that are running now, for the services that act on their behalf.
 * @template Context the host's own object for a running call
 */
export class Calls {
  /** @type {Map<string, {context: Context, refusal?: unknown}>} */
  #running = new Map();
  #count = 0;

  /**
   * @template Result
   * @param {Context} context
   * @param {(handle: string) => Promise<Result>} work
   */
  async run(context, work) {
    const handle = String(++this.#count);
    this.#running.set(handle, { context });
    try {
      return await work(handle);
    } catch (error) {
      // The hosts know the user's refusal by its class, so the very same error must reach them.
      throw this.#running.get(handle)?.refusal ?? error;
    } finally {
      this.#running.delete(handle);
    }
  }

  /**
   * Does something that the host may refuse. If the tool then fails, it fails with that refusal.
   * @template Result
   * @param {string} handle
   * @param {(context: Context) => Promise<Result>} action
   */
  async onBehalf(handle, action) {
    const call = this.#running.get(handle);
    if (!call) throw new Error("The tool call has ended.");
    try {
      return await action(call.context);
    } catch (error) {
      call.refusal = error;
      throw error;
    }
  }
}

/**
 * A tool may wrap another call, as `mcp` wraps `shop_empty`. The plugins after Tare are shown that inner call in their
 * hooks, so that they can refuse or change it as they would without Tare.
 */
export class InnerCalls {
  #relay;
  /** Tare's own, once they are known. @type {Tool[]} */
  tools = [];
  /** @type {Recent<string, InnerCall & {written: string}>} */
  #calls = new Recent(MAX_INNER_CALLS);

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
    this.#calls.set(key, call);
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
