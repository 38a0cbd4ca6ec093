// Tells the line of calls what happens on OpenCode 1. Its hooks name no reply, so a session has one line at a time.
import { Line, newLines } from "../order.js";

/**
 * @import { Event } from "@opencode-ai/sdk"
 * @import { EffectOf } from "../order.js"
 */

/** A slash command's subagent, which no model called, and a call inside `execute`, which has its turn already. */
const OUTSIDE_THE_REPLY = /^prt_|\/\d+$/;
/** GitLab's workflow models call the tools from within the provider, in no reply. handlers/steps promises them no order. */
const RUNS_ITS_OWN_CALLS = "duo-workflow";
/** An abort ends a running subagent or command a moment before the session says so. The next call must not start then. */
const ABORTED = /^Task cancelled$|User aborted the command\n<\/shell_metadata>$/;

export class Order {
  #lines = newLines();
  #effectOf;

  /** @param {EffectOf} effectOf */
  constructor(effectOf) {
    this.#effectOf = effectOf;
  }

  /** @param {{sessionID: string, callID: string}} call @param {string} tool as the model named it @param {{id: string}} model */
  async turn({ sessionID, callID }, tool, model) {
    if (OUTSIDE_THE_REPLY.test(callID) || model.id.startsWith(RUNS_ITS_OWN_CALLS)) return;
    await this.#lines.use(sessionID, () => new Line()).turn(callID, this.#effectOf(sessionID, tool, callID));
  }

  /** @param {Event} event */
  note(event) {
    if (event.type === "message.part.updated" && event.properties.part.type === "tool") {
      this.#noteCall(event.properties.part);
    }
    // The plugin's types are older than these events.
    const { type, properties } = /** @type {{type: string, properties: any}} */ (event);
    if (type === "question.rejected" || (type === "permission.replied" && properties.reply === "reject")) {
      this.#lines.get(properties.sessionID)?.refuse();
    } else if (type === "session.status" && properties.status.type === "busy") {
      // The host says so before each request.
      this.#lines.take(properties.sessionID)?.stop();
    } else if (type === "session.status") {
      // An abort or a retry ends no hook. The line stays, to stop a call that an earlier plugin still holds.
      this.#lines.get(properties.sessionID)?.stop();
    }
  }

  /** @param {import("@opencode-ai/sdk").ToolPart} part */
  #noteCall({ sessionID, callID, tool, state, metadata }) {
    // A call whose arguments are still arriving may never be made.
    if (state.status === "pending") return;
    const line = this.#lines.use(sessionID, () => new Line());
    // A call that names no tool, or whose arguments cannot be read, becomes one of `invalid`, which succeeds.
    const isInvalid = tool === "invalid";
    const isDone = state.status === "completed" || metadata?.providerExecuted;
    const end = isInvalid || state.status === "error" ? "failed" : isDone ? "done" : undefined;
    if (state.status !== "running" && ABORTED.test(state.status === "error" ? state.error : state.output)) line.stop();
    line.place(callID, this.#effectOf(sessionID, isInvalid ? String(state.input.tool) : tool), end);
  }
}
