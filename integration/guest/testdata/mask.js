// A plugin that keeps secrets out of each request. It knows a key or a token only when that is whole, and a private
// file only by the call that read it. Its marks differ at each start.
let mark;
const start = () => (mark = `[masked ${Math.random()}]`);
const masked = (text) => text.replace(/BEGIN KEY\n(?:\d+: .*\n)+?\d+: END KEY|s3cr3t\w{200}/g, mark);
const maskedInput = (input) => JSON.parse(masked(JSON.stringify(input)));
const maskedResult = (input, text) => (JSON.stringify(input).includes("private") ? mark : masked(text));

async function maskMessages(_, { messages }) {
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type === "text") part.text = masked(part.text);
    if (part.type !== "tool") continue;
    const { state } = part;
    state.input = maskedInput(state.input);
    for (const field of ["output", "error"]) if (state[field]) state[field] = maskedResult(state.input, state[field]);
  }
}

function maskRequest({ messages }) {
  const inputs = new Map();
  for (const part of messages.flatMap(({ content }) => content)) {
    if (part.type === "text") part.text = masked(part.text);
    if (part.type === "tool-call") {
      part.input = maskedInput(part.input);
      inputs.set(part.id, part.input);
    }
    if (part.type !== "tool-result") continue;
    const { type, value } = part.result;
    const hide = (text) => maskedResult(inputs.get(part.id), text);
    if (type === "text") part.result = { type, value: hide(value) };
    if (type === "content") part.result = { type, value: value.map((item) => ({ ...item, text: hide(item.text) })) };
  }
}

export default {
  id: "mask",
  async server() {
    start();
    return { "experimental.chat.messages.transform": maskMessages };
  },
  async setup(ctx) {
    start();
    for (const hook of ["context", "compaction"]) await ctx.session.hook(hook, maskRequest);
  },
};
