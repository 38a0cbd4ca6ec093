// The real loader, when the binary that pruned a session is missing at the host's next start.
import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import test from "node:test";
import { assertNothingLost, assertOnlyHidden, filesBelow, forkOf, play, setUp, stop } from "./sessions.js";
import { resultsIn, seeded, until } from "./standin.js";

const isIndex = (result) => result.includes("[Not part of this result");

test("the last edits outlive the binary and the host", async (t) => {
  const { open, home, state } = setUp(t);
  const first = await open();
  const session = first.session("s");
  await play(session, seeded(1), 100);
  const colours = "\u001b[31mred\u001b[0m 😀\n".repeat(50);
  await session.answer({ tool: "bash", input: { command: "paint" }, output: `\ud800 ${colours}\udc00` });
  const { byCall: sent } = await session.request();
  await stop(first);
  assert.ok([...sent.values()].some(isIndex) && sent.size < resultsIn(session.stored).size);

  const binary = process.env.TARE_BINARY;
  process.env.TARE_BINARY = path.join(home, "missing");
  t.after(() => Object.assign(process.env, { TARE_BINARY: binary }));
  /** Returns the results of a request in a new host, for a copy of the session. */
  const resumed = async ({ id = "s", change = () => {}, options } = {}) => {
    const host = await open("project", options);
    const copy = forkOf(session, host, id);
    change(copy.stored);
    const { byCall } = await copy.request();
    await host.close();
    return { byCall, whole: resultsIn(copy.stored) };
  };
  const partOf = (stored, call) => stored.flatMap(({ parts }) => parts).find(({ callID }) => callID === call);
  const [carrier] = [...sent].find(([, result]) => isIndex(result));

  await t.test("in the session and in a fork", async () => {
    assert.deepEqual((await resumed()).byCall, sent);
    assert.deepEqual((await resumed({ id: "fork" })).byCall, sent);
  });

  await t.test("but not onto other text of the same length, and no step goes without its index", async () => {
    const change = (stored) => {
      const { state } = partOf(stored, carrier);
      state.output = `${state.output.slice(0, 9)}§${state.output.slice(10)}`;
    };
    const { byCall, whole } = await resumed({ change });
    const next = [...whole.keys()][[...whole.keys()].indexOf(carrier) + 1];
    assert.deepEqual([byCall.get(carrier), byCall.get(next)], [whole.get(carrier), whole.get(next)]);
    for (const [call, result] of sent) if (call !== carrier) assert.equal(byCall.get(call), result);
  });

  await t.test("and no index tells of steps that were undone", async () => {
    const change = (stored) => stored.splice(stored.findIndex(({ parts }) => parts.at(-1).callID === carrier) + 1);
    assert.ok(!isIndex((await resumed({ change })).byCall.get(carrier)));
  });

  await t.test("unless pruning is turned off", async () => {
    const { byCall, whole } = await resumed({ options: { prune: { enabled: false } } });
    assert.deepEqual(byCall, whole);
  });

  const [file] = filesBelow(path.join(state, "standby")).filter((name) => name.endsWith(".edits"));
  const written = readFileSync(file, "utf8");
  await t.test("from a file that holds no output", () => {
    assert.ok(
      !written.includes(
        resultsIn(session.stored)
          .get([...sent.keys()].at(-2))
          .slice(400, 440)
          .split("\n")[0],
      ),
    );
    assert.ok(written.length < [...resultsIn(session.stored).values()].join("").length / 4);
  });

  await t.test("whose damage garbles no result", async () => {
    for (const damaged of [written.replaceAll("recall", "recoil"), written.slice(0, 999), '{"version":1,"data":[7]}']) {
      writeFileSync(file, damaged);
      for (const result of (await resumed()).byCall.values()) assert.doesNotMatch(result, /recoil/);
    }
    writeFileSync(file, written);
  });

  await t.test("and a binary that comes later goes on from them", { skip: process.platform === "win32" }, async () => {
    session.moveTo(await open());
    const without = await play(session, seeded(2), 3);
    symlinkSync(binary, process.env.TARE_BINARY);
    const answers = (error) => !/gave no result/.test(error.message);
    await until("the binary is up", () => session.call("recall", { id: "none" }).then(() => true, answers));
    assertOnlyHidden([sent, ...without, ...(await play(session, seeded(3), 3))]);
    session.stored = session.stored.filter(({ parts }) => parts.at(-1).state?.input.command !== "paint");
    await assertNothingLost(session);
  });
});
