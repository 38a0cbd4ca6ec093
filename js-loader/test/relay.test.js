// What the relay sends to the binary, and what it answers when there is none.
import assert from "node:assert/strict";
import test from "node:test";
import { Relay } from "../src/relay.js";
import { OwnTools } from "../src/tools.js";
import { Down } from "../src/watchdog.js";

const request = { session: "s", agent: "build", kind: "main", model: { provider: "p", id: "m" }, turn: "", tools: [] };

function relayTo(methods) {
  const link = {
    generation: 1,
    manifest: { hooks: ["define", "system", "history"], events: ["step"], guards: ["write"], filters: ["skill"] },
    sent: [],
    notify: (method, params) => link.sent.push({ method, params }),
    async call(method, params) {
      if (link.down) throw new Down("exited with SIGKILL");
      if (method === "without" && !methods.without) return 0;
      link.notify(method, params);
      return methods[method](params);
    },
  };
  return { link, relay: new Relay(link) };
}

/** Runs the history hook on one step for each output, and returns the results as sent. */
async function resultsSent(relay, outputs) {
  const sent = [...outputs];
  const messages = outputs.map((output, i) => {
    const write = (text) => sent.splice(i, 1, text);
    return { id: `m${i}`, role: "assistant", text: "", calls: [{ id: `c${i}`, tool: "read", output, write }] };
  });
  await relay.history(request, messages);
  return sent;
}

const tagNewResults = ({ keep, messages }) => ({
  revision: 1,
  edits: messages.map(({ calls }, i) => ({
    message: keep + i,
    call: 0,
    at: calls[0].output.length,
    remove: 0,
    insert: " #id",
  })),
});

test("history crosses the pipe once, and again after a restart", async () => {
  const { link, relay } = relayTo({ history: tagNewResults });
  await resultsSent(relay, ["a", "b"]);
  assert.deepEqual(await resultsSent(relay, ["a", "b", "c"]), ["a #id", "b #id", "c #id"]);
  link.generation++;
  await resultsSent(relay, ["a", "b", "c"]);
  assert.deepEqual(
    link.sent.map(({ params }) => params.messages.length),
    [2, 1, 3],
  );
});

test("the last edits are made again while the binary is down, and it hears what it missed", async () => {
  const { link, relay } = relayTo({ history: tagNewResults });
  await resultsSent(relay, ["a"]);
  link.down = true;
  assert.deepEqual(await resultsSent(relay, ["a", "b"]), ["a #id", "b"]);
  link.down = false;
  await resultsSent(relay, ["a", "b", "c"]);
  assert.deepEqual(
    link.sent.at(-1).params.messages.map(({ calls }) => Boolean(calls[0].missed)),
    [false, true, false],
  );
});

test("an answer that names a result which does not exist changes nothing", async () => {
  const edit = { call: 0, at: 0, remove: 1, insert: "gone" };
  const edits = [0, 7].map((message) => ({ ...edit, message }));
  const { relay } = relayTo({ history: () => ({ revision: 1, edits }) });
  assert.deepEqual(await resultsSent(relay, ["a"]), ["a"]);
});

const slimEach = ({ entries, updates }) => ({
  edits: [...entries, ...updates].map((_, text) => ({ text, at: 0, remove: 4, insert: "slim" })),
});
const promptSent = async (relay, ...texts) => (await relay.system(request, ...texts)).texts;

test("the prompt stays slim while the binary is down, even when the host's date changes", async () => {
  const { link, relay } = relayTo({ system: slimEach });
  assert.deepEqual(await promptSent(relay, ["long Monday"]), ["slim Monday"]);
  link.down = true;
  assert.deepEqual(await promptSent(relay, ["long Monday"]), ["slim Monday"]);
  assert.deepEqual(await promptSent(relay, ["long Tuesday"]), ["slim Tuesday"]);
});

test("a head that went out as stock stays so in its session, and in no other", async () => {
  const { link, relay } = relayTo({ system: slimEach, define: () => [{ name: "read", description: "slim" }] });
  const tools = [{ name: "read", description: "long" }];
  link.down = true;
  await Promise.all([relay.define(request, tools), relay.system(request, ["long Monday"])]);
  link.down = false;
  const other = { ...request, session: "other" };
  assert.equal((await relay.define(other, tools))[0].description, "slim");
  assert.deepEqual((await relay.system(other, ["long Monday"])).texts, ["slim Monday"]);
  assert.deepEqual(await relay.define(request, tools), [null]);
  assert.deepEqual(await promptSent(relay, ["long Monday"]), ["long Monday"]);
  assert.deepEqual(await promptSent(relay, ["long Monday"], ["long update"]), ["long Monday", "long update"]);
});

test("an update changes nothing that precedes it", async () => {
  const { link, relay } = relayTo({ system: slimEach });
  await promptSent(relay, ["long Monday"]);
  assert.deepEqual(await promptSent(relay, ["long Monday"], ["long one"]), ["slim Monday", "slim one"]);
  link.down = true;
  assert.deepEqual(await promptSent(relay, ["long Monday"], ["long one", "two"]), ["slim Monday", "slim one", "two"]);
});

test("a definition stays as it was sent, whatever a later binary says", async () => {
  const { link, relay } = relayTo({ define: () => [{ name: "read", description: `text ${link.generation}` }] });
  const stock = [{ name: "read", description: "long" }];
  await relay.define(request, stock);
  link.generation++;
  assert.equal((await relay.define(request, stock))[0].description, "text 1");
});

test("while the binary is down, its tools say so and the host's tools run", async () => {
  const { link, relay } = relayTo({});
  link.down = true;
  const call = { session: "s", agent: "build", tool: "recall", args: {}, id: "1" };
  await assert.rejects(
    new OwnTools(relay).run({}, call),
    /recall gave no result, because Tare's binary exited with SIGKILL/,
  );
  await relay.guard("s", "write", {});
  assert.equal(await relay.filter("s", { tool: "skill", args: {}, output: "text" }), "text");
});

test("what a session's head goes without changes only with a refusal, which the next request waits for", async () => {
  let remembered = 0;
  let decide;
  const verdict = new Promise((resolve) => {
    decide = resolve;
  });
  const { relay } = relayTo({
    without: () => remembered,
    history: tagNewResults,
    refused: () => verdict,
    system: ({ request }) => ({ edits: request.without ? [] : [{ text: 0, at: 0, remove: 4, insert: "slim" }] }),
  });
  const promptOf = async (session) => (await relay.system({ ...request, session }, ["long"])).texts[0];
  await resultsSent(relay, []);
  remembered = 1;
  assert.deepEqual([await promptOf("s"), await promptOf("new")], ["slim", "long"]);

  const retry = relay.refused("s", { status: 400, reason: "no", canRetry: true });
  const next = promptOf("s");
  decide({ retry: true, without: 1 });
  assert.deepEqual([await retry, await next], [true, "long"]);
});

test("only what the binary asked for is forwarded", async () => {
  const { link, relay } = relayTo({ history: tagNewResults });
  await resultsSent(relay, []);
  await relay.guard("s", "read", {});
  await relay.filter("s", { tool: "read", args: {}, output: "text" });
  for (const kind of ["idle", "step"]) relay.event({ kind, session: "s" });
  relay.event({ kind: "step", session: "of another project" });
  assert.deepEqual(link.sent.slice(1), [{ method: "event", params: { kind: "step", session: "s" } }]);
});
