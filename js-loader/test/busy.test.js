// The real loader and a real binary that is slow, not dead: nothing is killed, and no request grows.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { rmSync, symlinkSync } from "node:fs";
import path from "node:path";
import test from "node:test";
import { playLongSessions, resumeTogether, summaryOf } from "./resume.js";
import { filesBelow, forkOf, play, SHORT, setUp, stop } from "./sessions.js";
import { children, seeded } from "./standin.js";

const complaintsOf = (host) => host.toasts.filter((message) => message.includes("Tare's binary"));

test("twenty sessions of a thousand steps resume together with the same bytes", { skip: SHORT }, async (t) => {
  const { open } = setUp(t);
  const first = await open();
  const played = await playLongSessions(first, 4, 1000);
  await stop(first);
  for (const { session, sent } of played) assert.ok(sent.bytes < JSON.stringify(session.stored).length / 4);

  // A fork is as much work to resume as its origin, and none to make.
  const host = await open();
  const forks = played.flatMap(({ session, sent }) =>
    ["a", "b", "c", "d"].map((letter) => ({ session: forkOf(session, host, session.id + letter), sent })),
  );
  const all = [...played, ...forks];
  assert.deepEqual(
    await resumeTogether(host, all),
    all.map(({ sent }) => sent),
  );
  assert.deepEqual(complaintsOf(host), []);
});

const hasFlock = spawnSync("flock", ["--version"]).status === 0;

test("locks that another process holds change no request", { skip: SHORT || !hasFlock }, async (t) => {
  const { open, state } = setUp(t);
  const first = await open();
  const session = first.session("s");
  await play(session, seeded(1), 40);
  const { byCall } = await session.request();
  await stop(first);

  const host = await open();
  const locks = filesBelow(state).filter((file) => file.endsWith(".lock"));
  assert.ok(locks.length > 0);
  const [command, ...args] = [...locks.flatMap((lock) => ["flock", lock]), "sh", "-c", "echo held; cat"];
  const holder = spawn(command, args);
  await once(holder.stdout, "data");
  try {
    session.moveTo(host);
    const [resumed] = await play(session, seeded(2), 2);
    assert.deepEqual(resumed, byCall);
    assert.deepEqual(complaintsOf(host), []);
  } finally {
    holder.stdin.end();
  }
});

test("a binary that dies just as the host has started changes no request", async (t) => {
  const { open } = setUp(t);
  const first = await open();
  const played = await playLongSessions(first, 1, 250);
  await stop(first);

  const host = await open();
  children.at(-1).kill("SIGKILL");
  assert.deepEqual(await resumeTogether(host, played), [played[0].sent]);
});

test("a session is sent the same way after forty others have been used, with or without the binary", async (t) => {
  const { open, home } = setUp(t);
  // The binary is started through a link, so that it can be taken away.
  const [binary, link] = [process.env.TARE_BINARY, path.join(home, path.basename(process.env.TARE_BINARY))];
  symlinkSync(binary, link);
  process.env.TARE_BINARY = link;
  const host = await open().finally(() => Object.assign(process.env, { TARE_BINARY: binary }));
  const played = await playLongSessions(host, 2, 250);
  for (let i = 0; i < 40; i++) await play(host.session(`other${i}`), seeded(i), 1);
  assert.deepEqual(summaryOf(await played[0].session.request()), played[0].sent);

  rmSync(link);
  children.at(-1).kill("SIGKILL");
  assert.deepEqual(summaryOf(await played[1].session.request()), played[1].sent);
});
