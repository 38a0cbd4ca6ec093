// Finds the binary: TARE_BINARY, then the platform package, then the cache, and otherwise a download.
// The package's commands run it from here too.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir, constants as os } from "node:os";
import { dirname, join } from "node:path";
import { manifest } from "./files.js";

const system = process.platform === "win32" ? "windows" : process.platform;
const platformPackage = `${manifest.name}-${system}-${process.arch}`;
const executable = system === "windows" ? "tare.exe" : "tare";

/** The projects of one host share a download. @type {Promise<string> | undefined} */
let fetching;

/**
 * Resolves to the binary's path, or rejects with whole sentences that give the cause and the fix.
 * @param {string} directory The project whose npm settings apply.
 * @returns {Promise<string>}
 */
export async function findBinary(directory) {
  const installed = process.env.TARE_BINARY || inPlatformPackage();
  if (installed) return installed;
  fetching ??= fetchBinary(directory).finally(() => {
    fetching = undefined;
  });
  return fetching;
}

/** A package of another version may be left from an earlier install, and does not count. */
function inPlatformPackage() {
  try {
    const found = createRequire(import.meta.url).resolve(`${platformPackage}/package.json`);
    const binary = join(dirname(found), "bin", executable);
    accessSync(binary, constants.X_OK);
    return JSON.parse(readFileSync(found, "utf8")).version === manifest.version ? binary : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} directory */
async function fetchBinary(directory) {
  const hashes = manifest.tare?.sha256;
  if (!hashes) throw new Error("This copy of Tare has no binary. Run `tare install`, or set TARE_BINARY.");
  const sha256 = hashes[platformPackage];
  if (!sha256) {
    throw new Error(`Tare has no binary for ${system} on ${process.arch}. Build one with Go, and set TARE_BINARY.`);
  }
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), manifest.name);
  const path = join(cache, `${platformPackage}-${manifest.version}`, executable);
  const { ensureDownloaded } = await import("./download.js");
  await ensureDownloaded({ name: platformPackage, version: manifest.version, sha256, path }, directory);
  return path;
}

/** Runs the binary with these arguments and then the user's, and exits as it does. @param {string[]} leading */
export async function run(...leading) {
  try {
    const child = spawn(await findBinary(process.cwd()), [...leading, ...process.argv.slice(2)], { stdio: "inherit" });
    for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) process.on(signal, () => child.kill(signal));
    const [code, signal] = /** @type {[number | null, NodeJS.Signals]} */ (await once(child, "exit"));
    process.exitCode = code ?? 128 + os.signals[signal];
  } catch (error) {
    console.error(`tare: ${Object(error).message}`);
    process.exitCode = 1;
  }
}
