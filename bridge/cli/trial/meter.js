// The plugin that a trial adds to OpenCode. It reports what the host does, a line of JSON at a time, and holds each
// request until the trial lets it go. So a budget holds inside a run, and a trial that has died spends nothing more.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import tare from "./tare/server.js";

const { folder, mark, tareEnv, allowAsks } = JSON.parse(process.env.TARE_TRIAL);
/** Nearly every agent has one of these, and the shell's is the first built-in tool on OpenCode 1. */
const MARKED_TOOLS = new Set(["bash", "read"]);
const POLL_MS = 10;
/** How many polls a request waits to hear how the one before it ended. */
const PATIENCE = 100;
/** The sessions whose last request has not been heard of since. */
const unsettled = new Set();

function report(event) {
  appendFileSync(join(folder, "events"), `${JSON.stringify({ at: Date.now(), ...event })}\n`);
  if (event.kind === "request") unsettled.add(event.session);
  else if (event.kind !== "call" && event.kind !== "refused") unsettled.delete(event.session);
}

/** `opencode run` refuses whatever asks, unless it was told to allow it. */
function reportAsk(session, permission) {
  if (!allowAsks) report({ kind: "refused", session, tool: permission });
}

/** The size and the price let the trial book a first request that never reports its usage. */
async function awaitLeave(session, model, characters, price) {
  // Events travel apart from hooks, so a request can overtake the step that used up the budget.
  for (let polls = 0; unsettled.has(session) && polls < PATIENCE; polls++) await sleep(POLL_MS);
  const id = randomUUID();
  report({ kind: "request", id, session, model: `${model.providerID}/${model.id}`, characters, price });
  while (!existsSync(join(folder, id))) await sleep(POLL_MS);
}

// A provider caches from the start of a request, where some put the tools and others the system prompt. A mark near
// the start of both keeps one run from reading what another cached. The first line stays, since logins check it.
const hasLines = (text) => text.includes("\n");
const markPrompt = (text) => text.replace("\n", `\n\n${mark}\n`);
const markTool = (text) => `${mark} ${text}`;

/** Starts the trial's own copy of Tare. The host's environment keeps any other copy off, before and after. */
async function startTare(start) {
  if (!tareEnv) return undefined;
  const { TARE_OFF, TARE_BINARY } = process.env;
  Object.assign(process.env, tareEnv);
  try {
    return await start();
  } finally {
    Object.assign(process.env, { TARE_OFF, TARE_BINARY });
  }
}

async function server(input, options) {
  const hooks = (await startTare(() => tare.server(input, options))) ?? {};
  const booked = new Set();
  const toolSizes = new Map();
  return {
    ...hooks,
    async "tool.definition"(tool, output) {
      await hooks["tool.definition"]?.(tool, output);
      if (MARKED_TOOLS.has(tool.toolID)) output.description = markTool(output.description);
      toolSizes.set(tool.toolID, output.description.length);
    },
    async "experimental.chat.system.transform"(request, output) {
      const { system } = output;
      await hooks["experimental.chat.system.transform"]?.(request, output);
      const first = system.findIndex(hasLines);
      if (first >= 0) system[first] = markPrompt(system[first]);
      const characters = [...toolSizes.values()].reduce((sum, size) => sum + size, system.join("").length);
      await awaitLeave(request.sessionID, request.model, characters, request.model.cost);
    },
    async "tool.execute.before"(call, output) {
      report({ kind: "call", session: call.sessionID, tool: call.tool, input: output.args });
      await hooks["tool.execute.before"]?.(call, output);
    },
    async event({ event }) {
      const { part, status, error, permission, sessionID: session } = event.properties ?? {};
      if (event.type === "message.part.updated" && part.type === "step-finish" && !booked.has(part.id)) {
        booked.add(part.id);
        report({ kind: "step", session: part.sessionID, cost: part.cost, tokens: part.tokens });
      } else if (event.type === "session.status" && status.type === "retry") {
        report({ kind: "retry", session, error: { message: status.message } });
      } else if (event.type === "permission.asked") {
        reportAsk(session, permission);
      } else if (event.type === "session.error" && session && error) {
        const { statusCode, message } = error.data ?? {};
        report({ kind: "error", session, error: { type: error.name, status: statusCode, message } });
      }
      await hooks.event?.({ event });
    },
  };
}

async function setup(ctx) {
  const stopTare = await startTare(() => tare.setup(withMeteredSideCalls(ctx)));
  for (const hook of ["context", "compaction", "generate"]) {
    await ctx.session.hook(hook, async ({ sessionID, model, system, tools }) => {
      const first = system.findIndex(({ text }) => hasLines(text));
      if (first >= 0) system[first] = { ...system[first], text: markPrompt(system[first].text) };
      const [name] = Object.keys(tools).sort();
      if (name) tools[name] = { ...tools[name], description: markTool(tools[name].description) };
      const characters = JSON.stringify([system.map(({ text }) => text), tools]).length;
      await awaitLeave(sessionID, model, characters, await priceOf(ctx, model));
    });
  }
  await ctx.tool.hook("execute.before", ({ sessionID, tool, input }) => {
    report({ kind: "call", session: sessionID, tool, input });
  });
  const unloading = new AbortController();
  reportEvents(ctx.event.subscribe({ signal: unloading.signal })).catch(() => {});
  return () => {
    unloading.abort();
    return stopTare?.();
  };
}

async function reportEvents(events) {
  for await (const { type, data } of events) {
    const { sessionID: session, cost, tokens, error, action } = data ?? {};
    const endsStep = /^session\.(step|compaction)\.(ended|failed)$/.test(type);
    if (endsStep && tokens) report({ kind: "step", session, cost, tokens });
    else if (type === "permission.asked") reportAsk(session, action);
    else if (type === "session.retry.scheduled") report({ kind: "retry", session, error });
    else if (type === "session.execution.failed") report({ kind: "error", session, error });
  }
}

async function priceOf(ctx, { providerID, id }) {
  const listed = (await ctx.model.list()).data.find((model) => model.providerID === providerID && model.id === id);
  return listed?.cost?.[0];
}

/** OpenCode 2 tells nobody what a plugin's own model call used, so its texts are reported, to be counted. */
function withMeteredSideCalls(ctx) {
  async function text(call) {
    const price = await priceOf(ctx, call.model);
    await awaitLeave("", call.model);
    report({ kind: "side", session: "", prompt: call.prompt, price });
    const answer = await ctx.experimental.generate.text(call);
    report({ kind: "side", answer: answer.text, price });
    return answer;
  }
  return { ...ctx, experimental: { ...ctx.experimental, generate: { ...ctx.experimental?.generate, text } } };
}

export default { id: "tare-trial", server, setup };
