// The link against binaries that misbehave. Node plays the binary: `node serve` runs the file named "serve".
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import test from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { TooLarge } from "../src/child.js";
import { Link } from "../src/link.js";
import { Down } from "../src/watchdog.js";
import { children, isAlive, scratchHome } from "./standin.js";

/** A binary that shakes hands, and runs `body` with `id`, `method` and `params` for every other message. */
const speaking = (body) => `
  const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
  require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (method === "initialize") return send({ id, result: { protocol: 2, hooks: [], events: [] } });
    ${body}
  });`;

/** Time stands still in these tests unless they pass it, so a slow machine changes nothing. */
function linkTo(t, script, services = {}) {
  const { home, state, remove } = scratchHome();
  process.chdir(home);
  process.env.TARE_BINARY = script ? process.execPath : path.join(home, "missing");
  writeFileSync("serve", script);
  t.mock.timers.enable({ apis: ["setTimeout", "setInterval"] });
  const told = [];
  const link = new Link({ major: 1, version: "", directory: home, worktree: home, options: {} });
  const launch = () => link.start({ toast: ({ message }) => told.push(message), ...services });
  t.after(async () => {
    t.mock.timers.reset();
    await link.close();
    await spin(() => !children.some(isAlive));
    process.chdir(tmpdir());
    remove();
  });
  const pass = async (ms) => {
    for (let passed = 0; passed < ms; passed += 10) {
      t.mock.timers.tick(10);
      await settle();
    }
  };
  return { link, launch, told, pass, state };
}

const realTimeout = setTimeout;

/** Waits in real time, while the mocked clock stands still. */
async function spin(condition) {
  while (!condition()) await new Promise((resolve) => realTimeout(resolve, 2));
}

/** Returns an object whose `done` says whether the promise has settled. */
function watch(promise) {
  const state = { done: false };
  promise.then(
    () => Object.assign(state, { done: true }),
    (error) => Object.assign(state, { done: true, error }),
  );
  return state;
}

for (const [fault, script, reason] of [
  ["is missing", "", /missing/],
  ["prints garbage", "console.log('Segmentation fault'); setInterval(() => {}, 1000)", /not a JSON-RPC message/],
  ["is another program", speaking("").replace("protocol: 2", "protocol: 99"), /not a Tare of this version/],
]) {
  test(`a binary that ${fault} costs no time, and the user is told why`, async (t) => {
    const { link, launch, told } = linkTo(t, script);
    await launch();
    await assert.rejects(link.call("system", {}), Down);
    assert.deepEqual(await link.configure({ servers: {} }), {});
    assert.equal(told.length, 1);
    assert.match(told[0], reason);
  });
}

test("a binary that keeps exiting is retried ever more slowly, and the user is told once", async (t) => {
  const { launch, told, pass } = linkTo(t, "console.error('no such library'); process.exit(3)");
  const before = children.length;
  launch();
  await spin(() => children.length > before);
  const waits = [];
  while (waits.length < 4) {
    const { length } = children;
    await spin(() => !isAlive(children.at(-1)) && children.at(-1).stderr.readableEnded);
    let waited = 0;
    for (; children.length === length; waited += 10) await pass(10);
    waits.push(waited);
  }
  assert.deepEqual(waits, [60, 110, 210, 410]);
  assert.equal(told.length, 1);
  assert.match(told[0], /exited with code 3: no such library/);
});

test("a binary that never answers holds the start for under two seconds", async (t) => {
  const { link, launch, told, pass } = linkTo(t, "setInterval(() => {}, 1000)");
  const before = children.length;
  const start = watch(launch());
  await spin(() => children.length > before);
  await pass(1990);
  assert.ok(start.done);
  assert.match(told[0], /stopped answering/);
  await assert.rejects(link.call("system", {}), Down);
});

test("a hang in every call costs two seconds once, and a tenth of one after that", async (t) => {
  const { link, launch, told, pass } = linkTo(t, speaking(""));
  await launch();
  const first = watch(link.call("history", {}));
  await pass(1750);
  assert.ok(first.error instanceof Down);
  await assert.rejects(link.call("system", {}), Down);

  await pass(4350);
  await spin(() => link.generation === 2);
  const second = watch(link.call("history", {}));
  await pass(110);
  assert.ok(second.error instanceof Down);
  await assert.rejects(link.call("system", {}), Down);
  assert.equal(told.length, 1);
});

/** It holds each call until told to `answer`, and sends a `pulse` when told to. Both are then confirmed. */
const HOLDING = speaking(`
  globalThis.held ??= [];
  if (method === "answer") for (const id of held.splice(0)) send({ id, result: "late" });
  else if (method === "pulse") send({ method, params });
  else return method && held.push(id);
  send({ id: 0, method: "confirm" });`);

async function holding(t) {
  let confirmed = 0;
  const { link, launch, told, pass } = linkTo(t, HOLDING, { confirm: () => void confirmed++ });
  await launch();
  const order = async (method, params) => {
    const before = confirmed;
    link.notify(method, params);
    await spin(() => confirmed > before);
    await settle();
  };
  /** Lets time pass while the binary sends pulses, for as long as it lives. */
  const beat = async (ms, working) => {
    for (let passed = 0; passed < ms && told.length === 0; passed += 500) {
      await order("pulse", { working });
      await pass(500);
    }
  };
  return { link, told, pass, beat, answer: () => order("answer") };
}

test("a busy binary is waited for, through a short stall too", async (t) => {
  const { link, told, beat, answer } = await holding(t);
  const call = link.call("history", {});
  await beat(10_000, true);
  await beat(1000, false);
  await answer();
  assert.equal(await call, "late");
  assert.deepEqual([link.generation, told], [1, []]);
});

test("a deadlocked binary holds up one request, and is replaced", async (t) => {
  const { link, told, beat, pass } = await holding(t);
  const call = watch(link.call("history", {}));
  await beat(2000, false);
  assert.ok(call.error instanceof Down);
  await assert.rejects(link.call("system", {}), Down);
  assert.deepEqual(told, []);

  await beat(4000, false);
  assert.match(told[0], /stopped answering/);
  await pass(60);
  await spin(() => link.generation === 2);
});

test("a binary that stands still for a few seconds is not waited for, and not replaced either", async (t) => {
  const { link, told, pass, answer } = await holding(t);
  const call = watch(link.call("history", {}));
  await pass(1700);
  assert.ok(call.error instanceof Down);
  await pass(4000);
  await answer();
  const next = link.call("history", {});
  await pass(1000);
  await answer();
  assert.deepEqual([await next, link.generation, told], ["late", 1, []]);
});

test("a tool may take any time while there is a pulse, and two seconds without one", async (t) => {
  const { link, told, beat, pass } = await holding(t);
  const call = watch(link.call("tool", {}, { slow: true }));
  await beat(61_000, false);
  assert.ok(!call.done);
  await pass(1200);
  assert.ok(call.error instanceof Down);
  assert.match(told[0], /stopped answering/);
});

test("a binary that loops is given up on too, later for each megabyte that it was sent", async (t) => {
  const { link, beat } = await holding(t);
  const call = watch(link.call("history", "x".repeat(3 << 20)));
  await beat(17_500, true);
  assert.ok(!call.done);
  await beat(500, true);
  assert.ok(call.error instanceof Down);
});

test("a call with nothing to fall back on outwaits a stall, and is put to the next binary after a crash", async (t) => {
  const { link, pass, answer } = await holding(t);
  const stalled = link.call("history", {}, { vital: true });
  await pass(5000);
  await answer();
  assert.equal(await stalled, "late");

  const crashed = link.call("history", {}, { vital: true });
  children.at(-1).kill("SIGKILL");
  await spin(() => !isAlive(children.at(-1)));
  await pass(10);
  await spin(() => link.generation === 2);
  await settle();
  await answer();
  assert.equal(await crashed, "late");
});

test("probation ends once the binary answers, except for a method that hangs again", async (t) => {
  const { link, pass, answer } = await holding(t);
  const hangIn = async (method) => {
    const { generation } = link;
    const call = watch(link.call(method, {}));
    await pass(2000);
    assert.ok(call.error instanceof Down);
    await pass(4500);
    await spin(() => link.generation > generation);
  };
  /** Reports whether a call is still waited for after half a second. */
  const isWaitedFor = async (method) => {
    const call = watch(link.call(method, {}));
    await pass(500);
    await answer();
    return !call.error;
  };
  await hangIn("filter");
  assert.deepEqual([await isWaitedFor("system"), await isWaitedFor("system")], [false, true]);
  await hangIn("filter");
  assert.deepEqual([await isWaitedFor("system"), await isWaitedFor("system")], [false, true]);
  assert.deepEqual([await isWaitedFor("filter"), await isWaitedFor("filter")], [false, true]);
});

test("a slow start is waited for where sessions may have been pruned", async (t) => {
  const { link, launch, told, state } = linkTo(t, speaking(""));
  mkdirSync(state, { recursive: true });
  const before = children.length;
  const start = launch();
  await spin(() => children.length > before);
  t.mock.timers.tick(5000); // before the binary can be heard
  await start;
  assert.deepEqual([link.generation, told], [1, []]);
});

test("one warning does not silence another", async (t) => {
  const { link, launch, told, pass } = linkTo(t, speaking("process.exit(1)"));
  await launch();
  const huge = "€".repeat(86 << 20);
  await assert.rejects(link.call("history", { request: { session: "s" }, huge }), TooLarge);
  watch(link.call("crash"));
  await spin(() => !isAlive(children.at(-1)));
  await pass(20);
  assert.equal(told.length, 2);
  assert.match(told.join("\n"), /leaves this session alone.*\nTare's binary exited/);
});

test("a restarted binary is told what the host was configured with", async (t) => {
  const { link, launch, pass } = linkTo(
    t,
    speaking(`
      if (method === "crash") process.exit(1);
      if (method === "configure") globalThis.applied = params.applied;
      send({ id, result: method === "configure" ? { disable: [String(process.pid)] } : globalThis.applied });`),
  );
  await launch();
  const changes = await link.configure({ servers: {} });
  const crash = watch(link.call("crash"));
  await spin(() => !isAlive(children.at(-1)));
  await pass(60);
  assert.ok(crash.error instanceof Down);
  await spin(() => link.generation === 2);
  assert.deepEqual(await link.call("applied"), changes);
});

test("an aborted call is cancelled in the binary", async (t) => {
  const { link, launch } = linkTo(
    t,
    speaking(`
      if (method === "tool") globalThis.running = id;
      if (method === "cancel" && params.id === globalThis.running) globalThis.running = "none";
      if (method === "running") send({ id, result: globalThis.running });`),
  );
  await launch();
  const user = new AbortController();
  const call = link.call("tool", {}, { slow: true, signal: user.signal });
  user.abort();
  await assert.rejects(call, /aborted/);
  assert.equal(await link.call("running"), "none");
});

test("a service that returns nothing answers null, which keeps the connection open", async (t) => {
  const script = speaking(`
    if (method) send({ id: -id, method: "quiet" });
    else send({ id: -id, result: { wasNull: result === null } });`);
  const { link, launch } = linkTo(t, script, { quiet() {} });
  await launch();
  assert.deepEqual(await link.call("ask"), { wasNull: true });
});
