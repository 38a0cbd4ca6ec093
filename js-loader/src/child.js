// One run of the binary: the process, the JSON-RPC connection to it, and the deadline on each call.
import { spawn } from "node:child_process";

/** @import { Services } from "./protocol.js" */

const TICK_MS = 100;
/** A call may take this many ticks, and one more for each megabyte that it carries. */
const PATIENCE = 17;
const MEGABYTE = 1 << 20;
/** The binary's own limit on one message. */
const MAX_FRAME = 256 * MEGABYTE;
/** The services that hooks wait for. Time spent in them is the host's, not the binary's. */
const LOOKUPS = new Set(["session", "agents", "models", "skills"]);
/** The binary gives up on a lookup before this many ticks. */
const LOOKUP_PATIENCE = 50;

/** The binary is not there to answer, as opposed to answering with an error. */
export class Down extends Error {
  /** @param {string} reason completes "Tare's binary …" */
  constructor(reason, hung = false) {
    super(reason);
    this.hung = hung;
  }
}

/** @typedef {{resolve(result: unknown): void, reject(error: Error): void, ticksLeft: number, excused: number}} Pending */

export class Child {
  #process;
  #services;
  #onEnd;
  /** @type {Map<number, Pending>} */
  #pending = new Map();
  #nextID = 1;
  #lookups = 0;
  #ticks = 0;
  /** @type {NodeJS.Timeout | undefined} */
  #watchdog;
  /** @type {Down | undefined} */
  #ended;

  /**
   * @param {string} binary
   * @param {Services} services
   * @param {(cause: Down) => void} onEnd
   */
  constructor(binary, services, onEnd) {
    this.#services = services;
    this.#onEnd = onEnd;
    this.#process = spawn(binary, ["serve"], { stdio: "pipe", windowsHide: true });
    const { stdin, stdout, stderr } = this.#process;
    let lastWords = "";
    stderr.setEncoding("utf8").on("data", (text) => {
      lastWords ||= `: ${text.trim().split("\n")[0].slice(0, 200)}`;
    });
    stdin.on("error", () => {}); // the exit says more
    /** @type {Promise<void>} */
    this.exited = new Promise((resolve) => {
      this.#process.on("error", (error) => resolve(this.#end(new Down(`could not be started (${error.message})`))));
      this.#process.on("exit", (code, signal) => {
        // Its last words may be a moment behind.
        setTimeout(() => resolve(this.#end(new Down(`exited with ${signal ?? `code ${code}`}${lastWords}`))), 10);
      });
    });
    let partial = "";
    stdout.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
      const lines = text.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      for (const line of lines) this.#receive(line);
      if (partial.length > MAX_FRAME) this.#end(new Down("sent a message that is too large"));
    });
  }

  /**
   * @template Result
   * @param {string} method
   * @param {unknown} [params]
   * @param {{slow?: boolean, signal?: AbortSignal}} [options] A slow call may take as long as the binary shows signs of life.
   * @returns {Promise<Result>}
   */
  async call(method, params, { slow = false, signal } = {}) {
    if (this.#ended) throw this.#ended;
    signal?.throwIfAborted();
    const id = this.#nextID++;
    const size = this.#send({ id, method, params });
    const abort = () => {
      this.notify("cancel", { id });
      this.#pending.get(id)?.reject(new Error("The call was aborted."));
    };
    signal?.addEventListener("abort", abort);
    this.#watchdog ??= setInterval(() => this.#tick(), TICK_MS);
    try {
      const ticksLeft = slow ? Infinity : PATIENCE + Math.floor(size / MEGABYTE);
      return await new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject, ticksLeft, excused: 0 }));
    } finally {
      this.#pending.delete(id);
      signal?.removeEventListener("abort", abort);
    }
  }

  /** @param {string} method @param {unknown} params */
  notify(method, params) {
    this.#send({ method, params });
  }

  /** Ends the binary's input, which asks it to finish its books and exit. */
  close() {
    this.#process.stdin.end();
  }

  kill(reason = "was stopped") {
    this.#end(new Down(reason));
  }

  /** @param {object} message */
  #send(message) {
    const line = `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
    if (line.length > MAX_FRAME / 3 && Buffer.byteLength(line) > MAX_FRAME) {
      throw new RangeError(`a message is larger than the limit of ${MAX_FRAME / MEGABYTE} MB`);
    }
    if (!this.#ended) this.#process.stdin.write(line);
    return line.length;
  }

  /** Counts ticks, not time, so that a host too busy to read the answer is not taken for a hung binary. */
  #tick() {
    if (this.#pending.size === 0) {
      clearInterval(this.#watchdog);
      this.#watchdog = undefined;
      return;
    }
    const calls = [...this.#pending.values()];
    for (const call of calls) {
      if (this.#lookups > 0 && call.excused++ < LOOKUP_PATIENCE) continue;
      if (--call.ticksLeft <= 0) this.#end(new Down("stopped answering", true));
    }
    if (++this.#ticks % 2 === 0 && calls.every((call) => call.ticksLeft === Infinity))
      this.call("ping").catch(() => {});
  }

  /** @param {string} line */
  #receive(line) {
    if (this.#ended) return;
    let message;
    try {
      message = JSON.parse(line);
    } catch {}
    if (message?.jsonrpc !== "2.0") return this.#end(new Down("printed something that is not a JSON-RPC message"));
    if (message.method) return void this.#serve(message);
    const call = this.#pending.get(message.id);
    if (message.error) call?.reject(new Error(message.error.message));
    else call?.resolve(message.result);
  }

  /** @param {{id: number, method: string, params: unknown}} request */
  async #serve({ id, method, params }) {
    const lookup = Number(LOOKUPS.has(method));
    this.#lookups += lookup;
    try {
      // A reply without a result would close the connection.
      this.#send({ id, result: (await this.#services[method](params)) ?? null });
    } catch (error) {
      this.#send({ id, error: { code: -32000, message: messageOf(error) } });
    } finally {
      this.#lookups -= lookup;
    }
  }

  /** The one place where pending calls fail. @param {Down} cause */
  #end(cause) {
    if (this.#ended) return;
    this.#ended = cause;
    this.#process.kill("SIGKILL");
    for (const pipe of this.#process.stdio) pipe?.destroy();
    this.#onEnd(cause);
    for (const call of this.#pending.values()) call.reject(cause);
  }
}

/** The hosts reject with errors, tagged objects and plain data. @param {unknown} error */
export function messageOf(error) {
  return String(Object(error).message || JSON.stringify(error));
}
