// OpenCode 2's messages, in the protocol's vocabulary. Its requests carry no times, usage or parent, so those
// are fetched once per session and then followed through events.
import { Recent } from "../common.js";
import { removeFrom, usageOf } from "../host.js";

/**
 * @import { Message } from "../shown.js"
 * @import { Context } from "./services.js"
 * @import { SessionRequest } from "@opencode/plugin/promise/session"
 * @typedef {Pick<Message, "created" | "completed" | "model" | "usage" | "summary">} Facts
 * @typedef {SessionRequest["messages"][number]} HostMessage
 * @typedef {HostMessage["content"][number]} Part
 * @typedef {ReturnType<Context["event"]["subscribe"]> extends AsyncIterable<infer E> ? E : never} HostEvent
 */

const MAX_SESSIONS = 32;

export class Timeline {
  #ctx;
  /** @type {Recent<string, {parent?: string, first?: string, facts: Map<string, Facts>}>} */
  #sessions = new Recent(MAX_SESSIONS);

  /** @param {Context} ctx */
  constructor(ctx) {
    this.#ctx = ctx;
  }

  /** @param {SessionRequest} request */
  async parentOf({ sessionID }) {
    const known = this.#sessions.get(sessionID);
    return known ? known.parent : (await this.#ctx.session.get({ sessionID })).parentID;
  }

  /** @param {SessionRequest} request */
  async read({ sessionID, messages: sent }) {
    const known = this.#sessions.get(sessionID);
    // A history that starts anew has been compacted. The events of that, or of a step, may be behind.
    const isUnknown = (/** @type {HostMessage} */ { role, id = "" }) => role === "assistant" && !known?.facts.has(id);
    const current = known?.first === sent[0]?.id && !sent.some(isUnknown) ? known : undefined;
    const { facts } = current ?? (await this.#fetch(sessionID, sent[0]?.id));
    /** @type {Message[]} */
    const messages = [];
    /** Each of the host's messages that belongs to one of ours. System updates belong to none. @type {[HostMessage, Message][]} */
    const pieces = [];
    for (const piece of sent) {
      const { id = "", role, content } = piece;
      if (role === "user" || role === "assistant") {
        // A step is known by its time, so one that a plugin has made up gets none.
        if (!facts.has(id)) facts.set(id, role === "user" ? { created: Date.now() } : {});
        messages.push({ id, role, ...facts.get(id), text: "", thinking: 0, calls: [] });
      }
      const message = messages.at(-1);
      if (!message || role === "system") continue;
      pieces.push([piece, message]);
      for (const part of content) addPart(message, part);
    }
    const removeFolded = () =>
      removeFrom(sent, new Set(pieces.flatMap(([piece, { folded }]) => (folded ? piece : []))));
    return { messages, removeFolded };
  }

  /** @param {HostEvent} event */
  note(event) {
    if (event.type === "session.step.started") {
      const { sessionID, assistantMessageID, model, started } = event.data;
      const facts = { created: started, model: { provider: model.providerID, id: model.id } };
      this.#sessions.get(sessionID)?.facts.set(assistantMessageID, facts);
    } else if (event.type === "session.step.ended") {
      const { sessionID, assistantMessageID, tokens } = event.data;
      const facts = this.#sessions.get(sessionID)?.facts.get(assistantMessageID);
      if (facts) Object.assign(facts, { completed: event.created, usage: usageOf(tokens) });
    } else if (event.type === "session.deleted") {
      this.#sessions.delete(event.data.sessionID);
    }
  }

  /** @param {string} sessionID @param {string} [first] the id of the history's first message */
  async #fetch(sessionID, first) {
    const [info, stored] = await Promise.all([
      this.#ctx.session.get({ sessionID }),
      this.#ctx.session.context({ sessionID }),
    ]);
    /** @type {Map<string, Facts>} */
    const facts = new Map();
    for (const message of stored) {
      const step = message.type === "assistant" && {
        completed: message.time.completed,
        model: { provider: message.model.providerID, id: message.model.id },
        usage: usageOf(message.tokens),
      };
      facts.set(message.id, { created: message.time.created, summary: message.type === "compaction", ...step });
    }
    const session = { parent: info.parentID, first, facts };
    this.#sessions.set(sessionID, session);
    return session;
  }
}

/** Results follow in messages of their own, and are joined to the step that called them. @param {Message} message @param {Part} part */
function addPart(message, part) {
  if (part.type === "text") message.text += (message.text && "\n") + part.text;
  else if (part.type === "reasoning") message.thinking = (message.thinking ?? 0) + (part.text.length || 1);
  else if (part.type === "tool-call")
    message.calls.push({ id: part.id, tool: part.name, input: part.input, output: "", fixed: true });
  else if (part.type === "tool-result" && !part.providerExecuted) {
    const call = message.calls.find(({ id, fixed }) => id === part.id && fixed);
    const result = resultOf(part);
    if (call && result) Object.assign(call, result, { fixed: undefined, ended: message.completed });
  } else if (part.type !== "tool-result" && message.role === "assistant") message.opaque = true;
}

/** @param {Extract<Part, {type: "tool-result"}>} part @returns {Partial<Message["calls"][number]> | undefined} */
function resultOf(part) {
  const { result } = part;
  const replace = (/** @type {unknown} */ value) => void Object.assign(part, { result: { ...result, value } });
  if (result.type === "content") {
    const files = result.value.filter((item) => item.type === "file");
    return {
      output: result.value.flatMap((item) => (item.type === "text" ? item.text : [])).join("\n"),
      media: files.map(({ mime, uri }) => ({ mime, url: uri })),
      write: (text, dropMedia) => replace([{ type: "text", text }, ...(dropMedia ? [] : files)]),
    };
  }
  if (result.type === "text" && typeof result.value === "string") return { output: result.value, write: replace };
  const failure = Object(result.value);
  if (result.type === "error" && typeof failure.error?.message === "string") {
    const write = (/** @type {string} */ message) => replace({ ...failure, error: { ...failure.error, message } });
    return { output: failure.error.message, failed: true, write };
  }
}
