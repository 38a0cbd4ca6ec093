// A side call in OpenCode 1: one prompt to a hidden agent, in a child session that is deleted afterwards.
import { usageOf } from "../host.js";
import { dataOf } from "./services.js";

/**
 * @import { Config } from "@opencode-ai/plugin"
 * @import { ModelRef } from "../protocol.js"
 * @import { Client } from "./services.js"
 */

export const SIDE_AGENT = "tare";
const TITLE = "Tare: pruning analysis";
/** The host retries a failing provider without end. */
const LIMIT_MS = 90_000;

/** It is a primary agent because even a hidden subagent is listed in the task tool. @param {Config} config */
export function addSideAgent(config) {
  const agent = { mode: "primary", hidden: true, prompt: "Answer as the message asks.", permission: { "*": "deny" } };
  config.agent = { ...config.agent, [SIDE_AGENT]: Object(agent) };
}

/** @param {Client} client */
export function generateService(client) {
  /** @param {{session: string, model: ModelRef, prompt: string}} params */
  return async ({ session, model, prompt }) => {
    // A host that exited in mid-call has left its child session behind.
    for (const { id, title } of await dataOf(client.session.children({ path: { id: session } }))) {
      if (title === TITLE) await client.session.delete({ path: { id } });
    }
    const { id } = await dataOf(client.session.create({ body: { parentID: session, title: TITLE } }));
    const deadline = setTimeout(() => client.session.abort({ path: { id } }).catch(() => {}), LIMIT_MS).unref();
    try {
      const body = { agent: SIDE_AGENT, model: { providerID: model.provider, modelID: model.id } };
      const { info, parts } = await dataOf(
        client.session.prompt({ path: { id }, body: { ...body, parts: [{ type: "text", text: prompt }] } }),
      );
      // The rest of an error may hold the response's headers.
      if (info.error) throw new Error(Object(info.error.data).message || info.error.name);
      return {
        text: parts.map((part) => (part.type === "text" ? part.text : "")).join(""),
        usage: usageOf(info.tokens),
      };
    } finally {
      clearTimeout(deadline);
      await client.session.delete({ path: { id } });
    }
  };
}
