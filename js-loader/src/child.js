// One run of the binary: the process, and the JSON-RPC connection to it.
import { spawn } from "node:child_process";
import { messageOf } from "./common.js";
import { Down, MEGABYTE, Watchdog } from "./watchdog.js";

/**
 * @import { Services } from "./protocol.js"
 * @import { Call } from "./watchdog.js"
 */

/** The binary's own limit on one message. */
const MAX_MESSAGE = 256 * MEGABYTE;
/** What one unit of a string's length may take in UTF-8. */
const MAX_BYTES_PER_UNIT = 3;
/** What a process wrote to stderr may arrive a moment after the news of its exit. */
const LAST_WORDS_MS = 10;
const SERVICE_FAILED = -32000;

/** A call was not sent, and no other binary would take it either. */
export class TooLarge extends RangeError {}

export class Child {
  #process;
  #services;
  #onEnd;
  #watchdog = new Watchdog((cause) => this.end(cause));
  #nextID = 1;
  /** @type {Down | undefined} */
  #ended;

  /** @param {string} binary @param {Services} services @param {(cause: Down) => void} onEnd */
  constructor(binary, services, onEnd) {
    this.#services = services;
    this.#onEnd = onEnd;
    this.#process = spawn(binary, ["serve"], { stdio: "pipe", windowsHide: true });
    this.exited = this.#awaitExit();
    this.#readLines();
  }

  get isBehind() {
    return this.#watchdog.isBehind;
  }

  /**
   * @param {string} method
   * @param {unknown} params
   * @param {Pick<Call, "patience" | "slow"> & {signal?: AbortSignal, onAnswer?: () => void}} options An error of the
   *   binary's own is an answer too, and so is one that comes too late.
   * @returns {Promise<any>}
   */
  async call(method, params, { signal, onAnswer, ...wait }) {
    if (this.#ended) throw this.#ended;
    signal?.throwIfAborted();
    const id = this.#nextID++;
    const bytes = this.#send({ id, method, params });
    const abort = () => {
      this.notify("cancel", { id });
      this.#watchdog.take(id)?.reject(new Error("The call was aborted."));
    };
    signal?.addEventListener("abort", abort);
    return new Promise((resolve, reject) => {
      /** @type {Call["onReply"]} */
      const onReply = ({ result, error }) => {
        onAnswer?.();
        return error ? reject(new Error(error.message)) : resolve(result);
      };
      this.#watchdog.watch(id, { ...wait, onReply, reject }, bytes);
    }).finally(() => signal?.removeEventListener("abort", abort));
  }

  /** @param {string} method @param {unknown} params */
  notify(method, params) {
    this.#send({ method, params });
  }

  /** Ends the binary's input, which asks it to finish its books and exit. */
  close() {
    this.#process.stdin.end();
  }

  /** Kills the binary. This is the one place where pending calls fail. @param {Down} cause */
  end(cause) {
    if (this.#ended) return;
    this.#ended = cause;
    this.#process.kill("SIGKILL");
    for (const pipe of this.#process.stdio) pipe?.destroy();
    this.#onEnd(cause);
    this.#watchdog.rejectAll(cause);
  }

  /** @returns {Promise<void>} */
  #awaitExit() {
    let lastWords = "";
    this.#process.stderr.setEncoding("utf8").on("data", (text) => {
      lastWords ||= `: ${text.trim().split("\n")[0].slice(0, 200)}`;
    });
    this.#process.stdin.on("error", () => {}); // the exit says more
    return new Promise((resolve) => {
      const end = (/** @type {string} */ reason) => resolve(this.end(new Down(reason)));
      this.#process.on("error", (error) => end(`could not be started (${error.message})`));
      this.#process.on("exit", (code, signal) => {
        setTimeout(() => end(`exited with ${signal ?? `code ${code}`}${lastWords}`), LAST_WORDS_MS);
      });
    });
  }

  #readLines() {
    let unfinished = "";
    this.#process.stdout.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
      const lines = text.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      this.#watchdog.heard(unfinished !== ""); // a long answer holds the pulses up
      for (const line of lines) this.#receive(line);
      if (unfinished.length > MAX_MESSAGE) this.end(new Down("sent a message that is too large"));
    });
  }

  /** Returns the message's length. @param {object} message */
  #send(message) {
    const line = `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
    // Counting the bytes takes a pass over the text, which only a very long one needs.
    if (line.length * MAX_BYTES_PER_UNIT > MAX_MESSAGE && Buffer.byteLength(line) > MAX_MESSAGE) {
      throw new TooLarge(`a message is larger than the limit of ${MAX_MESSAGE / MEGABYTE} MB`);
    }
    if (!this.#ended) this.#process.stdin.write(line);
    return line.length;
  }

  /** @param {string} line */
  #receive(line) {
    if (this.#ended) return;
    let message;
    try {
      message = JSON.parse(line);
    } catch {}
    if (message?.jsonrpc !== "2.0") this.end(new Down("printed something that is not a JSON-RPC message"));
    else if (message.method === "pulse") this.#watchdog.heard(message.params?.working);
    else if (message.method) this.#serve(message);
    else this.#watchdog.take(message.id)?.onReply(message);
  }

  /** @param {{id: number, method: string, params: unknown}} request */
  async #serve({ id, method, params }) {
    try {
      const service = Reflect.get(this.#services, method);
      if (!service) throw new Error(`This OpenCode has no service ${method}.`);
      // A reply without a result would close the connection.
      this.#send({ id, result: (await service(params)) ?? null });
    } catch (error) {
      this.#send({ id, error: { code: SERVICE_FAILED, message: messageOf(error) } });
    }
  }
}
