// Finds what other plugins add to tool results, so that it can stay when the host's part is pruned.
//
// A result is noted as it leaves its tool, and compared once with what the history then holds:
//
//   noted    "3 tests passed"
//   history  "3 tests passed\n[Rule: never push]"    added: "\n[Rule: never push]"
//
// A plugin listed before Tare has already had its turn by then. Its text is found only where the host kept a copy of
// its own, and otherwise left to the binary, which knows the shape of the host's results.
import { Recent } from "./common.js";

/** @import { Call } from "./shown.js" */

const MAX_RESULTS = 256;
/** So much of one end finds a text that the host has cut at the other. */
const ANCHOR_LENGTH = 200;

export class Additions {
  /** The results that no request has carried yet, by session and call. @type {Recent<string, {text: string, isOwn: boolean}>} */
  #noted = new Recent(MAX_RESULTS);

  /**
   * What one of Tare's own tools returns is known before any plugin's turn, so that note outlasts a later one.
   * @param {string} session @param {string} call @param {string} text
   */
  note(session, call, text, { isOwn = false } = {}) {
    const earlier = this.#noted.get(`${session} ${call}`);
    const wrapsOwn = !isOwn && earlier?.isOwn && text.includes(earlier.text);
    if (text && !wrapsOwn) this.#noted.set(`${session} ${call}`, { text, isOwn });
  }

  /**
   * Returns the passages that were added to a result since it was noted, if any. Ask about the newest result first,
   * since some providers reuse the ids of calls.
   * @param {string} session @param {Call} call
   */
  take(session, { id, output, fixed }) {
    const noted = !fixed && this.#noted.take(`${session} ${id}`);
    if (!noted) return;
    const passages = addedTo(noted.text, output).filter((passage) => passage.trim());
    return passages.length > 0 ? passages : undefined;
  }
}

/**
 * Returns the stretch of a result that the host's copy of it accounts for.
 * @param {string} text
 * @param {unknown} copy All of the host's output, or its end.
 * @param {RegExp} trailer What the host may write after that output.
 */
export function hostsPart(text, copy, trailer) {
  if (typeof copy !== "string" || copy === "") return text;
  const [whole, anchor] = [text.indexOf(copy), copy.slice(-ANCHOR_LENGTH)];
  if (whole < 0 && !text.includes(anchor)) return text;
  const end = whole < 0 ? text.lastIndexOf(anchor) + anchor.length : whole + copy.length;
  const trailing = text.slice(end).match(trailer)?.[0] ?? "";
  return text.slice(Math.max(whole, 0), end) + trailing;
}

/** Text that was rewritten rather than added to yields nothing. @param {string} original @param {string} text */
function addedTo(original, text) {
  const at = text.indexOf(original);
  if (at >= 0) return [text.slice(0, at), text.slice(at + original.length)];
  // The host cuts a long result after every plugin has had its turn, and what stood before it is left.
  const start = text.indexOf(original.slice(0, ANCHOR_LENGTH));
  if (start > 0) return [text.slice(0, start)];
  // One insertion within: the original's first lines come before it, and all the rest after.
  let shared = 0;
  while (shared < original.length && original[shared] === text[shared]) shared++;
  const head = original.slice(0, shared).lastIndexOf("\n") + 1;
  const tail = original.length - head;
  return text.endsWith(original.slice(head)) ? [text.slice(head, Math.max(head, text.length - tail))] : [];
}
