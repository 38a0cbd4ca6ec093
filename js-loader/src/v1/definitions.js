// OpenCode 1 shows tool definitions one at a time, with no session, no model and mostly no schema. This finds them.
import { Recent, within } from "../common.js";

/**
 * @import { Relay } from "../relay.js"
 * @import { ModelRef } from "../protocol.js"
 * @import { Offers } from "./tools.js"
 * @import { Client } from "./services.js"
 * @typedef {{description: string, jsonSchema?: unknown}} Output
 */

/** Between them, these are offered every built-in tool: the host picks its editing tools by the model's id. */
const SAMPLE_MODELS = ["gpt-5", "other"];
const LIST_MS = 5000;
const MAX_SESSIONS = 256;

export class Definitions {
  #client;
  #relay;
  #offers;
  /** The latest top-level session, whose model the texts follow. */
  #lead = { session: "", model: { provider: "", id: "" } };
  /** @type {Map<string, unknown>} */
  #schemas = new Map();
  /** @type {Promise<unknown> | undefined} */
  #listed;
  #listing = false;
  /** When each tool was last shown, and when each session last made a request, on one counter. */
  #clock = 0;
  /** Each `output` is the host's own object, which later plugins may still change. @type {Map<string, {at: number, output: Output}>} */
  #shown = new Map();
  /** @type {Recent<string, number>} */
  #requested = new Recent(MAX_SESSIONS);

  /** @param {Client} client @param {Relay} relay @param {Offers} offers */
  constructor(client, relay, offers) {
    this.#client = client;
    this.#relay = relay;
    this.#offers = offers;
  }

  /** @param {string} session @param {ModelRef | undefined} model of a top-level session */
  async beginTurn(session, model) {
    if (model) this.#lead = { session, model };
    // Every turn waits here, so no real request can be mistaken for the listing.
    await this.#list();
    this.#requested.set(session, this.#clock);
  }

  /** @param {string} name @param {Output} output */
  async define(name, output) {
    if (this.#listing || name === "invalid") return;
    await this.#list();
    const own = this.#offers.schemaOf(name);
    if (own) output.jsonSchema = own;
    this.#shown.set(name, { at: ++this.#clock, output });
    const stock = { name, description: output.description, schema: output.jsonSchema ?? this.#schemas.get(name) };
    const request = { ...this.#lead, ...this.#offers.owners, agent: "", turn: "", tools: [] };
    const [slim] = await this.#relay.define({ ...request, kind: "main" }, [stock]);
    if (!slim) return;
    output.description = slim.description;
    if (slim.schema) output.jsonSchema = structuredClone(slim.schema);
  }

  /** The tools shown since the session's last request. Another session's may be among them. @param {string} session */
  offeredTo(session) {
    const since = this.#requested.get(session) ?? 0;
    this.#requested.set(session, this.#clock);
    const shown = [...this.#shown].filter(([, { at }]) => at > since).map(([name]) => name);
    return [...new Set([...shown, ...this.#offers.names()])];
  }

  /** The named tools as every plugin has left them. @param {string[]} names */
  asSent(names) {
    return names.map((name) => {
      const { description = "", jsonSchema } = this.#shown.get(name)?.output ?? {};
      return { name, description, schema: jsonSchema };
    });
  }

  /** The host's listing has the schemas, but it runs the hook again for each tool. */
  #list() {
    this.#listed ??= (async () => {
      this.#listing = true;
      for (const model of SAMPLE_MODELS) {
        const listing = this.#client.tool.list({ query: { provider: "opencode", model } }).catch(() => {});
        const tools = (await within(LIST_MS, listing))?.data ?? [];
        for (const { id, parameters } of tools) this.#schemas.set(id, parameters);
        await this.#offers.learn(tools);
      }
    })().finally(() => {
      this.#listing = false;
    });
    return this.#listed;
  }
}
