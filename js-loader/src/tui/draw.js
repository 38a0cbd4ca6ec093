// Turns the binary's lines into the host's elements.

/** @import { Line, Screen } from "./types.js" */

/**
 * The host's own Solid and OpenTUI. Its loader turns the bare names into these ids, but not in a package that was
 * installed from a tarball, where they would fail or find another copy.
 * @param {string} name
 */
const hostModule = (name) => import(`opentui:runtime-module:${encodeURIComponent(name)}`);

/** @type {typeof import("solid-js")} */
export const solid = await hostModule("solid-js");
/** @type {typeof import("@opentui/solid")} */
const opentui = await hostModule("@opentui/solid");

/** @param {Screen} screen @param {Line} line */
export function draw(screen, line) {
  const spans = line.map(([tone, text]) => {
    const style = { fg: screen.colour(tone === "heading" ? "text" : tone), bold: tone === "heading" };
    // The binary's lines are clean, but the error of a binary that fails need not be.
    return element("span", { style }, text.replace(/\p{Cc}|\p{Bidi_Control}/gu, " "));
  });
  return element("text", { flexShrink: 0 }, spans.length > 0 ? spans : " ");
}

/** The hosts compile no JSX in an installed package. @param {string} tag @param {object} props @param {unknown} children */
export function element(tag, props, children) {
  const node = opentui.createElement(tag);
  for (const [name, value] of Object.entries(props)) opentui.setProp(node, name, value);
  opentui.insert(node, children);
  return node;
}
