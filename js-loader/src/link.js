// Keeps a binary running: starts it, shakes hands, restarts it with back-off, and tells the user once when it fails.
import { findBinary } from "./binary.js";
import { Child, Down, messageOf } from "./child.js";
import { manifest as npmPackage } from "./manifest.js";
import { within } from "./within.js";

/** @import { Changes, Manifest, Services, Setup } from "./protocol.js" */

const PROTOCOL = 1;
/** How long the host's start-up waits for a download. */
const FIND_MS = 1500;
const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 60_000;
/** A binary that ran this long starts its back-off afresh. */
const HEALTHY_MS = 10_000;
/** After a hang, requests wait only this long until the binary has proved itself. */
const PROBATION_MS = 100;
const CLOSE_MS = 1500;

/**
 * @typedef {object} Project
 * @property {{major: number, version: string}} host
 * @property {string} directory
 * @property {string} worktree
 * @property {unknown} options
 */

export class Link {
  /** What the binary wants forwarded. Unset until one has answered. @type {Manifest | undefined} */
  manifest;
  /** Counts the binaries that have come up. Each knows nothing of what the last was sent. */
  generation = 0;

  #project;
  #services;
  /** The binary that takes calls. @type {Child | undefined} */
  #ready;
  /** @type {Child | undefined} */
  #latest;
  /** What the host was configured with, to tell each later binary. @type {Setup | undefined} */
  #setup;
  #reason = "has not started yet";
  #retryMs = FIRST_RETRY_MS;
  /** @type {NodeJS.Timeout | undefined} */
  #retry;
  /** The methods that a binary has hung in, each until it answers one. @type {Set<string>} */
  #suspect = new Set();
  #overdue = 0;
  #told = false;
  #closed = false;

  /** @param {Project} project @param {Services} services */
  constructor(project, services) {
    this.#project = project;
    this.#services = services;
  }

  /** Resolves when the binary is up, has failed, or is still being downloaded. */
  async start() {
    const found = findBinary(this.#project.directory);
    const launched = found.then(
      (binary) => this.#launch(binary),
      (error) => void this.#tell(`${messageOf(error)} OpenCode works as usual, without Tare's savings.`),
    );
    if (
      await within(
        FIND_MS,
        found.catch(() => "failed"),
      )
    )
      await launched;
  }

  /**
   * Asks what to change in the host's configuration. The host listens only once, so a binary that comes up later
   * is told what was done, and has no tools unless they were added now.
   * @param {Setup} setup
   * @returns {Promise<Changes>}
   */
  async configure(setup) {
    /** @type {Changes} */
    const applied = (await this.call("configure", setup, { slow: true }).catch(() => {})) ?? {};
    this.#setup = { ...setup, applied };
    return applied;
  }

  /**
   * Calls the binary, or rejects at once while there is none.
   * @template Result
   * @param {string} method
   * @param {unknown} params
   * @param {{slow?: boolean, signal?: AbortSignal}} [options]
   * @returns {Promise<Result>}
   */
  async call(method, params, options) {
    if (!this.#ready) throw new Down(this.#reason);
    const onProbation = this.#suspect.size > 0 && !options?.slow;
    if (onProbation && this.#overdue > 0) throw new Down(this.#reason);
    /** @type {Promise<Result>} */
    const answer = this.#ready.call(method, params, options);
    const settled = answer.then(
      () => this.#suspect.delete(method),
      (error) => {
        if (error instanceof Down && error.hung && !options?.slow) this.#suspect.add(method);
        if (error instanceof RangeError) this.#tell(`Tare leaves this session alone, because ${error.message}.`);
      },
    );
    if (
      onProbation &&
      !(await within(
        PROBATION_MS,
        settled.then(() => true),
      ))
    ) {
      this.#overdue++;
      settled.then(() => this.#overdue--);
      throw new Down(this.#reason);
    }
    return answer;
  }

  /** @param {string} method @param {unknown} params */
  notify(method, params) {
    this.#ready?.notify(method, params);
  }

  async close() {
    this.#closed = true;
    this.#ready = undefined;
    clearTimeout(this.#retry);
    this.#latest?.close();
    if (this.#suspect.size === 0 && this.manifest) await within(CLOSE_MS, this.#latest?.exited);
    else this.#latest?.kill();
  }

  /** @param {string} binary */
  async #launch(binary) {
    if (this.#closed) return;
    const started = Date.now();
    const failed = (/** @type {Down} */ cause) => {
      this.#ready = undefined;
      this.#reason = cause.message;
      if (this.#closed) return;
      this.#tell(`Tare's binary ${cause.message}. OpenCode keeps working, and Tare keeps trying. See: tare doctor`);
      if (Date.now() - started > HEALTHY_MS) this.#retryMs = FIRST_RETRY_MS;
      this.#retry = setTimeout(() => this.#launch(binary), this.#retryMs).unref();
      this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
    };
    /** @type {Child | undefined} */
    let child;
    try {
      child = this.#latest = new Child(binary, this.#services, failed);
      const manifest = await this.#shakeHands(child);
      if (this.#setup) await child.call("configure", this.#setup, { slow: true });
      if (this.#closed) return;
      [this.#ready, this.manifest] = [child, manifest];
      this.generation++;
    } catch (error) {
      const reason = `could not be started (${messageOf(error)})`;
      if (child) child.kill(reason);
      else failed(new Down(reason));
    }
  }

  /** @param {Child} child */
  async #shakeHands(child) {
    const { version } = npmPackage;
    const host = { ...this.#project.host, pid: process.pid };
    /** @type {Manifest & {protocol: number}} */
    const manifest = await child.call("initialize", { ...this.#project, host, protocol: PROTOCOL, loader: version });
    if (manifest?.protocol !== PROTOCOL) throw new Error("it is not a Tare of this version");
    return manifest;
  }

  /** @param {string} message */
  async #tell(message) {
    if (this.#told) return;
    this.#told = true;
    const printable = message.replace(/\p{Cc}/gu, " ");
    const { log, toast } = this.#services;
    await Promise.allSettled([log?.(printable), toast({ title: "Tare", message: printable, variant: "warning" })]);
  }
}
