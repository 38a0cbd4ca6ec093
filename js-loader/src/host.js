// What is the same in both hosts.

/** @import { Skill, SkillText, Usage } from "./protocol.js" */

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
 * @typedef {{input: number, output: number, cache?: {read: number, write: number}, tier?: {size: number}}} Cost
 * @param {Cost | undefined} cost
 */
const priceOf = (cost) => ({
  input: cost?.input,
  output: cost?.output,
  cacheRead: cost?.cache?.read,
  cacheWrite: cost?.cache?.write,
});

/**
 * @param {readonly (Cost | undefined)[]} costs the base price, and those of larger requests
 * @param {{context: number, input?: number, output: number} | undefined} limit
 */
export const termsOf = (costs, limit) => ({
  price: priceOf(costs.find((cost) => !cost?.tier)),
  tiers: costs.flatMap((cost) => (cost?.tier ? { above: Math.floor(cost.tier.size), price: priceOf(cost) } : [])),
  context: Math.floor(limit?.context ?? 0),
  maxInput: Math.floor(limit?.input ?? 0),
  maxOutput: Math.floor(limit?.output ?? 0),
});

const CACHE_OPTIONS = [
  "thinking",
  "reasoningConfig",
  "cache",
  "cacheControl",
  "promptCacheOptions",
  "promptCacheRetention",
];

/** The provider options that bear on the cache. The others may hold keys. @param {Record<string, unknown> | undefined} options */
export const cacheOptionsOf = (options) => Object.fromEntries(CACHE_OPTIONS.map((name) => [name, options?.[name]]));

/** The host name alone, since the rest of an address may hold a key. @param {unknown} address */
export const serverOf = (address) => (URL.canParse(String(address)) ? new URL(String(address)).hostname : "");

/** @param {() => Promise<Partial<Skill & SkillText>[]>} list */
export const skillServices = (list) => ({
  skills: async () =>
    (await list()).map(({ name, description, path, manual }) => ({ name, description, path, manual })),
  /** @param {{name: string}} params */
  async skillText({ name }) {
    const skill = (await list()).find((other) => other.name === name);
    if (!skill) throw new Error(`OpenCode no longer has the skill ${name}.`);
    return { title: skill.title, content: skill.content };
  },
});

/**
 * Removes items in place, because the hosts read their own array.
 * @template Item
 * @param {Item[]} list
 * @param {Set<Item>} unwanted
 */
export function removeFrom(list, unwanted) {
  if (unwanted.size === 0) return;
  let length = 0;
  for (const item of list) if (!unwanted.has(item)) list[length++] = item;
  list.length = length;
}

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
