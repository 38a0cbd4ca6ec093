import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, beforeEach, test } from "node:test";
import plugin from "../server.js";
import { manifest } from "../src/files.js";
import { ask } from "../src/tui/ask.js";
import { claimAnnouncement, readStatus } from "../src/tui/status.js";
import { createToaster } from "../src/v2/toast.js";
import { children, scratchHome } from "./standin.js";

const { home, state, remove } = scratchHome();
after(remove);
beforeEach(() => rmSync(state, { recursive: true, force: true }));

const keyOf = (text) => createHash("sha256").update(text).digest("hex").slice(0, 16);
const shown = async (part, status) =>
  (await ask({ part, status })).lines.map((line) => line.map(([, text]) => text).join("")).join("\n");

function write(file, content) {
  mkdirSync(path.dirname(path.join(state, file)), { recursive: true });
  writeFileSync(path.join(state, file), typeof content === "string" ? content : JSON.stringify(content));
}

const statusWith = (fields) => ({
  ...{ tare: "1.2.3", loader: manifest.version, host: "1.19.5", pid: process.pid, hostPID: 100, started: 1 },
  ...{ model: "mock/sonnet", slimmed: ["bash", "read"], warnings: [], features: {}, sessions: {}, ...fields },
});
const publish = (name, fields, version = 1) =>
  write(`status/${keyOf("/projét")}/${name}.json`, { version, data: statusWith(fields) });
const viewpoint = { directories: ["/projét"], hostPID: 100, session: "ses_a" };

const account = { saved: { prune: { tokens: -1200, dollars: -0.25 } }, requests: 4, priced: true };

test("a file from a dead process, another version or another window is ignored", () => {
  publish("dead", { pid: spawnSync(process.execPath, ["-e", ""]).pid });
  publish("older", { loader: "0.0.1" });
  publish("format", {}, 2);
  publish("window", { hostPID: 200, sessions: { ses_a: account } });
  write(`status/${keyOf("/projét")}/cut.json`, '{"version":1,"data":{"ta');
  write(`status/${keyOf("/projét")}/null.json`, '{"version":1,"data":null}');
  assert.deepEqual(readStatus(viewpoint), undefined);

  publish("ours", { model: "ours" });
  assert.equal(readStatus(viewpoint).model, "ours");
  assert.deepEqual(readStatus({ ...viewpoint, directories: ["/other"] }), undefined);
});

test("an attached window follows the binary that serves its session", () => {
  publish("first", { hostPID: 200, model: "serving", sessions: { ses_a: account } });
  publish("second", { hostPID: 300, model: "newer", started: 2 });
  assert.equal(readStatus({ ...viewpoint, hostPID: undefined }).model, "serving");
  assert.equal(readStatus({ directories: ["/projét"] }).model, "newer");
});

test("with TARE_OFF nothing starts, and a window says so for as long as its server runs", async (t) => {
  t.after(() => delete process.env.TARE_OFF);
  process.env.TARE_OFF = "1";
  const [started, ours] = [children.length, { ...viewpoint, hostPID: process.pid }];
  const { dispose, ...hooks } = await plugin.server({ directory: "/projét" });
  assert.deepEqual([hooks, children.length], [{}, started]);
  assert.equal(await shown("panel", readStatus(ours)), "Tare is off (TARE_OFF), see /tare");
  assert.match(await shown("dialog", readStatus(ours)), /^Tare is off .*unset it/s);
  await dispose();
  assert.deepEqual(readStatus(ours), undefined);

  publish("service", {});
  assert.match(readStatus(viewpoint).warnings[0], /still on.*opencode service stop/);
  process.env.TARE_OFF = "0";
  assert.deepEqual(readStatus(viewpoint).warnings, []);
});

test("a release is announced once, and never where that cannot be remembered", () => {
  assert.deepEqual(["2.0.0", "2.0.0", "2.0.1"].map(claimAnnouncement), [true, false, true]);
  rmSync(state, { recursive: true });
  write("announced", "a file in the folder's place");
  assert.equal(claimAnnouncement("3.0.0"), false);
});

test("the binary lays out what a window asks for, and a binary that fails is named", async (t) => {
  const status = statusWith({ directory: home, warnings: ["bad"], sessions: { ses_a: account } });
  const { lines } = await ask({ part: "panel", session: "ses_a", status });
  assert.deepEqual(lines[1], [
    ["text", "Tokens saved (est.)"],
    ["error", "   -1.2k"],
    ["error", "  -$0.25"],
  ]);
  assert.equal((await ask({ part: "notices", status })).greeting.variant, "warning");
  assert.deepEqual((await ask({ part: "dialog", words: "off", status })).choices, [
    { key: "b", label: "back", words: "" },
  ]);

  const { TARE_BINARY } = process.env;
  t.after(() => Object.assign(process.env, { TARE_BINARY }));
  process.env.TARE_BINARY = path.join(home, "gone");
  assert.equal(await shown("panel", status), "Tare has no figures, see /tare");
  assert.match(await shown("dialog", status), /gone ENOENT\n.*tare doctor$/);
});

test("on OpenCode 2 a warning from before the first window is kept for it", async () => {
  const emitted = [];
  let methods;
  const register = async (_, handlers) => {
    methods = handlers;
    return { events: { emit: async (_, { message }) => emitted.push(message) } };
  };
  const toast = await createToaster({ rpc: { register } });
  await toast({ message: "early", variant: "warning" });
  await toast({ message: "news that is soon stale", variant: "info" });
  assert.deepEqual(await methods.missed(), [{ message: "early", variant: "warning" }]);
  await toast({ message: "late", variant: "warning" });
  assert.deepEqual(await methods.missed(), []);
  assert.equal(emitted.at(-1), "late");
});
