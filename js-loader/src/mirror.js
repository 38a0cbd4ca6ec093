// Sends one session's history to the binary a change at a time, and keeps the edits that come back.
//
// The host shows the whole history at every step, and the binary holds a copy of what it was last shown:
//
//   step 1   shown A B       sent: keep 0, add A B     answer: the edits of A and B
//   step 2   shown A B C     sent: keep 2, add C       answer: those of C, and any that changed
//   step 3   shown A B C D   the binary is down        A, B and C get their last edits, and D is `missed`
//
// A new mirror, as after a restart of the host, has no last edits and takes those that the binary wrote down.
// Of the host's texts only those are kept that the next request needs to be compared with.
import { spliced } from "./common.js";
import { goesWhole, lastSent } from "./standby.js";

/**
 * @import { Link } from "./link.js"
 * @import { HistoryResult, Request, ResultEdit } from "./protocol.js"
 * @import { Call, Message } from "./shown.js"
 */

/**
 * @typedef {object} SeenResult
 * @property {string} id
 * @property {number} length
 * @property {string} [output] Unset while it is mostly cut or its step folded. Then its length has to do, which
 *   spares comparing megabytes that the model does not see at every step.
 * @property {boolean} [fixed]
 * @property {boolean} [missed] It first went out while the binary gave no answer.
 * @property {string[]} [foreign] What other plugins added to it.
 * @property {ResultEdit} [edit]
 */

/** @typedef {{id: string, text?: string, completed?: number, results: SeenResult[], folded?: boolean}} Seen */

/** The generation of no binary. */
const NOBODY = 0;

export class Mirror {
  /** @type {Seen[]} */
  #seen = [];
  /** The generation of the binary that holds a copy of #seen, and its number for that copy. */
  #heldBy = NOBODY;
  #revision = 0;
  /** @type {Promise<unknown>} */
  #previous = Promise.resolve();
  #additionsTo;

  /** @param {(call: Call) => string[] | undefined} additionsTo is asked about each new result, newest first */
  constructor(additionsTo) {
    this.#additionsTo = additionsTo;
  }

  /**
   * Edits the results in `messages` and marks the steps to fold. Without an answer, each is treated as it was last time.
   * @param {Link} link
   * @param {Request} request
   * @param {Message[]} messages
   */
  edit(link, request, messages) {
    const done = this.#previous.then(() => this.#edit(link, request, messages));
    this.#previous = done.catch(() => {});
    return done;
  }

  /** What was last written into the result before each run of folded steps, which ends with their index. */
  get indexes() {
    const carriers = this.#seen.filter(({ folded }, i) => !folded && this.#seen[i + 1]?.folded);
    return carriers.flatMap(({ results }) => results.at(-1)?.edit?.insert ?? []);
  }

  /** @param {Link} link @param {Request} request @param {Message[]} messages */
  async #edit(link, request, messages) {
    const firstChanged = messages.findIndex((message, i) => !isSame(this.#seen[i], message));
    const unchanged = firstChanged < 0 ? messages.length : firstChanged;
    const { seen, newResults } = this.#carryOver(messages, unchanged);
    for (const [result, call] of [...newResults].reverse()) result.foreign = this.#additionsTo(call) ?? result.foreign;
    let isWhole = false;
    try {
      await this.#ask(link, request, messages, seen, link.generation === this.#heldBy ? unchanged : 0);
    } catch {
      this.#heldBy = NOBODY;
      for (const result of newResults.keys()) result.missed = true;
      // Until the binary has answered here, what it wrote down is the latest.
      if (this.#revision === 0) restore(lastSent(request.session, messages), seen, unchanged);
      if (seen.some(({ results }) => results.some(({ edit }) => edit))) {
        const bytes = () => Buffer.byteLength(JSON.stringify(messages.map((message) => inFull(message))));
        isWhole = await goesWhole(link.services, request, bytes).catch(() => false);
      }
    }
    // A compaction may show only the older messages, and the others come back after it.
    if (request.kind === "main" || seen.length >= this.#seen.length) this.#seen = seen;
    else this.#heldBy = NOBODY;
    if (!isWhole) apply(seen, messages);
  }

  /**
   * Finds what is remembered of each result, wherever its message now stands.
   * @param {Message[]} messages @param {number} unchanged
   */
  #carryOver(messages, unchanged) {
    const moved = new Map(this.#seen.slice(unchanged).map((message) => [message.id, message]));
    /** @type {Map<SeenResult, Call>} */
    const newResults = new Map();
    const later = messages.slice(unchanged).map(({ id, text, completed, calls }) => {
      const results = calls.map((call, j) => {
        const old = moved.get(id)?.results[j];
        if (old && isSameResult(old, call)) return old;
        const { output, fixed } = call;
        const result = { id: call.id, length: output.length, output, fixed, foreign: old?.foreign };
        newResults.set(result, call);
        return result;
      });
      return { id, text, completed, results, folded: moved.get(id)?.folded };
    });
    return { seen: this.#seen.slice(0, unchanged).concat(later), newResults };
  }

  /**
   * @param {Link} link @param {Request} request @param {Message[]} messages @param {Seen[]} seen
   * @param {number} keep how many messages the binary already has
   * @returns {Promise<void>}
   */
  async #ask(link, request, messages, seen, keep) {
    const { generation } = link;
    const added = messages.slice(keep).map((message, i) => inFull(message, seen[keep + i].results));
    // With no last edits to make again, a pruned session would go out whole.
    const vital = this.#seen.length === 0 && messages.some(({ calls }) => calls.length > 0);
    const answer = await link.call("history", { request, base: this.#revision, keep, messages: added }, { vital });
    if (answer.resend && keep > 0) return this.#ask(link, request, messages, seen, 0);
    adopt(answer, seen, keep);
    this.#heldBy = generation;
    this.#revision = answer.revision;
  }
}

/** Returns a message as it crosses the pipe. @param {Message} message @param {SeenResult[]} results */
export function inFull(message, results = []) {
  const calls = message.calls.map((call, j) => {
    const { missed, foreign } = results[j] ?? {};
    return { ...call, ...call.details?.(), missed, foreign };
  });
  return { ...message, ...message.details?.(), calls };
}

/**
 * The answer holds what changed for the kept messages, and everything for the others.
 * @param {HistoryResult} answer @param {Seen[]} seen @param {number} keep
 */
function adopt({ edits, folds = [] }, seen, keep) {
  // Check everything first, so that a confused answer changes nothing.
  const editsFit = edits.every(
    ({ message, call, insert }) => seen[message]?.results[call] && typeof insert === "string",
  );
  const foldsFit = folds.every(({ message }) => seen[message]?.results.length > 0);
  if (!editsFit || !foldsFit) throw new Error("The answer does not fit the history.");

  for (const message of seen.slice(keep)) {
    message.folded = false;
    for (const result of message.results) result.edit = undefined;
  }
  for (const { message, folded } of folds) seen[message].folded = folded;
  for (const edit of edits) {
    const changesNothing = edit.remove === 0 && edit.insert === "" && !edit.dropMedia;
    seen[edit.message].results[edit.call].edit = changesNothing ? undefined : edit;
  }
}

/** @param {ReturnType<typeof lastSent>} steps @param {Seen[]} seen @param {number} from the first message that is new */
function restore(steps, seen, from) {
  for (let message = from; message < steps.length; message++) {
    const { folded = false, edits = [] } = steps[message] ?? {};
    seen[message].folded = folded;
    seen[message].results.forEach((result, call) => {
      const edit = edits.find((other) => other.call === call);
      if (edit || folded) Object.assign(result, { edit, missed: undefined });
    });
  }
}

/** @param {Seen[]} seen @param {Message[]} messages */
function apply(seen, messages) {
  // A step is never left out without its index, which the host may have taken away since the last answer.
  let followsIndex = false;
  seen.forEach(({ results, folded }, i) => {
    const message = messages[i];
    if (folded && followsIndex) {
      message.folded = true;
      for (const result of results) result.output = undefined;
      return;
    }
    results.forEach((result, j) => {
      const call = message.calls[j];
      result.output = isMostlyCut(result) ? undefined : call.output;
      if (result.edit && !call.fixed) call.write?.(spliced(call.output, result.edit), result.edit.dropMedia ?? false);
    });
    followsIndex = results.at(-1)?.edit !== undefined;
  });
}

/** @param {SeenResult} result */
const isMostlyCut = ({ edit, length }) => edit !== undefined && edit.remove - edit.insert.length > length / 2;

/** @param {SeenResult} result @param {Call} call */
function isSameResult(result, call) {
  const sameText = result.output === undefined ? result.length === call.output.length : result.output === call.output;
  return sameText && result.id === call.id && result.fixed === call.fixed;
}

/** @param {Seen | undefined} seen @param {Message} message */
function isSame(seen, message) {
  if (seen?.id !== message.id || seen.completed !== message.completed || seen.text !== message.text) return false;
  const { calls } = message;
  return seen.results.length === calls.length && seen.results.every((result, j) => isSameResult(result, calls[j]));
}
