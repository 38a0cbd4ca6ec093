// The adapter for OpenCode 1.
import { Recent } from "../common.js";
import { failOpen, usageOf } from "../host.js";
import { Link } from "../link.js";
import { effectsIn } from "../order.js";
import { Relay } from "../relay.js";
import { standbyFiles } from "../standby.js";
import { OwnTools } from "../tools.js";
import { showInnerResult, takeResult } from "./calls.js";
import { Definitions } from "./definitions.js";
import { SideCalls } from "./generate.js";
import { Grants } from "./grants.js";
import { Compactions, editHistory } from "./history.js";
import { readServers, Servers } from "./mcp.js";
import { Neighbours } from "./neighbours.js";
import { Order } from "./order.js";
import { restoreReminders } from "./reminders.js";
import { hostServices, hostVersion } from "./services.js";
import { Offers } from "./tools.js";

/** A request that is aborted between two hooks never leaves. */
const MAX_LEAVING = 32;
const MAX_UNNAMED = 256;

/** @type {import("@opencode-ai/plugin").Plugin} */
export async function server({ client, directory, worktree }, options) {
  const link = new Link({ major: 1, version: await hostVersion(client), directory, worktree, options });
  const relay = new Relay(link);
  const tools = new OwnTools(relay);
  const { services, screenIsUp } = hostServices(client, tools);
  const sideCalls = new SideCalls(client);
  const servers = new Servers(client);
  const started = link.start({ ...services, ...servers.services, generate: sideCalls.generate });
  const order = link.isEnabled("steps") ? new Order(effectsIn(relay, tools)) : undefined;
  const offers = new Offers(link, tools);
  const grants = new Grants();
  const definitions = new Definitions(client, relay, offers);
  const neighbours = new Neighbours();
  const compactions = new Compactions();
  /** By session, what waits until every plugin has had its turn with the history. @type {Recent<string, ((() => Promise<void>) | undefined)[]>} */
  const leaving = new Recent(MAX_LEAVING);
  /** By session, the host's own array, which later plugins may still change. @type {Map<string, string[]>} */
  const prompts = new Map();
  /** The titles that new sessions start with. @type {Recent<string, string>} */
  const unnamed = new Recent(MAX_UNNAMED);
  const { log } = services;

  return {
    tool: offers.hostTools,
    dispose: () => link.close(),

    config: failOpen(log, async (config) => {
      await started;
      const setup = readServers(config);
      neighbours.configure(setup.plugins);
      const changes = await link.configure(setup);
      servers.configure(config, changes, neighbours.known === "unsure");
      sideCalls.configure(config, changes.sideAgent);
      tools.all = changes.tools ?? [];
      offers.configure(config, changes, setup.plugins);
      grants.configure(config, offers.names("restores"));
    }),

    "chat.message": failOpen(log, async ({ sessionID }, { message }) => {
      screenIsUp();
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

    "experimental.session.compacting": failOpen(log, async ({ sessionID }, output) => {
      const request = { ...relay.requestOf(sessionID), ...offers.owners, neighbours: neighbours.known };
      compactions.begin(sessionID, output, await relay.brief(request));
    }),

    "experimental.chat.messages.transform": failOpen(log, async (_, output) => {
      const { messages } = output;
      screenIsUp();
      // A message that an earlier plugin has made up may name no session or agent.
      const session = messages.find(({ info }) => info.sessionID)?.info.sessionID ?? "";
      const kind = compactions.take(session) ? "compaction" : "main";
      const user = messages.findLast(({ info }) => info.role === "user" && info.agent && info.model)?.info;
      if (user?.role !== "user") return;
      /**
       * Takes tools out of this request alone, since the messages are its own copies. The host goes by the last one that
       * it has stored, which a plugin's may follow.
       * @param {string[]} names
       */
      const withhold = (names) => {
        for (const name of names) {
          for (const { info } of messages) if (info.role === "user") info.tools = { ...info.tools, [name]: false };
        }
      };
      const hasCalls = () => messages.some(({ parts }) => parts.some(({ type }) => type === "tool"));
      withhold(grants.mistakes(user, offers.owners.foreign, hasCalls));
      if (sideCalls.areMadeBy(user.agent)) return;
      withhold(offers.covering);
      const keepReminder = kind === "main" && link.isEnabled("steps") ? restoreReminders(messages) : undefined;
      const offered = kind === "main" ? definitions.offeredTo(session) : relay.requestOf(session).tools;
      /** @type {import("../protocol.js").Request} */
      const request = {
        session,
        agent: user.agent,
        kind,
        model: modelOf(user.model),
        turn: user.id,
        tools: offered.filter((name) => user.tools?.[name] !== false),
        ...offers.owners,
        neighbours: neighbours.known,
      };
      await editHistory(messages, (translated) => relay.history(request, translated));
      leaving.set(session, [neighbours.handOn(relay, session, output), keepReminder]);
      if (relay.leavesAlone(session)) withhold(offers.names());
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
      if (agent !== (request.kind === "main" ? request.agent : "compaction")) return;
      for (const finish of leaving.take(sessionID) ?? []) await finish?.();
      if (request.kind !== "main") return;
      prompts.delete(sessionID);
      if (system) relay.headSent(sessionID, system, definitions.asSent(request.tools));
    }),

    "tool.execute.before": async (call, output) => {
      const { sessionID, callID, tool } = call;
      await relay.guard(sessionID, tool, output.args);
      const inner = await tools.unwrap(sessionID, callID, tool, output.args);
      // Every plugin's hook gets these same two objects, and the host reads neither again.
      if (inner) [call.tool, output.args] = [inner.tool, inner.args];
      await order?.turn(call, tool, relay.requestOf(sessionID).model);
    },

    "tool.execute.after": failOpen(log, async (call, result) => {
      await takeResult(relay, call, result);
      showInnerResult(tools, call, result);
    }),

    event: failOpen(log, ({ event }) => {
      servers.take();
      order?.note(event);
      const { type, properties } = event;
      if (type === "session.idle") {
        prompts.delete(properties.sessionID);
        relay.event({ kind: "idle", session: properties.sessionID });
      } else if (type === "session.deleted") relay.event({ kind: "deleted", session: properties.info.id });
      else if (type === "session.created") unnamed.set(properties.info.id, properties.info.title);
      else if (type === "session.updated") {
        const { id, title } = properties.info;
        if (unnamed.get(id) !== title && unnamed.delete(id)) relay.event({ kind: "named", session: id });
      } else if (type === "session.error" && properties.error?.name === "APIError") {
        const { statusCode: status, message: reason } = properties.error.data;
        relay.refused(properties.sessionID ?? "", { status, reason, canRetry: false });
      } else if (type === "message.part.updated" && properties.part.type === "step-finish") {
        const { sessionID, messageID, tokens } = properties.part;
        relay.event({ kind: "step", session: sessionID, message: messageID, usage: usageOf(tokens) });
      }
    }),
  };
}

/** @param {{providerID: string, modelID: string}} model */
const modelOf = ({ providerID, modelID }) => ({ provider: providerID, id: modelID });
