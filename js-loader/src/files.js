// Tare's own files: this package, and the state that the binary keeps.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

/**
 * @typedef {object} Stamp What the release command adds to package.json.
 * @property {string} [registry] The registry to ask when the user's npm settings name none.
 * @property {Record<string, string>} [sha256] The hash of the binary in each platform package, by the package's name.
 */

/** A copy that no release made has no stamp. @type {{name: string, version: string, tare?: Stamp}} */
export const manifest = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

/** The version of the state files that the loader reads and writes. */
const FORMAT = 1;

/** As handlers.Locate finds it. @param {string[]} parts */
export function statePath(...parts) {
  const { TARE_STATE, XDG_STATE_HOME } = process.env;
  return join(TARE_STATE || join(XDG_STATE_HOME || join(homedir(), ".local", "state"), "opencode-tare"), ...parts);
}

/** The binary's store.Key. @param {string} text */
export const keyOf = (text) => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** Returns the text of a state file. @param {unknown} data */
export const enveloped = (data) => `${JSON.stringify({ version: FORMAT, data })}\n`;

/** Returns the data in such a text, or nothing if it is damaged or of another version. @param {string} text */
export function opened(text) {
  try {
    const file = JSON.parse(text);
    return file.version === FORMAT ? (file.data ?? undefined) : undefined;
  } catch {}
}

/** @param {string} path */
export function readState(path) {
  try {
    return opened(readFileSync(path, "utf8"));
  } catch {}
}

/**
 * Reports whether the file was written.
 * @param {string} path @param {unknown} data @param {"w" | "wx"} flag "wx" leaves an existing file alone
 */
export function writeState(path, data, flag) {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, enveloped(data), { flag, mode: 0o600 });
    return true;
  } catch {
    return false;
  }
}
