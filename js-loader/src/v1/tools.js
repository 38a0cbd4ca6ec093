// Offers Tare's tools and skills on OpenCode 1, and finds out which tools are other plugins'.
//
// The host reads every plugin's tools once, and no plugin can see the others' before that. Its listing then shows a
// name once for each tool that has it, and the last of those wins. So a clash shows too late to give way. Tare then
// does without its tool, and the binary remembers to use the second name from the next start.
import { dirname } from "node:path";
import { freeName } from "../tools.js";

/**
 * @import { Config, ToolContext, ToolDefinition } from "@opencode-ai/plugin"
 * @import { Link } from "../link.js"
 * @import { Owners, OwnTools } from "../tools.js"
 * @import { Configuration, Tool } from "../protocol.js"
 */

export class Offers {
  /** @type {Owners} */
  owners = { renamed: {}, foreign: [] };
  /** What the host reads after the `config` hook. @type {Record<string, ToolDefinition>} */
  hostTools = {};
  /** The names under which a tool of Tare's covers an earlier plugin's, and would take its calls. @type {string[]} */
  covering = [];
  #link;
  #tools;
  /** Tare's tools that the model can call, by the name that they are offered under. @type {Map<string, Tool>} */
  #own = new Map();
  /** @type {readonly string[]} */
  #plugins = [];

  /** @param {Link} link @param {OwnTools<ToolContext>} tools */
  constructor(link, tools) {
    this.#link = link;
    this.#tools = tools;
  }

  /**
   * Assigns copies, because the host shares nested objects between projects and reloads.
   * @param {Config & {skills?: {paths?: string[]}}} config @param {Configuration} changes @param {readonly string[]} plugins
   */
  configure(config, { tools = [], skills = [], takenNames = [] }, plugins) {
    this.#plugins = plugins;
    this.owners.foreign = [...takenNames];
    for (const tool of tools) {
      const name = freeName(tool.name, takenNames);
      if (name !== tool.name) this.owners.renamed[tool.name] = name;
      this.#own.set(name, tool);
      this.hostTools[name] = this.#hostToolOf(tool);
    }
    for (const name of this.names("primaryOnly")) {
      const before = config.experimental?.primary_tools ?? [];
      config.experimental = { ...config.experimental, primary_tools: [...before, name] };
    }
    for (const { path } of skills) {
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), dirname(path)] };
    }
  }

  /** The names that Tare's tools are offered under. @param {keyof Tool} [trait] only those that have it */
  names(trait) {
    return [...this.#own].flatMap(([name, tool]) => (!trait || tool[trait] ? name : []));
  }

  /** @param {{id: string, description: string}[]} listed one of the host's listings, repeats included */
  async learn(listed) {
    const { renamed, foreign } = this.owners;
    const clashes = [];
    for (const name of new Set(listed.map(({ id }) => id))) {
      const own = this.#own.get(name);
      const holders = listed.filter(({ id }) => id === name);
      const withoutClash = own?.standIn && own.name === name ? 2 : 1;
      const areOurs = holders.map(({ description }) => own && description.includes(own.description));
      // Where all are ours, Tare is listed twice, which no other name would mend.
      if (foreign.includes(name) || holders.length <= withoutClash || areOurs.every(Boolean)) continue;
      foreign.push(name);
      if (!own) continue;
      // Nothing is offered under this name yet, so nothing is hidden that only this tool could bring back.
      renamed[own.name] = freeName(name, foreign);
      this.#own.delete(name);
      if (areOurs.at(-1)) this.covering.push(name);
      clashes.push({ tool: own.name, name });
    }
    if (clashes.length === 0) return;
    await this.#link.call("namesTaken", { plugins: this.#plugins, clashes }, { slow: true }).catch(() => {});
  }

  /** Left to itself, the host would say that all parameters of Tare's tools are required. @param {string} name */
  schemaOf(name) {
    return this.#own.get(name)?.schema;
  }

  /** @param {Tool} tool @returns {ToolDefinition} */
  #hostToolOf = ({ name, description, schema }) => ({
    description,
    // The host takes JSON Schema here too, whatever its types say.
    args: Object(schema).properties ?? {},
    execute: async (args, context) => {
      const { sessionID: session, agent } = context;
      const call = { session, id: Reflect.get(context, "callID"), agent, tool: name, args };
      const { title, text, media = [] } = await this.#tools.run(context, call, context.abort);
      return { title, output: text, attachments: media.map((file) => ({ type: "file", ...file })) };
    },
  });
}
