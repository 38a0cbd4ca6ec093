// OpenCode 2's MCP servers: what is configured, taking some from the host, and calling over its connections.
// The host shows its servers only after `setup`, and again after each edit, so the binary follows them from then on.
import { within } from "../within.js";

/**
 * @import { Calls } from "../calls.js"
 * @import { Changes } from "../protocol.js"
 * @import { Context, ToolContext } from "./services.js"
 */

/** How long the first prompt waits for the binary to take up the host's servers. */
const SETTLE_MS = 5000;

/** @param {string} server */
const namespaceOf = (server) => server.replace(/[^a-zA-Z0-9_-]/g, "_");

/** @param {import("@opencode/plugin/promise/tool").Result<any>} result */
function replyOf({ content = [], output }) {
  const parts = typeof content === "string" ? [{ type: /** @type {const} */ ("text"), text: content }] : content;
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
  const media = parts.flatMap((part) => (part.type === "file" ? { mime: part.mime, url: part.uri } : []));
  return { text: text || (output ? JSON.stringify(output) : ""), media };
}

export class Servers {
  #ctx;
  #calls;
  /** @type {Changes} */
  #changes = {};
  /** The entries before Tare's changes, as JSON. */
  #shown = "";
  #revision = 0;
  /** Tells the binary that they have changed. @type {(() => void) | undefined} */
  #wake;
  /** Set until the binary has seen them. @type {((value?: unknown) => void) | undefined} */
  #settle;
  /** @type {Promise<unknown> | undefined} */
  #settled;
  /** @type {(changes: Changes) => Promise<void>} */
  #offer = async () => {};

  /** @param {Context} ctx @param {Calls<ToolContext>} calls */
  constructor(ctx, calls) {
    this.#ctx = ctx;
    this.#calls = calls;
  }

  /**
   * @param {Changes} changes those that the binary made from the config files
   * @param {(changes: Changes) => Promise<void>} offer gives the model the tools and skills of later changes
   */
  async start(changes, offer) {
    if (!changes.tools?.some(({ name }) => name === "mcp")) return;
    [this.#changes, this.#offer] = [changes, offer];
    this.#settled = new Promise((resolve) => (this.#settle = resolve));
    await this.#ctx.mcp.transform((editor) => {
      const shown = JSON.stringify(Object.fromEntries(editor.list()));
      if (shown !== this.#shown) {
        this.#shown = shown;
        this.#revision++;
        this.#wake?.();
      }
      for (const [name, server] of editor.list()) {
        // What another plugin has marked must not start while the binary has yet to see it.
        const undecided = this.#settle && Reflect.get(server, "slim") === true;
        if (undecided || this.#changes.disable?.includes(name)) server.disabled = true;
        if (this.#changes.borrow?.includes(name)) server.codemode = false;
      }
    });
    await this.#ctx.session.hook("prompt", async () => {
      await within(SETTLE_MS, this.#settled);
      if (this.#settle) this.#change(this.#changes);
    });
  }

  /** Takes the tools of the borrowed servers out of a request. @param {Record<string, unknown>} tools */
  async hideBorrowed(tools) {
    for (const server of this.#changes.borrow ?? []) for (const { id } of await this.#toolsOf(server)) delete tools[id];
  }

  services = {
    /** Answers once the entries differ from those that the binary has. @param {{after: number}} params */
    mcpServers: async ({ after }) => {
      if (this.#revision === after) await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
      return { revision: this.#revision, servers: JSON.parse(this.#shown) };
    },

    /** @param {Changes} changes */
    mcpApply: async (changes) => {
      await this.#offer(changes);
      this.#change(changes);
    },

    /** @param {{server: string}} params */
    mcpState: async ({ server }) => {
      const { status, integrationID } = (await this.#ctx.mcp.list()).data.find(({ name }) => name === server) ?? {};
      const connection = integrationID && (await this.#ctx.integration.connection.active(integrationID));
      return { status: "pending", ...status, signedIn: Boolean(connection) };
    },

    /** @param {{server: string}} params */
    mcpTools: async ({ server }) =>
      (await this.#toolsOf(server)).map(({ name, description, input }) => ({ name, description, inputSchema: input })),

    /** @param {{handle: string, server: string, tool: string, args: unknown}} params */
    mcpCall: ({ handle, server, tool, args }) =>
      this.#calls.onBehalf(handle, async (context) => {
        const found = (await this.#toolsOf(server)).find(({ name }) => name === tool);
        if (!found) throw new Error(`OpenCode has lost its connection to ${server}. Ask the user to check /mcps.`);
        return found.execute(args, context).then(replyOf, (error) => {
          // The server's own failures have no cause. A refusal has one, and must reach the host as it is.
          if (error?._tag !== "Tool.Error" || error.error) throw error;
          return { text: error.message, failed: true };
        });
      }),
  };

  /** @param {Changes} changes */
  #change(changes) {
    this.#changes = changes;
    this.#settle?.();
    this.#settle = undefined;
    // This resolves only when every server has connected.
    this.#ctx.mcp.reload().catch(() => {});
  }

  /** @param {string} server */
  async #toolsOf(server) {
    return (await this.#ctx.tool.list()).filter(({ options }) => options?.namespace === namespaceOf(server));
  }
}
