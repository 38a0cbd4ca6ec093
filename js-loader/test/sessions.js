// What the tests with a real binary share.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import path from "node:path";
import { children, Host, isAlive, randomCall, resultsIn, scratchHome, until } from "./standin.js";

/** `go test -short` leaves out what waits in real time, and repeats less. */
export const SHORT = process.env.TARE_TEST_SHORT === "true";

/** Gives a test a home, and checks that no process outlives the hosts opened in it. */
export function setUp(t) {
  const scratch = scratchHome();
  const hosts = [];
  t.after(async () => {
    await Promise.all(hosts.map((host) => host.close()));
    await until("every binary has exited", () => !children.some(isAlive));
    scratch.remove();
  });
  const open = async (project = "project", options = {}) => {
    const host = await Host.open(path.join(scratch.home, project), options);
    hosts.push(host);
    return host;
  };
  return { ...scratch, open };
}

const STEPS_PER_TURN = 8;

/** Plays steps, and returns the results that each request carried, by call. `before` runs ahead of each request. */
export async function play(session, random, steps, before = () => {}) {
  const requests = [];
  for (let step = 0; step < steps; step++) {
    if (step % STEPS_PER_TURN === 0) {
      if (step > 0) session.finish();
      await session.say("Go on.");
    }
    await before(step);
    requests.push((await session.request()).byCall);
    // The capital makes a search for the mark heed case, which is many times faster.
    await session.answer(randomCall(random, 2000 + random(6000), `${session.id}At${session.stored.length}x`));
  }
  return requests;
}

/** Returns a copy of a session under another id. */
export function forkOf(session, host, id) {
  const fork = host.session(id);
  fork.stored = structuredClone(session.stored);
  for (const { info } of fork.stored) Object.assign(info, { sessionID: id, id: `${id}${info.id}` });
  return fork;
}

export async function stop(host) {
  await host.close();
  await until("the binary has exited", () => !children.some(isAlive));
}

export const filesBelow = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => path.join(folder, name))
    .filter((file) => statSync(file).isFile());

export const recorded = () =>
  JSON.parse(execFileSync(process.env.TARE_BINARY, ["stats", "--json"], { encoding: "utf8" }));

const isStub = (result) => result.startsWith("[Pruned");
const idIn = (text) => text.match(/#(\d+)/)[1];
const withoutIndex = (result) => result.split("[Not part of this result")[0].trimEnd();
const withoutLineNumbers = (text) => text.replace(/^\d+: /gm, "");

/** Returns a stub's id and the text that it stands for. */
export function firstStub(session, sent) {
  const [call, stub] = [...sent].find(([, result]) => isStub(result));
  return { id: idIn(stub), original: resultsIn(session.stored).get(call) };
}

/** Every result is whole, or a stub that brings back the original, or folded and found by a search. */
export async function assertNothingLost(session) {
  const { byCall } = await session.request();
  assert.ok([...byCall.values()].some(isStub));
  for (const [call, original] of resultsIn(session.stored)) {
    const sent = byCall.get(call);
    if (sent !== undefined && !isStub(sent)) {
      assert.ok(withoutLineNumbers(sent).startsWith(withoutLineNumbers(original)), sent);
      continue;
    }
    const [mark] = original.match(/\w+At\d+x/);
    const lead = sent ?? (await session.call("recall", { pattern: mark })).match(/result of .*/)[0];
    assert.equal(await session.call("recall", { id: idIn(lead) }), original);
  }
}

/** A result changes only by being hidden or folded, or by carrying an index. It never comes back, and keeps its id. */
export function assertOnlyHidden(requests) {
  for (const [step, later] of requests.slice(1).entries()) {
    const earlier = requests[step];
    const seenBefore = new Set(requests.slice(0, step).flatMap((request) => [...request.keys()]));
    for (const [call, result] of later) {
      if (!earlier.has(call)) assert.ok(!seenBefore.has(call), `${call} came back`);
      else if (!isStub(result)) assert.equal(withoutIndex(result), withoutIndex(earlier.get(call)));
    }
  }
}
