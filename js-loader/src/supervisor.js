// Keeps a binary running: finds it, starts it, shakes hands, and starts another when it fails.
import { existsSync } from "node:fs";
import { findBinary } from "./binary.js";
import { Child } from "./child.js";
import { messageOf, within } from "./common.js";
import { manifest as npmPackage, statePath } from "./files.js";
import { Down, USUAL, VITAL } from "./watchdog.js";

/** @import { InitializeParams, Known, Manifest, Services, Setup } from "./protocol.js" */

const PROTOCOL = 2;
const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 60_000;
/** A binary that ran this long starts its back-off afresh. */
const HEALTHY_MS = 10_000;
const CLOSE_MS = 1500;

/** @typedef {Pick<InitializeParams, "directory" | "worktree" | "options"> & {major: number, version: string}} Project */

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
  /** What the host can be asked. @type {Services} */
  services = { toast() {} };

  #project;
  /** What the user has been warned of: the binary, or a session by its id. @type {Set<string>} */
  #warnedOf = new Set();
  #path = "";
  /** The latest binary, which may still be shaking hands. @type {Child | undefined} */
  #latest;
  /** Resolves when that one is ready or has failed. @type {Promise<void> | undefined} */
  #launched;
  #retryMs = FIRST_RETRY_MS;
  /** Set while the next start is waited for. @type {NodeJS.Timeout | undefined} */
  #retry;
  #closed = false;

  /** @param {Project} project */
  constructor(project) {
    this.#project = project;
  }

  /** The loader reads this option itself, as there may be no binary. @param {"prune" | "steps"} feature */
  isEnabled(feature) {
    return Object(this.#project.options)[feature]?.enabled !== false;
  }

  /** Resolves when the binary is up, has failed, or is still being downloaded. @param {Services} services */
  async start(services) {
    const { directory } = this.#project;
    this.services = { ...services, registry: async () => (await import("./registry.js")).findRegistry(directory) };
    const found = findBinary(directory).then(
      (path) => {
        this.#path = path;
        this.#launch();
      },
      (error) => this.warnOnce("binary", `${messageOf(error)} OpenCode works as usual, without Tare's savings.`),
    );
    await within(patienceAtStart().stalled, found);
    await this.#launched;
  }

  /** Skips the back-off, and resolves when a binary is up or has failed once more. */
  async revive() {
    if (this.#retry) this.#launch();
    await this.#launched;
  }

  /** Lets the binary finish its books, unless it hangs and never would. */
  async close() {
    this.#closed = true;
    this.ready = undefined;
    clearTimeout(this.#retry);
    this.#latest?.close();
    if (this.manifest && !this.#latest?.isBehind) await within(CLOSE_MS, this.#latest?.exited);
    else this.#latest?.end(new Down("was stopped"));
  }

  /** @param {string} subject @param {string} message */
  async warnOnce(subject, message) {
    if (this.#warnedOf.has(subject)) return;
    this.#warnedOf.add(subject);
    const printable = message.replace(/\p{Cc}/gu, " ");
    const { log, toast } = this.services;
    await Promise.allSettled([log?.(printable), toast({ title: "Tare", message: printable, variant: "warning" })]);
  }

  #launch() {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    if (this.#closed) return;
    const started = Date.now();
    try {
      this.#latest = new Child(this.#path, this.services, (cause) => this.#retryLater(cause, started));
      this.#launched = this.#shakeHands(this.#latest);
    } catch (error) {
      this.#retryLater(notStarted(error), started);
    }
  }

  /** @param {Child} child */
  async #shakeHands(child) {
    const { major, version, directory, worktree, options } = this.#project;
    const host = { major, version, pid: process.pid };
    // Outside a repository the host's worktree is the root of the file system.
    const project = { directory, worktree: worktree === "/" ? directory : worktree, options };
    /** @type {InitializeParams} */
    const greeting = { ...project, host, protocol: PROTOCOL, loader: npmPackage.version };
    try {
      const manifest = await child.call("initialize", greeting, { patience: patienceAtStart() });
      if (manifest?.protocol !== PROTOCOL) throw new Error("it is not a Tare of this version");
      if (this.setup) await child.call("configure", this.setup, { patience: USUAL, slow: true });
      if (this.#closed) return;
      this.ready = child;
      this.manifest = manifest;
      this.generation++;
    } catch (error) {
      child.end(notStarted(error));
    }
  }

  /** @param {Down} cause @param {number} started when the binary that failed was launched */
  #retryLater(cause, started) {
    this.ready = undefined;
    this.whyDown = cause.message;
    if (this.#closed) return;
    this.warnOnce(
      "binary",
      `Tare's binary ${cause.message}. OpenCode keeps working, and Tare keeps trying. See: tare doctor`,
    );
    if (Date.now() - started > HEALTHY_MS) this.#retryMs = FIRST_RETRY_MS;
    this.#retry = setTimeout(() => this.#launch(), this.#retryMs).unref();
    this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
  }
}

/** @param {unknown} error */
const notStarted = (error) => (error instanceof Down ? error : new Down(`could not be started (${messageOf(error)})`));
