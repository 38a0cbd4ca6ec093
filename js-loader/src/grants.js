// Decides who is granted a tool that brings hidden text back, though a rule denies them every tool.
//
// Such a rule says nothing about Tare, and without the tool one message would send a pruned session whole. So where the
// wildcard is all that stands in the way, the adapters put a rule of their own after it:
//
//   "*": deny, read: allow      is granted recall
//   recall: deny, "*": deny     is not, and neither with "rec*": deny

/** @typedef {{name: string, denies: boolean}} Rule `name` may hold wildcards. */

/**
 * The name in a grant's rule. To the hosts a closing " *" may match nothing, so it means the tool alone. Nobody else
 * would write it so, which lets the binary tell a grant from the user's own permission: see handlers.Rules.Confine.
 * @param {string} tool
 */
export const grantOf = (tool) => `${tool} *`;

/** @param {Rule[]} rules in the host's order, where the last match wins @param {string} tool */
export function needsGrant(rules, tool) {
  const matching = rules.filter(({ name }) => name !== grantOf(tool) && patternOf(name).test(tool));
  const last = matching.at(-1);
  return last?.name === "*" && last.denies && !matching.some(({ name, denies }) => denies && name !== "*");
}

/**
 * Reports whether the tool would stay denied without the rules that deny everything.
 * @param {import("./protocol.js").Known<import("./protocol.js").Rule>[]} rules @param {string} tool
 */
export function isDeniedByName(rules, tool) {
  const last = rules.findLast(({ permission = "", action }) => {
    return !(permission === "*" && action === "deny") && patternOf(permission).test(tool);
  });
  return last?.pattern === "*" && last.action === "deny";
}

/** @param {string} wildcard */
function patternOf(wildcard) {
  const literal = wildcard.replace(/[^\w*?]/g, "\\$&");
  return new RegExp(`^${literal.replaceAll("*", ".*").replaceAll("?", ".")}$`, "s");
}
