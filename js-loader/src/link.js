// The loader's one way to the binary. A call gets an answer or an error in bounded time, whatever the binary does.
//
//   link.js         how long each call is worth waiting for
//   supervisor.js   keeps a binary running, and tells the user when it fails
//   child.js        one run of it, and the messages
//   watchdog.js     tells a busy binary from a dead one
//
// A fault that comes back must not hold up every step. So after a call has hung, later ones are on probation until the
// binary answers again. That alone would not do for a binary that hangs in one method and answers the rest, so a method
// that hangs twice in a row stays on probation until it is answered itself.
import { TooLarge } from "./child.js";
import { standbyTools } from "./standby.js";
import { patienceAtStart, Supervisor } from "./supervisor.js";
import { Down, Hung, PROBATION, USUAL, VITAL } from "./watchdog.js";

/**
 * @import { Child } from "./child.js"
 * @import { Configuration, Known, Methods, Setup } from "./protocol.js"
 */

export class Link extends Supervisor {
  /** No binary answered as the host started, so the host was given the tools that resumed sessions need. */
  standsBy = false;
  #answeredSinceHang = true;
  /** How often each method has hung since it was last answered. @type {Map<string, number>} */
  #hangs = new Map();

  /**
   * Asks what to change in the host's configuration. The host listens only once, so a binary that comes up later
   * is told what was done, and has no tools unless they were added now.
   * @param {Known<Setup>} setup
   * @returns {Promise<Configuration>}
   */
  async configure(setup) {
    const answer = await this.#ask("configure", setup, { patience: patienceAtStart(), slow: true }).catch(() => {});
    const tools = !answer && this.isEnabled("prune") ? standbyTools() : [];
    this.standsBy = tools.length > 0;
    const applied = answer ?? (this.standsBy ? { tools } : {});
    this.setup = { ...setup, applied };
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
  async call(method, params, { slow, vital, signal } = {}) {
    if (slow) return this.#ask(method, params, { patience: USUAL, slow, signal });
    if (vital) {
      return this.#ask(method, params, { patience: VITAL }).catch(async (error) => {
        if (error instanceof TooLarge) throw error;
        await this.revive();
        return this.#ask(method, params, { patience: VITAL });
      });
    }
    const onProbation = !this.#answeredSinceHang || (this.#hangs.get(method) ?? 0) > 1;
    // More work would only bury a binary that is behind.
    if (onProbation && this.ready?.isBehind) throw new Down("is not answering");
    return this.#ask(method, params, { patience: onProbation ? PROBATION : USUAL });
  }

  /** @template {keyof Methods} Method @param {Method} method @param {Known<Methods[Method]["params"]>} params */
  notify(method, params) {
    this.ready?.notify(method, params);
  }

  /** @type {Child["call"]} */
  async #ask(method, params, options) {
    if (!this.ready) throw new Down(this.whyDown);
    const onAnswer = () => {
      this.#answeredSinceHang = true;
      this.#hangs.delete(method);
    };
    try {
      return await this.ready.call(method, params, { ...options, onAnswer });
    } catch (error) {
      if (error instanceof TooLarge) {
        this.warnOnce(Object(params).request?.session, `Tare leaves this session alone, because ${error.message}.`);
      } else if (error instanceof Hung) {
        this.#answeredSinceHang = false;
        this.#hangs.set(method, (this.#hangs.get(method) ?? 0) + 1);
      }
      throw error;
    }
  }
}
