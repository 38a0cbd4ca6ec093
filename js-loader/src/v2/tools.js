// Offers Tare's tools and skills on OpenCode 2, and finds out which tools are other plugins'.
import { grantOf, needsGrant } from "../grants.js";
import { freeName } from "../tools.js";

/**
 * @import { Owners } from "../tools.js"
 * @import { Changes, Tool } from "../protocol.js"
 * @import { Context } from "./services.js"
 * @import { AgentEditor } from "@opencode/plugin/promise/agent"
 * @import { Info, ToolEditor } from "@opencode/plugin/promise/tool"
 */

/** Marks Tare's tools, even after another plugin has updated them. */
const OURS = Symbol("tare");

export class Offers {
  /** @type {Owners} */
  owners = { renamed: {}, foreign: [] };
  #ctx;
  #hostToolOf;
  /** @type {Changes} */
  #first = {};
  /** @type {Changes} */
  #later = {};
  /** A later plugin has taken the name of one of ours. */
  #isOverridden = false;
  /** @type {Promise<unknown> | undefined} */
  #following;
  /** @type {Promise<unknown> | undefined} */
  #granting;
  /** The names that the host's agents have been granted. @type {string[]} */
  #granted = [];

  /** @param {Context} ctx @param {(tool: Tool) => Info} hostToolOf */
  constructor(ctx, hostToolOf) {
    this.#ctx = ctx;
    this.#hostToolOf = hostToolOf;
  }

  /** @param {Changes} changes */
  async start(changes) {
    this.#first = changes;
    await this.#ctx.skill.transform((editor) => {
      for (const { name, description, path, content = "" } of this.#skills()) {
        if (path && !editor.get(name)) editor.add(Object({ id: name, name, description, path, content }));
      }
    });
    await this.#ctx.tool.transform((editor) => {
      for (const tool of this.#tools()) {
        if (tool.standIn || !editor.get(tool.name)) this.#add(editor, tool, tool.name);
      }
      this.#giveWay(editor);
      // All transforms run in one go, so what the later ones add is there a moment afterwards.
      queueMicrotask(() => this.#review(editor));
    });
  }

  /**
   * Transforms run in the order that they were added, so call this once the later plugins have added theirs. Another
   * one makes the host build all its tools again, which takes 40 ms, so it is added only for a clash.
   */
  async followOthers() {
    if (this.#isOverridden) this.#following ??= this.#ctx.tool.transform((editor) => this.#giveWay(editor));
    await this.#following;
    if (this.restoring.length === 0) return;
    // The user's agents and rules are such later transforms too.
    this.#granting ??= this.#ctx.agent.transform((editor) => this.#grant(editor));
    await this.#granting;
    if (this.restoring.join() !== this.#granted.join()) await this.#ctx.agent.reload();
  }

  /** Adds tools and skills after the start, each over any of the same name. @param {Changes} changes */
  async add({ skills, tools }) {
    const before = { skills: JSON.stringify(this.#skills()), tools: JSON.stringify(this.#tools()) };
    this.#later = { skills, tools };
    await Promise.all([
      JSON.stringify(this.#skills()) !== before.skills && this.#ctx.skill.reload(),
      JSON.stringify(this.#tools()) !== before.tools && this.#ctx.tool.reload(),
    ]);
  }

  /** The offered names of the tools that subagents must not have. */
  get primaryOnly() {
    return this.#tools().flatMap(({ name, primaryOnly }) => (primaryOnly ? (this.owners.renamed[name] ?? name) : []));
  }

  /** The offered names of the tools that bring hidden text back. */
  get restoring() {
    return this.#tools().flatMap(({ name, restores }) => (restores ? (this.owners.renamed[name] ?? name) : []));
  }

  /** @param {ToolEditor} editor as all plugins have left it */
  #review(editor) {
    const others = othersIn(editor);
    this.owners.foreign = others.filter(isFromPlugin).map(({ id }) => id);
    const offered = this.#tools().map(({ name }) => this.owners.renamed[name] ?? name);
    this.#isOverridden = others.some(({ id }) => offered.includes(id));
  }

  /** @param {ToolEditor} editor */
  #giveWay(editor) {
    const others = othersIn(editor);
    this.owners = { renamed: {}, foreign: others.filter(isFromPlugin).map(({ id }) => id) };
    for (const tool of this.#tools()) {
      const name = freeName(tool.name, (wanted) => others.some(({ id }) => id === wanted));
      if (name === tool.name) continue;
      this.owners.renamed[tool.name] = name;
      if (!editor.get(name)) this.#add(editor, tool, name);
    }
  }

  /** @param {ToolEditor} editor @param {Tool} tool @param {string} name */
  #add(editor, tool, name) {
    editor.add(Object({ ...this.#hostToolOf(tool), name, [OURS]: true }));
  }

  /** @param {AgentEditor} editor */
  #grant(editor) {
    this.#granted = this.restoring;
    for (const { id } of editor.list()) {
      editor.update(id, ({ permissions }) => {
        const rules = permissions.map(({ action, resource, effect }) => {
          return { name: action, denies: resource === "*" && effect === "deny" };
        });
        for (const tool of this.#granted.filter((name) => needsGrant(rules, name))) {
          permissions.push({ action: grantOf(tool), resource: "*", effect: "allow" });
        }
      });
    }
  }

  #skills() {
    return newest(this.#first.skills, this.#later.skills);
  }

  #tools() {
    return newest(this.#first.tools, this.#later.tools).filter((tool) => !tool.dormant);
  }
}

/** @param {ToolEditor} editor */
const othersIn = (editor) => editor.list().filter((tool) => !(OURS in tool));

/**
 * The host keeps no record of who added a tool. Its own have an Effect schema, and those of MCP servers a namespace.
 * @param {Info} tool
 */
const isFromPlugin = ({ input, options }) => !options?.namespace && !Reflect.has(Object(input), "ast");

/** @template {{name: string}} Named @param {Named[]} older @param {Named[]} newer */
const newest = (older = [], newer = []) => [...new Map([...older, ...newer].map((item) => [item.name, item])).values()];
