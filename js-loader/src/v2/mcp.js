// OpenCode 2's side of the MCP proxy. `handlers/mcp/host.go` says what each service is for.
// The host shows its servers only after `setup`, and again after each edit, so the binary follows them from then on.
import { setTimeout as sleep } from "node:timers/promises";
import { within } from "../common.js";
import { OWN_ID } from "./last.js";

/**
 * @import { OwnTools } from "../tools.js"
 * @import { Changes } from "../protocol.js"
 * @import { Context, ToolContext } from "./services.js"
 * @import { Offers } from "./tools.js"
 * @import { MCPEditor } from "@opencode/plugin/promise/mcp"
 * @typedef {Changes & {standIns?: Record<string, Parameters<MCPEditor["set"]>[1]>}} Arrangement
 */

/** How long the first prompt waits for the binary to take up the host's servers. */
const SETTLE_MS = 5000;
const MOVE_MS = 2000;
const LOAD_PAUSE_MS = 20;

export class Servers {
  #ctx;
  #tools;
  #offers;
  /** @type {Arrangement} */
  #wanted = {};
  /** What the host last showed, as JSON. */
  #shown = "";
  #revision = 0;
  /** Whether Tare's turn with the entries has moved behind that of the later plugins. */
  #isLast = false;
  /** @type {Promise<unknown> | undefined} */
  #moved;
  /** Answers the binary's waiting `mcpServers` call. @type {(() => void) | undefined} */
  #announceRevision;
  /** Lets the first prompt go on. It is set until the binary has taken up the servers. @type {((value?: unknown) => void) | undefined} */
  #releasePrompt;

  /** @param {Context} ctx @param {OwnTools<ToolContext>} tools @param {Offers} offers */
  constructor(ctx, tools, offers) {
    this.#ctx = ctx;
    this.#tools = tools;
    this.#offers = offers;
  }

  /** @param {Changes} changes those that the binary made from the config files */
  async start(changes) {
    if (!changes.followServers) return;
    this.#wanted = changes;
    const settled = new Promise((resolve) => (this.#releasePrompt = resolve));
    await this.#ctx.mcp.transform((editor) => {
      if (!this.#isLast) this.#takeTurn(editor);
    });
    await this.#ctx.session.hook("prompt", async () => {
      await within(SETTLE_MS, settled);
      // Without word from the binary, the host gets back the servers that were only held for it.
      if (this.#releasePrompt) this.#want({ ...this.#wanted, holdServersWith: undefined });
    });
  }

  /** Takes the tools of the borrowed servers out of a request. @param {Record<string, unknown>} tools */
  async hideBorrowed(tools) {
    for (const server of this.#wanted.borrow ?? []) for (const { id } of await this.#toolsOf(server)) delete tools[id];
  }

  services = {
    /** Answers once the entries differ from those that the binary has. @param {{after: number}} params */
    mcpServers: async ({ after }) => {
      if (this.#revision === after) await new Promise((resolve) => (this.#announceRevision = () => resolve(undefined)));
      const plugins = await this.#loadedPlugins();
      if (plugins.at(-1) !== OWN_ID) this.#moved ??= within(MOVE_MS, this.#moveToEnd()).catch(() => {});
      await this.#moved;
      return { revision: this.#revision, plugins, ...JSON.parse(this.#shown) };
    },

    /** @param {Arrangement} wanted */
    mcpApply: async (wanted) => {
      await this.#offers.add(wanted);
      this.#want(wanted);
    },

    /** @param {{server: string}} params */
    mcpState: async ({ server }) => {
      const { status, integrationID } = (await this.#ctx.mcp.list()).data.find(({ name }) => name === server) ?? {};
      const connection = integrationID && (await this.#ctx.integration.connection.active(integrationID));
      return { ...status, signedIn: Boolean(connection) };
    },

    /** @param {{server: string}} params */
    mcpTools: async ({ server }) =>
      (await this.#toolsOf(server)).map(({ name, description, input }) => ({ name, description, inputSchema: input })),

    /** @param {{handle: string, server: string, tool: string, args: unknown}} params */
    mcpCall: ({ handle, server, tool, args }) =>
      this.#tools.onBehalf(handle, async (context) => {
        const found = (await this.#toolsOf(server)).find(({ name }) => name === tool);
        if (!found) return { unknown: true };
        // An MCP tool answers in parts, never with the plain string that the type allows.
        return found.execute(args, context).then(Object, (error) => {
          // The server's own failures have no cause. A refusal has one, and must reach the host as it is.
          if (error?._tag !== "Tool.Error" || error.error) throw error;
          return { failure: error.message };
        });
      }),
  };

  /**
   * Later plugins must find the entries as the user wrote them, or Tare could not tell that one of them disables a
   * server. Transforms run in the order that they were added, so it adds another, and resolves once that has had a turn.
   */
  #moveToEnd() {
    return new Promise((resolve, reject) => {
      const added = this.#ctx.mcp.transform((editor) => {
        if (this.#isLast) {
          this.#takeTurn(editor);
          queueMicrotask(() => resolve(undefined));
        } else {
          this.#isLast = true; // from the next run on, since the first transform has had this one
          queueMicrotask(() => this.#ctx.mcp.reload().catch(() => {}));
        }
      });
      added.catch(reject);
    });
  }

  /** @param {MCPEditor} editor */
  #takeTurn(editor) {
    this.#note(editor);
    this.#arrange(editor);
  }

  /** All transforms run in one go, so what the later ones do shows a moment afterwards. @param {MCPEditor} editor */
  #note(editor) {
    const servers = JSON.parse(JSON.stringify(Object.fromEntries(editor.list())));
    const { standIns = {} } = this.#wanted;
    queueMicrotask(() => {
      for (const [name, { disabled, codemode, slim }] of Object.entries(servers)) {
        // Those keys, and the whole of a stand-in, may be Tare's own doing by now.
        if (name in standIns) servers[name] = JSON.parse(this.#shown).servers[name];
        else if (editor.get(name)) servers[name] = { ...editor.get(name), disabled, codemode, slim };
      }
      const shown = JSON.stringify({ servers, removed: Object.keys(servers).filter((name) => !editor.get(name)) });
      if (shown === this.#shown) return;
      this.#shown = shown;
      this.#revision++;
      this.#announceRevision?.();
    });
  }

  /** @param {MCPEditor} editor */
  #arrange(editor) {
    const { disable = [], borrow = [], standIns = {}, holdServersWith } = this.#wanted;
    for (const [name, server] of editor.list()) {
      const held = holdServersWith && Reflect.get(server, holdServersWith) === true;
      if (held || disable.includes(name)) server.disabled = true;
      if (borrow.includes(name)) server.codemode = false;
    }
    for (const [name, entry] of Object.entries(standIns)) editor.set(name, entry);
  }

  /** @param {Arrangement} wanted */
  #want(wanted) {
    this.#wanted = wanted;
    this.#releasePrompt?.();
    this.#releasePrompt = undefined;
    // This resolves only when every server has connected.
    this.#ctx.mcp.reload().catch(() => {});
  }

  /** The host lists the plugins once it has loaded them all, and with them its policies. */
  async #loadedPlugins() {
    for (const deadline = Date.now() + SETTLE_MS; ; await sleep(LOAD_PAUSE_MS)) {
      const { data } = await this.#ctx.plugin.list();
      const loaded = data.filter(({ source, state }) => source.type !== "builtin" && state.status !== "failed");
      const specs = loaded.map(({ id, source }) =>
        id === OWN_ID ? id : (Object(source).path ?? Object(source).target ?? id),
      );
      if (specs.length > 0 || Date.now() > deadline) return specs;
    }
  }

  /** @param {string} server */
  async #toolsOf(server) {
    const namespace = server.replace(/[^a-zA-Z0-9_-]/g, "_");
    return (await this.#ctx.tool.list()).filter(({ options }) => options?.namespace === namespace);
  }
}
