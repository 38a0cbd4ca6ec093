// Remembers one session's system prompts as they were sent, and asks the binary only about a new one.
import { spliced } from "./splice.js";

/**
 * @import { Link } from "./link.js"
 * @import { Request, Splice } from "./protocol.js"
 */

/**
 * A prompt that was sent. It is sent the same way for as long as the host's text stays the same, even across a
 * restart of the binary. A new binary is still asked, since its ledger must know.
 * @typedef {object} Sent
 * @property {string} asker The agent and the model.
 * @property {string[]} stock
 * @property {string[]} texts
 * @property {{text: number, from: string, to: string}[]} swaps
 * @property {boolean} final
 * @property {number} [generation] The last binary that was asked. Unset if it went out without an answer.
 */

/** A session has a prompt for its title, for compaction, and for each agent that it has used. */
const MAX_PROMPTS = 6;

export class Prompts {
  /** Newest first. @type {Sent[]} */
  #sent = [];

  /**
   * @param {Link} link @param {Request} request @param {string[]} entries @param {string[]} updates
   * @returns {Promise<{texts: string[], final: boolean}>}
   */
  async edit(link, request, entries, updates) {
    const asker = [request.agent, request.model.provider, request.model.id].join("\n");
    const stock = [...entries, ...updates];
    // OpenCode 2 appends updates to a prompt, which must not change what precedes them.
    const earlier = this.#sent.find(
      (sent) =>
        sent.asker === asker && sent.stock.length >= entries.length && sent.stock.every((text, i) => text === stock[i]),
    );
    const same = earlier?.stock.length === stock.length ? earlier : undefined;
    const { generation } = link;
    if (same && (same.generation ?? generation) === generation) return same;

    const missedBefore = earlier && earlier.generation === undefined;
    const answer = missedBefore ? undefined : await ask(link, request, entries, updates);
    if (same) {
      if (answer) same.generation = generation;
      return same;
    }
    const sent = { asker, stock, ...(answer ? { ...answer, generation } : this.#guess(request, stock)) };
    if (earlier) sent.texts.splice(0, earlier.texts.length, ...earlier.texts);
    this.#sent = [sent, ...this.#sent].slice(0, MAX_PROMPTS);
    return sent;
  }

  /**
   * The host has changed its text and there is no answer. Whatever earlier edits still fit are made again.
   * @param {Request} request @param {string[]} stock
   */
  #guess({ agent }, stock) {
    const texts = [...stock];
    const swaps = this.#sent.filter(({ asker }) => asker.startsWith(`${agent}\n`)).flatMap((sent) => sent.swaps);
    for (const { text, from, to } of swaps) if (from && to) texts[text] &&= texts[text].replace(from, () => to);
    return { texts, swaps: [], final: false };
  }
}

/** Returns nothing if the binary is down or confused. @param {Link} link @param {Request} request @param {string[]} entries @param {string[]} updates */
async function ask(link, request, entries, updates) {
  try {
    /** @type {{edits: (Splice & {text: number})[], final?: boolean}} */
    const { edits, final = false } = await link.call("system", { request, entries, updates });
    const texts = [...entries, ...updates];
    const swaps = edits.map(({ text, ...splice }) => {
      const from = texts[text].slice(splice.at, splice.at + splice.remove);
      texts[text] = spliced(texts[text], splice);
      return { text, from, to: splice.insert };
    });
    return { texts, swaps, final };
  } catch {}
}
