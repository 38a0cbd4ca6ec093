// Reads the edits that the binary has written down for when it is missing at the host's next start. bridge/standby.go
// describes the files.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { spliced, within } from "./common.js";
import { keyOf, opened, readState, statePath } from "./files.js";
import { isDeniedByName } from "./grants.js";

/**
 * @import { Request, ResultEdit, Services, Tool } from "./protocol.js"
 * @import { Message } from "./shown.js"
 * @typedef {Omit<ResultEdit, "message" | "insert"> & {insert: string | (string | number)[], sum: string}} StoredEdit
 * @typedef {{folded?: boolean, edits?: StoredEdit[], through?: string}} StoredStep
 */

const HOST_MS = 5000;
/** Few, to err on the side of a request that fits. */
const BYTES_PER_TOKEN = 3;
/** The share of a model's window that a history can take beside the prompt, the tools and the answer. */
const ROOM = 0.5;

/** The tools that bring hidden text back, as the binary last gave them. @returns {Tool[]} */
export function standbyTools() {
  const tools = readState(statePath("standby", "tools.json"));
  return Array.isArray(tools) && tools.every((tool) => tool?.name && tool.description && tool.schema) ? tools : [];
}

/**
 * Returns a session's files, or for a fork that the binary has never served, the latest of a session that began alike.
 * @param {string} session @param {Message[]} [messages]
 */
export function standbyFiles(session, [first] = []) {
  try {
    const paths = (/** @type {(name: string) => boolean} */ fits) =>
      readdirSync(statePath("standby"))
        .filter(fits)
        .map((name) => statePath("standby", name))
        .sort((a, b) => statSync(a).mtimeMs - statSync(b).mtimeMs);
    const own = paths((name) => name.startsWith(keyOf(session)));
    return own.length > 0 || !first ? own : paths((name) => name.endsWith(`.${createdOf(first)}.edits`)).slice(-1);
  } catch {
    return [];
  }
}

/**
 * Reports whether a request that got no answer is to go without the last edits. A binary gives none to an agent that
 * is denied `recall` by name. But its failure must not cost a turn, so they stay where the history might not fit.
 * @param {Services} host @param {Request} request @param {() => number} bytes the size of the whole history
 */
export async function goesWhole(host, { session, agent, model, renamed = {} }, bytes) {
  const asked = Promise.all([host.agents?.({}), host.session?.({ session }), host.models?.({})]);
  const [agents, stored, models] = (await within(HOST_MS, asked)) ?? [];
  const rules = [...(agents?.find(({ name }) => name === agent)?.rules ?? []), ...(stored?.rules ?? [])];
  if (!standbyTools().some(({ name }) => isDeniedByName(rules, renamed[name] ?? name))) return false;
  const { maxInput, context = 0 } =
    models?.find(({ provider, id }) => provider === model.provider && id === model.id) ?? {};
  return bytes() / BYTES_PER_TOKEN < (maxInput || context) * ROOM;
}

/**
 * Returns how each message was last sent, with those of its edits that still fit.
 * @param {string} session @param {Message[]} messages
 * @returns {({folded: boolean, edits: Omit<ResultEdit, "message">[]} | undefined)[]}
 */
export function lastSent(session, messages) {
  try {
    /** @type {Record<string, StoredStep>} */
    const steps = Object.assign({}, ...standbyFiles(session, messages).flatMap(linesOf));
    const names = messages.map((message) => `${createdOf(message)} ${message.calls[0]?.id}`);
    return messages.map(({ calls }, i) => {
      const step = steps[names[i]];
      if (!step || (step.through && !names.includes(step.through))) return undefined;
      const edits = (step.edits ?? []).flatMap((edit) => fitted(edit, calls[edit.call]?.output ?? "") ?? []);
      return { folded: step.folded === true, edits };
    });
  } catch {
    return []; // the file is of another shape
  }
}

/** @param {Message} message */
const createdOf = (message) => message.created ?? message.details?.().created;

/** Each line builds on the last, so none counts after a damaged one. @param {string} path */
function linesOf(path) {
  const lines = `${readFileSync(path, "utf8")}\n`.split("\n").map(opened);
  return lines.slice(0, lines.indexOf(undefined));
}

/** @param {StoredEdit} stored @param {string} output */
function fitted({ insert, sum, ...place }, output) {
  const removed = output.slice(place.at, place.at + place.remove);
  const edit = { ...place, insert: typeof insert === "string" ? insert : patched(removed, insert) };
  return keyOf(output + spliced(output, edit)) === sum ? edit : undefined;
}

/** As handlers/lib/patch: a string is quoted, and two numbers skip and copy bytes. @param {string} text @param {(string | number)[]} patch */
function patched(text, patch) {
  const bytes = Buffer.from(text);
  let result = "";
  for (let i = 0, cursor = 0; i < patch.length; i++) {
    const piece = patch[i];
    if (typeof piece === "string") result += piece;
    else {
      const from = cursor + piece;
      cursor = from + Number(patch[++i]);
      result += bytes.toString("utf8", from, cursor);
    }
  }
  return result;
}
