// The host's own Solid and OpenTUI. Its loader turns the bare names into these ids, but not in a package that was
// installed from a tarball, where they would fail or find another copy.

/** @param {string} name */
const hostModule = (name) => import(`opentui:runtime-module:${encodeURIComponent(name)}`);

/** @type {typeof import("solid-js")} */
export const solid = await hostModule("solid-js");
/** @type {typeof import("@opentui/solid")} */
export const opentui = await hostModule("@opentui/solid");
