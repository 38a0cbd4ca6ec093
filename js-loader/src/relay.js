// What both adapters call: each method asks the binary, and has an answer for when the binary has none.
import { createHash } from "node:crypto";
import { Additions } from "./additions.js";
import { Recent, spliced } from "./common.js";
import { DefinitionMemos, Prompts } from "./head.js";
import { inFull, Mirror } from "./mirror.js";
import { standbyFiles } from "./standby.js";

/**
 * @import { Link } from "./link.js"
 * @import { Definition, EventParams, ModelRef, Neighbours, Request } from "./protocol.js"
 * @import { Message } from "./shown.js"
 */

/**
 * @typedef {object} Session
 * @property {boolean} untouched It was first seen before any binary had answered, and stays as the host makes it.
 * @property {boolean} [resumed] That holds only for its head, since an earlier run has pruned its history.
 * @property {Set<string>} missed The definitions that it was sent as stock for lack of an answer. They stay so.
 * @property {Request} [request] The latest one with a history.
 * @property {Prompts} prompts
 * @property {Map<string, Promise<number>>} without By model, the savings that its head goes without because the provider
 *   refuses them. The binary is asked once, so that the head stays the same.
 * @property {Set<string>} readBack The messages of which the binary knows what later plugins made.
 * @property {string} [head] A hash of the last head that the binary was shown.
 */

/** What a session was sent is small, and is remembered for this many. */
const MAX_SESSIONS = 1024;
/** The copy of its history is large, and is kept for the latest few. The others have their standby files. */
const MAX_MIRRORS = 32;

/** @param {ModelRef} model */
const routeOf = ({ provider, id }) => `${provider}/${id}`;

export class Relay {
  additions = new Additions();
  /** @type {Recent<string, Session>} */
  #sessions = new Recent(MAX_SESSIONS);
  /** @type {Recent<string, Mirror>} */
  #mirrors = new Recent(MAX_MIRRORS);
  #definitions = new DefinitionMemos();
  /** The binary's verdict on the latest error, which the next request must wait for. @type {Promise<unknown> | undefined} */
  #verdict;

  /** @param {Link} link */
  constructor(link) {
    this.link = link;
  }

  /** The latest request of a session, as far as it is known. @param {string} session @returns {Request} */
  requestOf(session) {
    const unknown = { session, agent: "", model: { provider: "", id: "" }, turn: "", tools: [] };
    return this.#sessions.get(session)?.request ?? { ...unknown, kind: "main" };
  }

  /** Returns each tool's new definition, or null where it stays. @param {Request} request @param {Definition[]} tools */
  async define(request, tools) {
    if (!this.#wants("define", request.session)) return tools.map(() => null);
    const missed = request.session === "" ? new Set() : this.#session(request.session).missed;
    return this.#definitions.edit(this.link, await this.#onRoute(request), tools, missed);
  }

  /**
   * Returns the edited entries followed by the edited updates, and whether later plugins must leave them so.
   * @param {Request} request
   * @param {string[]} entries
   * @param {string[]} updates
   */
  async system(request, entries, updates = []) {
    if (!this.#wants("system", request.session)) return { texts: [...entries, ...updates], final: false };
    const onRoute = await this.#onRoute(request);
    return this.#session(request.session).prompts.edit(this.link, onRoute, entries, updates);
  }

  /**
   * Edits the results in `messages`, through their `write` functions, and marks the steps to leave out as `folded`.
   * @param {Request} request
   * @param {Message[]} messages
   */
  async history(request, messages) {
    const id = request.session;
    const session = this.#session(id);
    session.request = request;
    if (session.untouched) session.resumed ??= this.link.standsBy && standbyFiles(id, messages).length > 0;
    if (!this.#wants("history", id)) return;
    const mirror = this.#mirrors.use(id, () => new Mirror((call) => this.additions.take(id, call)));
    await mirror.edit(this.link, await this.#onRoute(request), messages);
  }

  /**
   * Shows the binary how the messages of a session's latest request went out, each of them once.
   * @param {string} session @param {Neighbours} neighbours as they are known by now
   * @param {string[]} handedOn the ids of the messages that later plugins were given
   * @param {Message[]} left what they have made of them
   */
  async readBack(session, neighbours, handedOn, left) {
    const { request, readBack } = this.#session(session);
    if (!request || !this.#wants("history", session)) return;
    request.neighbours = neighbours;
    const unread = new Set(handedOn.filter((id) => !readBack.has(id)));
    const messages = left.filter(({ id }) => unread.delete(id)).map((message) => inFull(message));
    try {
      await this.link.call("readBack", { session, neighbours, messages, dropped: [...unread] });
      for (const { id } of messages) readBack.add(id);
    } catch {} // The next request tries again, and until then nothing is quoted from them.
  }

  /** Such a session must not be offered Tare's tools either. Ask after `history`. @param {string} session */
  leavesAlone(session) {
    const { untouched, resumed } = this.#session(session);
    return untouched && !resumed;
  }

  /**
   * Returns what a summariser must be told besides the history, or "". Without an answer, that is the indexes as sent.
   * @param {Request} request
   */
  async brief(request) {
    if (!this.#wants("history", request.session)) return "";
    const brief = await this.link.call("brief", request, { vital: true }).catch(() => {});
    if (typeof brief === "string") return brief;
    // They were sent for other plugins to look at, and no plugin looks at the brief.
    return request.neighbours ? "" : (this.#mirrors.get(request.session)?.indexes ?? []).join("\n\n");
  }

  /**
   * Shows the binary the head of a session's latest request as every plugin has left it, unless it has seen that.
   * @param {string} session @param {string[]} system @param {Definition[]} tools
   */
  headSent(session, system, tools) {
    if (!this.#wants("history", session)) return;
    const known = this.#session(session);
    const head = JSON.stringify([this.link.generation, known.request?.agent, system, tools]);
    const hash = createHash("sha256").update(head).digest("base64");
    if (hash !== known.head) this.link.notify("headSent", { session, system, tools });
    known.head = hash;
  }

  /** Throws the reason if a call of one of the host's tools is refused. @param {string} session @param {string} tool @param {unknown} args */
  async guard(session, tool, args) {
    // A key that starts with * is for any tool whose arguments hold the text after it.
    const covers = (/** @type {string} */ key) =>
      key === tool || (key.startsWith("*") && JSON.stringify(args ?? null).includes(key.slice(1)));
    if (!this.link.manifest?.guards.some(covers)) return;
    const refusal = await this.link.call("guard", { request: this.requestOf(session), tool, args }).catch(() => "");
    if (refusal && typeof refusal === "string") throw new Error(refusal);
  }

  /**
   * Returns what a call of one of the host's tools yields.
   * @param {string} session
   * @param {{tool: string, args: unknown, output: string, failed?: boolean}} call
   */
  async filter(session, call) {
    if (!this.link.manifest?.filters.includes(call.tool)) return call.output;
    try {
      return spliced(call.output, await this.link.call("filter", { request: this.requestOf(session), ...call }));
    } catch {
      return call.output;
    }
  }

  /** The savings that a session's head goes without. @param {string} session @param {ModelRef} model */
  async without(session, model) {
    if (session === "" || !this.#wants("system", session)) return 0;
    await this.#verdict;
    const { without } = this.#session(session);
    const ask = () => this.link.call("without", { session, model }).catch(() => 0);
    if (!without.has(routeOf(model))) without.set(routeOf(model), ask());
    return Number(await without.get(routeOf(model))) || 0;
  }

  /**
   * Shows the binary a provider's error, and returns whether the request is now worth making again.
   * @param {string} session @param {{status?: number, reason: string, canRetry: boolean}} failure
   */
  async refused(session, failure) {
    const known = this.#sessions.get(session);
    if (!known?.request || !this.#wants("history", session)) return false;
    const { model } = known.request;
    const verdict = this.link.call("refused", { session, ...failure }).then(({ retry, without }) => {
      if (typeof without === "number") {
        known.without.set(routeOf(model), Promise.resolve(without));
        known.prompts = new Prompts();
      }
      return retry === true;
    });
    this.#verdict = verdict.catch(() => false);
    return this.#verdict;
  }

  /** @param {Request} request @returns {Promise<Request>} */
  async #onRoute(request) {
    return { ...request, without: await this.without(request.session, request.model) };
  }

  /** @param {Partial<EventParams> & Pick<EventParams, "kind" | "session">} event */
  event(event) {
    // OpenCode 2 sends the events of every project. Only a deletion matters for a session that was not seen here.
    if (event.kind === "deleted") {
      this.#sessions.delete(event.session);
      this.#mirrors.delete(event.session);
    } else if (!this.#sessions.has(event.session)) return;
    if (this.link.manifest?.events.includes(event.kind)) this.link.notify("event", event);
  }

  /** @param {string} hook @param {string} session */
  #wants(hook, session) {
    if (session !== "" && this.#session(session).untouched) return hook === "history" && !this.leavesAlone(session);
    return Boolean(this.link.manifest?.hooks.includes(hook));
  }

  /** @param {string} id */
  #session(id) {
    return this.#sessions.use(id, () => ({
      untouched: !this.link.manifest,
      missed: new Set(),
      readBack: new Set(),
      prompts: new Prompts(),
      without: new Map(),
    }));
  }
}
