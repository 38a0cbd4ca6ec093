// A stand-in for OpenCode 1 that calls the plugin's hooks in the host's order. A step takes milliseconds here, so
// tests and benchmarks can play thousands. What the real hosts send is tested in integration/.
import { hash } from "node:crypto";
import { subscribe } from "node:diagnostics_channel";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import plugin from "../server.js";

const MODEL = { providerID: "mock", modelID: "claude-sonnet-4-5" };
const TOOLS = ["bash", "read", "glob", "grep", "edit", "write", "task", "webfetch", "todowrite", "skill"];
/** The stand-in's own texts are not the host's, so these give it about the saving that a real head has. */
const SHORT_TEXTS = Object.fromEntries(TOOLS.map((tool) => [tool, "Runs it."]));
const STEP_MS = 8000;
const THOUGHT = "The next thing to look at is the handler. ".repeat(15);

/** Every process that the loader has started, oldest first. */
export const children = [];
subscribe("child_process", ({ process }) => children.push(process));

export const isAlive = (child) => child.pid !== undefined && child.exitCode === null && child.signalCode === null;

/** Points the user's folders at a new one, and returns it with the function that removes it. */
export function scratchHome() {
  const home = mkdtempSync(path.join(tmpdir(), "tare höme "));
  process.env.HOME = process.env.USERPROFILE = home;
  for (const name of ["CONFIG", "DATA", "STATE", "CACHE"]) process.env[`XDG_${name}_HOME`] = path.join(home, name);
  const state = path.join(home, "STATE", "opencode-tare");
  return { home, state, remove: () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }) };
}

/** Waits for something that happens in another process. */
export async function until(what, condition) {
  for (let waited = 0; !(await condition()); waited += 20) {
    if (waited > 120_000) throw new Error(`gave up waiting until ${what}`);
    await sleep(20);
  }
}

/** Returns a generator of numbers from 0 up to its argument, the same ones for each seed. */
export function seeded(seed) {
  let state = BigInt(seed);
  return (limit) => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 33n) % limit;
  };
}

const WORDS = "const return value index config result error await request items length handler next user".split(" ");

/** Returns a finished tool call of about `size` bytes, of the kinds that a coding session makes. */
export function randomCall(random, size, mark = "") {
  const line = () => Array.from({ length: 3 + random(8) }, () => WORDS[random(WORDS.length)]).join(" ");
  const lines = Array.from({ length: Math.ceil(size / 48) }, line).with(0, `${mark} ${line()}`);
  if (random(3) === 0) return { tool: "bash", input: { command: `make test${random(5)}` }, output: lines.join("\n") };
  const filePath = `/project/src/file${random(40)}.js`;
  const numbered = lines.map((text, i) => `${i + 1}: ${text}`).join("\n");
  const footer = `(End of file - total ${lines.length} lines)`;
  const output = `<path>${filePath}</path>\n<type>file</type>\n<content>\n${numbered}\n\n${footer}\n</content>`;
  return { tool: "read", input: { filePath }, output };
}

/** Returns the text of each result, by its call's id. */
export const resultsIn = (messages) =>
  new Map(
    messages.flatMap(({ parts }) => parts.filter((part) => part.state)).map((part) => [part.callID, part.state.output]),
  );

export class Host {
  toasts = [];
  logs = [];
  /** By session, every stored message, for a test in which the binary needs more than a request holds. */
  archive = new Map();

  /** Loads the plugin in a project folder. */
  static async open(directory, options = {}) {
    mkdirSync(directory, { recursive: true });
    const host = new Host();
    const input = { client: host.#client(), directory, worktree: directory };
    host.hooks = await plugin.server(input, { updateCheck: false, system: { tools: SHORT_TEXTS }, ...options });
    await host.hooks.config({});
    return host;
  }

  session(id) {
    return new Session(this.hooks, id);
  }

  close() {
    return this.hooks.dispose();
  }

  #client() {
    const answer = (data) => async () => ({ data });
    const cost = { input: 3, output: 15, cache: { read: 0.3, write: 3.75 } };
    const model = { id: MODEL.modelID, cost, limit: { context: 1e7, output: 32_000 } };
    return {
      _client: { get: async ({ url }) => ({ data: url === "/skill" ? [] : { version: "1.19.5" } }) },
      session: { get: answer({}), messages: async ({ path: { id } }) => ({ data: this.archive.get(id) }) },
      tool: { list: answer([]) },
      config: { providers: answer({ providers: [{ id: MODEL.providerID, models: { model } }] }) },
      app: {
        agents: answer([{ name: "build", permission: [{ permission: "*", pattern: "*", action: "allow" }] }]),
        log: async ({ body }) => this.logs.push(body.message),
      },
      tui: { showToast: async ({ body }) => this.toasts.push(body.message) },
    };
  }
}

class Session {
  stored = [];
  /** Folding pays only where a step carries more than its results. */
  thinks = true;
  #hooks;
  #now = Date.UTC(2026, 0, 1);
  #sent = { results: [], tokens: 0 };
  #usage;

  constructor(hooks, id) {
    this.#hooks = hooks;
    this.id = id;
  }

  /** Goes on in a host that was started later. */
  moveTo(host) {
    this.#hooks = host.hooks;
  }

  async say(text) {
    const info = this.#append({ role: "user", agent: "build", model: MODEL }, [{ type: "text", text }]);
    await this.#hooks["chat.message"]({ sessionID: this.id }, { message: info });
  }

  /** Returns what the model would receive, and the milliseconds that the hooks took. `prepare` runs just before them. */
  async request(prepare = () => {}) {
    const messages = structuredClone(this.stored);
    const system = [`You are the user's own agent.\n${"Follow the conventions of the code.\n".repeat(250)}`];
    prepare();
    const started = performance.now();
    for (const toolID of [...TOOLS, ...Object.keys(this.#hooks.tool)]) {
      await this.#hooks["tool.definition"]({ toolID }, { description: `Runs ${toolID}. `.repeat(150) });
    }
    await this.#hooks["experimental.chat.messages.transform"]({}, { messages });
    const model = { providerID: MODEL.providerID, id: MODEL.modelID };
    await this.#hooks["experimental.chat.system.transform"]({ sessionID: this.id, model }, { system });
    const ms = performance.now() - started;
    const byCall = resultsIn(messages);
    const results = [...byCall.values()];
    this.#bill(results);
    return { system, results, byCall, ms };
  }

  /** Stores the model's answer to the latest request, and tells the plugin that the step has ended. */
  async answer(...calls) {
    const tokens = this.#usage ?? { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } };
    const parts = calls.map(({ tool, input, output }, i) => {
      const state = { status: "completed", input, output, time: { start: this.#now, end: this.#now + STEP_MS } };
      // Ids that look counted would keep steps from folding.
      const callID = `call_${hash("sha1", `${this.id}_${this.stored.length}_${i}`).slice(0, 24)}`;
      return { type: "tool", tool, callID, state };
    });
    const thoughts = this.thinks ? [{ type: "reasoning", text: THOUGHT }] : [];
    const { id } = this.#append({ role: "assistant", ...MODEL, tokens }, [...thoughts, ...parts]);
    const part = { type: "step-finish", sessionID: this.id, messageID: id, tokens };
    await this.#hooks.event({ event: { type: "message.part.updated", properties: { part } } });
  }

  /** Stores an answer without calls. That ends a turn, so that its steps can fold. */
  finish() {
    this.#append({ role: "assistant", ...MODEL }, [{ type: "text", text: "Done." }]);
  }

  /** Runs one of Tare's tools, and returns its text. */
  async call(tool, args, abort = new AbortController().signal) {
    return (await this.#hooks.tool[tool].execute(args, { sessionID: this.id, agent: "build", abort })).output;
  }

  #append(fields, parts) {
    const time = { created: this.#now, completed: this.#now + STEP_MS };
    const info = { id: `msg_${this.id}_${this.stored.length}`, sessionID: this.id, time, ...fields };
    this.#now += STEP_MS;
    this.stored.push({ info, parts });
    return info;
  }

  /** The provider's cache holds the last request, and serves it only if all of it is sent again. */
  #bill(results) {
    const tokens = 3000 + Math.round(results.reduce((sum, text) => sum + text.length, 0) / 4);
    const read = this.#sent.results.every((text, i) => text === results[i]) ? this.#sent.tokens : 3000;
    this.#usage = { input: 0, output: 100, reasoning: 0, cache: { read, write: tokens - read } };
    this.#sent = { results, tokens };
  }
}
