// Reads what the binary has published, and picks out the part that belongs to one window.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { manifest } from "../manifest.js";

/** @import { Account, Status, View, Viewpoint } from "./types.js" */

/** The version of the status and session files. */
const FORMAT = 1;

/** @param {string[]} parts */
const statePath = (...parts) =>
  join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "opencode-tare", ...parts);

/** The binary's store.Key. @param {string} text */
const keyOf = (text) => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** @param {Viewpoint} viewpoint @returns {View} */
export function readView({ directories, hostPID, session = "" }) {
  const ours = [...new Set(directories)]
    .flatMap(statusesOf)
    .filter(
      (status) => status.loader === manifest.version && alive(status.pid) && (!hostPID || status.hostPID === hostPID),
    );
  const status = ours.find(({ sessions }) => sessions?.[session]) ?? ours[0];
  if (!status) return {};
  /** A resumed session is known only from its own file until its next request. @type {Account | undefined} */
  const account = status.sessions?.[session] ?? load(statePath("sessions", `${keyOf(session)}.json`));
  return { status, account };
}

/** Is true for the first window to ask about a release, and never again. @param {string} release */
export function claimAnnouncement(release) {
  try {
    mkdirSync(statePath("announced"), { recursive: true, mode: 0o700 });
    const content = `${JSON.stringify({ version: FORMAT, data: release })}\n`;
    writeFileSync(statePath("announced", `${keyOf(release)}.json`), content, { flag: "wx", mode: 0o600 });
    return true;
  } catch {
    return false; // better never than at every start
  }
}

/** Newest first. @param {string} directory @returns {Status[]} */
function statusesOf(directory) {
  const folder = statePath("status", keyOf(directory));
  try {
    return readdirSync(folder)
      .filter((name) => name.endsWith(".json"))
      .flatMap((name) => load(join(folder, name)) ?? [])
      .sort((a, b) => b.started - a.started);
  } catch {
    return [];
  }
}

/** @param {string} path */
function load(path) {
  try {
    const file = JSON.parse(readFileSync(path, "utf8"));
    return file.version === FORMAT ? (file.data ?? undefined) : undefined;
  } catch {
    return undefined;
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
