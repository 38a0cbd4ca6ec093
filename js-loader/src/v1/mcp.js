// OpenCode 1's side of the MCP proxy. `handlers/mcp/host.go` says what each service is for.
import { dataOf } from "./services.js";

/**
 * @import { Config } from "@opencode-ai/plugin"
 * @import { Changes } from "../protocol.js"
 * @import { Client } from "./services.js"
 */

/** Only the named fields cross: a plugin's or an agent's options may hold keys. @param {Config} config */
export const readServers = ({ mcp = {}, experimental = {}, plugin = [], permission, agent = {} }) => ({
  servers: mcp,
  mcpTimeout: Reflect.get(experimental, "mcp_timeout"),
  plugins: plugin.map((entry) => (Array.isArray(entry) ? entry[0] : entry)),
  permissions: {
    permission,
    agent: Object.fromEntries(
      Object.entries(agent).map(([name, own]) => [name, { permission: own?.permission, disable: own?.disable }]),
    ),
  },
});

/**
 * Takes the slim servers from the host, by disabling their entries. Unlike a deleted one, such an entry stays in
 * `opencode mcp list` and `mcp auth`.
 *
 * Later plugins must find the entries as the user wrote them, or Tare could not tell that one of them disables a server.
 * So behind those it waits until all have had their turn, for which the host has no hook. The host may then be first to
 * read the entries, and start the servers as it would without Tare.
 */
export class Servers {
  /** The slim servers that a later plugin has disabled or deleted. @type {string[]} */
  #removed = [];
  #client;
  /** @type {(() => void) | undefined} */
  #take;
  /** Those that the host may have started. @type {string[]} */
  #takenLate = [];
  /** @type {Promise<unknown> | undefined} */
  #stopped;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {Config} config @param {Changes} changes @param {boolean} othersFollow */
  configure(config, { disable = [] }, othersFollow) {
    const names = disable.filter((name) => config.mcp?.[name]);
    if (names.length === 0) return;
    this.#take = () => {
      this.#removed = names.filter((name) => !config.mcp?.[name] || config.mcp[name].enabled === false);
      for (const name of names) {
        // Copies, because the host shares nested objects between projects and reloads.
        if (config.mcp?.[name]) config.mcp = { ...config.mcp, [name]: { ...config.mcp[name], enabled: false } };
      }
    };
    if (!othersFollow) return this.take();
    this.#takenLate = names;
    // The host answers no call until it has started.
    const take = () => this.take();
    this.#client.path.get().then(take, () => {});
  }

  /** Call this at any sign that every plugin has had its turn with the configuration. */
  take() {
    this.#take?.();
    this.#take = undefined;
  }

  /** Call this before a turn. The host runs none of the slim servers afterwards. */
  settle() {
    this.take();
    const stop = (/** @type {string} */ name) => this.#client.mcp.disconnect({ path: { name } });
    this.#stopped ??= Promise.allSettled(this.#takenLate.map(stop));
    return this.#stopped;
  }

  services = {
    /** The entries as every plugin has left them. */
    mcpServers: async () => {
      const { mcp = {} } = await dataOf(this.#client.config.get());
      this.take();
      return { servers: mcp, removed: this.#removed };
    },
    /** @param {{server: string}} params */
    mcpState: async ({ server }) => (await dataOf(this.#client.mcp.status()))[server],
    /** @param {{server: string}} params */
    mcpConnect: async ({ server }) => {
      await this.settle();
      // The host would connect whatever the entry says.
      return !this.#removed.includes(server) && dataOf(this.#client.mcp.connect({ path: { name: server } }));
    },
    /** @param {{server: string}} params */
    mcpDisconnect: ({ server }) => dataOf(this.#client.mcp.disconnect({ path: { name: server } })),
  };
}
