// TARE_OFF=1 leaves OpenCode as it comes: no hook is added and no binary starts, so nothing can reach a request.
import { rmSync } from "node:fs";
import { keyOf, manifest, statePath, writeState } from "./files.js";

/** @param {NodeJS.ProcessEnv} environment */
export const isOff = ({ TARE_OFF = "" } = process.env) => !["", "0", "false"].includes(TARE_OFF.trim().toLowerCase());

/**
 * Writes a status in the binary's place, since the sidebar may run in another process with another environment.
 * @param {string} directory
 * @returns {() => Promise<void>} What the host calls as it unloads the plugin.
 */
export function stayOff(directory) {
  const { pid } = process;
  const path = statePath("status", keyOf(directory), `${pid}.json`);
  const versions = { tare: manifest.version, loader: manifest.version };
  const status = { off: true, ...versions, pid, hostPID: pid, directory, started: Date.now(), warnings: [] };
  // Without the file, the sidebar says that Tare is not loaded.
  const isWritten = writeState(path, status, "w");
  return async () => {
    if (isWritten) rmSync(path, { force: true });
  };
}
