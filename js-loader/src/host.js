// What is the same in both hosts.

/** @import { Usage } from "./protocol.js" */

/**
 * @param {{input: number, output: number, reasoning: number, cache: {read: number, write: number}} | undefined} tokens
 * @returns {Usage | undefined}
 */
export const usageOf = (tokens) =>
  tokens && {
    input: Math.round(tokens.input),
    output: Math.round(tokens.output + (tokens.reasoning ?? 0)),
    cacheRead: Math.round(tokens.cache?.read),
    cacheWrite: Math.round(tokens.cache?.write),
  };

/**
 * @param {{input: number, output: number, cache?: {read: number, write: number}} | undefined} cost
 * @param {{context: number, input?: number, output: number} | undefined} limit
 */
export const termsOf = (cost, limit) => ({
  price: { input: cost?.input, output: cost?.output, cacheRead: cost?.cache?.read, cacheWrite: cost?.cache?.write },
  context: Math.floor(limit?.context ?? 0),
  maxInput: Math.floor(limit?.input ?? 0),
  maxOutput: Math.floor(limit?.output ?? 0),
});

/**
 * Wraps a hook so that it cannot throw, which would fail the user's turn.
 * @template {unknown[]} Args
 * @param {(message: string) => unknown} log
 * @param {(...args: Args) => unknown} hook
 * @returns {(...args: Args) => Promise<void>}
 */
export const failOpen =
  (log, hook) =>
  async (...args) => {
    try {
      await hook(...args);
    } catch (error) {
      log(`Tare skipped a hook: ${Object(error).stack ?? error}`);
    }
  };
