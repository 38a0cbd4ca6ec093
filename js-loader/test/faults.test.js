// The real loader and the real binary under seeded faults. TARE_FAULT_SEEDS=100 plays more sessions than the usual few.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertNothingLost, assertOnlyHidden, firstStub, play, recorded, SHORT, setUp, stop } from "./sessions.js";
import { children, isAlive, seeded, until } from "./standin.js";

const SEEDS = Array.from({ length: Number(process.env.TARE_FAULT_SEEDS ?? (SHORT ? 1 : 3)) }, (_, i) => i + 1);
/** Enough for old steps to fold. */
const STEPS = 100;

async function restarted(session) {
  const answers = (error) => !/gave no result/.test(error.message);
  await until("the binary is back", () => session.call("recall", { id: "none" }).then(() => true, answers));
}

for (const seed of SEEDS) {
  test(`restarts of the binary change no request (seed ${seed})`, async (t) => {
    const { open, state } = setUp(t);
    const calm = await open();
    const expected = await play(calm.session("s"), seeded(seed), STEPS);
    await stop(calm);
    rmSync(state, { recursive: true });

    const session = (await open()).session("s");
    const when = seeded(-seed);
    const requests = await play(session, seeded(seed), STEPS, async () => {
      if (when(24) > 0) return;
      const binary = children.at(-1);
      binary.kill("SIGKILL");
      await until("the binary has died", () => !isAlive(binary));
      await restarted(session);
    });
    assert.deepEqual(requests, expected);
    assert.ok(requests.at(-1).size < requests.length - 1, "no step was folded");
    await assertNothingLost(session);
  });

  test(`kills and stalls at any moment lose no turn and no text (seed ${seed})`, async (t) => {
    const host = await setUp(t).open();
    const session = host.session("s");
    const when = seeded(-seed);
    const signals = process.platform === "win32" ? ["SIGKILL"] : ["SIGKILL", "SIGKILL", "SIGSTOP"];
    const faults = [];
    const requests = await play(session, seeded(seed), STEPS, async (step) => {
      if (step % 25 === 24) await faults.at(-1).then(() => restarted(session));
      if (step % 25 !== 12 + (seed % 8)) return;
      const [binary, signal] = [children.at(-1), signals[faults.length % signals.length]];
      faults.push(sleep(when(3)).then(() => binary.kill(signal)));
    });
    assertOnlyHidden(requests);
    await assertNothingLost(session);
    assert.equal(host.toasts.filter((message) => message.includes("Tare's binary")).length, 1);
  });
}

const STEPS_WITH_A_BATCH = 60;

test("a flood of events and calls is worked off by the same binary", { skip: SHORT }, async (t) => {
  const host = await setUp(t).open();
  const [session, binary] = [host.session("s"), children.at(-1)];
  await play(session, seeded(1), STEPS_WITH_A_BATCH);
  const { results, byCall } = await session.request();
  const { id, original } = firstStub(session, byCall);
  const event = { type: "session.idle", properties: { sessionID: "s" } };
  for (let i = 0; i < 10_000; i++) host.hooks.event({ event });
  const recalls = Array.from({ length: 500 }, () => session.call("recall", { id }));
  assert.deepEqual(new Set(await Promise.all(recalls)), new Set([original]));
  assert.deepEqual((await session.request()).results, results);
  assert.equal(children.at(-1), binary);
});

test("eight sessions in three projects share one total and nothing else", async (t) => {
  const { open } = setUp(t);
  const hosts = [await open("one"), await open("twö"), await open("and three")];
  // The same seed gives them the same calls, so that only their marks tell the results apart.
  const sessions = Array.from({ length: 8 }, (_, i) => hosts[i % 3].session(`session${i}`));
  await Promise.all(sessions.map((session) => play(session, seeded(1), STEPS_WITH_A_BATCH)));
  for (const session of sessions) await assertNothingLost(session);
  await Promise.all(hosts.map(stop));
  const { requests, projects } = recorded();
  assert.equal(requests, 8 * STEPS_WITH_A_BATCH);
  assert.equal(Object.keys(projects).length, 3);
});

test("with every feature off, nothing of a session crosses the pipe", async (t) => {
  const { properties } = JSON.parse(readFileSync(new URL("../schema.json", import.meta.url), "utf8"));
  const features = Object.keys(properties).filter((name) => properties[name].properties?.enabled);
  const allOff = Object.fromEntries(features.map((name) => [name, { enabled: false }]));
  const host = await setUp(t).open("project", allOff);
  const written = t.mock.method(children.at(-1).stdin, "write");
  await play(host.session("s"), seeded(1), 3);
  assert.equal(written.mock.callCount(), 0);
  assert.deepEqual(host.toasts, []);
});
