// Runs the calls of one reply in the order given. Both hosts start them all at once, so each waits in its `before` hook.
//
//   read a, read b | edit a | edit b | bash | task, task | read a       a bar is a wait for everything to its left
//
// A call's place comes from the host's events, which follow the reply. The hooks do not: a plugin ahead of Tare may hold
// one call up, or refuse it so that it never arrives. A call's end comes from the events too, since a call that fails
// reaches no `after` hook. None of this asks the binary, so the order that the prompt promises holds without it.
import { Recent, within } from "./common.js";

/**
 * @import { OwnTools } from "./tools.js"
 * @import { Relay } from "./relay.js"
 * @typedef {(session: string, tool: string, id?: string) => Effect} EffectOf
 * @typedef {"look" | "subagent" | "edit" | "command" | "other"} Effect What a call does, as far as others must wait for it.
 * @typedef {object} Call
 * @property {Effect} effect
 * @property {boolean} [arrived] It has reached Tare's `before` hook.
 * @property {boolean} [isBusy] Its process or its subagent is known to run.
 * @property {Call["end"]} [returned] How its tool has ended, though other plugins may not be done.
 * @property {"done" | "failed"} [end]
 */

/** The hosts' own tools. @type {[Effect, string[]][]} */
const HOST_TOOLS = [
  ["look", ["read", "glob", "grep", "lsp", "webfetch", "websearch", "skill", "todowrite", "repo_overview"]],
  ["look", ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"]],
  ["subagent", ["task", "subagent"]],
  ["edit", ["edit", "write", "apply_patch", "patch"]],
  ["command", ["bash", "shell"]],
];

const NOT_RUN = {
  editFailed: "Not run, because an edit before it in this reply failed or was refused.",
  refused: "Not run, because the user refused a call before it in this reply.",
  stopped: "Not run, because the reply was interrupted before this call's turn.",
  silent: "Not run, because a call before it in this reply did not end in time. Send it again if it is still needed.",
};

/** A call that the host never announces waits this long for a place, and goes without. */
const PLACE_MS = 5000;
const MAX_REPLIES = 1024;

/**
 * Returns the function that says what a call does. Given the call's id once it is unwrapped, that looks inside it too.
 * @param {Relay} relay @param {OwnTools<any>} tools
 * @returns {EffectOf}
 */
export const effectsIn = (relay, tools) => (session, name, id) => {
  const effect = HOST_TOOLS.find(([, names]) => names.includes(name))?.[0] ?? "other";
  if (relay.requestOf(session).foreign?.includes(name)) return effect === "look" ? "other" : effect;
  const own = tools.named(session, name);
  // A call that could wrap another, and does not, only asks about them.
  const called = own?.wraps && id !== undefined ? (tools.innerCall(session, id) ?? { readOnly: true }) : own;
  return called?.readOnly ? "look" : effect;
};

/** Returns a place for the lines of the latest replies. @returns {Recent<string, Line>} */
export const newLines = () => new Recent(MAX_REPLIES, (line) => line.stop());

/** The calls of one reply. */
export class Line {
  #patience;
  /** @type {Map<string, Call>} */
  #calls = new Map();
  /** Those that the host has announced, in the reply's order. @type {Set<Call>} */
  #placed = new Set();
  #waitsForPlaces = true;
  #openQuestions = 0;
  #isRefused = false;
  /** Why no further call starts. */
  #stopped = "";
  /** @type {(() => void)[]} */
  #waiting = [];

  /** @param {(call: Call) => number} [patience] for a host that can lose a call: how long its end is waited for, in ms */
  constructor(patience) {
    this.#patience = patience;
  }

  /**
   * The host has read a call in the reply, and with `end` it has stored the result too.
   * @param {string} id @param {Effect} effect @param {Call["end"]} [end]
   */
  place(id, effect, end) {
    const call = this.#call(id, effect);
    this.#placed.add(call);
    call.end ??= end;
    this.#wake();
  }

  /** @param {string} id @param {Pick<Call, "isBusy" | "returned">} news */
  update(id, news) {
    Object.assign(this.#calls.get(id) ?? {}, news);
    this.#wake();
  }

  /** The user is asked for approval, and may take any time. */
  asked() {
    this.#openQuestions++;
  }

  answered() {
    this.#openQuestions--;
    this.#wake();
  }

  /** The user has said no. What follows was written for a yes, so only looks still run. */
  refuse() {
    this.#isRefused = true;
    this.#wake();
  }

  stop(reason = NOT_RUN.stopped) {
    this.#stopped ||= reason;
    this.#wake();
  }

  /**
   * Resolves when the call may run, or throws why it must not.
   * @param {string} id @param {Effect} effect
   */
  async turn(id, effect) {
    const call = this.#call(id, effect);
    // OpenCode 2 gives the calls inside `execute` the id of the outer one, whose turn it is.
    if (call.arrived) return;
    Object.assign(call, { arrived: true, effect });
    this.#wake();
    for (;;) {
      if (this.#stopped) throw new Error(this.#stopped);
      if (call.end || (this.#isRefused && effect === "look")) return;
      if (this.#isRefused) throw new Error(NOT_RUN.refused);
      const placed = [...this.#placed];
      const before = this.#placed.has(call) ? placed.slice(0, placed.indexOf(call)) : placed;
      const unfinished = before.filter((other) => !other.end);
      if (!this.#placed.has(call) && this.#waitsForPlaces) {
        if (!(await this.#changes(PLACE_MS))) this.#waitsForPlaces = false;
      } else if (unfinished.some((other) => !runTogether(other, call))) {
        await this.#waitFor(unfinished[0]); // the others may only be waiting for that one too
      } else if (effect === "command" && before.some((other) => other.effect === "edit" && other.end === "failed")) {
        throw new Error(NOT_RUN.editFailed);
      } else return;
    }
  }

  /** Giving up costs the model a step and breaks no order, since the calls that wait are not run. @param {Call} call */
  async #waitFor(call) {
    if ((await this.#changes(this.#patience?.(call))) || this.#openQuestions > 0) return;
    if (!call.returned) return this.stop(NOT_RUN.silent);
    call.end = call.returned;
    this.#wake();
  }

  /** Resolves to true when anything happens in the line, or to nothing after `ms`. @param {number} [ms] */
  #changes(ms) {
    /** @type {Promise<true>} */
    const change = new Promise((resolve) => this.#waiting.push(() => resolve(true)));
    return ms === undefined ? change : within(ms, change);
  }

  #wake() {
    for (const resume of this.#waiting.splice(0)) resume();
  }

  /** @param {string} id @param {Effect} effect */
  #call(id, effect) {
    const call = this.#calls.get(id) ?? { effect };
    this.#calls.set(id, call);
    return call;
  }
}

/** @param {Call} a @param {Call} b */
const runTogether = (a, b) => a.effect === b.effect && (a.effect === "look" || a.effect === "subagent");
