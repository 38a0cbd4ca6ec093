// What both adapters do for Tare's own tools: name them, run their calls, and show other plugins what those wrap.
//
// A tool may wrap another call, as `mcp` wraps `shop_empty`. The plugins after Tare are shown that inner call in their
// hooks, so that they can refuse or change it as they would without Tare.
import { Recent } from "./common.js";
import { Down } from "./watchdog.js";

/**
 * @import { Relay } from "./relay.js"
 * @import { InnerCall, Request, Tool } from "./protocol.js"
 * @typedef {Required<Pick<Request, "renamed" | "foreign">>} Owners A tool's name does not show who owns it.
 */

/** The hosts do not say when a call has been refused, so the oldest are forgotten. */
const MAX_INNER_CALLS = 256;

/**
 * Returns the name to offer one of Tare's tools under: `recall`, or `tare_recall` if that is taken.
 * @param {string} name @param {string[]} taken @returns {string}
 */
export const freeName = (name, taken) => (taken.includes(name) ? freeName(`tare_${name}`, taken) : name);

/** @template Context the host's own object for a running call */
export class OwnTools {
  /** As the binary gave them at the start. @type {Tool[]} */
  all = [];
  #relay;
  /** By handle, for the services that act on their behalf. @type {Map<string, {context: Context, refusal?: unknown}>} */
  #running = new Map();
  #count = 0;
  /** By session and call. @type {Recent<string, InnerCall & {written: string}>} */
  #inner = new Recent(MAX_INNER_CALLS);

  /** @param {Relay} relay */
  constructor(relay) {
    this.#relay = relay;
  }

  /** Returns the tool that a session is offered under a name, if it is Tare's. @param {string} session @param {string} name */
  named(session, name) {
    const { renamed = {} } = this.#relay.requestOf(session);
    return this.all.find((tool) => name === (renamed[tool.name] ?? tool.name));
  }

  /**
   * Has the binary answer a call.
   * @param {Context} context
   * @param {{session: string, id: string, agent: string, tool: string, args: unknown}} call
   * @param {AbortSignal} signal
   */
  async run(context, { session, id, agent, tool, args }, signal) {
    const request = { ...this.#relay.requestOf(session), agent };
    const inner = this.innerCall(session, id);
    // The inner arguments cross only if a plugin has changed them.
    const innerArgs = inner && JSON.stringify(inner.args) !== inner.written ? inner.args : undefined;
    const handle = String(++this.#count);
    this.#running.set(handle, { context });
    try {
      const params = { request, tool, args, innerArgs, handle };
      const result = await this.#relay.link.call("tool", params, { slow: true, signal }).catch(explain(request, tool));
      this.#relay.additions.note(session, id, result.text, { isOwn: true });
      return result;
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
   * @param {string} handle @param {(context: Context) => Promise<Result>} action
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

  /**
   * Returns the call to show in place of one, if there is any. Without the binary it throws, since a call that the
   * guards have not seen must not run.
   * @param {string} session @param {string} id @param {string} name @param {unknown} args
   */
  async unwrap(session, id, name, args) {
    this.takeInnerCall(session, id); // some providers reuse ids
    const own = this.named(session, name);
    if (!own?.wraps) return;
    const [request, tool] = [this.#relay.requestOf(session), own.name];
    const asked = this.#relay.link.call("unwrap", { request, tool, args }, { slow: true });
    const inner = await asked.catch(explain(request, tool));
    if (inner) this.#inner.set(`${session} ${id}`, { ...inner, written: JSON.stringify(inner.args) });
    return this.innerCall(session, id);
  }

  /** @param {string} session @param {string} id */
  innerCall(session, id) {
    return this.#inner.get(`${session} ${id}`);
  }

  /** Returns the inner call of one that has ended. @param {string} session @param {string} id */
  takeInnerCall(session, id) {
    return this.#inner.take(`${session} ${id}`);
  }
}

/** Says in the model's terms why a call got no answer. @param {Request} request @param {string} tool @returns {(error: unknown) => never} */
const explain = (request, tool) => (error) => {
  if (!(error instanceof Down)) throw error;
  throw new Error(
    `${request.renamed?.[tool] ?? tool} gave no result, because Tare's binary ${error.message}. It is being restarted: ` +
      "try again shortly, or go on without it. If the call changes something, first check whether it did.",
  );
};
