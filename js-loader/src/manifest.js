// This package's own package.json, with what the release command stamps into it.
import { readFileSync } from "node:fs";

/**
 * @typedef {object} Stamp
 * @property {string} [registry] The registry to ask when the user's npm settings name none.
 * @property {Record<string, string>} [sha256] The hash of the binary in each platform package, by the package's name.
 */

/** A copy that no release made has no stamp. @type {{name: string, version: string, tare?: Stamp}} */
export const manifest = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
