// The calls of Tare's tools that are running now, for the services that act on their behalf.

/** @template Context the host's own object for a running call */
export class Calls {
  /** @type {Map<string, {context: Context, refusal?: unknown}>} */
  #running = new Map();
  #count = 0;

  /**
   * @template Result
   * @param {Context} context
   * @param {(handle: string) => Promise<Result>} work
   */
  async run(context, work) {
    const handle = String(++this.#count);
    this.#running.set(handle, { context });
    try {
      return await work(handle);
    } catch (error) {
      // The hosts know the user's refusal by its class, so the very same error must reach them.
      throw this.#running.get(handle)?.refusal ?? error;
    } finally {
      this.#running.delete(handle);
    }
  }

  /**
   * Does something that the host may refuse. If the tool then fails, it fails with that refusal.
   * @template Result
   * @param {string} handle
   * @param {(context: Context) => Promise<Result>} action
   */
  async onBehalf(handle, action) {
    const call = this.#running.get(handle);
    if (!call) throw new Error("The tool call has ended.");
    try {
      return await action(call.context);
    } catch (error) {
      call.refusal = error;
      throw error;
    }
  }
}
