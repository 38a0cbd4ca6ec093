// The adapter for OpenCode 2.
import { failOpen, usageOf } from "../host.js";
import { Link } from "../link.js";
import { effectsIn, wantsSteps } from "../order.js";
import { Relay } from "../relay.js";
import { Calls, InnerCalls, runnerOf } from "../tools.js";
import { InnerView, takeResult } from "./calls.js";
import { Timeline } from "./history.js";
import { LastTurn } from "./last.js";
import { Servers } from "./mcp.js";
import { Order } from "./order.js";
import { hostServices } from "./services.js";
import { Offers } from "./tools.js";

/**
 * @import { Kind, Neighbours, Request, Tool } from "../protocol.js"
 * @import { Context, ToolContext } from "./services.js"
 * @import { SessionContext, SessionRequest } from "@opencode/plugin/promise/session"
 */

/** @param {Context} ctx */
export async function setup(ctx) {
  /** @type {Calls<ToolContext>} */
  const calls = new Calls();
  const [host, mcp] = [await hostServices(ctx, calls), new Servers(ctx, calls)];
  const { directory, project } = ctx.location;
  const worktree = project.directory === "/" ? directory : project.directory;
  const link = new Link(
    { host: { major: 2, version: ctx.app.version }, directory, worktree, options: ctx.options },
    { ...host, ...mcp.services },
  );
  const relay = new Relay(link);
  const timeline = new Timeline(ctx);
  // OpenCode 2 gives plugins no log of its own.
  const log = (/** @type {string} */ message) => link.notify("log", message);
  const unloading = new AbortController();

  await link.start();
  const changes = await link.configure({ servers: {} });
  const innerCalls = new InnerCalls(relay);
  innerCalls.tools = changes.tools ?? [];
  const innerView = new InnerView(ctx, innerCalls);
  const order = wantsSteps(ctx.options) ? new Order(effectsIn(relay, innerCalls)) : undefined;
  const offers = new Offers(ctx, (tool) => toolOf(tool, runnerOf(relay, calls, innerCalls)));
  await offers.start(changes);
  await mcp.start(changes, (later) => offers.add(later));

  /** The requests whose head has been edited, and whose history has not. @type {WeakMap<SessionContext, Request>} */
  const begun = new WeakMap();
  /** Compactions and asides get the same edits as steps, or they would lose the cached prefix. @param {Kind} kind */
  const editHead = (kind) =>
    failOpen(log, async (/** @type {SessionContext} */ event) => {
      await innerView.moveToEnd();
      if (kind === "compaction") await offers.followOthers(); // no prompt may have come since the start
      await mcp.hideBorrowed(event.tools);
      if (await timeline.parentOf(event)) for (const name of offers.primaryOnly) delete event.tools[name];
      const request = { ...requestOf(event, kind), ...offers.owners, agent: event.agent };
      await editTools(relay, request, event.tools);
      request.tools = Object.keys(event.tools);
      await editSystem(relay, request, event);
      begun.set(event, request);
    });
  const editHistory = failOpen(
    log,
    async (/** @type {SessionContext} */ event, /** @type {Neighbours} */ neighbours) => {
      const request = begun.get(event);
      if (!request) return;
      begun.delete(event);
      const { messages, removeFolded } = await timeline.read(event);
      // Such a compaction's tools were chosen before the grants. The binary goes by the rules as they are now.
      const granted = request.kind === "compaction" ? offers.restoring : [];
      await relay.history(
        { ...request, tools: [...new Set([...Object.keys(event.tools), ...granted])], neighbours },
        messages,
      );
      removeFolded();
      if (relay.leavesAlone(event.sessionID)) for (const name of offers.restoring) delete event.tools[name];
    },
  );
  const lastTurn = new LastTurn(ctx, editHistory);
  await ctx.session.hook("context", editHead("main"));
  await ctx.session.hook("compaction", editHead("compaction"));
  await ctx.session.hook("generate", editHead("aside"));
  await lastTurn.start();
  await ctx.session.hook("model.request", () => void lastTurn.moveToEnd());
  await showHeads(ctx, relay, log);
  // Hooks run in the order that they were added. By the first prompt every other plugin has added its own.
  const editTitle = failOpen(log, (/** @type {SessionRequest} */ event) =>
    editSystem(relay, requestOf(event, "title"), event),
  );
  /** @type {Promise<unknown> | undefined} */
  let titleHook;
  await ctx.session.hook(
    "prompt",
    failOpen(log, async () => {
      titleHook ??= ctx.session.hook("title", editTitle);
      lastTurn.recount();
      await Promise.all([titleHook, lastTurn.moveToEnd(), offers.followOthers()]);
    }),
  );

  await ctx.session.hook(
    "retry",
    failOpen(log, async (event) => {
      if (event.decision.retry) return;
      const { status, message: reason } = event.error;
      // Without a status the answer may have begun, and the host would go on by adding a message.
      const canRetry = status !== undefined;
      const worthIt = await relay.refused(event.sessionID, { status, reason, canRetry });
      if (worthIt && canRetry) event.decision = { retry: true, delay: 0 };
    }),
  );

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

  failOpen(log, () => forwardEvents(ctx, relay, [timeline, order, lastTurn], unloading.signal))();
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

/**
 * Later plugins change the same event as Tare, so it is looked at again when the request is about to leave.
 * @param {Context} ctx @param {Relay} relay @param {(message: string) => unknown} log
 */
async function showHeads(ctx, relay, log) {
  /** @type {Map<string, SessionContext>} */
  const leaving = new Map();
  await ctx.session.hook("context", (event) => void leaving.set(event.sessionID, event));
  await ctx.session.hook(
    "model.request",
    failOpen(log, ({ sessionID, kind }) => {
      const event = leaving.get(sessionID);
      if (kind !== "primary" || !event) return;
      leaving.delete(sessionID);
      relay.headSent(sessionID, textsOf(event.system), definitionsOf(event.tools));
    }),
  );
}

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

/**
 * A Standard Schema that shows the model the JSON Schema and lets any arguments through, as OpenCode 1 does. The
 * binary checks them, and accepts more forms than one plain type can name.
 * @param {Tool["schema"]} schema
 */
const unchecked = (schema) => ({
  "~standard": {
    version: /** @type {const} */ (1),
    vendor: "tare",
    validate: (/** @type {unknown} */ value) => ({ value }),
    jsonSchema: { input: () => schema, output: () => schema },
  },
});

/** @param {Tool} tool @param {ReturnType<typeof runnerOf<ToolContext>>} run */
const toolOf = ({ name, description, schema }, run) => ({
  name,
  description,
  input: unchecked(schema),
  // Otherwise the tool could be reached only through `execute`.
  options: { codemode: /** @type {const} */ (false) },
  /** @param {unknown} args @param {ToolContext} context */
  async execute(args, context) {
    const call = { session: context.sessionID, id: context.id, agent: context.agent, tool: name, args };
    const { text, media = [] } = await run(context, call, context.signal);
    const files = media.map(({ mime, url }) => ({ type: /** @type {const} */ ("file"), mime, uri: url }));
    const texts = text === "" && files.length > 0 ? [] : [{ type: /** @type {const} */ ("text"), text }];
    return { content: [...texts, ...files] };
  },
});

/** @param {Context} ctx @param {Relay} relay @param {(Timeline | Order | LastTurn | undefined)[]} followers @param {AbortSignal} signal */
async function forwardEvents(ctx, relay, followers, signal) {
  for await (const event of ctx.event.subscribe({ signal })) {
    for (const follower of followers) follower?.note(event);
    const { type, data } = event;
    if (type === "session.step.ended") {
      relay.event({
        kind: "step",
        session: data.sessionID,
        message: data.assistantMessageID,
        usage: usageOf(data.tokens),
      });
    } else if (type === "session.compaction.ended" && data.tokens) {
      relay.event({ kind: "step", session: data.sessionID, usage: usageOf(data.tokens) });
    } else if (type === "session.renamed") {
      relay.event({ kind: "named", session: data.sessionID });
    } else if (type === "session.execution.succeeded") relay.event({ kind: "idle", session: data.sessionID });
    else if (type === "session.deleted") relay.event({ kind: "deleted", session: data.sessionID });
  }
}
