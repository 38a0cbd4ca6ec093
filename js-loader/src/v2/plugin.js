// The adapter for OpenCode 2.
import { failOpen, usageOf } from "../host.js";
import { Link } from "../link.js";
import { effectsIn } from "../order.js";
import { Relay } from "../relay.js";
import { OwnTools } from "../tools.js";
import { InnerView, takeResult } from "./calls.js";
import { Timeline } from "./history.js";
import { mover, takeLastTurn } from "./last.js";
import { Servers } from "./mcp.js";
import { Order } from "./order.js";
import { hostServices } from "./services.js";
import { Offers } from "./tools.js";

/**
 * @import { Kind, Neighbours, Request } from "../protocol.js"
 * @import { Context } from "./services.js"
 * @import { SessionContext, SessionRequest } from "@opencode/plugin/promise/session"
 */

/** @param {Context} ctx */
export async function setup(ctx) {
  const { app, location, options } = ctx;
  const project = { directory: location.directory, worktree: location.project.directory, options };
  const link = new Link({ major: 2, version: app.version, ...project });
  const relay = new Relay(link);
  const tools = new OwnTools(relay);
  const offers = new Offers(ctx, tools);
  const mcp = new Servers(ctx, tools, offers);
  const timeline = new Timeline(ctx);
  const innerView = new InnerView(tools);
  const restoreLast = mover(() => [ctx.tool.hook("execute.before", (event) => innerView.restore(event))]);
  const order = link.isEnabled("steps") ? new Order(effectsIn(relay, tools), () => lastTurn.isFirst()) : undefined;
  // OpenCode 2 gives plugins no log of its own.
  const log = (/** @type {string} */ message) => link.notify("log", message);
  /** @type {Context["session"]["hook"]} */
  const hook = (name, run) => ctx.session.hook(name, failOpen(log, run));

  await link.start({ ...(await hostServices(ctx, tools)), ...mcp.services });
  const changes = await link.configure({ servers: {} });
  tools.all = changes.tools ?? [];
  await offers.start(changes);
  await mcp.start(changes);

  /** The requests whose head has been edited, and whose history has not. @type {WeakMap<SessionContext, Request>} */
  const begun = new WeakMap();
  /** By session, the step that is about to leave, which later plugins may still change. @type {Map<string, SessionContext>} */
  const leaving = new Map();
  /** Compactions and asides get the same edits as steps, or they would lose the cached prefix. @param {Kind} kind */
  const editHead = (kind) => async (/** @type {SessionContext} */ event) => {
    if (kind === "main") leaving.set(event.sessionID, event);
    await restoreLast();
    if (kind === "compaction") await offers.followOthers(); // no prompt may have come since the start
    await mcp.hideBorrowed(event.tools);
    if (await timeline.parentOf(event)) for (const name of offers.names("primaryOnly")) delete event.tools[name];
    const request = { ...requestOf(event, kind), ...offers.owners, agent: event.agent };
    await editTools(relay, request, event.tools);
    request.tools = Object.keys(event.tools);
    await editSystem(relay, request, event);
    begun.set(event, request);
  };
  /** @param {SessionContext} event @param {Neighbours} neighbours */
  async function editHistory(event, neighbours) {
    const request = begun.get(event);
    if (!request) return;
    begun.delete(event);
    const { messages, removeFolded } = await timeline.read(event);
    // Such a compaction's tools were chosen before the grants. The binary goes by the rules as they are now.
    const granted = request.kind === "compaction" ? offers.names("restores") : [];
    const offered = new Set([...Object.keys(event.tools), ...granted]);
    await relay.history({ ...request, tools: [...offered], neighbours }, messages);
    removeFolded();
    if (relay.leavesAlone(event.sessionID)) for (const name of offers.names("restores")) delete event.tools[name];
  }
  await hook("context", editHead("main"));
  await hook("compaction", editHead("compaction"));
  await hook("generate", editHead("aside"));
  const lastTurn = await takeLastTurn(ctx, failOpen(log, editHistory));

  await hook("model.request", ({ sessionID, kind }) => {
    const event = leaving.get(sessionID);
    if (kind !== "primary" || !event) return;
    leaving.delete(sessionID);
    relay.headSent(sessionID, textsOf(event.system), definitionsOf(event.tools));
  });

  /** @type {Promise<unknown> | undefined} */
  let titleHook;
  // Hooks run in the order that they were added. By the first prompt every other plugin has added its own.
  await hook("prompt", async () => {
    titleHook ??= hook("title", (event) => editSystem(relay, requestOf(event, "title"), event));
    await Promise.all([titleHook, offers.followOthers()]);
  });

  await hook("retry", async (event) => {
    if (event.decision.retry) return;
    const { status, message: reason } = event.error;
    // Without a status the answer may have begun, and the host would go on by adding a message.
    const canRetry = status !== undefined;
    const worthIt = await relay.refused(event.sessionID, { status, reason, canRetry });
    if (worthIt && canRetry) event.decision = { retry: true, delay: 0 };
  });

  await ctx.tool.hook("execute.before", async (event) => {
    const { tool } = event;
    await relay.guard(event.sessionID, event.tool, event.input);
    await innerView.showCall(event, () => order?.turn(event, tool));
  });
  await ctx.tool.hook(
    "execute.after",
    failOpen(log, async (event) => {
      await takeResult(relay, event);
      order?.returned(event);
      innerView.showResult(event);
    }),
  );

  const unloading = new AbortController();
  failOpen(log, async () => {
    for await (const event of ctx.event.subscribe({ signal: unloading.signal })) {
      for (const follower of [timeline, order, lastTurn]) follower?.note(event);
      forward(relay, event);
    }
  })();
  return () => {
    unloading.abort();
    order?.close();
    return link.close();
  };
}

/** @param {SessionRequest} event @param {Kind} kind @returns {Request} */
const requestOf = ({ sessionID, model, messages }, kind) => ({
  session: sessionID,
  agent: "",
  kind,
  model: { provider: model.providerID, id: model.id },
  turn: messages.findLast(({ role, id }) => role === "user" && id)?.id ?? "",
  tools: [],
});

/** @param {{text: string}[]} parts */
const textsOf = (parts) => parts.map(({ text }) => text);

/** @param {SessionContext["tools"]} tools */
const definitionsOf = (tools) =>
  Object.entries(tools).map(([name, { description, input }]) => ({ name, description, schema: input }));

/** @param {Relay} relay @param {Request} request @param {SessionContext["tools"]} tools */
async function editTools(relay, request, tools) {
  for (const slim of await relay.define(request, definitionsOf(tools))) {
    if (!slim) continue;
    const { name, description, schema, hidden } = slim;
    if (hidden) delete tools[name];
    else tools[name] = { ...tools[name], description, input: Object(structuredClone(schema)) };
  }
}

/** @param {Relay} relay @param {Request} request @param {SessionRequest} event */
async function editSystem(relay, request, event) {
  const updates = event.messages
    .filter(({ role }) => role === "system")
    .flatMap(({ content }) => content.filter((part) => part.type === "text"));
  const { texts } = await relay.system(request, textsOf(event.system), textsOf(updates));
  for (const [i, part] of updates.entries()) Object.assign(part, { text: texts[event.system.length + i] });
  const kept = event.system.flatMap((part, i) =>
    texts[i] === part.text ? part : texts[i] ? { ...part, text: texts[i] } : [],
  );
  event.system.splice(0, event.system.length, ...kept);
}

/** @param {Relay} relay @param {import("./history.js").HostEvent} event */
function forward(relay, { type, data }) {
  if (type === "session.step.ended") {
    const { sessionID, assistantMessageID, tokens } = data;
    relay.event({ kind: "step", session: sessionID, message: assistantMessageID, usage: usageOf(tokens) });
  } else if (type === "session.compaction.ended" && data.tokens) {
    relay.event({ kind: "step", session: data.sessionID, usage: usageOf(data.tokens) });
  } else if (type === "session.renamed") relay.event({ kind: "named", session: data.sessionID });
  else if (type === "session.execution.succeeded") relay.event({ kind: "idle", session: data.sessionID });
  else if (type === "session.deleted") relay.event({ kind: "deleted", session: data.sessionID });
}
