// Offers Tare's tools and skills on OpenCode 2, and finds out which tools are other plugins'.
import { isDeepStrictEqual } from "node:util";
import { grantOf, needsGrant } from "../grants.js";
import { freeName } from "../tools.js";

/**
 * @import { Owners, OwnTools } from "../tools.js"
 * @import { Changes, Skill, Tool } from "../protocol.js"
 * @import { Context, ToolContext } from "./services.js"
 * @import { AgentEditor } from "@opencode/plugin/promise/agent"
 * @import { ToolEditor } from "@opencode/plugin/promise/tool"
 */

/** Marks Tare's tools, even after another plugin has updated them. */
const OURS = Symbol("tare");

export class Offers {
  /** @type {Owners} */
  owners = { renamed: {}, foreign: [] };
  #ctx;
  #own;
  /** @type {Changes} */
  #first = {};
  /** @type {Skill[]} */
  #skills = [];
  /** @type {Tool[]} */
  #tools = [];
  /** A later plugin has taken the name of one of ours. */
  #isOverridden = false;
  /** @type {Promise<unknown> | undefined} */
  #following;
  /** @type {Promise<unknown> | undefined} */
  #granting;
  /** The names that the host's agents have been granted. @type {string[]} */
  #granted = [];

  /** @param {Context} ctx @param {OwnTools<ToolContext>} own */
  constructor(ctx, own) {
    this.#ctx = ctx;
    this.#own = own;
  }

  /** @param {Changes} changes */
  async start(changes) {
    this.#first = changes;
    this.#layOver({});
    await this.#ctx.skill.transform((editor) => {
      for (const { name, description, path, content = "" } of this.#skills) {
        if (path && !editor.get(name)) editor.add(Object({ id: name, name, description, path, content }));
      }
    });
    await this.#ctx.tool.transform((editor) => {
      for (const tool of this.#tools) {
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
    if (this.names("restores").length === 0) return;
    // The user's agents and rules are such later transforms too.
    this.#granting ??= this.#ctx.agent.transform((editor) => this.#grant(editor));
    await this.#granting;
    if (this.names("restores").join() !== this.#granted.join()) await this.#ctx.agent.reload();
  }

  /** Adds tools and skills after the start, each over any of the same name. @param {Changes} changes */
  async add(changes) {
    const [skills, tools] = [this.#skills, this.#tools];
    this.#layOver(changes);
    await Promise.all([
      isDeepStrictEqual(skills, this.#skills) || this.#ctx.skill.reload(),
      isDeepStrictEqual(tools, this.#tools) || this.#ctx.tool.reload(),
    ]);
  }

  /** The names that Tare's tools are offered under. @param {keyof Tool} [trait] only those that have it */
  names(trait) {
    return this.#tools.flatMap((tool) => (!trait || tool[trait] ? (this.owners.renamed[tool.name] ?? tool.name) : []));
  }

  /** @param {Changes} later */
  #layOver(later) {
    this.#skills = newest(this.#first.skills, later.skills);
    this.#tools = newest(this.#first.tools, later.tools).filter((tool) => !tool.dormant);
  }

  /** @param {ToolEditor} editor as all plugins have left it */
  #review(editor) {
    const { taken, foreign } = othersIn(editor);
    this.owners.foreign = foreign;
    this.#isOverridden = this.names().some((name) => taken.includes(name));
  }

  /** @param {ToolEditor} editor */
  #giveWay(editor) {
    const { taken, foreign } = othersIn(editor);
    this.owners = { renamed: {}, foreign };
    for (const tool of this.#tools) {
      const name = freeName(tool.name, taken);
      if (name === tool.name) continue;
      this.owners.renamed[tool.name] = name;
      if (!editor.get(name)) this.#add(editor, tool, name);
    }
  }

  /** @param {ToolEditor} editor @param {Tool} tool @param {string} name */
  #add(editor, tool, name) {
    editor.add(Object({ ...hostToolOf(tool, this.#own), name, [OURS]: true }));
  }

  /** @param {AgentEditor} editor */
  #grant(editor) {
    this.#granted = this.names("restores");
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
}

/**
 * A Standard Schema that shows the model the JSON Schema and lets any arguments through, as OpenCode 1 does. The
 * binary checks them, and accepts more forms than one plain type can name.
 * @param {Tool["schema"]} schema
 */
const unchecked = (schema) => ({
  "~standard": {
    version: 1,
    vendor: "tare",
    validate: (/** @type {unknown} */ value) => ({ value }),
    jsonSchema: { input: () => schema, output: () => schema },
  },
});

/** @param {Tool} tool @param {OwnTools<ToolContext>} own */
const hostToolOf = ({ name, description, schema }, own) => ({
  description,
  input: unchecked(schema),
  // Otherwise the tool could be reached only through `execute`.
  options: { codemode: false },
  /** @param {unknown} args @param {ToolContext} context */
  async execute(args, context) {
    const call = { session: context.sessionID, id: context.id, agent: context.agent, tool: name, args };
    const { text, media = [] } = await own.run(context, call, context.signal);
    const files = media.map(({ mime, url }) => ({ type: "file", mime, uri: url }));
    const texts = text === "" && files.length > 0 ? [] : [{ type: "text", text }];
    return { content: [...texts, ...files] };
  },
});

/** Returns the names of all tools but Tare's, and of those that are other plugins'. @param {ToolEditor} editor */
function othersIn(editor) {
  const others = editor.list().filter((tool) => !(OURS in tool));
  // The host keeps no record of who added a tool. Its own have an Effect schema, and those of MCP servers a namespace.
  const fromPlugins = others.filter(({ input, options }) => !options?.namespace && !Reflect.has(Object(input), "ast"));
  return { taken: others.map(({ id }) => id), foreign: fromPlugins.map(({ id }) => id) };
}

/** @template {{name: string}} Named @param {Named[]} older @param {Named[]} newer */
const newest = (older = [], newer = []) => [...new Map([...older, ...newer].map((item) => [item.name, item])).values()];
