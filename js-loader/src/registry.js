// Finds the npm registry, and the credentials for it, where npm itself would. Users need not have npm.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { manifest } from "./manifest.js";

/** @typedef {{url: string, authorization?: string}} Registry The URL ends in a slash and holds no credentials. */
/** @typedef {Record<string, string | undefined>} Settings */

/**
 * Returns the registry in the user's npm settings, or else the release's default, or null if there is neither.
 * @param {string} directory
 * @returns {Registry | null}
 */
export function findRegistry(directory) {
  const environment = fromEnvironment();
  const user = fromFile(environment.userconfig ?? join(homedir(), ".npmrc"));
  const { globalconfig, prefix } = { ...user, ...environment };
  const machine = fromFile(globalconfig ?? (prefix && join(prefix, "etc", "npmrc")));
  const settings = { ...machine, ...user, ...fromFile(join(projectRoot(directory), ".npmrc")), ...environment };

  const address = settings.registry || manifest.tare?.registry;
  if (!address) return null;
  // A mistyped setting must not send the user to a registry that they did not choose.
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new Error('"registry" in your npm settings is not an http or https address');
  }
  const parsed = new URL(address);
  const path = `${parsed.pathname.replace(/\/+$/, "")}/`;
  const authorization = parsed.username
    ? basic(decodeURIComponent(parsed.username), decodeURIComponent(parsed.password))
    : credentialsFor(`//${parsed.host}${path}`, settings);
  return { url: parsed.origin + path, ...(authorization && { authorization }) };
}

/** Credentials are filed under an address without its scheme; the longest match wins. @param {string} scope @param {Settings} settings */
function credentialsFor(scope, settings) {
  for (; scope.length > "//".length; scope = scope.replace(/([^/]+|\/)$/, "")) {
    const [token, auth, name, password] = ["_authToken", "_auth", "username", "_password"].map(
      (key) => settings[`${scope}:${key}`],
    );
    if (token) return `Bearer ${token}`;
    if (auth) return `Basic ${auth}`;
    if (name && password) return basic(name, Buffer.from(password, "base64").toString());
  }
}

/** @param {string} name @param {string} password */
const basic = (name, password) => `Basic ${Buffer.from(`${name}:${password}`).toString("base64")}`;

/** @param {string} directory */
function projectRoot(directory) {
  for (let folder = resolve(directory); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json")) || existsSync(join(folder, "node_modules"))) return folder;
  }
  return directory;
}

function fromEnvironment() {
  /** @type {Settings} */
  const settings = {};
  for (const [name, value] of Object.entries(process.env)) {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (key && value) settings[key.startsWith("//") ? key : key.toLowerCase()] = value;
  }
  return settings;
}

/** Like npm, this passes over a file that it cannot read. @param {string | undefined} path @returns {Settings} */
function fromFile(path) {
  try {
    return path ? parseNpmrc(readFileSync(path.replace(/^~(?=[/\\])/, homedir), "utf8")) : {};
  } catch {
    return {};
  }
}

/** @param {string} text */
export function parseNpmrc(text) {
  /** @type {Settings} */
  const settings = {};
  for (const line of text.split(/[\r\n]+/).map((line) => line.trim())) {
    if (line.startsWith("[")) break; // npm's own settings are in no section
    const equals = line.indexOf("=");
    if (equals > 0 && !/^[;#]/.test(line)) settings[clean(line.slice(0, equals))] = clean(line.slice(equals + 1));
  }
  return settings;
}

/** Takes off quotes or a comment, and fills in environment variables. @param {string} text */
function clean(text) {
  const bare = /^(["'])(.*)\1/.exec(text.trim())?.[2] ?? text.split(/[;#]/)[0].trim();
  return bare.replace(/\$\{([^${}?]+)\??\}/g, (_, name) => process.env[name] ?? "");
}
