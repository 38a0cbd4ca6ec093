// The sessions that record.mjs plays. Between them they hold every way in which a release changes a result.
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const STEPS_IN_AN_HOUR = 450;

const lines = (count, line) => Array.from({ length: count }, (_, i) => line(i + 1)).join("\n");
const bash = (command, output) => ({ tool: "bash", input: { command }, output });
const small = (step) => bash(`echo ${step}`, `${step}\n`);
/** Digits make many tokens of few bytes, which keeps the fixtures small. */
const measurements = (name, count) => lines(count, (n) => `${name} ${n} ${n % 7},${n % 5},${n % 3};${(n * 37) % 101}`);

function read(name, count, suffix = "") {
  const filePath = `/project/src/${name}`;
  const content = lines(count, (n) => `${n}: export const größe${n} = ${n * 3}${suffix};`);
  const footer = `(End of file - total ${count} lines)`;
  const output = `<path>${filePath}</path>\n<type>file</type>\n<content>\n${content}\n\n${footer}\n</content>`;
  return { tool: "read", input: { filePath }, output };
}

const testRun = (name) =>
  bash(
    `npm test ${name}`,
    `\x1b[32mPASS\x1b[0m ${name}\n 10%\r 50%\r100% done\n${"warning: an option is deprecated\n".repeat(8)}` +
      lines(12, (n) => `\x1b[1m✓\x1b[0m ${name} case ${n} (${n} ms)`),
  );

const listing = (pattern) => ({
  tool: "glob",
  input: { pattern },
  output: lines(14, (n) => `/project/packages/storefront/components/${pattern.replace("*", n)}`),
});

/** Plays one step, and notes the ids that its request showed, each with the call that it belongs to. */
async function step(session, ...calls) {
  const { byCall } = await session.request();
  session.ids ??= {};
  for (const [call, text] of byCall) {
    const id = text?.match(/(?:^|\n)#(\d+)$/)?.[1];
    if (id) session.ids[id] = call;
  }
  await session.answer(...calls);
  return session.stored.at(-1).parts;
}

const idOf = (session, part) => Object.keys(session.ids).find((id) => session.ids[id] === part.callID);

/** Moves the stand-in's clock, which only messages advance. */
export async function wait(session, hours) {
  for (let i = 0; i < hours * STEPS_IN_AN_HOUR; i++) {
    await session.say("");
    session.stored.pop();
  }
}

/** Ends the turn, and starts another when the cache has long expired, so that every candidate goes. */
async function pause(session) {
  await step(session);
  session.stored.at(-1).parts.push({ type: "text", text: "That is done." });
  await wait(session, 1);
  await session.say("Go on.");
}

export async function pruned(session, { whileDown }) {
  await session.say("Make the tests pass.");
  const screenshot = { tool: "browser_screenshot", input: {}, output: "The page." };
  const [, failed, image] = await step(session, read("app.js", 20), bash("make", ""), screenshot);
  const { input, time } = failed.state;
  failed.state = {
    status: "error",
    input,
    time,
    output: "",
    error: `make: no rule for all\n${measurements("rule", 20)}`,
  };
  image.state.attachments = [{ type: "file", mime: "image/png", url: `data:image/png;base64,${PIXEL}` }];
  const [, unwanted] = await step(session, bash("./profile", measurements("cold", 420)), read("notes.js", 20));
  await step(session, read("app.js", 20, " + 1"), bash("./profile --again", measurements("cold", 420)));
  const marking = { tool: "prune", input: { ids: [idOf(session, unwanted)] } };
  await step(session, { ...marking, output: await session.call("prune", marking.input) }, testRun("cart"));
  await step(session, bash("./count", measurements("count", 12)));
  for (let i = 0; i < 8; i++) await step(session, small(i));
  await pause(session);

  const recalling = { tool: "recall", input: { id: idOf(session, unwanted), lines: "4-8" } };
  await step(session, small("next"));
  await step(session, { ...recalling, output: await session.call("recall", recalling.input) }, testRun("missed"));
  await whileDown(session, () => step(session, testRun("checkout"), listing("*.jsx")));
  const issues = JSON.stringify({ open: [1, 2, 3].map((id) => ({ id, labels: ["bug"] })) }, null, 2);
  await step(session, { tool: "tracker_issues", input: {}, output: issues }, read("cart.js", 20));
  await step(session, read("cart.js", 20), { tool: "todowrite", input: {}, output: measurements("todo", 12) });
}

/** Plays finished turns until their steps have folded, and returns the call of one that went. */
async function longWork(session) {
  await session.say("Tidy the shop up.");
  await step(session, small("first"));
  const [, early] = await step(session, bash("./profile", measurements("early", 40)));
  for (let turn = 0; turn < 4; turn++) {
    const edit = { filePath: `/project/src/old${turn}.js`, oldString: "var", newString: "const" };
    await step(session, small(`turn ${turn}`));
    await step(session, { tool: "edit", input: edit, output: "Edit applied successfully." }, testRun(`old${turn}`));
    for (let i = 0; i < 8; i++) await step(session, small(`${turn}.${i}`));
    await pause(session);
  }
  return early;
}

export async function folded(session) {
  await longWork(session);
  const app = read("app.js", 60);
  await step(session, app, bash("./profile", measurements("in view", 520)));
  await step(session, { ...app, output: app.output.replace("= 90;", "= 91;") }, ...[1, 2, 3, 4, 5, 6, 7].map(small));
  await step(session, read("cart.js", 12));
}

export async function overruled(session, { overrule }) {
  const early = await longWork(session);
  const [, large] = await step(session, bash("./count", measurements("large", 300)));
  await step(session, small("pin"));
  overrule(session, "pin", idOf(session, early));
  for (let i = 0; i < 4; i++) await step(session, small(`pinned ${i}`));
  overrule(session, "prune");
  await step(session, small("pruned"));
  overrule(session, "restore", idOf(session, large));
  await step(session, small("restored"));
  overrule(session, "pause");
  await step(session, testRun("paused"));
}

export async function compacted(session, { hooks }) {
  await session.say("Speed the cart up.");
  await step(session, read("app.js", 20), testRun("cart"));
  await step(session, listing("*.css"));
  await step(session);

  await hooks["experimental.session.compacting"]({ sessionID: session.id });
  await hooks["experimental.chat.messages.transform"]({}, { messages: structuredClone(session.stored) });
  const away = session.stored.length;
  session.compactedAway = structuredClone(session.stored);
  await session.say("What did we do so far?");
  await session.answer();
  session.stored.at(-1).info.summary = true;
  session.stored.at(-1).parts.push({ type: "text", text: "We read app.js and ran the cart's tests." });
  await session.say("Continue.");
  // Messages are numbered by their place, so the old ones keep theirs until the new ones are made.
  await session.answer(read("cart.js", 20));
  session.stored.splice(0, away);
  await step(session, small("after"));
}
