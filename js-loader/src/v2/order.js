// Tells the line of calls what happens on OpenCode 2, where a line is known by its reply's id.
import { Recent } from "../common.js";
import { Line, newLines } from "../order.js";

/**
 * @import { Call, EffectOf } from "../order.js"
 * @import { HostEvent } from "./history.js"
 */

const MAX_REMEMBERED = 1024;

/**
 * When a tool or a plugin's `after` hook crashes, the host says nothing of that call until all the others have ended.
 * They must therefore stop waiting for it at some point.
 * @param {Call} call @param {boolean} isFirst No plugin's crash can then keep a result from Tare's hook.
 */
function patience({ returned, isBusy, effect }, isFirst) {
  if (returned) return 10_000;
  const mayTakeLong = effect !== "edit" && effect !== "look";
  return isBusy || (mayTakeLong && isFirst) ? 900_000 : 150_000;
}

export class Order {
  #lines = newLines();
  /** By session, the id of the reply that is running. @type {Recent<string, string>} */
  #replies = new Recent(MAX_REMEMBERED);
  /** Only a call's first event names its tool. @type {Recent<string, string>} */
  #tools = new Recent(MAX_REMEMBERED);
  /** By a command's process, what to do at its exit, or true if that came first. @type {Recent<string, true | (() => void)>} */
  #shells = new Recent(MAX_REMEMBERED);
  /** By a subagent's session, what to tell whether that runs. @type {Recent<string, (isBusy: boolean) => void>} */
  #subagents = new Recent(MAX_REMEMBERED);
  #effectOf;
  #newLine;

  /** @param {EffectOf} effectOf @param {() => boolean} isFirst whether Tare is the first plugin */
  constructor(effectOf, isFirst) {
    this.#effectOf = effectOf;
    this.#newLine = () => new Line((call) => patience(call, isFirst()));
  }

  /** @param {{sessionID: string, messageID: string, id: string}} call @param {string} tool as the model named it */
  turn({ sessionID, messageID, id }, tool) {
    return this.#lines.use(messageID, this.#newLine).turn(id, this.#effectOf(sessionID, tool, id));
  }

  /** @param {{messageID: string, id: string, tool: string, status: string}} call */
  returned({ messageID, id, tool, status }) {
    const isInner = this.#tools.get(`${messageID} ${id}`) === "execute" && tool !== "execute";
    if (!isInner) this.#lines.get(messageID)?.update(id, { returned: status === "error" ? "failed" : "done" });
  }

  /** The host may unload the plugin in mid-reply, and no event would then end a wait. */
  close() {
    for (const line of this.#lines.values()) line.stop();
  }

  /** @param {HostEvent} event */
  note({ type, data }) {
    if (type === "session.tool.input.started") {
      this.#tools.set(`${data.assistantMessageID} ${data.id}`, data.name);
      this.#replies.set(data.sessionID, data.assistantMessageID);
    } else if (type === "session.tool.called" || type === "session.tool.success" || type === "session.tool.failed") {
      // A call whose arguments cannot be read fails without having been called.
      const tool = this.#tools.get(`${data.assistantMessageID} ${data.id}`) ?? "";
      const isDone = type === "session.tool.success" || data.executed;
      const end = type === "session.tool.failed" ? "failed" : isDone ? "done" : undefined;
      this.#lines.use(data.assistantMessageID, this.#newLine).place(data.id, this.#effectOf(data.sessionID, tool), end);
    } else if (type === "session.tool.progress") {
      this.#follow(data.metadata, (news) => this.#lines.get(data.assistantMessageID)?.update(data.id, news));
    } else if (type.startsWith("session.execution.")) {
      this.#subagents.get(Object(data).sessionID)?.(type === "session.execution.started");
    } else if (type === "shell.exited") {
      const returned = this.#shells.get(data.id);
      if (typeof returned === "function") returned();
      this.#shells.set(data.id, true);
    } else if (type === "session.step.ended" || type === "session.step.failed") {
      this.#lines.take(data.assistantMessageID)?.stop();
    } else if (type === "permission.asked" || type === "form.created") {
      this.#lineOf(type === "form.created" ? data.form.sessionID : data.sessionID)?.asked();
    } else if (type === "permission.replied" || type === "form.replied" || type === "form.cancelled") {
      const line = this.#lineOf(data.sessionID);
      line?.answered();
      // A refused call, like a crashed one, ends only after all the others.
      if (type === "form.cancelled" || (type === "permission.replied" && data.reply === "reject")) line?.refuse();
    }
  }

  /**
   * A plugin ahead of Tare that crashes on a result keeps it from Tare's hook, but the work behind the call still shows.
   * @param {Record<string, unknown>} progress @param {(news: Partial<Call>) => void} update
   */
  #follow({ shellID, sessionID }, update) {
    if (typeof shellID === "string") {
      update({ isBusy: true });
      const returned = () => update({ returned: "done" });
      if (this.#shells.get(shellID) === true) returned();
      else this.#shells.set(shellID, returned);
    } else if (typeof sessionID === "string") {
      update({ isBusy: true });
      // A subagent may go on after a pause, so that does not mean that its call has returned.
      this.#subagents.set(sessionID, (isBusy) => update({ isBusy }));
    }
  }

  /** @param {string} session */
  #lineOf(session) {
    return this.#lines.get(this.#replies.get(session) ?? "");
  }
}
