/** @import { Splice } from "./protocol.js" */

/** @param {string} text @param {Splice} splice */
export const spliced = (text, { at, remove, insert }) => text.slice(0, at) + insert + text.slice(at + remove);
