// The adapter for OpenCode 1.
import path from "node:path";
import { Recent } from "../common.js";
import { failOpen, usageOf } from "../host.js";
import { Link } from "../link.js";
import { effectsIn, runsItsOwnCalls, wantsSteps } from "../order.js";
import { Relay } from "../relay.js";
import { standbyFiles } from "../standby.js";
import { Calls, InnerCalls, runnerOf } from "../tools.js";
import { showInnerCall, showInnerResult, takeResult } from "./calls.js";
import { Definitions } from "./definitions.js";
import { SideCalls } from "./generate.js";
import { Grants } from "./grants.js";
import { Compactions, editHistory } from "./history.js";
import { mcpServices, readServers, Servers } from "./mcp.js";
import { Names } from "./names.js";
import { Neighbours } from "./neighbours.js";
import { Order } from "./order.js";
import { Reminders } from "./reminders.js";
import { hostServices, hostVersion } from "./services.js";

/**
 * @import { Config, Hooks, Plugin, ToolContext, ToolDefinition } from "@opencode-ai/plugin"
 * @import { Changes, Request, Tool } from "../protocol.js"
 */

/** @type {Plugin} */
export async function server({ client, directory, worktree }, options) {
  /** @type {Calls<ToolContext>} */
  const calls = new Calls();
  const host = hostServices(client, directory, calls);
  const sideCalls = new SideCalls(client);
  const servers = new Servers(client);
  const services = { ...host.services, ...mcpServices(client, servers), generate: sideCalls.generate };
  const link = new Link(
    // Outside a repository the host's worktree is the root of the file system.
    {
      host: { major: 1, version: await hostVersion(client) },
      directory,
      worktree: worktree === "/" ? directory : worktree,
      options,
    },
    services,
  );
  const started = link.start();
  const relay = new Relay(link);
  const innerCalls = new InnerCalls(relay);
  const run = runnerOf(relay, calls, innerCalls);
  const order = wantsSteps(options) ? new Order(effectsIn(relay, innerCalls)) : undefined;
  const reminders = wantsSteps(options) ? new Reminders() : undefined;
  const names = new Names(link);
  const grants = new Grants();
  const definitions = new Definitions(client, relay, names);
  const neighbours = new Neighbours(relay);
  const compactions = new Compactions();
  /** By session, the host's own array, which later plugins may still change. @type {Map<string, string[]>} */
  const prompts = new Map();
  /** The titles that new sessions start with. @type {Recent<string, string>} */
  const unnamed = new Recent(256);
  /** @type {Record<string, ToolDefinition>} */
  const tools = {};
  const { log } = services;

  /** @param {Tool} tool @returns {ToolDefinition} */
  const toolOf = ({ name, description, schema }) => ({
    description,
    // The host takes JSON Schema here too, whatever its types say.
    args: Object(schema).properties ?? {},
    async execute(args, context) {
      const { sessionID: session, agent } = context;
      const call = { session, id: Reflect.get(context, "callID"), agent, tool: name, args };
      const { title, text, media = [] } = await run(context, call, context.abort);
      return { title, output: text, attachments: media.map((file) => ({ type: "file", ...file })) };
    },
  });

  /** @type {Hooks} */
  const hooks = {
    tool: tools,
    dispose: () => link.close(),

    config: failOpen(log, async (config) => {
      await started;
      const setup = readServers(config);
      neighbours.configure(setup.plugins ?? []);
      const changes = await link.configure(setup);
      servers.configure(config, changes, neighbours.known === "unsure");
      addSkills(config, changes);
      sideCalls.configure(config, changes.sideAgent);
      innerCalls.tools = changes.tools ?? [];
      const own = [...names.register(changes, setup.plugins ?? [], config)];
      for (const [name, tool] of own) tools[name] = toolOf(tool);
      const granted = own.flatMap(([name, tool]) => (tool.restores ? name : []));
      grants.configure(config, granted);
    }),

    "chat.message": failOpen(log, async ({ sessionID }, { message }) => {
      host.screenIsUp();
      await servers.settle();
      if (sideCalls.areMadeBy(message.agent)) return;
      const { parent, rules = [] } = await services.session({ session: sessionID });
      const permission = grants.follow(message, rules, () => standbyFiles(sessionID).length > 0);
      if (permission.length > 0) await client.session.update({ path: { id: sessionID }, body: Object({ permission }) });
      // All sessions share the tools' texts, so a subagent whose provider refuses them must decide for all.
      const model = modelOf(message.model);
      await definitions.beginTurn(sessionID, !parent || (await relay.without(sessionID, model)) ? model : undefined);
    }),

    "tool.definition": failOpen(log, ({ toolID }, output) => definitions.define(toolID, output)),

    "experimental.session.compacting": failOpen(log, ({ sessionID }, output) => {
      const request = { ...relay.requestOf(sessionID), ...names.owners, neighbours: neighbours.known };
      return compactions.begin(sessionID, output, relay.brief(request));
    }),

    "experimental.chat.messages.transform": failOpen(log, async (_, output) => {
      const { messages } = output;
      host.screenIsUp();
      // A message that an earlier plugin has made up may name no session or agent.
      const session = messages.find(({ info }) => info.sessionID)?.info.sessionID ?? "";
      const kind = compactions.take(session) ? "compaction" : "main";
      const user = messages.findLast(({ info }) => info.role === "user" && info.agent && info.model)?.info;
      if (user?.role !== "user") return;
      const hasCalls = () => messages.some(({ parts }) => parts.some(({ type }) => type === "tool"));
      grants.withhold(user, names.owners.foreign, hasCalls);
      if (sideCalls.areMadeBy(user.agent)) return;
      names.withhold(user);
      if (kind === "main") reminders?.restore(session, messages);
      const offered = kind === "main" ? definitions.offeredTo(session) : relay.requestOf(session).tools;
      /** @type {Request} */
      const request = {
        session,
        agent: user.agent,
        kind,
        model: modelOf(user.model),
        turn: user.id,
        tools: offered.filter((name) => user.tools?.[name] !== false),
        ...names.owners,
        neighbours: neighbours.known,
      };
      await editHistory(messages, (translated) => relay.history(request, translated));
      neighbours.handOn(session, output);
      if (relay.leavesAlone(session)) for (const name of names.offered) user.tools = { ...user.tools, [name]: false };
    }),

    // The input names no agent: that comes from the history, which the host shows first.
    "experimental.chat.system.transform": failOpen(log, async ({ sessionID = "", model }, output) => {
      const { system } = output;
      const request = { ...relay.requestOf(sessionID), model: { provider: model.providerID, id: model.id } };
      const { texts, final } = await relay.system(request, system);
      const kept = texts.filter((text, i) => text !== "" || system[i] === "");
      system.splice(0, system.length, ...kept);
      // The host reads its own array, so whatever later plugins do to this copy is not sent.
      if (final) output.system = [...system];
      else prompts.set(sessionID, system);
    }),

    // The first hook after every plugin has had its turn with the head and the history.
    "chat.params": failOpen(log, async ({ sessionID, agent }) => {
      const [request, system] = [relay.requestOf(sessionID), prompts.get(sessionID)];
      // A title call runs beside the first step, whose hooks may not have ended.
      if (agent === (request.kind === "main" ? request.agent : "compaction")) await neighbours.readBack(sessionID);
      if (request.kind !== "main" || request.agent !== agent) return;
      await reminders?.keep(sessionID);
      prompts.delete(sessionID);
      if (system) relay.headSent(sessionID, system, definitions.asSent(request.tools));
    }),

    "tool.execute.before": async (call, output) => {
      const { tool } = call;
      await relay.guard(call.sessionID, call.tool, output.args);
      await showInnerCall(innerCalls, call, output);
      if (!runsItsOwnCalls(relay.requestOf(call.sessionID).model)) await order?.turn(call, tool);
    },

    "tool.execute.after": failOpen(log, async (call, result) => {
      await takeResult(relay, call, result);
      showInnerResult(innerCalls, call, result);
    }),

    event: failOpen(log, ({ event }) => {
      servers.take();
      order?.note(event);
      if (event.type === "session.idle") prompts.delete(event.properties.sessionID);
      if (event.type === "session.idle") relay.event({ kind: "idle", session: event.properties.sessionID });
      if (event.type === "session.deleted") relay.event({ kind: "deleted", session: event.properties.info.id });
      if (event.type === "session.error" && event.properties.error?.name === "APIError") {
        const { statusCode: status, message: reason } = event.properties.error.data;
        relay.refused(event.properties.sessionID ?? "", { status, reason, canRetry: false });
      }
      if (event.type === "session.created") unnamed.set(event.properties.info.id, event.properties.info.title);
      if (event.type === "session.updated") {
        const { id, title } = event.properties.info;
        if ((unnamed.get(id) ?? title) !== title) {
          unnamed.delete(id);
          relay.event({ kind: "named", session: id });
        }
      }
      if (event.type === "message.part.updated" && event.properties.part.type === "step-finish") {
        const { sessionID, messageID, tokens } = event.properties.part;
        relay.event({ kind: "step", session: sessionID, message: messageID, usage: usageOf(tokens) });
      }
    }),
  };
  return hooks;
}

/** @param {{providerID: string, modelID: string}} model */
const modelOf = ({ providerID, modelID }) => ({ provider: providerID, id: modelID });

/**
 * Assigns copies, because the host shares nested objects between projects and reloads.
 * @param {Config & {skills?: {paths?: string[]}}} config
 * @param {Changes} changes
 */
function addSkills(config, changes) {
  const folders = (changes.skills ?? []).map((skill) => path.dirname(skill.path));
  if (folders.length > 0) config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), ...folders] };
}
