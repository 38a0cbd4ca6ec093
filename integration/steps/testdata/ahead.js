// A plugin listed before Tare. Words in a call's arguments tell it to refuse that call, to crash on its
// result, or to hold it up until a file is there, which another call may raise.
import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

async function before(directory, args) {
  const text = JSON.stringify(args);
  if (text.includes("refuse-me")) throw new Error("the plugin ahead refuses");
  const [, raised] = text.match(/raise-(\w+)/) ?? [];
  if (raised) writeFileSync(path.join(directory, raised), "");
  const [, awaited] = text.match(/until-(\w+)/) ?? [];
  if (!awaited) return;
  // The pause comes first, so that a call which overtakes this one has time to show it.
  do await sleep(300);
  while (!existsSync(path.join(directory, awaited)));
}

async function after(args) {
  if (JSON.stringify(args).includes("crash-ahead")) throw new Error("the plugin ahead crashes");
}

export default {
  id: "ahead",
  server: async ({ directory }) => ({
    "tool.execute.before": (_, { args }) => before(directory, args),
    "tool.execute.after": ({ args }) => after(args),
  }),
  async setup(ctx) {
    await ctx.tool.hook("execute.before", ({ input }) => before(ctx.location.directory, input));
    await ctx.tool.hook("execute.after", ({ input }) => after(input));
  },
};
