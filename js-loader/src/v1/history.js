// OpenCode 1's messages, in the protocol's vocabulary, and which of its histories is one to be summarised.
import { removeFrom, usageOf } from "../host.js";

/**
 * @import { Hooks } from "@opencode-ai/plugin"
 * @import { Call, Message } from "../shown.js"
 * @typedef {Parameters<NonNullable<Hooks["experimental.chat.messages.transform"]>>[1]["messages"][number]} HostMessage
 * @typedef {Extract<HostMessage["parts"][number], {type: "tool"}>} ToolPart
 */

/**
 * Has `edit` change the results and mark the steps to fold, and then takes those steps out.
 * @param {HostMessage[]} messages
 * @param {(messages: Message[]) => Promise<void>} edit
 */
export async function editHistory(messages, edit) {
  /** @type {HostMessage[]} */
  const sent = [];
  /** @type {Message[]} */
  const translated = [];
  // One pass, since a long history lies spread over megabytes, and reaching a message costs more than reading it.
  for (const message of messages) {
    if (!isSent(message)) continue;
    sent.push(message);
    translated.push(new ShownMessage(message));
  }
  await edit(translated);
  removeFrom(messages, new Set(sent.filter((_, i) => translated[i].folded)));
}

/** @param {HostMessage[]} messages @returns {Message[]} */
export const shownOf = (messages) => messages.filter(isSent).map((message) => new ShownMessage(message));

/** The host drops a failed step, unless the user aborted it. @param {HostMessage} message */
const isSent = ({ info }) => info.role === "user" || !info.error || info.error.name === "MessageAbortedError";

/** @implements {Message} */
class ShownMessage {
  #source;

  /** @param {HostMessage} source */
  constructor(source) {
    const { info, parts } = source;
    this.#source = source;
    this.id = info.id;
    this.completed = info.role === "assistant" ? info.time?.completed : undefined;
    this.text = "";
    /** @type {Call[]} */
    this.calls = [];
    for (const part of parts) {
      if (part.type === "tool") this.calls.push(new ShownCall(part));
      else if (part.type === "text" && !(part.ignored && info.role === "user"))
        this.text += (this.text && "\n") + part.text;
    }
  }

  details() {
    const { info, parts } = this.#source;
    const thinking = parts.reduce((sum, part) => sum + (part.type === "reasoning" ? part.text.length || 1 : 0), 0);
    const common = { role: info.role, created: info.time?.created, thinking };
    if (info.role === "user") return common;
    const model = { provider: info.providerID, id: info.modelID };
    return { ...common, model, usage: usageOf(info.tokens), summary: info.summary };
  }
}

/** @implements {Call} */
class ShownCall {
  #part;
  /** The state as the host made it. `write` puts another in its place, in case the host still holds this one. */
  #state;

  /** @param {ToolPart} part */
  constructor(part) {
    const result = resultIn(part.state);
    this.#part = part;
    this.#state = part.state;
    this.id = part.callID;
    this.output = result ?? "";
    this.fixed = result === undefined || undefined;
  }

  details() {
    const state = this.#state;
    const common = { tool: this.#part.tool, input: state.input, failed: state.status !== "completed" || undefined };
    if (this.fixed) return common;
    if (state.status !== "completed") return { ...common, ended: Object(state).time?.end };
    const media = state.attachments?.map(({ mime, url }) => ({ mime, url }));
    const exit = Number.isSafeInteger(state.metadata?.exit) ? Number(state.metadata.exit) : undefined;
    const created = state.metadata?.exists === false || undefined;
    return { ...common, ended: state.time?.end, media, exit, created };
  }

  /** @param {string} text @param {boolean} dropMedia */
  write(text, dropMedia) {
    const state = this.#state;
    if (state.status === "error") this.#part.state = { ...state, error: text };
    if (state.status !== "completed") return;
    this.#part.state = dropMedia ? { ...state, output: text, attachments: [] } : { ...state, output: text };
  }
}

/** Returns nothing where the host sends words of its own in the result's place. @param {ToolPart["state"]} state */
function resultIn(state) {
  if (state.status === "completed" && !state.time?.compacted) return state.output;
  if (state.status === "error" && !state.metadata?.interrupted) return state.error;
}

/** @typedef {{context: string[], prompt?: string}} Instructions What the summariser is asked. */

/** The host announces a compaction in one hook, and shows the history to be summarised in the next. */
export class Compactions {
  /** @type {Map<string, {instructions: Instructions, brief: string}>} */
  #announced = new Map();

  /** @param {string} session @param {Instructions} instructions @param {string} brief the binary's */
  begin(session, instructions, brief) {
    this.#announced.set(session, { instructions, brief });
    if (brief) instructions.context.push(brief);
    addToOwnPrompt(instructions, brief);
  }

  /** Reports whether the session's next history is the one to be summarised. @param {string} session */
  take(session) {
    const announced = this.#announced.get(session);
    // Plugins listed after Tare have had their turn by now.
    if (announced) addToOwnPrompt(announced.instructions, announced.brief);
    return this.#announced.delete(session);
  }
}

/** The host drops the context if a plugin supplies a whole prompt. @param {Instructions} instructions @param {string} brief */
function addToOwnPrompt(instructions, brief) {
  if (instructions.prompt && !instructions.prompt.includes(brief)) instructions.prompt += `\n\n${brief}`;
}
