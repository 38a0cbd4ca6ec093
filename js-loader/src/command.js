// Runs the binary for the package's commands.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { findBinary } from "./binary.js";

/** Runs the binary with these arguments and then the user's, and exits as it does. @param {string[]} leading */
export async function run(...leading) {
  try {
    const child = spawn(await findBinary(process.cwd()), [...leading, ...process.argv.slice(2)], { stdio: "inherit" });
    for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) process.on(signal, () => child.kill(signal));
    const [code, signal] = /** @type {[number | null, NodeJS.Signals]} */ (await once(child, "exit"));
    process.exitCode = code ?? 128 + constants.signals[signal];
  } catch (error) {
    console.error(`tare: ${Object(error).message}`);
    process.exitCode = 1;
  }
}
