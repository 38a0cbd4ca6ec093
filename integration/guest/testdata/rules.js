// A plugin that puts a rule before and after the first result of each tool, and has a tool of its own.
const usualNames = { bash: "shell", shop_stock_level: "mcp" };
// Listed before Tare, a plugin's text in a result of no known form is found only by its mark.
const marked = [];
let seen;
let started;

function start() {
  seen = new Set();
  started = Date.now();
}

function withRules(tool, text) {
  const name = usualNames[tool] ?? tool;
  if (seen.has(name)) return text;
  seen.add(name);
  // Only the newest copy of a rule must stay, so a restarted host gives other rules.
  const words = (where) => `${started} ${where} ${name}.`;
  const rule = (where) => (marked.includes(name) ? `[Rule: ${words(where)}]` : `Mind rule ${words(where)}`);
  return `${rule("before")}\n${text}\n\n${rule("after")}`;
}

const description = "Lists memos.";
const properties = { topic: { type: "string" } };
const memos = ({ topic }) => Array.from({ length: 200 }, (_, i) => `${topic} ${i} holds some words`).join("\n");

export default {
  id: "rules",
  async server() {
    start();
    return {
      tool: { memos: { description, args: properties, execute: async (args) => memos(args) } },
      "tool.execute.after": async ({ tool }, result) => {
        result.output = withRules(tool, result.output);
      },
    };
  },
  async setup(ctx) {
    start();
    await ctx.tool.transform((editor) => {
      const execute = async (args) => ({ content: memos(args) });
      const input = { type: "object", properties };
      editor.add({ name: "memos", description, input, options: { codemode: false }, execute });
    });
    await ctx.tool.hook("execute.after", (event) => {
      if (event.status !== "completed") return;
      const { content } = event.result;
      const text = typeof content === "string" ? content : content.map((part) => part.text).join("\n");
      event.result = { ...event.result, content: withRules(event.tool, text) };
    });
  },
};
