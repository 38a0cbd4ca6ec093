// Records what a release writes, as fixtures for every later one:
//
//   node integration/released/record.mjs CHECKOUT BINARY FOLDER
//
// CHECKOUT is the release's source and BINARY is built from it. The files name the folders in which they were made,
// so they are always made in ROOT, which the tests know too. It needs git and sqlite3.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { compacted, folded, overruled, pruned, wait } from "./sessions.mjs";

const ROOT = "/tmp/tare-fixture";
const [checkout, binary, out] = process.argv.slice(2).map((given) => path.resolve(given));
const project = path.join(ROOT, "project");
const fromRelease = (file) => import(pathToFileURL(path.join(checkout, "js-loader", file)));
const tare = (...args) => execFileSync(binary, args, { cwd: project, encoding: "utf8" });

function write(file, text) {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, text);
}

const keep = (folder) => cpSync(path.join(ROOT, folder), path.join(out, folder), { recursive: true });

mkdirSync(ROOT);
mkdirSync(project);
Object.assign(process.env, { HOME: ROOT, TARE_BINARY: binary });
for (const name of ["config", "data", "state", "cache"]) {
  process.env[`XDG_${name.toUpperCase()}_HOME`] = path.join(ROOT, name);
}
const { Host, children, isAlive, until } = await fromRelease("test/standin.js");
const { claimAnnouncement, readStatus } = await fromRelease("src/tui/status.js");

// An installation that replaces two of the old plugins.
const server = { type: "local", command: ["node", "server.mjs", "journal"], slim: true };
const config = `{
  // My plugins.
  "plugin": [
    "opencode-wakatime",
    ["@tarquinen/opencode-dcp@latest", { "nudge_freq": 5 }],
    "opencode-slim-mcp"
  ],
  "mcp": { "parrot": ${JSON.stringify(server)} }
}
`;
write(path.join(ROOT, "config/opencode/opencode.jsonc"), config);
write(path.join(out, "before-install.jsonc"), config);
cpSync(path.join(checkout, "handlers/mcp/mcptest/server.mjs"), path.join(project, "server.mjs"));
tare("install", "--replace");

write(path.join(ROOT, "config/opencode/slim-system/tool/bash.txt"), "Runs a command. Never use sudo.\n");
write(path.join(ROOT, "config/opencode/slim-system/prompt/claude.txt"), "Answer in few words, s'il vous plaît.\n");
write(path.join(ROOT, "config/opencode/slim-system/v2/tool/shell.txt"), "Runs a command in OpenCode 2.\n");
write(path.join(out, "texts.json"), tare("export"));

// A server's catalog and skill, and an announced update.
const withServer = await Host.open(project);
await withServer.hooks.config({ mcp: { parrot: server } });
await withServer.close();
claimAnnouncement("0.2.0");

/** Makes the binary miss whatever `work` asks of it, and waits for the next one. */
async function whileDown(session, work) {
  const stalled = children.at(-1);
  stalled.kill("SIGSTOP");
  await work();
  const answered = (error) => !/gave no result/.test(error.message);
  await until("the binary is back", () => session.call("recall", { id: "none" }).then(() => true, answered));
}

/** Gives an order as the user does. The command reads the session from OpenCode's database. */
function overrule({ id, stored }, ...order) {
  const database = path.join(ROOT, "data/opencode/opencode.db");
  const quoted = (value) =>
    `'${(typeof value === "object" ? JSON.stringify(value) : `${value}`).replaceAll("'", "''")}'`;
  const row = (table, ...values) => `INSERT INTO ${table} VALUES (${values.map(quoted)});`;
  const statements = [
    "CREATE TABLE session (id, parent_id, title, directory, time_created, time_updated);",
    "CREATE TABLE message (id, session_id, time_created INTEGER, data);",
    "CREATE TABLE part (id, message_id, session_id, data);",
    row("session", id, "", id, project, 0, 0),
    ...stored.flatMap(({ info, parts }) => [
      row("message", info.id, id, info.time.created, info),
      ...parts.map((part, i) => row("part", `${info.id}_${i}`, info.id, id, part)),
    ]),
  ];
  write(database, "");
  execFileSync("sqlite3", [database], { input: statements.join("\n") });
  tare("overrule", ...order, "--session", id, "--yes");
}

for (const [hour, play] of [folded, overruled, compacted, pruned].entries()) {
  const host = await Host.open(project);
  const session = host.session(`ses_${play.name}`);
  await wait(session, hour); // sessions that begin at the same moment pass for forks of one another
  await play(session, { hooks: host.hooks, whileDown, overrule });

  // The request that a later release must send again, and what each id in it, or in one before it, recalls.
  const messages = structuredClone(session.stored);
  await host.hooks["experimental.chat.messages.transform"]({}, { messages });
  const sent = messages.flatMap(({ parts }) => parts.filter((part) => part.type === "tool"));
  const fixture = {
    session: session.id,
    history: session.stored,
    sent: sent.map(({ state }) => ({ text: state.error ?? state.output, attachments: state.attachments?.length })),
    leftOut: session.stored.flatMap(({ info }, i) => (messages.some((kept) => kept.info.id === info.id) ? [] : i)),
    ids: session.ids,
    compactedAway: session.compactedAway,
  };
  write(path.join(out, "sessions", `${play.name}.json`), `${JSON.stringify(fixture)}\n`);

  // A status file lasts only as long as its binary.
  if (play === pruned) {
    await until("the status is written", () => readStatus({ directories: [project] })?.sessions?.[session.id]);
    keep("state/opencode-tare/status");
  }
  await host.close();
  await until("the binary has exited", () => !children.some(isAlive));
}

// A trial of two pairs, in a stand-in for OpenCode.
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd: project });
git("init", "-q");
git("commit", "-q", "--allow-empty", "-m", "Start");
write(path.join(project, "tare-trial.jsonc"), '{"tasks": [{"prompt": "step solve", "check": "test -f solved"}]}\n');
process.env.STAND_IN_VERSION = "1.19.5";
const standIn = path.join(checkout, "integration/trial/testdata/opencode.cjs");
write(
  path.join(out, "trial.json"),
  tare("trial", "--json", "--yes", "--repeat", "2", "--budget", "9", "--host", standIn),
);
keep("project/tare-trial.jsonc");

write(path.join(out, "stats.json"), tare("stats", "--json"));
keep("state");
keep("config");
rmSync(ROOT, { recursive: true });
