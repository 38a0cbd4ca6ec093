// How the panel and the report write the binary's figures.

/** @import { Account, Line, Saving, Status, Tone } from "./types.js" */

/** @param {number} value */
export const count = (value) => value.toLocaleString("en-US");

/** @param {number} value */
export const shortCount = (value) =>
  value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 }).replace("K", "k");

/** @param {number} value @param {string} noun */
export const some = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** As `tare stats` writes them. @param {number} amount */
export const dollars = (amount) =>
  `${amount < 0 ? "-" : ""}$${Math.abs(amount).toFixed(amount !== 0 && Math.abs(amount) < 0.1 ? 4 : 2)}`;

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => `${Math.round((100 * part) / Math.max(whole, 1))}%`;

/**
 * A session's net saving, then that of each feature that made a difference.
 * @param {Account} account
 * @param {(tokens: number) => string} write
 * @param {number} width
 * @returns {Line[]}
 */
export function savingLines({ saved, priced }, write, width) {
  const features = Object.entries(saved ?? {})
    .filter(([, { tokens, dollars }]) => tokens !== 0 || dollars !== 0)
    .sort(([, a], [, b]) => b.tokens - a.tokens);
  const net = { tokens: 0, dollars: 0 };
  for (const [, saving] of features) {
    net.tokens += saving.tokens;
    net.dollars += saving.dollars;
  }
  /** @param {string} label @param {Saving} saving @param {Tone} labelTone @param {Tone} gain @returns {Line} */
  const line = (label, saving, labelTone, gain) => {
    const money = priced ? dollars(saving.dollars).padStart(9) : "";
    return [
      [labelTone, label],
      [saving.tokens < 0 ? "error" : gain, write(saving.tokens).padStart(width - label.length - money.length)],
      [saving.dollars < 0 ? "error" : gain, money],
    ];
  };
  return [
    line("Tokens saved (est.)", net, "text", "success"),
    ...features.map(([name, saving]) => line(`  ${name}`, saving, "muted", "muted")),
  ];
}

/** @type {Record<string, Tone>} */
const SERVER_TONES = { connected: "success", error: "error", "needs login": "warning", "handed back": "warning" };

/** @param {Status} status @param {boolean} detailed @returns {Line[]} */
export const serverLines = (status, detailed) =>
  (status.features.mcp?.servers ?? []).map(({ name, state, tools, detail }) => [
    [SERVER_TONES[state] ?? "muted", "• "],
    ["text", `${name} `],
    ["muted", [state, detailed && tools > 0 && some(tools, "tool"), detailed && detail].filter(Boolean).join(", ")],
  ]);
