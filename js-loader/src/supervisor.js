// Keeps a binary running: finds it, starts it, shakes hands, and starts another when it fails.
import { existsSync } from "node:fs";
import { findBinary } from "./binary.js";
import { Child, Down, messageOf } from "./child.js";
import { within } from "./common.js";
import { manifest as npmPackage, statePath } from "./files.js";
import { USUAL, VITAL } from "./watchdog.js";

/** @import { InitializeParams, Known, Manifest, Services, Setup } from "./protocol.js" */

const PROTOCOL = 2;
const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 60_000;
/** A binary that ran this long starts its back-off afresh. */
const HEALTHY_MS = 10_000;
const CLOSE_MS = 1500;

/**
 * @typedef {object} Project
 * @property {{major: number, version: string}} host
 * @property {string} directory
 * @property {string} worktree
 * @property {unknown} options
 */

/**
 * A binary that misses the host's start has no tools, and so prunes nothing until the next one. Where Tare has run
 * before, a pruned session would go out whole, so a cold disk, a virus scan or a download is given longer.
 */
export const patienceAtStart = () => (existsSync(statePath()) ? VITAL : USUAL);

export class Supervisor {
  /** The binary that takes calls, if there is one. @type {Child | undefined} */
  ready;
  /** Why there is none. It completes "Tare's binary …". */
  whyDown = "has not started yet";
  /** What the binary wants forwarded. Unset until one has answered. @type {Manifest | undefined} */
  manifest;
  /** Counts the binaries that have come up. Each knows nothing of what the last was sent. */
  generation = 0;
  /** What the host was configured with, to tell each later binary. @type {Known<Setup> | undefined} */
  setup;

  #project;
  #services;
  #warn;
  #path = "";
  /** The latest binary, which may still be shaking hands. @type {Child | undefined} */
  #latest;
  /** Resolves when that one is ready or has failed. @type {Promise<void> | undefined} */
  #launched;
  #retryMs = FIRST_RETRY_MS;
  /** Set while the next start is waited for. @type {NodeJS.Timeout | undefined} */
  #retry;
  #closed = false;

  /** @param {Project} project @param {Services} services @param {(message: string) => void} warn */
  constructor(project, services, warn) {
    this.#project = project;
    this.#services = services;
    this.#warn = warn;
  }

  /** Resolves when the binary is up, has failed, or is still being downloaded. */
  async start() {
    const found = findBinary(this.#project.directory).then(
      (path) => {
        this.#path = path;
        this.#launch();
      },
      (error) => this.#warn(`${messageOf(error)} OpenCode works as usual, without Tare's savings.`),
    );
    await within(patienceAtStart().silent, found);
    await this.#launched;
  }

  /** Skips the back-off, and resolves when a binary is up or has failed once more. */
  async revive() {
    if (this.#retry) this.#launch();
    await this.#launched;
  }

  /** @param {boolean} gracefully lets the binary finish its books, which one that hangs never would */
  async close(gracefully) {
    this.#closed = true;
    this.ready = undefined;
    clearTimeout(this.#retry);
    this.#latest?.close();
    if (gracefully && this.manifest) await within(CLOSE_MS, this.#latest?.exited);
    else this.#latest?.kill();
  }

  #launch() {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    if (this.#closed) return;
    const started = Date.now();
    try {
      this.#latest = new Child(this.#path, this.#services, (cause) => this.#retryLater(cause, started));
      this.#launched = this.#shakeHands(this.#latest);
    } catch (error) {
      this.#retryLater(new Down(notStarted(error)), started);
    }
  }

  /** @param {Child} child */
  async #shakeHands(child) {
    const host = { ...this.#project.host, pid: process.pid };
    /** @type {InitializeParams} */
    const greeting = { ...this.#project, host, protocol: PROTOCOL, loader: npmPackage.version };
    const patience = patienceAtStart();
    try {
      /** @type {Manifest} */
      const manifest = await child.call("initialize", greeting, { patience });
      if (manifest?.protocol !== PROTOCOL) throw new Error("it is not a Tare of this version");
      if (this.setup) await child.call("configure", this.setup, { patience: USUAL, slow: true });
      if (this.#closed) return;
      this.ready = child;
      this.manifest = manifest;
      this.generation++;
    } catch (error) {
      child.kill(notStarted(error));
    }
  }

  /** @param {Down} cause @param {number} started when the binary that failed was launched */
  #retryLater(cause, started) {
    this.ready = undefined;
    this.whyDown = cause.message;
    if (this.#closed) return;
    this.#warn(`Tare's binary ${cause.message}. OpenCode keeps working, and Tare keeps trying. See: tare doctor`);
    if (Date.now() - started > HEALTHY_MS) this.#retryMs = FIRST_RETRY_MS;
    this.#retry = setTimeout(() => this.#launch(), this.#retryMs).unref();
    this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
  }
}

/** @param {unknown} error */
const notStarted = (error) => `could not be started (${messageOf(error)})`;
