// The loader's one way to the binary. A call gets an answer or an error in bounded time, whatever the binary does.
//
//   link.js         how long each call is worth waiting for, and telling the user when something fails
//   supervisor.js   keeps a binary running
//   child.js        one run of it, and the messages
//   watchdog.js     tells a busy binary from a dead one
//
// A fault that comes back must not hold up every step. So after a call has hung, later ones are on probation until the
// binary answers again: they are waited for only a tenth of a second. That alone would not do for a binary that hangs in
// one method and answers the rest, so a method that hangs twice in a row stays on probation until it is answered itself.
import { Down, TooLarge } from "./child.js";
import { standbyTools } from "./standby.js";
import { patienceAtStart, Supervisor } from "./supervisor.js";
import { USUAL, VITAL } from "./watchdog.js";

/**
 * @import { Configuration, Known, Methods, Services, Setup } from "./protocol.js"
 * @import { Project } from "./supervisor.js"
 * @import { Wait } from "./watchdog.js"
 */

const PROBATION_MS = 100;

export class Link {
  /** No binary answered as the host started, so the host was given the tools that resumed sessions need. */
  standsBy = false;
  #prunes;
  #services;
  #supervisor;
  /** Counts the calls that the binary still owes, and that nobody waits for. */
  #abandoned = 0;
  #answeredSinceHang = true;
  /** How often each method has hung since it was last answered. @type {Map<string, number>} */
  #hangs = new Map();
  /** What the user has been warned of: the binary, or a session by its id. @type {Set<string>} */
  #warnedOf = new Set();

  /** @param {Project} project @param {Services} services */
  constructor(project, services) {
    this.#prunes = Object(project.options).prune?.enabled !== false;
    this.#services = services;
    this.#supervisor = new Supervisor(project, services, (message) => this.#warnOnce("binary", message));
  }

  /** What the binary wants forwarded. Unset until one has answered. */
  get manifest() {
    return this.#supervisor.manifest;
  }

  /** Changes when the binary is replaced by one that knows nothing of what the last was sent. */
  get generation() {
    return this.#supervisor.generation;
  }

  /** Resolves when the binary is up, has failed, or is still being downloaded. */
  start() {
    return this.#supervisor.start();
  }

  /**
   * Asks what to change in the host's configuration. The host listens only once, so a binary that comes up later
   * is told what was done, and has no tools unless they were added now.
   * @param {Known<Setup>} setup
   * @returns {Promise<Configuration>}
   */
  async configure(setup) {
    const wait = { patience: patienceAtStart(), slow: true };
    /** @type {Configuration | undefined} */
    const answer = await this.#ask("configure", setup, wait).catch(() => undefined);
    const tools = !answer && this.#prunes ? standbyTools() : [];
    this.standsBy = tools.length > 0;
    const applied = answer ?? (this.standsBy ? { tools } : {});
    this.#supervisor.setup = { ...setup, applied };
    return applied;
  }

  /**
   * Calls the binary. It rejects with Down while there is none, and when the answer is no longer worth waiting for.
   * @template {keyof Methods} Method
   * @param {Method} method
   * @param {Known<Methods[Method]["params"]>} params
   * @param {object} [options]
   * @param {boolean} [options.slow] It may take any time, as long as the binary lives.
   * @param {boolean} [options.vital] The caller has nothing to fall back on, so it is worth a long wait and a second try.
   * @param {AbortSignal} [options.signal]
   * @returns {Promise<Methods[Method]["result"]>}
   */
  async call(method, params, { slow = false, vital = false, signal } = {}) {
    if (slow) return this.#ask(method, params, { patience: USUAL, slow, signal });
    if (vital) return this.#askTwice(method, params);
    const onProbation = !this.#answeredSinceHang || (this.#hangs.get(method) ?? 0) > 1;
    // More work would only bury a binary that is behind.
    if (onProbation && this.#abandoned > 0) throw new Down("is not answering");
    return this.#ask(method, params, { patience: USUAL, onProbation });
  }

  /** @template {keyof Methods} Method @param {Method} method @param {Known<Methods[Method]["params"]>} params */
  notify(method, params) {
    this.#supervisor.ready?.notify(method, params);
  }

  close() {
    return this.#supervisor.close(this.#abandoned === 0);
  }

  /** @template Result @param {string} method @param {unknown} params @returns {Promise<Result>} */
  async #askTwice(method, params) {
    try {
      return await this.#ask(method, params, { patience: VITAL });
    } catch (error) {
      if (error instanceof TooLarge) throw error;
      await this.#supervisor.revive();
      return this.#ask(method, params, { patience: VITAL });
    }
  }

  /**
   * @template Result
   * @param {string} method @param {unknown} params @param {Wait & {onProbation?: boolean, signal?: AbortSignal}} options
   * @returns {Promise<Result>}
   */
  #ask(method, params, { onProbation, ...options }) {
    const binary = this.#supervisor.ready;
    if (!binary) return Promise.reject(new Down(this.#supervisor.whyDown));
    return new Promise((resolve, reject) => {
      let abandoned = false;
      const onOverdue = () => {
        if (abandoned) return;
        abandoned = true;
        this.#abandoned++;
        this.#noteHang(method);
        reject(new Down("is not answering", { hung: true }));
      };
      const probation = onProbation ? setTimeout(onOverdue, PROBATION_MS) : undefined;
      /** How a call ends counts even if nobody waits for it any more. @param {unknown} [error] */
      const onEnd = (error) => {
        clearTimeout(probation);
        if (abandoned) this.#abandoned--;
        if (error instanceof TooLarge) {
          this.#warnOnce(Object(params).request?.session, `Tare leaves this session alone, because ${error.message}.`);
        } else if (!(error instanceof Down)) this.#noteAnswer(method);
        else if (error.hung && !abandoned) this.#noteHang(method);
      };
      /** @type {Promise<Result>} */
      const answer = binary.call(method, params, { ...options, onOverdue });
      answer.then(() => onEnd(), onEnd);
      answer.then(resolve, reject);
    });
  }

  /** @param {string} method */
  #noteHang(method) {
    this.#answeredSinceHang = false;
    this.#hangs.set(method, (this.#hangs.get(method) ?? 0) + 1);
  }

  /** An error of the binary's own is an answer too. @param {string} method */
  #noteAnswer(method) {
    this.#answeredSinceHang = true;
    this.#hangs.delete(method);
  }

  /** @param {string} subject @param {string} message */
  async #warnOnce(subject, message) {
    if (this.#warnedOf.has(subject)) return;
    this.#warnedOf.add(subject);
    const printable = message.replace(/\p{Cc}/gu, " ");
    const { log, toast } = this.#services;
    await Promise.allSettled([log?.(printable), toast({ title: "Tare", message: printable, variant: "warning" })]);
  }
}
