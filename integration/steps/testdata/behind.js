// A plugin listed after Tare, so it sees a call once that has its turn. It writes when each begins and ends to trace.log.
// Calls with "meet-<name>-<count>" in their arguments go on only when that many are there, which takes running side by side.
import { appendFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const arrivals = {};

async function before(directory, tool, args) {
  appendFileSync(path.join(directory, "trace.log"), `begin ${tool}\n`);
  const [meeting, count] = JSON.stringify(args).match(/meet-\w+-(\d)/) ?? [];
  if (!meeting) return;
  arrivals[meeting] = (arrivals[meeting] ?? 0) + 1;
  while (arrivals[meeting] < Number(count)) await sleep(20);
}

function after(directory, tool, args) {
  appendFileSync(path.join(directory, "trace.log"), `end ${tool}\n`);
  if (JSON.stringify(args).includes("crash-after")) throw new Error("the plugin behind crashes");
}

export default {
  id: "behind",
  server: async ({ directory }) => ({
    "tool.execute.before": ({ tool }, { args }) => before(directory, tool, args),
    "tool.execute.after": async ({ tool, args }) => after(directory, tool, args),
  }),
  async setup(ctx) {
    const { directory } = ctx.location;
    await ctx.tool.hook("execute.before", ({ tool, input }) => before(directory, tool, input));
    await ctx.tool.hook("execute.after", async ({ tool, input }) => after(directory, tool, input));
  },
};
