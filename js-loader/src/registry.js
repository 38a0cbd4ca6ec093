// Finds the npm registry, the way there and the credentials for it, where npm itself would. Users need not have npm.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { manifest } from "./files.js";

/**
 * How to reach an address. `ca` holds the only certificates to trust, and `insecure` turns their check off.
 * @typedef {{authorization?: string, proxy?: string, ca?: string, insecure?: boolean}} Route
 * @typedef {Route & {url: string}} Registry The URL ends in a slash and holds no credentials.
 * @typedef {Record<string, string | undefined>} Settings
 */

/**
 * Returns the registry in the user's npm settings, or else the release's default, or null if there is neither.
 * @param {string} directory
 * @returns {Registry | null}
 */
export function findRegistry(directory) {
  const settings = readSettings(directory);
  const registry = registryIn(settings);
  if (!registry) return null;
  const url = `${registry.origin}${registry.pathname.replace(/\/+$/, "")}/`;
  return { url, ...routeTo(new URL(url), settings) };
}

/** @param {string} directory @returns {Settings} */
export function readSettings(directory) {
  const environment = fromEnvironment();
  const user = fromFile(environment.userconfig ?? join(homedir(), ".npmrc"));
  const { globalconfig, prefix } = { ...user, ...environment };
  const machine = fromFile(globalconfig ?? (prefix && join(prefix, "etc", "npmrc")));
  return { ...machine, ...user, ...fromFile(join(projectRoot(directory), ".npmrc")), ...environment };
}

/** @param {Settings} settings */
function registryIn(settings) {
  const address = settings.registry || manifest.tare?.registry;
  return address ? parseAddress(address, '"registry" in your npm settings') : null;
}

/** A mistyped setting must not send the user somewhere that they did not choose. @param {string} address @param {string} what */
function parseAddress(address, what) {
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return new URL(address);
  throw new Error(`${what} is not an http or https address`);
}

/** @param {URL} url @param {Settings} settings @returns {Route} */
export function routeTo(url, settings) {
  const route = {
    authorization: authorizationFor(url, settings),
    proxy: proxyFor(url, settings),
    ca: readText(settings.cafile) || chosen(settings.ca)?.replaceAll("\\n", "\n"),
    insecure: settings["strict-ssl"] === "false",
  };
  return Object.fromEntries(Object.entries(route).filter(([, value]) => value));
}

/** `npm config set` writes these words for a setting that is off. @param {string | undefined} value */
const chosen = (value) => (value === "null" || value === "false" ? undefined : value);

/** @param {URL} url @param {Settings} settings */
function proxyFor(url, settings) {
  const variable = (/** @type {string} */ name) => process.env[name] || process.env[name.toUpperCase()];
  const usual = variable("https_proxy") || (url.protocol === "http:" && variable("http_proxy"));
  const proxy = chosen(settings["https-proxy"]) || chosen(settings.proxy) || usual;
  const direct = (chosen(settings.noproxy) || variable("no_proxy") || "").split(/[\s,]+/);
  const covers = (/** @type {string} */ domain) =>
    domain === "*" || `.${url.hostname}`.endsWith(`.${domain.replace(/^\./, "")}`);
  return proxy && !direct.filter(Boolean).some(covers) ? parseAddress(proxy, "your proxy").href : undefined;
}

/** Another address on the registry's host gets the registry's credentials. @param {URL} url @param {Settings} settings */
function authorizationFor(url, settings) {
  const registry = registryIn(settings);
  const filed = (/** @type {URL} */ { host, pathname }) => credentialsFor(`//${host}${pathname}/`, settings);
  if (url.origin !== registry?.origin) return filed(url);
  if (registry.username) return basic(decodeURIComponent(registry.username), decodeURIComponent(registry.password));
  return filed(url) ?? filed(registry);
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
export const basic = (name, password) => `Basic ${Buffer.from(`${name}:${password}`).toString("base64")}`;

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
    if (key && value) settings[key.startsWith("//") ? key : key.toLowerCase().replace(/(?!^)_/g, "-")] = value;
  }
  return settings;
}

/** @param {string | undefined} path */
const fromFile = (path) => parseNpmrc(readText(path));

/** Like npm, this passes over a file that it cannot read. @param {string | undefined} path */
function readText(path) {
  try {
    return path ? readFileSync(path.replace(/^~(?=[/\\])/, homedir), "utf8") : "";
  } catch {
    return "";
  }
}

/** @param {string} text */
export function parseNpmrc(text) {
  /** @type {Settings} */
  const settings = {};
  for (const line of text.split(/[\r\n]+/).map((line) => line.trim())) {
    if (line.startsWith("[")) break; // npm's own settings are in no section
    const equals = line.indexOf("=");
    if (equals <= 0 || /^[;#]/.test(line)) continue;
    const [key, value] = [clean(line.slice(0, equals)), clean(line.slice(equals + 1))];
    // A list, such as ca[], has a line for each item.
    if (key.endsWith("[]")) settings[key.slice(0, -2)] = `${settings[key.slice(0, -2)] ?? ""}${value}\n`;
    else settings[key] = value;
  }
  return settings;
}

/** Takes off quotes or a comment, and fills in environment variables. @param {string} text */
function clean(text) {
  const bare = /^(["'])(.*)\1/.exec(text.trim())?.[2] ?? text.split(/[;#]/)[0].trim();
  return bare.replace(/\$\{([^${}?]+)\??\}/g, (_, name) => process.env[name] ?? "");
}
