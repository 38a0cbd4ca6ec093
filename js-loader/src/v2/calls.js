// What Tare does around a tool's call on OpenCode 2: it filters the result before the host stores it, and shows later
// plugins the call that one of its own tools wraps.
import { hostsPart } from "../additions.js";

/**
 * @import { InnerCall } from "../protocol.js"
 * @import { Relay } from "../relay.js"
 * @import { OwnTools } from "../tools.js"
 * @import { Error as ToolError, Result } from "@opencode/plugin/promise/tool"
 * @typedef {{sessionID: string, id: string, tool: string, input: unknown}} Call
 */

const SHELL_TRAILER = /^\n(?:Exited with code -?\d+|Killed by \w+|Timed out before completion)/;
/** The tools whose structured output repeats their text. */
const COPIED = ["shell", "webfetch"];

/**
 * @param {Relay} relay
 * @param {Call & ({status: "completed", result: Result} | {status: "error", error: ToolError})} event
 */
export async function takeResult(relay, event) {
  const { sessionID, id, tool, input: args } = event;
  if (event.status === "error") {
    const { message } = event.error;
    const text = await relay.filter(sessionID, { tool, args, output: message, failed: true });
    if (text !== message) event.error = Reflect.construct(event.error.constructor, [{ message: text }]);
    relay.additions.note(sessionID, id, text);
    return;
  }
  const { content = [], output } = event.result;
  const parts = typeof content === "string" ? [{ type: /** @type {const} */ ("text"), text: content }] : [...content];
  if (parts[0]?.type === "text") {
    const text = await relay.filter(sessionID, { tool, args, output: parts[0].text });
    if (text !== parts[0].text) {
      parts[0] = { type: "text", text };
      event.result = { ...event.result, content: parts };
    }
  }
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  const structured = Object(output);
  const copy = COPIED.includes(tool) && structured.status !== "running" ? structured.output : undefined;
  relay.additions.note(sessionID, id, hostsPart(text, copy, SHELL_TRAILER));
}

/**
 * The host runs whichever tool the event names after the last hook. So Tare's first hook puts the inner call there,
 * and a second, kept at the end of the line, puts the outer one back.
 */
export class InnerView {
  #tools;
  /** @type {WeakMap<Call, {inner: InnerCall, tool: string, input: unknown}>} */
  #shown = new WeakMap();

  /** @param {OwnTools<any>} tools */
  constructor(tools) {
    this.#tools = tools;
  }

  /**
   * The inner call decides what the outer one waits for. One that reaches no server is looked at again after the wait,
   * since an earlier call may have added that server, and no call must run that the guards have not seen.
   * @param {Call} event @param {() => unknown} awaitTurn
   */
  async showCall(event, awaitTurn) {
    await this.#unwrap(event);
    await awaitTurn();
    if (!this.#shown.has(event)) await this.#unwrap(event);
  }

  /** @param {Call} event */
  async #unwrap(event) {
    const { sessionID, id, tool, input } = event;
    const inner = await this.#tools.unwrap(sessionID, id, tool, input);
    if (!inner) return;
    this.#shown.set(event, { inner, tool, input });
    [event.tool, event.input] = [inner.tool, inner.args];
  }

  /** After a call the host reads only its result. @param {Call} event */
  showResult(event) {
    const inner = this.#tools.takeInnerCall(event.sessionID, event.id);
    if (inner) [event.tool, event.input] = [inner.tool, inner.args];
  }

  /** A call that a plugin has sent to another tool stays so. @param {Call} event */
  restore(event) {
    const outer = this.#shown.get(event);
    if (!outer || event.tool !== outer.inner.tool) return;
    outer.inner.args = event.input;
    [event.tool, event.input] = [outer.tool, outer.input];
  }
}
