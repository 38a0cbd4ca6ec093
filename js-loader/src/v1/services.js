// What the binary may ask of OpenCode 1. Only the named fields cross: the host's records hold keys too.
import { within } from "../common.js";
import { cacheOptionsOf, serverOf, skillServices, termsOf } from "../host.js";

/**
 * @import { PluginInput, ToolContext } from "@opencode-ai/plugin"
 * @import { OwnTools } from "../tools.js"
 * @import { Approval, Toast } from "../protocol.js"
 * @typedef {PluginInput["client"]} Client
 */

const HEALTH_MS = 1000;

/**
 * The client reports a failure as a value.
 * @template Data
 * @param {Promise<{data?: Data, error?: unknown}>} response
 */
export async function dataOf(response) {
  const { data, error } = await response;
  if (data === undefined) throw error ?? new Error("OpenCode gave no answer.");
  return data;
}

/**
 * Calls a route that the plugin's client has no method or no current type for.
 * @param {Client} client @param {string} url @returns {Promise<any>}
 */
const get = async (client, url) => dataOf(Reflect.get(client, "_client").get({ url }));

/**
 * The command-line build has its version among Bun's flags. Asking for it takes a fifth of a second at start-up.
 * @param {Client} client
 * @returns {Promise<string>}
 */
export async function hostVersion(client) {
  const flagged = process.execArgv.join(" ").match(/--user-agent=opencode\/(\S+)/)?.[1];
  const ask = () => get(client, "/global/health").catch(() => {});
  return flagged ?? (await within(HEALTH_MS, ask()))?.version ?? "";
}

/**
 * @param {{id: string, options?: Record<string, unknown>}} provider
 * @param {any} model the plugin's types lack its tiers, family and variants
 */
function listingOf(provider, { id, name, family, api, cost, limit, options, variants = {} }) {
  // The older form of a tier counts only where the list has none.
  const over200K = cost?.experimentalOver200K && { ...cost.experimentalOver200K, tier: { size: 200_000 } };
  const tiers = cost?.tiers?.length > 0 ? cost.tiers : [over200K];
  return {
    provider: provider.id,
    id,
    name,
    family,
    apiID: api?.id,
    sdk: api?.npm,
    server: serverOf(provider.options?.baseURL ?? api?.url),
    options: cacheOptionsOf(options),
    variants: Object.values(variants).map(cacheOptionsOf),
    ...termsOf([cost, ...tiers], limit),
  };
}

/** @param {Client} client @param {OwnTools<ToolContext>} tools */
export function hostServices(client, tools) {
  // A toast is lost if the screen is not up yet, and a call to the project during start-up deadlocks.
  let screenIsUp = () => {};
  /** @type {Promise<void>} */
  const screen = new Promise((resolve) => {
    screenIsUp = resolve;
  });

  const services = {
    /** @param {{session: string}} params */
    async session({ session }) {
      const info = await dataOf(client.session.get({ path: { id: session } }));
      return { parent: info.parentID, rules: Reflect.get(info, "permission") };
    },

    /** The whole session, in the form of `opencode export`. @param {{session: string}} params */
    async export({ session: id }) {
      return { info: { id }, messages: await dataOf(client.session.messages({ path: { id } })) };
    },

    async agents() {
      const agents = await dataOf(client.app.agents());
      return agents.map(({ name, prompt, permission, options }) => {
        return { name, prompt, rules: Object(permission), options: cacheOptionsOf(options) };
      });
    },

    async models() {
      const { providers } = await dataOf(client.config.providers());
      return providers.flatMap((provider) => Object.values(provider.models).map((model) => listingOf(provider, model)));
    },

    ...skillServices(async () => {
      /** @type {{name: string, description?: string, location: string, content: string}[]} */
      const skills = await get(client, "/skill");
      return skills.map((skill) => ({ ...skill, title: skill.name, path: skill.location }));
    }),

    /** @param {Approval} approval */
    permit: ({ handle, permission, resource, always, metadata }) =>
      tools.onBehalf(handle, (context) =>
        context.ask({ permission, patterns: [resource], always: [always], metadata: Object(metadata) }),
      ),

    /** @param {Toast} toast */
    async toast(toast) {
      await screen;
      await client.tui.showToast({ body: Object(toast) });
    },

    /** @param {string} message */
    log: (message) => client.app.log({ body: { service: "tare", level: "warn", message } }).catch(() => {}),
  };
  return { services, screenIsUp };
}
