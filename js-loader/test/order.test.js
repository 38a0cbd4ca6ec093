// What the real hosts cannot be made to do at will. The rest is in integration/steps.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { effectsIn, Line } from "../src/order.js";
import { OwnTools } from "../src/tools.js";
import { Order } from "../src/v2/order.js";
import { seeded } from "./standin.js";

function effectsWith(owners, all) {
  const relay = { requestOf: () => owners };
  return effectsIn(relay, Object.assign(new OwnTools(relay), { all }));
}

const effectOf = effectsWith({}, []);

/** Returns an object whose `outcome` follows a turn: "waits", "runs", or why it does not. */
function watch(turn) {
  const watched = { outcome: "waits" };
  turn.then(
    () => Object.assign(watched, { outcome: "runs" }),
    (error) => Object.assign(watched, { outcome: error.message }),
  );
  return watched;
}

test("in whatever order hooks and events come, only calls of one kind overlap, and all have their turn", async () => {
  const random = seeded(1);
  for (let round = 0; round < 200; round++) {
    const line = new Line();
    const effects = Array.from({ length: 6 }, () => ["look", "subagent", "edit", "command", "other"][random(5)]);
    const ended = new Set();
    const announce = (i) => () => {
      line.place(`${i}`, effects[i]);
      if (i + 1 < effects.length) moves.push(announce(i + 1));
    };
    const arrive = (effect, i) => async () => {
      await line.turn(`${i}`, effect);
      const running = effects.slice(0, i).filter((_, earlier) => !ended.has(earlier));
      overlaps.push(...running.filter((other) => other !== effect || !["look", "subagent"].includes(effect)));
      moves.push(() => line.place(`${i}`, effect, ended.add(i) && "done"));
    };
    const overlaps = [];
    const moves = [announce(0), ...effects.map(arrive)];
    while (moves.length > 0) {
      moves.splice(random(moves.length), 1)[0]();
      await settle();
    }
    assert.deepEqual([ended.size, overlaps], [effects.length, []], effects.join(" "));
  }
});

test("a call that is never announced goes without a place, and the next does not wait for one", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const line = new Line();
  const first = watch(line.turn("a", "edit"));
  await settle();
  assert.equal(first.outcome, "waits");
  t.mock.timers.tick(5000);
  await settle();
  const second = watch(line.turn("b", "command"));
  await settle();
  assert.deepEqual([first.outcome, second.outcome], ["runs", "runs"]);
});

const REPLY = { sessionID: "s", assistantMessageID: "m" };
const MINUTE = 60_000;

/** Starts a reply of OpenCode 2 that calls the tools, and returns the last one's turn. */
async function replyOf(order, ...tools) {
  const turns = tools.map((name, i) => {
    order.note({ type: "session.tool.input.started", data: { ...REPLY, id: `${i}`, name } });
    order.note({ type: "session.tool.called", data: { ...REPLY, id: `${i}` } });
    return watch(order.turn({ sessionID: "s", messageID: "m", id: `${i}` }, name));
  });
  await settle();
  return turns.at(-1);
}

/** Returns an Order on a fake clock, and a function that gives a turn's outcome some time later. */
function timed(t, { isFirst = false } = {}) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const after = async (ms, turn) => {
    await settle();
    t.mock.timers.tick(ms);
    await settle();
    return turn.outcome;
  };
  return { order: new Order(effectOf, () => isFirst), after };
}

const progress = (metadata) => ({ type: "session.tool.progress", data: { ...REPLY, id: "0", metadata } });

test("a call that OpenCode 2 loses is given up on, but not while the user is asked", async (t) => {
  for (const tool of ["edit", "shell", "subagent", "shop_buy"]) {
    await t.test(tool, async (t) => {
      const { order, after } = timed(t);
      const command = await replyOf(order, tool, "shell");
      order.note({ type: "permission.asked", data: { sessionID: "s" } });
      assert.equal(await after(60 * MINUTE, command), "waits");
      order.note({ type: "permission.replied", data: { sessionID: "s", reply: "once" } });
      assert.equal(await after(149_000, command), "waits");
      assert.match(await after(1000, command), /did not end in time/);
    });
  }
});

test("an unknown tool may take long where no plugin is ahead to lose it", async (t) => {
  const { order, after } = timed(t, { isFirst: true });
  const command = await replyOf(order, "shop_buy", "shell");
  assert.equal(await after(14 * MINUTE, command), "waits");
  assert.match(await after(MINUTE, command), /did not end in time/);
});

test("a command that still runs is waited for longer", async (t) => {
  const { order, after } = timed(t);
  const next = await replyOf(order, "shell", "shell");
  order.note(progress({ shellID: "process" }));
  assert.equal(await after(14 * MINUTE, next), "waits");
  order.note({ type: "shell.exited", data: { id: "process" } });
  assert.equal(await after(10_000, next), "runs");
});

test("so is a subagent, even by one that waits only for a call between them", async (t) => {
  const { order, after } = timed(t);
  const last = await replyOf(order, "subagent", "read", "subagent");
  order.note(progress({ sessionID: "child" }));
  assert.equal(await after(14 * MINUTE, last), "waits");
  order.note({ type: "session.execution.succeeded", data: { sessionID: "child" } });
  assert.match(await after(150_000, last), /did not end in time/);
});

test("an edit that failed stops a command, though a later plugin crashes on its result", async (t) => {
  const { order, after } = timed(t);
  const command = await replyOf(order, "edit", "shell");
  order.returned({ messageID: "m", id: "0", tool: "edit", status: "error" });
  assert.match(await after(10_000, command), /an edit before it/);
});

test("nothing waits on once the plugin is unloaded", async () => {
  const order = new Order(effectOf, () => true);
  const command = await replyOf(order, "edit", "shell");
  order.close();
  await settle();
  assert.match(command.outcome, /interrupted/);
});

test("another plugin's tool is no look, even under the name of one", () => {
  const owners = { renamed: { recall: "tare_recall" }, foreign: ["read", "recall", "edit"] };
  const effect = effectsWith(owners, [{ name: "recall", readOnly: true }]);
  const effects = ["read", "recall", "tare_recall", "edit", "grep"].map((name) => effect("s", name));
  assert.deepEqual(effects, ["other", "other", "look", "edit", "look"]);
});
