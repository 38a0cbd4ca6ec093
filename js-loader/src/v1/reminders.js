// Keeps the cache through OpenCode 1's plan mode.
//
// In plan mode, and in every build turn after it, the host adds a reminder of the mode to the newest user message, and
// does not store it. At the next turn that message has lost it, and all that follows it is paid for anew. So each
// reminder is kept in a file, and sent again with its message.
//
//   turn   agent    the host sends      Tare sends
//   1      plan     A+plan              A+plan
//   2      build    A, B+build          A+plan, B+build
//   3      build    A, B, C+build       A+plan, B+build, C+build
//   4      other    A, B, C, D          A, B, C, D
//
// Old reminders go out only while the host sends a new one, which has the last word. In turn 4 the latest would be wrong.
import { mkdir, rename, utimes, writeFile } from "node:fs/promises";
import { Recent } from "../common.js";
import { enveloped, keyOf, readState, statePath } from "../files.js";

/**
 * @import { HostMessage } from "./history.js"
 * @typedef {{at: number, text: string}} Reminder `at` is its place among the message's parts.
 */

const OPENING = /^<system-reminder>\r?\n(?:# Plan Mode|Your operational mode)/;
const MAX_MESSAGES = 4096;

/** By file, null for a message that had none. @type {Recent<string, Reminder | null>} */
const known = new Recent(MAX_MESSAGES);

/**
 * Gives the older user messages their reminders, and returns what to call once every plugin has had its turn.
 * @param {HostMessage[]} messages the host's own array, which later plugins may still change
 */
export function restoreReminders(messages) {
  // A message that another plugin has made up may have no time or agent, and gets no reminder from the host.
  const prompts = messages.filter(({ info }) => info.role === "user" && info.time && info.agent);
  // It may also have them, and stand after the one with the reminder.
  const older = prompts.slice(0, prompts.findLastIndex(reminderIn) + 1);
  const newest = older.pop();
  const reminder = newest && reminderIn(newest);
  if (!newest || !reminder) return;
  for (const message of older) {
    const sent = load(fileOf(message));
    // With the experimental plan mode, the host stores its reminders.
    if (!sent || reminderIn(message)) continue;
    const { id: messageID, sessionID } = message.info;
    const part = { id: `prt_${keyOf(messageID)}`, messageID, sessionID, text: sent.text, synthetic: true };
    message.parts = message.parts.toSpliced(sent.at, 0, { type: "text", ...part });
  }
  const [{ id }, file] = [newest.info, fileOf(newest)];
  return async () => {
    const sent = messages.findLast(({ info }) => info.id === id);
    // One that a plugin has changed or taken out is not sent again, since that plugin may look at the newest message only.
    if (!sent || reminderIn(sent)?.text !== reminder.text) return;
    await save(file, reminder).catch(() => {}); // a disk that takes no file costs one miss after a restart
  };
}

/** @param {string} file */
function load(file) {
  if (!known.has(file)) {
    const stored = readState(file);
    const isSound = Number.isInteger(stored?.at) && typeof stored.text === "string" && OPENING.test(stored.text);
    known.set(file, isSound ? stored : null);
    // The binary removes the files that have long been untouched.
    if (isSound) utimes(file, new Date(), new Date()).catch(() => {});
  }
  return known.get(file);
}

/** @param {string} file @param {Reminder} reminder */
async function save(file, reminder) {
  const earlier = load(file);
  if (earlier?.at === reminder.at && earlier.text === reminder.text) return;
  known.set(file, reminder);
  await mkdir(statePath("reminders"), { recursive: true, mode: 0o700 });
  const draft = `${file}.${process.pid}`;
  await writeFile(draft, enveloped(reminder), { mode: 0o600, flush: true });
  await rename(draft, file);
}

/** @param {HostMessage} message @returns {Reminder | undefined} */
function reminderIn({ parts }) {
  const at = parts.findLastIndex((part) => part.type === "text" && part.synthetic && OPENING.test(part.text));
  const part = parts[at];
  return part?.type === "text" ? { at, text: part.text } : undefined;
}

/** A fork gives a message another id and session, but keeps its time. @param {HostMessage} message */
const fileOf = ({ info }) => statePath("reminders", `${keyOf(`${info.time.created} ${Object(info).agent}`)}.json`);
