// Whether another plugin has its turn with the history after Tare, on OpenCode 1.
//
// The host keeps its plugins' hooks to itself. But it hands them all one object, and never looks at that again: it
// goes on with its own array. So whoever takes the messages from that object after Tare's turn is a later plugin.
import { shownOf } from "./history.js";

/**
 * @import * as protocol from "../protocol.js"
 * @import { Relay } from "../relay.js"
 * @import { HostMessage } from "./history.js"
 */

export class Neighbours {
  /** @type {protocol.Neighbours} */
  known = "";

  /** @param {readonly string[]} plugins all that the host loads, in order */
  configure(plugins) {
    const last = plugins.at(-1) ?? "";
    const isOurs =
      /^opencode-tare(@|$)/.test(last) || import.meta.url.startsWith(last.replace(/(\/server\.js|\/)?$/, "/"));
    if (plugins.length > 1) this.known = isOurs ? "before" : "unsure";
  }

  /**
   * Ends Tare's turn, and returns what to call once every plugin has had its own.
   * @param {Relay} relay @param {string} session @param {{messages: HostMessage[]}} output
   */
  handOn(relay, session, output) {
    if (this.known === "") return;
    const hostsOwn = output.messages;
    const handedOn = hostsOwn.map(({ info }) => info.id);
    let [messages, hasLeft] = [hostsOwn, false];
    Object.defineProperty(output, "messages", {
      get: () => {
        if (!hasLeft) this.known = "after";
        return messages;
      },
      set: (other) => {
        messages = other;
      },
    });
    return async () => {
      hasLeft = true;
      if (this.known === "unsure") this.known = "before";
      // A request that was made while it was unsure has told the binary nothing for certain.
      if (this.known === "after" || relay.requestOf(session).neighbours === "unsure") {
        await relay.readBack(session, this.known, handedOn, shownOf(hostsOwn));
      }
    };
  }
}
