// Reads what the binary has published, and picks out the part that belongs to one window.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { keyOf, manifest, readState, statePath, writeState } from "../files.js";
import { isOff } from "../off.js";

/** @import { Status, Viewpoint } from "./types.js" */

const STILL_ON =
  "TARE_OFF is set in this window, but OpenCode's server was started without it, so Tare is still on. " +
  "Restart the server: on OpenCode 2, run `opencode service stop`.";

/** @param {Viewpoint} viewpoint @returns {Status | undefined} */
export function readStatus({ directories, hostPID, session = "" }) {
  const ours = [...new Set(directories)]
    .flatMap(statusesOf)
    .filter(
      (status) => status.loader === manifest.version && alive(status.pid) && (!hostPID || status.hostPID === hostPID),
    );
  const status = ours.find(({ sessions }) => sessions?.[session]) ?? ours[0];
  if (status && isOff() && !status.off) status.warnings = [STILL_ON, ...(status.warnings ?? [])];
  return status;
}

/** Is true for the first window to ask about a release, and never if that cannot be noted. @param {string} release */
export const claimAnnouncement = (release) =>
  writeState(statePath("announced", `${keyOf(release)}.json`), release, "wx");

/** Newest first. @param {string} directory @returns {Status[]} */
function statusesOf(directory) {
  const folder = statePath("status", keyOf(directory));
  try {
    return readdirSync(folder)
      .filter((name) => name.endsWith(".json"))
      .flatMap((name) => readState(join(folder, name)) ?? [])
      .sort((a, b) => b.started - a.started);
  } catch {
    return [];
  }
}

/** @param {number} pid */
function alive(pid) {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}
