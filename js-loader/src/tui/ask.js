// Asks the binary what to show. The only words here are for when no binary can answer.
import { execFile } from "node:child_process";
import { findBinary } from "../binary.js";
import { manifest } from "../files.js";

/** @import { Answer, Line, Question } from "./types.js" */

/** Only a release is sure to be what a registry serves under its name. */
const DOCTOR = `${manifest.tare ? `npx ${manifest.name}` : "tare"} doctor`;
const TIME_LIMIT_MS = 60_000;
const MAX_ANSWER_BYTES = 16 << 20;

/** Never rejects. @param {Question} question @returns {Promise<Answer>} */
export async function ask(question) {
  const { part, status } = question;
  if (!status) {
    return excuse(part, "is not loaded", [
      "Only Tare's sidebar is running in this window, so no tokens are saved.",
      `To find out why, run: ${DOCTOR}`,
    ]);
  }
  if (status.off) {
    return excuse(part, "is off (TARE_OFF)", [
      "Requests go out as OpenCode makes them. To turn Tare on, unset it and restart.",
      "On OpenCode 2, also run `opencode service stop`.",
    ]);
  }
  try {
    return JSON.parse(await run(await findBinary(status.directory), status.directory, JSON.stringify(question)));
  } catch (error) {
    return excuse(part, "has no figures", [String(Object(error).message), `To find out why, run: ${DOCTOR}`]);
  }
}

/** @param {string} binary @param {string} cwd @param {string} input @returns {Promise<string>} */
const run = (binary, cwd, input) =>
  new Promise((resolve, reject) => {
    const options = { cwd, timeout: TIME_LIMIT_MS, maxBuffer: MAX_ANSWER_BYTES, windowsHide: true };
    const child = execFile(binary, ["screen"], options, (error, output) => (error ? reject(error) : resolve(output)));
    child.stdin?.on("error", () => {}).end(input); // a binary that reads nothing fails by itself
  });

/** @param {Question["part"]} part @param {string} state @param {string[]} sentences @returns {Answer} */
function excuse(part, state, sentences) {
  /** @type {Line} */
  const title = [
    ["heading", "Tare "],
    ["warning", state],
  ];
  if (part === "panel") return { lines: [[...title, ["muted", ", see /tare"]]] };
  return { lines: [title, [], ...sentences.map((sentence) => /** @type {Line} */ ([["text", sentence]]))] };
}
