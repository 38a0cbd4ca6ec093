// A plugin that does to a session what several popular ones do. It drops the comments from a read, puts its own text
// before the first prompt, and ends each request with a status. If a file says so, it leaves the oldest steps out.
// On OpenCode 1 it also notes each idle session, and whether it can still find its parent a moment later.
import { appendFileSync, existsSync } from "node:fs";
import path from "node:path";

const preamble = "You have special skills. ".repeat(40);
const withoutComments = (text) => text.replace(/^\d+: #.*\n/gm, "");
let requests = 0;

export default {
  id: "reshaper",
  server: async ({ client, directory }) => ({
    "tool.execute.after": async ({ tool }, result) => {
      if (tool === "read") result.output = withoutComments(result.output);
    },
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const [{ info, parts }] = messages;
      parts.unshift({ ...parts[0], text: preamble });
      if (existsSync(path.join(directory, "shorten"))) messages.splice(1, 2);
      const status = {
        id: `status-${++requests}`,
        role: "user",
        sessionID: info.sessionID,
        time: { created: Date.now() },
      };
      messages.push({ info: status, parts: [{ type: "text", text: `Status ${requests}: no jobs.` }] });
    },
    event: async ({ event }) => {
      if (event.type !== "session.idle") return;
      await new Promise((resolve) => setTimeout(resolve, 350));
      const { data } = await client.session.get({ path: { id: event.properties.sessionID } });
      appendFileSync(path.join(directory, "idle"), data?.parentID ? "child\n" : `${data?.id ?? "unknown"}\n`);
    },
  }),
  async setup(ctx) {
    await ctx.tool.hook("execute.after", (event) => {
      if (event.tool !== "read" || event.status !== "completed") return;
      const { content } = event.result;
      const text = typeof content === "string" ? content : content.map((part) => part.text).join("\n");
      event.result = { ...event.result, content: withoutComments(text) };
    });
    await ctx.session.hook("context", ({ messages }) => {
      messages[0].content.unshift({ type: "text", text: preamble });
      if (existsSync(path.join(ctx.location.directory, "shorten"))) messages.splice(1, 4);
      messages.push({ role: "user", content: [{ type: "text", text: `Status ${++requests}: no jobs.` }] });
    });
  },
};
