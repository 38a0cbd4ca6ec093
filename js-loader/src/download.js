// Fetches the binary from its platform package. Only bytes that match the release's hash reach the disk.
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:fs";
import { access, mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import { basename, dirname, join } from "node:path";
import { connect } from "node:tls";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { basic, findRegistry, readSettings, routeTo } from "./registry.js";

/**
 * @import { Route, Settings } from "./registry.js"
 * @typedef {{status: number, location?: string | null, body: AsyncIterable<Uint8Array>, discard: () => unknown}} Answer
 */

/** Twice what a release allows a binary. */
const MAX_BYTES = 60 << 20;
const DEADLINE_MS = 10 * 60_000;
/** Another project may still pin a version that is younger than this. */
const KEEP_OTHERS_MS = 30 * 24 * 3600_000;
const MAX_REDIRECTS = 10;
const TAR_BLOCK = 512;

/** @typedef {{name: string, version: string, sha256: string, path: string}} Wanted A package, and where its binary goes. */

/**
 * Makes sure that the wanted binary is at its path. Several processes may do this at once.
 * @param {Wanted} wanted
 * @param {string} directory
 */
export async function ensureDownloaded(wanted, directory) {
  if (await isInPlace(wanted)) return;
  const folder = dirname(wanted.path);
  const unwritable = failure(`Tare cannot save its binary in ${folder}`, "Make that folder writable.");
  await mkdir(folder, { recursive: true, mode: 0o700 })
    .then(() => access(folder, constants.W_OK))
    .catch(unwritable);
  const binary = await download(wanted, directory).catch(
    failure(
      `Tare could not download ${wanted.name} ${wanted.version}`,
      "Check your connection and npm settings; it tries again at the next start.",
    ),
  );
  await save(binary, wanted).catch(unwritable);
  await removeOldVersions(wanted).catch(() => {}); // they only take up room
}

/** @param {string} what @param {string} fix @returns {(error: unknown) => never} */
const failure = (what, fix) => (error) => {
  const { message, cause } = Object(error);
  // Node's fetch gives the reason only in the cause.
  throw new Error(`${what} (${cause?.message || cause?.code || message}). ${fix}`);
};

/** @param {Buffer} bytes */
const hashOf = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** @param {Wanted} wanted */
async function isInPlace({ path, sha256 }) {
  try {
    await access(path, constants.X_OK);
    return hashOf(await readFile(path)) === sha256;
  } catch {
    return false;
  }
}

/** @param {Wanted} wanted @param {string} directory */
async function download(wanted, directory) {
  const registry = findRegistry(directory);
  if (!registry) throw new Error("your npm settings name no registry");
  const [settings, signal] = [readSettings(directory), AbortSignal.timeout(DEADLINE_MS)];
  const open = (/** @type {URL} */ url) => get(url, settings, signal);
  const { name, version } = wanted;

  // The usual address comes first: a mirror that copies metadata unchanged names tarballs beyond the user's reach.
  const usual = new URL(`${name}/-/${name}-${version}.tgz`, registry.url);
  try {
    return await unpack(await open(usual), usual, wanted);
  } catch (error) {
    const listed = await open(new URL(name, registry.url))
      .then(readAll)
      .then((metadata) => new URL(JSON.parse(metadata.toString()).versions[version].dist.tarball))
      .catch(() => usual);
    if (listed.href === usual.href) throw error;
    return unpack(await open(listed), listed, wanted);
  }
}

/** @param {AsyncIterable<Uint8Array>} body */
async function readAll(body) {
  const chunks = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new Error("too large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Messages name only the origin, since the path may hold a token. @param {AsyncIterable<Uint8Array>} body @param {URL} url @param {Wanted} wanted */
async function unpack(body, { origin }, { sha256, path }) {
  let archive;
  try {
    archive = await promisify(gunzip)(await readAll(body), { maxOutputLength: MAX_BYTES });
  } catch {
    throw new Error(`what ${origin} sent was cut off, damaged or over ${MAX_BYTES >> 20} MB`);
  }
  const binary = untar(archive, `package/bin/${basename(path)}`);
  if (!binary || hashOf(binary) !== sha256) {
    throw new Error(`what ${origin} sent does not match this release's hash, and was thrown away`);
  }
  return binary;
}

/** Returns one file of a tar archive. @param {Buffer} archive @param {string} name */
export function untar(archive, name) {
  for (let at = 0; at + TAR_BLOCK <= archive.length; ) {
    const [entry] = archive.toString("latin1", at, at + 100).split("\0");
    const size = Number.parseInt(archive.toString("latin1", at + 124, at + 136), 8);
    if (!(size >= 0)) return;
    at += TAR_BLOCK;
    if (entry === name) return archive.subarray(at, at + size);
    at += Math.ceil(size / TAR_BLOCK) * TAR_BLOCK;
  }
}

/** @param {Buffer} binary @param {Wanted} wanted */
async function save(binary, wanted) {
  const temporary = `${wanted.path}.${randomUUID()}`;
  try {
    await writeFile(temporary, binary, { mode: 0o700 });
    await rename(temporary, wanted.path);
  } catch (error) {
    await rm(temporary, { force: true });
    // Windows cannot replace the copy that a quicker process is already running.
    if (!(await isInPlace(wanted))) throw error;
  }
}

/** @param {Wanted} wanted */
async function removeOldVersions({ name, path }) {
  const cache = dirname(dirname(path));
  for (const entry of await readdir(cache)) {
    const folder = join(cache, entry);
    if (entry.startsWith(`${name}-`) && Date.now() - (await stat(folder)).mtimeMs > KEEP_OTHERS_MS) {
      await rm(folder, { recursive: true });
    }
  }
}

/**
 * Makes a GET request as npm would: through its proxy, trusting its certificates, and with its credentials.
 * Redirects are followed here, because each address has its own proxy and credentials.
 * @param {URL} url @param {Settings} settings @param {AbortSignal} signal
 * @returns {Promise<AsyncIterable<Uint8Array>>} the body
 */
async function get(url, settings, signal) {
  for (let redirects = 0; ; redirects++) {
    const { status, location, body, discard } = await send(url, routeTo(url, settings), signal);
    if (status === 200) return body;
    await discard();
    // Messages name only the origin, since the path may hold a token.
    if (!location || redirects === MAX_REDIRECTS) throw new Error(`${url.origin} answered ${status}`);
    url = new URL(location, url);
  }
}

/** Bun's fetch takes a proxy and certificates, and its node:http no tunnel. Node has it the other way round. */
const send = process.versions.bun ? sendInBun : sendInNode;

/** @param {Route} route @returns {Record<string, string>} */
const headersOf = ({ authorization }) => (authorization ? { authorization } : {});

/** @param {Route} route */
const trustOf = ({ ca, insecure }) => ({ ...(ca && { ca }), ...(insecure && { rejectUnauthorized: false }) });

/** @param {URL} url @param {Route} route @param {AbortSignal} signal @returns {Promise<Answer>} */
async function sendInBun(url, route, signal) {
  const bunOnly = { proxy: route.proxy, tls: trustOf(route) };
  const response = await fetch(url, { headers: headersOf(route), redirect: "manual", signal, ...bunOnly });
  const body = response.body ?? new Blob([]).stream();
  return { status: response.status, location: response.headers.get("location"), body, discard: () => body.cancel() };
}

/** @param {URL} url @param {Route} route @param {AbortSignal} signal @returns {Promise<Answer>} */
async function sendInNode(url, route, signal) {
  const options = { signal, headers: headersOf(route), ...trustOf(route) };
  let request;
  if (!route.proxy) {
    request = clientFor(url).request(url, { ...options, agent: false });
  } else if (url.protocol === "http:") {
    request = askProxy(route.proxy, url, { ...options, path: url.href });
  } else {
    // For https the proxy only passes bytes on, so it sees no credentials of the registry's.
    const target = `${url.hostname}:${url.port || 443}`;
    const tunnel = askProxy(route.proxy, url, { ...options, method: "CONNECT", path: target, headers: {} });
    const [{ statusCode }, socket] = await once(tunnel.end(), "connect");
    if (statusCode !== 200) {
      socket.destroy();
      throw new Error(`your proxy answered ${statusCode}`);
    }
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const createConnection = () => connect({ socket, host, servername: isIP(host) ? "" : host, ...trustOf(route) });
    request = https.request(url, { ...options, defaultPort: 443, createConnection });
  }
  // An error after the answer has begun also ends its body, where it is reported.
  const [response] = await once(request.on("error", () => {}).end(), "response");
  const discard = () => response.destroy();
  return { status: response.statusCode, location: response.headers.location, body: response, discard };
}

/** @param {URL} url */
const clientFor = (url) => (url.protocol === "https:" ? https : http);

/** @param {string} address @param {URL} url @param {https.RequestOptions & {headers: Record<string, string>}} options */
function askProxy(address, url, options) {
  const proxy = new URL(address);
  const login = proxy.username && basic(decodeURIComponent(proxy.username), decodeURIComponent(proxy.password));
  const headers = { ...options.headers, host: url.host, ...(login && { "proxy-authorization": login }) };
  const servername = isIP(proxy.hostname) ? "" : proxy.hostname; // which would otherwise follow the host header
  return clientFor(proxy).request(proxy.origin, { ...options, headers, servername, agent: false });
}
