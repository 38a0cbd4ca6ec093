// Remembers the binary's answer about each tool definition, so that a usual step asks about none.
//
// An answer is reused for as long as the host's definition stays the same, even across a restart of the binary: what
// was sent stays as it was sent. A new binary is still shown the definition, for its ledger's sake.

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
    const answers =
      open.length > 0
        ? await link.call("define", { request, tools: open.map(({ tool }) => tool) }).catch(() => [])
        : [];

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
