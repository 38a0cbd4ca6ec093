// A side call in OpenCode 1: one prompt to the agent that the binary names, in a child session that is deleted afterwards.
import { usageOf } from "../host.js";
import { dataOf } from "./services.js";

/**
 * @import { Config } from "@opencode-ai/plugin"
 * @import { ModelRef, SideAgent } from "../protocol.js"
 * @import { Client } from "./services.js"
 */

/**
 * Other plugins look a session up some time after it has gone idle. If it is gone by then, they cannot see that it was
 * a child, and tell the user that the work is finished.
 */
const LINGER_MS = 30_000;

export class SideCalls {
  #client;
  /** @type {SideAgent | null | undefined} */
  #agent;
  #isWatched = false;
  /** The sessions that have answered and are yet to be deleted. @type {Set<string>} */
  #lingering = new Set();

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {Config} config @param {SideAgent | null | undefined} agent */
  configure(config, agent) {
    this.#agent = agent;
    this.#isWatched = (config.plugin?.length ?? 0) > 1;
    if (agent) config.agent = { ...config.agent, [agent.name]: agent.settings };
  }

  /** Side calls come through the hooks too, and are left alone. @param {string} agent */
  areMadeBy(agent) {
    return Boolean(this.#agent) && agent === this.#agent?.name;
  }

  /** @param {{session: string, model: ModelRef, prompt: string}} params */
  generate = async ({ session, model, prompt }) => {
    if (!this.#agent) throw new Error("OpenCode was started without an agent for side calls.");
    const { name, sessionTitle, limitMS } = this.#agent;
    const sessions = this.#client.session;
    // A host that exited too soon has left its child session behind.
    for (const { id, title } of await dataOf(sessions.children({ path: { id: session } }))) {
      if (title === sessionTitle && !this.#lingering.has(id)) await sessions.delete({ path: { id } });
    }
    const { id } = await dataOf(sessions.create({ body: { parentID: session, title: sessionTitle } }));
    const deadline = setTimeout(() => sessions.abort({ path: { id } }).catch(() => {}), limitMS).unref();
    try {
      const body = { agent: name, model: { providerID: model.provider, modelID: model.id } };
      const { info, parts } = await dataOf(
        sessions.prompt({ path: { id }, body: { ...body, parts: [{ type: "text", text: prompt }] } }),
      );
      // The rest of an error may hold the response's headers.
      if (info.error) throw new Error(Object(info.error.data).message || info.error.name);
      return {
        text: parts.map((part) => (part.type === "text" ? part.text : "")).join(""),
        usage: usageOf(info.tokens),
      };
    } finally {
      clearTimeout(deadline);
      if (this.#isWatched) this.#deleteLater(id);
      else await sessions.delete({ path: { id } });
    }
  };

  /** @param {string} id */
  #deleteLater(id) {
    this.#lingering.add(id);
    setTimeout(() => {
      this.#lingering.delete(id);
      this.#client.session.delete({ path: { id } }).catch(() => {}); // the next call tries again
    }, LINGER_MS).unref();
  }
}
