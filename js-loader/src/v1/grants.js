// Writes the grants (see ../grants.js) into OpenCode 1's configuration.
import { Recent } from "../common.js";
import { grantOf, needsGrant } from "../grants.js";

/**
 * @import { Rule } from "../grants.js"
 * @typedef {Record<string, unknown>} Permissions A setting such as {"*": "deny", "bash": {"git *": "allow"}}.
 * @typedef {Record<string, {permission?: Permissions} | undefined>} Agents
 * @typedef {{sessionID: string, agent: string, tools?: Record<string, boolean>}} UserMessage
 * @typedef {{permission: string, pattern: string, action: string}} StoredRule
 */

/** How the rules of the built-in agent `explore` begin. */
const EXPLORE = { "*": "deny", read: "allow" };
const MAX_SESSIONS = 1024;

export class Grants {
  /** @type {string[]} */
  #tools = [];
  /** @type {{permission?: Permissions, agent?: Agents}} */
  #config = {};
  /** By session, the tools that its own rules are granted. @type {Recent<string, string[]>} */
  #inSession = new Recent(MAX_SESSIONS);

  /** @param {{permission?: Permissions, agent?: Agents}} config @param {string[]} tools as they are offered */
  configure(config, tools) {
    [this.#config, this.#tools] = [config, tools];
    if (tools.length === 0) return;
    // An entry for `explore` would pass for the user's with later plugins, so its grant is among everyone's rules.
    config.permission = { ...config.permission, ...this.#grants(EXPLORE, config.permission) };
    // Copies, because the host shares nested objects between projects and reloads.
    let agents = Object.fromEntries(Object.entries(config.agent ?? {}).map(([name, agent]) => [name, { ...agent }]));
    // Later plugins add agents too, and no hook comes between theirs and the host's reading of them all.
    Object.defineProperty(config, "agent", {
      enumerable: true,
      configurable: true,
      get: () => this.#granted(agents),
      set(value) {
        agents = value;
      },
    });
  }

  /**
   * A session's own rules can deny every tool too. A caller stores them, or puts them in its message, and once the hook
   * has run the host makes that object the session's rules.
   * @param {UserMessage} message before it is stored
   * @param {StoredRule[]} stored the session's rules so far
   * @param {() => boolean} isPruned Other sessions keep their rules, since they have nothing to recall.
   * @returns {StoredRule[]} what must be added to the stored rules
   */
  follow(message, stored, isPruned) {
    const { tools = {}, sessionID } = message;
    const replacesRules = Object.keys(tools).length > 0;
    const own = replacesRules
      ? rulesOf([tools])
      : stored.map(({ permission, pattern, action }) => ({
          name: permission,
          denies: pattern === "*" && action === "deny",
        }));
    const deniedAll = this.#tools.filter((tool) => needsGrant(own, tool));
    const sinceDenial = own.slice(own.findLastIndex(({ name }) => name === "*"));
    const had = deniedAll.filter((tool) => sinceDenial.some(({ name }) => name === grantOf(tool)));
    const added = deniedAll.filter((tool) => !had.includes(tool) && !this.#deniesByName(message, tool) && isPruned());
    this.#inSession.set(sessionID, [...had, ...added]);
    if (!replacesRules) return added.map((tool) => ({ permission: grantOf(tool), pattern: "*", action: "allow" }));
    message.tools = { ...tools };
    for (const tool of added) tools[grantOf(tool)] = true;
    return [];
  }

  /**
   * Returns what a grant has let into a request by mistake: another plugin's tool of that name, the only tool of
   * an agent that has nothing to recall, whose model may take no tools at all, or one that the session was granted
   * and its present agent is denied by name.
   * @param {UserMessage} user the latest user message
   * @param {string[]} foreign
   * @param {() => boolean} hasCalls
   */
  mistakes(user, foreign, hasCalls) {
    const rules = rulesOf(this.#permissionsOf(user));
    const sinceDenial = rules.slice(rules.findLastIndex(({ name }) => name === "*"));
    const hasOthers = sinceDenial.some(({ name, denies }) => !denies && !this.#tools.map(grantOf).includes(name));
    const toAgent = this.#tools.filter((tool) => needsGrant(rules, tool));
    const toSession = this.#inSession.get(user.sessionID) ?? [];
    return [
      ...toAgent.filter((tool) => foreign.includes(tool) || !(hasOthers || hasCalls())),
      ...toSession.filter((tool) => foreign.includes(tool) || this.#deniesByName(user, tool)),
    ];
  }

  /** @param {UserMessage} message @param {string} tool */
  #deniesByName(message, tool) {
    return !needsGrant(rulesOf([...this.#permissionsOf(message), { "*": "deny" }]), tool);
  }

  /** @param {Agents} agents */
  #granted(agents) {
    for (const agent of Object.values(agents ?? {})) {
      if (!agent?.permission?.["*"]) continue;
      const grants = this.#grants(this.#config.permission, agent.permission);
      const others = Object.entries(agent.permission).filter(([name]) => !this.#tools.map(grantOf).includes(name));
      Reflect.set(agent, "permission", { ...Object.fromEntries(others), ...grants }); // it may be frozen
    }
    return agents;
  }

  /** @param {(Permissions | undefined)[]} levels */
  #grants(...levels) {
    const needed = this.#tools.filter((tool) => needsGrant(rulesOf(levels), tool));
    return Object.fromEntries(needed.map((tool) => [grantOf(tool), "allow"]));
  }

  /** Weakest first. @param {UserMessage} message */
  #permissionsOf({ agent, tools }) {
    const { permission, agent: agents } = this.#config;
    return [agent === "explore" ? EXPLORE : {}, permission, agents?.[agent]?.permission, tools];
  }
}

/** The host takes a tool away if its last rule denies all of it. @param {(Permissions | undefined)[]} levels @returns {Rule[]} */
const rulesOf = (levels) =>
  levels.flatMap((level) =>
    Object.entries(level ?? {}).map(([name, action]) => {
      const [pattern, last] = (typeof action === "object" && Object.entries(action ?? {}).at(-1)) || ["*", action];
      return { name, denies: pattern === "*" && (last === "deny" || last === false) };
    }),
  );
