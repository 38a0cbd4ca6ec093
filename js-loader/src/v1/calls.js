// What Tare does around a tool's call on OpenCode 1: it filters the result before the host stores it, and shows later
// plugins the call that one of its own tools wraps.
import { hostsPart } from "../additions.js";

/**
 * @import { Relay } from "../relay.js"
 * @import { OwnTools } from "../tools.js"
 * @typedef {{text?: string, resource?: {text?: string}}} McpItem
 */

const SHELL_TRAILER = /^\n\n<shell_metadata>\n.*?<\/shell_metadata>/s;

/**
 * @param {Relay} relay
 * @param {{sessionID: string, callID: string, tool: string, args: unknown}} call
 * @param {{output?: unknown, metadata?: {output?: unknown}, content?: McpItem[]} | undefined} result
 */
export async function takeResult(relay, { sessionID, callID, tool, args }, result) {
  if (typeof result?.output === "string") {
    const text = await relay.filter(sessionID, { tool, args, output: result.output });
    result.output = text;
    const copy = tool === "bash" ? result.metadata?.output : undefined;
    relay.additions.note(sessionID, callID, hostsPart(text, copy, SHELL_TRAILER));
  } else if (Array.isArray(result?.content)) {
    // The host has yet to make an MCP server's reply into text.
    const texts = result.content.flatMap((item) => item.text ?? item.resource?.text ?? []);
    relay.additions.note(sessionID, callID, texts.join("\n\n"));
  }
}

/**
 * A hook on an MCP tool expects the result as `content`, while the host reads ours from `output`.
 * @param {OwnTools<any>} tools
 * @param {{tool: string, sessionID: string, callID: string, args: unknown}} call
 * @param {{output: string}} result
 */
export function showInnerResult(tools, call, result) {
  const inner = tools.takeInnerCall(call.sessionID, call.callID);
  if (!inner) return;
  [call.tool, call.args] = [inner.tool, inner.args];
  const view = Object.assign(result, { content: [{ type: "text", text: result.output }] });
  Object.defineProperty(result, "output", {
    get: () => view.content.flatMap((item) => item.text ?? []).join("\n\n"),
    set: (text) => {
      view.content = [{ type: "text", text }];
    },
  });
}
