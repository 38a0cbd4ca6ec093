// Today's loader and binary resume the sessions that a release pruned. integration/released made the fixtures.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { children, Host, isAlive, scratchHome, until } from "./standin.js";

const FIXTURES = fileURLToPath(new URL("../../integration/released/testdata", import.meta.url));
const RELEASES = readdirSync(FIXTURES);
const FIRST = "200e591";
const sessionsOf = (release) =>
  readdirSync(path.join(FIXTURES, release, "sessions")).map((file) => path.basename(file, ".json"));
const fixtureOf = (release, name) =>
  JSON.parse(readFileSync(path.join(FIXTURES, release, "sessions", `${name}.json`), "utf8"));
const keptOf = ({ history, leftOut = [] }) => history.filter((_, i) => !leftOut.includes(i));
const callsIn = (messages) => messages.flatMap(({ parts }) => parts.filter((part) => part.type === "tool"));
const textOf = ({ state }) => state.error ?? state.output;

/** Gives a test a home that holds the release's state. */
function restore(t, release) {
  const scratch = scratchHome();
  cpSync(path.join(FIXTURES, release, "state", "opencode-tare"), scratch.state, { recursive: true });
  t.after(scratch.remove);
  return scratch;
}

/** Runs `check` on the fixture's session, in a host of its own. */
async function resumed(home, fixture, id, check) {
  const host = await Host.open(path.join(home, "project"), fixture.options);
  try {
    const session = host.session(id);
    session.stored = fixture.history.map(({ info, parts }) => ({ info: { ...info, sessionID: id }, parts }));
    host.archive.set(id, [...(fixture.compactedAway ?? []), ...session.stored]);
    const messages = structuredClone(session.stored);
    await host.hooks["experimental.chat.messages.transform"]({}, { messages });
    await check(session, messages);
  } finally {
    await host.close();
    await until("the binary has exited", () => !children.some(isAlive));
  }
}

async function assertSentAsBefore(fixture, session, messages) {
  const sent = callsIn(messages).map((call) => ({ text: textOf(call), attachments: call.state.attachments?.length }));
  assert.deepEqual(JSON.parse(JSON.stringify(sent)), fixture.sent);
  assert.deepEqual(
    messages.map(({ info }) => info.id),
    keptOf(fixture).map(({ info }) => info.id),
  );

  const originals = callsIn([...(fixture.compactedAway ?? []), ...fixture.history]);
  const expected = new Map(
    Object.entries(fixture.ids).map(([id, call]) => [id, originals.find((o) => o.callID === call)]),
  );
  for (const [i, { text }] of fixture.sent.entries()) {
    const id = text.match(/(?:^|\n|recall )#(\d+)\]?$/)?.[1];
    if (id) expected.set(id, callsIn(keptOf(fixture))[i]);
  }
  assert.ok(expected.size > 2);
  for (const [id, original] of expected) assert.equal(await session.call("recall", { id }), textOf(original), id);
}

for (const [release, name] of RELEASES.flatMap((release) => sessionsOf(release).map((name) => [release, name]))) {
  test(`the session "${name}" of ${release} is sent with the same bytes, and its ids recall`, async (t) => {
    const { home } = restore(t, release);
    const fixture = fixtureOf(release, name);
    // The second start reads whatever the first one made of the release's files. Then comes a fork.
    for (const id of [fixture.session, fixture.session, "ses_fork"]) {
      await resumed(home, fixture, id, (session, messages) => assertSentAsBefore(fixture, session, messages));
    }
  });
}

for (const release of RELEASES) {
  test(`a session of ${release} that has been served once goes on without the binary`, async (t) => {
    const { home } = restore(t, release);
    const binary = process.env.TARE_BINARY;
    t.after(() => Object.assign(process.env, { TARE_BINARY: binary }));
    for (const fixture of sessionsOf(release).map((name) => fixtureOf(release, name))) {
      const sent = [];
      for (process.env.TARE_BINARY of [binary, path.join(home, "missing")]) {
        await resumed(home, fixture, fixture.session, (_, messages) => sent.push(messages));
      }
      assert.deepEqual(callsIn(sent[1]), callsIn(sent[0]));
      assert.deepEqual(
        callsIn(sent[1]).map(textOf),
        fixture.sent.map(({ text }) => text),
      );
    }
  });
}

const LOSSES = {
  "hold null": (file) => writeFileSync(file, '{"version": 1, "data": null}'),
};

for (const [loss, lose] of Object.entries(LOSSES)) {
  test(`the twins serve if the release's decisions ${loss}`, async (t) => {
    const { home, state } = restore(t, FIRST);
    const folder = path.join(state, "prune");
    for (const name of readdirSync(folder)) if (name.endsWith(".json")) lose(path.join(folder, name));
    const fixture = fixtureOf(FIRST, "pruned");
    await resumed(home, fixture, fixture.session, (session, messages) =>
      assertSentAsBefore(fixture, session, messages),
    );
  });
}

test("the fixtures hold every kind of edit", () => {
  const sent = RELEASES.flatMap((release) => sessionsOf(release).flatMap((name) => fixtureOf(release, name).sent)).map(
    ({ text }) => text,
  );
  const kinds = {
    outdated: /^\[Pruned: outdated read/,
    failed: /^\[Pruned: .* failed: /,
    image: /^\[Pruned: .* attached\./,
    cold: /^\[Pruned: bash \.\/profile,/,
    named: /^\[Pruned: read .*notes\.js/,
    pointer: /^\[Identical to the result above/,
    noise: /^PASS checkout\n100% done\n.*\n\[and the same line 7 more times\]/,
    listing: /^\[… stands for /,
    "JSON on one line": /^\{"open":\[/,
    reminder: /\[Done with earlier results\?.*\n#\d+$/,
    unedited: /PASS\S+ missed.*ms\)$/s,
    index: /\[Not part of this result: /,
    "every tenth number": /\nexport const größe9 = 27;\n10: /,
  };
  for (const [kind, pattern] of Object.entries(kinds)) {
    assert.ok(
      sent.some((text) => pattern.test(text)),
      kind,
    );
  }
});

for (const release of RELEASES)
  test(`a session's account and an announced update of ${release} carry over`, async (t) => {
    const { home, state } = restore(t, release);
    const { claimAnnouncement } = await import("../src/tui/status.js");
    assert.deepEqual([claimAnnouncement("0.2.0"), claimAnnouncement("0.3.0")], [false, true]);

    const fixture = fixtureOf(release, "pruned");
    const file = path.join(
      state,
      "sessions",
      `${createHash("sha256").update(fixture.session).digest("hex").slice(0, 16)}.json`,
    );
    const account = () => JSON.parse(readFileSync(file, "utf8")).data;
    const before = account();
    await resumed(home, fixture, fixture.session, (session) => session.answer());
    assert.equal(account().requests, before.requests + 1);
    assert.ok(account().saved.prune.tokens >= before.saved.prune.tokens);
  });

test("a pause that the user ordered under 19f04e8 still holds", async (t) => {
  const { home } = restore(t, "19f04e8");
  const fixture = fixtureOf("19f04e8", "overruled");
  await resumed(home, fixture, fixture.session, async (session) => {
    const output = `\x1b[32mPASS\x1b[0m\n${"warning: an option is deprecated\n".repeat(40)}`;
    await session.answer({ tool: "bash", input: { command: "npm test" }, output });
    assert.equal((await session.request()).results.at(-1), output);
  });
});

test("the package keeps its released names", async () => {
  const manifest = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
  const names = [
    ...Object.keys(manifest.exports).map((entry) => `export ${entry}`),
    ...Object.keys(manifest.bin).map((command) => `bin ${command}`),
  ];
  for (const entry of ["./server", "./tui"]) {
    const { default: plugin } = await import(new URL(`../${manifest.exports[entry]}`, import.meta.url));
    names.push(...Object.keys(plugin).map((key) => `export ${entry} default.${key}`), `id ${entry} ${plugin.id}`);
  }
  const released = RELEASES.flatMap((release) =>
    readFileSync(path.join(FIXTURES, release, "package-names.txt"), "utf8")
      .trim()
      .split("\n"),
  );
  assert.deepEqual(
    released.filter((name) => !names.includes(name)),
    [],
  );
});
