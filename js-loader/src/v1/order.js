// Tells the line of calls what happens on OpenCode 1. Its hooks name no reply, so a session has one line at a time.
import { Lines } from "../order.js";

/**
 * @import { Event } from "@opencode-ai/sdk"
 * @import { EffectOf } from "../order.js"
 */

/** A slash command's subagent, which no model called, and a call inside `execute`, which has its turn already. */
const OUTSIDE_THE_REPLY = /^prt_|\/\d+$/;
/** An abort ends a running subagent or command a moment before the session says so. The next call must not start then. */
const ABORTED = /^Task cancelled$|User aborted the command\n<\/shell_metadata>$/;

export class Order {
  #lines = new Lines();
  #effectOf;

  /** @param {EffectOf} effectOf */
  constructor(effectOf) {
    this.#effectOf = effectOf;
  }

  /** @param {{sessionID: string, callID: string}} call @param {string} tool as the model named it */
  async turn({ sessionID, callID }, tool) {
    if (OUTSIDE_THE_REPLY.test(callID)) return;
    await this.#lines.of(sessionID).turn(callID, this.#effectOf(sessionID, tool, callID));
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
      this.#lines.close(properties.sessionID);
    } else if (type === "session.status") {
      // An abort or a retry ends no hook. The line stays, to stop a call that an earlier plugin still holds.
      this.#lines.get(properties.sessionID)?.stop();
    }
  }

  /** @param {import("@opencode-ai/sdk").ToolPart} part */
  #noteCall({ sessionID, callID, tool, state, metadata }) {
    // A call whose arguments are still arriving may never be made.
    if (state.status === "pending") return;
    const line = this.#lines.of(sessionID);
    // A call that names no tool, or whose arguments cannot be read, becomes one of `invalid`, which succeeds.
    const isInvalid = tool === "invalid";
    line.place(callID, this.#effectOf(sessionID, isInvalid ? String(state.input.tool) : tool));
    if (state.status !== "running" && ABORTED.test(state.status === "error" ? state.error : state.output)) line.stop();
    if (isInvalid || state.status === "error") line.end(callID, "failed");
    else if (state.status === "completed" || metadata?.providerExecuted) line.end(callID, "done");
  }
}
