// Who owns each tool's name on OpenCode 1.
//
// The host reads every plugin's tools once, and no plugin can see the others' before that. Its listing then shows a
// name once for each tool that has it, and the last of those wins. So a clash shows too late to give way. Tare then
// does without its tool, and the binary remembers to use the second name from the next start.
import { freeName } from "../tools.js";

/**
 * @import { Link } from "../link.js"
 * @import { Owners } from "../tools.js"
 * @import { Configuration, Tool } from "../protocol.js"
 */

export class Names {
  /** @type {Owners} */
  owners = { renamed: {}, foreign: [] };
  #link;
  /** Tare's tools that the model can call, by the name that they are offered under. @type {Map<string, Tool>} */
  #own = new Map();
  /** The names under which a tool of Tare's covers an earlier plugin's. @type {string[]} */
  #covering = [];
  /** @type {readonly string[]} */
  #plugins = [];

  /** @param {Link} link */
  constructor(link) {
    this.#link = link;
  }

  /**
   * Returns Tare's tools by the name to offer each under.
   * @param {Configuration} changes @param {readonly string[]} plugins @param {{experimental?: {primary_tools?: string[]}}} config
   */
  register({ tools = [], takenNames = [] }, plugins, config) {
    this.#plugins = plugins;
    for (const tool of tools) {
      const name = freeName(tool.name, (wanted) => takenNames.includes(wanted));
      if (name !== tool.name) this.owners.renamed[tool.name] = name;
      this.#own.set(name, tool);
    }
    this.owners.foreign = [...takenNames];
    const primaryOnly = this.offered.filter((name) => this.#own.get(name)?.primaryOnly);
    if (primaryOnly.length > 0) {
      // Copies, because the host shares nested objects between projects and reloads.
      const before = config.experimental?.primary_tools ?? [];
      config.experimental = { ...config.experimental, primary_tools: [...before, ...primaryOnly] };
    }
    return this.#own;
  }

  get offered() {
    return [...this.#own.keys()];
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
      renamed[own.name] = freeName(name, (other) => foreign.includes(other));
      this.#own.delete(name);
      if (areOurs.at(-1)) this.#covering.push(name);
      clashes.push({ tool: own.name, name });
    }
    if (clashes.length === 0) return;
    await this.#link.call("namesTaken", { plugins: this.#plugins, clashes }, { slow: true }).catch(() => {});
  }

  /**
   * Keeps Tare's tools from taking the calls that the model means for another plugin's.
   * @param {{tools?: Record<string, boolean>}} user the request's own copy of the latest user message
   */
  withhold(user) {
    for (const name of this.#covering) user.tools = { ...user.tools, [name]: false };
  }

  /** Left to itself, the host would say that all parameters of Tare's tools are required. @param {string} name */
  schemaOf(name) {
    return this.#own.get(name)?.schema;
  }
}
