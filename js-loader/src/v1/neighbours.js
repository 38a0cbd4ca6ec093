// Whether another plugin has its turn with the history after Tare, on OpenCode 1.
//
// The host keeps its plugins' hooks to itself. But it hands them all one object, and never looks at that again: it
// goes on with its own array. So whoever takes the messages from that object after Tare's turn is a later plugin.
import { Recent } from "../common.js";
import { shownOf } from "./history.js";

/**
 * @import * as protocol from "../protocol.js"
 * @import { Relay } from "../relay.js"
 * @import { HostMessage } from "./history.js"
 */

/** A request that is aborted between two hooks is never read back. */
const MAX_LEAVING = 32;

export class Neighbours {
  /** @type {protocol.Neighbours} */
  known = "";
  /** By session, the host's own array and the ids that it held after Tare's turn. @type {Recent<string, {messages: HostMessage[], handedOn: string[]}>} */
  #leaving = new Recent(MAX_LEAVING);
  #relay;

  /** @param {Relay} relay */
  constructor(relay) {
    this.#relay = relay;
  }

  /** @param {readonly string[]} plugins all that the host loads, in order */
  configure(plugins) {
    const last = plugins.at(-1) ?? "";
    const isOurs =
      /^opencode-tare(@|$)/.test(last) || import.meta.url.startsWith(last.replace(/(\/server\.js|\/)?$/, "/"));
    if (plugins.length > 1) this.known = isOurs ? "before" : "unsure";
  }

  /** Call this at the end of Tare's turn. @param {string} session @param {{messages: HostMessage[]}} output */
  handOn(session, output) {
    if (this.known === "") return;
    let { messages } = output;
    const leaving = { messages, handedOn: messages.map(({ info }) => info.id) };
    this.#leaving.set(session, leaving);
    Object.defineProperty(output, "messages", {
      get: () => {
        if (this.#leaving.get(session) === leaving) this.known = "after";
        return messages;
      },
      set: (other) => {
        messages = other;
      },
    });
  }

  /** Call this once every plugin has had its turn. @param {string} session */
  async readBack(session) {
    const leaving = this.#leaving.get(session);
    this.#leaving.delete(session);
    if (!leaving) return;
    if (this.known === "unsure") this.known = "before";
    // A request that was made while it was unsure has told the binary nothing for certain.
    if (this.known === "after" || this.#relay.requestOf(session).neighbours === "unsure") {
      await this.#relay.readBack(session, this.known, leaving.handedOn, shownOf(leaving.messages));
    }
  }
}
