#!/usr/bin/env node
// A stand-in for OpenCode with the trial's meter in it. Each word of a prompt is something to do.
const { spawn } = require("node:child_process");
const { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

const { HOME, STAND_IN_VERSION, STAND_IN_MODEL = "a/model", TARE_TRIAL, OPENCODE_CONFIG_CONTENT } = process.env;
const args = process.argv.slice(2);

async function run() {
  const { folder, tareEnv } = JSON.parse(TARE_TRIAL);
  if (tareEnv && !existsSync(`${HOME}/broken`)) mkdirSync(tareEnv.TARE_STATE, { recursive: true });
  appendFileSync(`${HOME}/arms`, tareEnv ? "Tare " : "stock ");
  const report = (event) => appendFileSync(`${folder}/events`, `${JSON.stringify({ at: Date.now(), ...event })}\n`);
  const model = args.includes("--model") ? args[args.indexOf("--model") + 1] : STAND_IN_MODEL;
  const request = async () => {
    const id = `request-${Math.random()}`;
    report({ kind: "request", id, session: "ses_1", model });
    while (!existsSync(`${folder}/${id}`)) await sleep(5);
  };
  const step = async (cost) => {
    await request();
    report({ kind: "step", session: "ses_1", cost, tokens: { input: 1000 } });
  };
  const hang = () => {
    const child = spawn("sleep", ["300"], { detached: true });
    writeFileSync(`${HOME}/pids`, `${process.pid} ${child.pid}`);
    return sleep(300_000);
  };
  const actions = {
    step: () => step(1),
    free: () => step(0),
    solve: () => writeFileSync("solved", ""),
    worseWithTare: () => (tareEnv ? step(1) : actions.solve()),
    hang,
    unanswered: () => request().then(hang),
    hangOnceWithTare: () => tareEnv && !existsSync(`${HOME}/pids`) && hang(),
    async limited() {
      if (!existsSync(`${HOME}/limited`)) return;
      report({ kind: "retry", error: { message: "slow down" } });
      await hang();
    },
    refusedWithTare() {
      if (!tareEnv) return;
      report({ kind: "error", error: { type: "APIError", status: 400, message: "bad request" } });
      process.exit(1);
    },
    unmetered: () => console.log('{"type":"step_start"}'),
  };
  for (const word of readFileSync(0, "utf8").split(" ")) await actions[word]();
}

if (args[0] === "--version") console.log(STAND_IN_VERSION);
else appendFileSync(`${HOME}/calls`, `${args.join(" ")} ${OPENCODE_CONFIG_CONTENT ?? ""}\n`);
if (args[0] === "run") run();
