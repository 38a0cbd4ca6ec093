// Remembers the head of a request, which is its tool definitions and its system prompt, as it was sent. A usual step
// therefore asks the binary about neither.
//
// The binary decides every edit. What is left here is what must work without it: a text is sent the same way for as
// long as the host's stays the same, whatever has become of the binary.
//
//   the host's prompt   the binary   is sent
//   long Monday         up           slim Monday    by its edit, "long" to "slim"
//   long Monday         either       slim Monday    from memory
//   long Tuesday        down         slim Tuesday   the edit still fits
//   long Tuesday        up           slim Tuesday   from memory, even if the binary would now do better
//
// A new binary is still shown each text, for its ledger's sake. Its answer changes nothing.
import { Recent, spliced } from "./common.js";

/**
 * @import { Link } from "./link.js"
 * @import { Definition, Request } from "./protocol.js"
 */

/**
 * @typedef {object} Memo
 * @property {string} description The host's.
 * @property {string | undefined} schema The host's, as JSON.
 * @property {Definition | null} answer Null where the definition stays.
 * @property {number} answeredBy The generation of the last binary that was asked.
 */

/** The definitions of all sessions. */
export class DefinitionMemos {
  /** By agent, model, what that refuses, and tool. @type {Map<string, Memo>} */
  #memos = new Map();

  /**
   * Returns each tool's new definition, or null where it stays.
   * @param {Link} link
   * @param {Request} request
   * @param {Definition[]} tools
   * @param {Set<string>} missed Those that the session was sent as stock for lack of an answer. They stay so.
   */
  async edit(link, request, tools, missed) {
    const { generation } = link;
    const questions = tools.map((tool) => this.#questionAbout(request, tool));
    const open = questions.filter(({ key, memo }) => memo?.answeredBy !== generation && !missed.has(key));
    const asked = open.map(({ tool }) => tool);
    const answers = asked.length > 0 ? await link.call("define", { request, tools: asked }).catch(() => []) : [];

    for (const [i, question] of open.entries()) {
      const { key, tool, schema, memo } = question;
      if (answers?.[i] !== undefined) {
        const answer = memo ? memo.answer : answers[i];
        question.memo = { description: tool.description, schema, answer, answeredBy: generation };
        this.#memos.set(key, question.memo);
      } else if (!memo) missed.add(key);
    }
    return questions.map(({ key, memo }) => (missed.has(key) ? null : (memo?.answer ?? null)));
  }

  /** The question has a memo if it has been answered before. @param {Request} request @param {Definition} tool */
  #questionAbout({ agent, model, without = 0 }, tool) {
    const key = `${agent}\n${model.provider}\n${model.id}\n${without}\n${tool.name}`;
    const schema = JSON.stringify(tool.schema);
    const memo = this.#memos.get(key);
    const isSame = memo?.description === tool.description && memo.schema === schema;
    return { key, tool, schema, memo: isSame ? memo : undefined };
  }
}

/**
 * @typedef {object} Edited
 * @property {string[]} texts The entries, followed by the updates.
 * @property {{text: number, from: string, to: string}[]} swaps The edits, in a form that can be tried on another text.
 * @property {boolean} final Later plugins must leave the texts as they are.
 */

/**
 * @typedef {object} Sent
 * @property {Request} request
 * @property {string[]} stock
 * @property {Edited} edited
 * @property {number} [answeredBy] The generation of the last binary that was asked. Unset if none answered in time.
 */

/** A session has a prompt for its title, for compaction, and for each agent that it has used. */
const MAX_PROMPTS = 6;

/** The system prompts of one session. */
export class Prompts {
  /** Newest first. @type {Sent[]} */
  #sent = [];

  /**
   * @param {Link} link @param {Request} request @param {string[]} entries @param {string[]} updates
   * @returns {Promise<Edited>}
   */
  async edit(link, request, entries, updates) {
    const stock = [...entries, ...updates];
    const { generation } = link;
    // A title call builds on no cache, and comes again only if the last was refused.
    const known = request.kind === "title" ? [] : this.#sent;
    const earlier = known.find((sent) => isContinuedBy(sent, request, entries, stock));
    const wentUnanswered = earlier !== undefined && earlier.answeredBy === undefined;

    if (earlier?.stock.length === stock.length) {
      const isNewBinary = !wentUnanswered && earlier.answeredBy !== generation;
      if (isNewBinary && (await ask(link, request, entries, updates))) earlier.answeredBy = generation;
      return earlier.edited;
    }

    const answer = wentUnanswered ? undefined : await ask(link, request, entries, updates);
    const edited = answer ?? this.#repeatEdits(request, stock);
    // What was sent before an update stays as it was.
    edited.texts = edited.texts.map((text, i) => earlier?.edited.texts[i] ?? shared(text));
    const sent = { request, stock: stock.map(shared), edited, answeredBy: answer && generation };
    this.#sent = [sent, ...this.#sent].slice(0, MAX_PROMPTS);
    return edited;
  }

  /**
   * Makes those of the agent's earlier edits again that still fit.
   * @param {Request} request @param {string[]} stock @returns {Edited}
   */
  #repeatEdits({ agent }, stock) {
    const texts = [...stock];
    const swaps = this.#sent.filter((sent) => sent.request.agent === agent).flatMap((sent) => sent.edited.swaps);
    // A bare insertion has no text to find its place by, and a bare removal may have been made for another reason.
    for (const { text, from, to } of swaps) if (from && to) texts[text] &&= texts[text].replace(from, () => to);
    return { texts, swaps: [], final: false };
  }
}

/**
 * Reports whether a prompt is one that was sent, or that one with more of the updates that OpenCode 2 appends.
 * @param {Sent} sent @param {Request} request @param {string[]} entries @param {string[]} stock
 */
function isContinuedBy(sent, { agent, model }, entries, stock) {
  const before = sent.request;
  const sameAsker = before.agent === agent && before.model.provider === model.provider && before.model.id === model.id;
  return sameAsker && sent.stock.length >= entries.length && sent.stock.every((text, i) => text === stock[i]);
}

/**
 * Returns nothing if the binary is down or confused.
 * @param {Link} link @param {Request} request @param {string[]} entries @param {string[]} updates
 * @returns {Promise<Edited | undefined>}
 */
async function ask(link, request, entries, updates) {
  try {
    const { edits, final = false } = await link.call("system", { request, entries, updates });
    const texts = [...entries, ...updates].map(shared);
    const swaps = edits.map(({ text, ...splice }) => {
      const from = texts[text].slice(splice.at, splice.at + splice.remove);
      texts[text] = spliced(texts[text], splice);
      return { text, from: shared(from), to: shared(splice.insert) };
    });
    return { texts, swaps, final };
  } catch {}
}

const MAX_SHARED = 128;
/** @type {Recent<string, string>} */
const recentTexts = new Recent(MAX_SHARED);

/** Sessions mostly have the same prompt. This returns one copy of it for them all to keep. @param {string} text */
const shared = (text) => recentTexts.use(text, () => text);
