// A plugin that runs Tare's, and writes down how long the host waits for it at the start and in each step.
import { writeFileSync } from "node:fs";

const OPTIONS = { updateCheck: false };
const lap = { start: 0, steps: [] };
let [waited, running, since] = [0, 0, 0];

/** Hooks that run side by side are waited for once. */
const timed =
  (work) =>
  async (...args) => {
    if (running++ === 0) since = performance.now();
    const result = await work(...args);
    if (--running === 0) waited += performance.now() - since;
    return result;
  };

function take() {
  const ms = waited;
  waited = 0;
  return ms;
}

function endStep() {
  lap.steps.push(take());
  writeFileSync(`${process.env.HOME}/lap.json`, JSON.stringify(lap));
}

const load = timed(async () => (await import(process.env.TARE_LOADER)).default);

export default {
  id: "stopwatch",

  async server(input) {
    const hooks = await timed((await load()).server)(input, OPTIONS);
    for (const name of ["chat.message", "tool.definition", "experimental.chat.messages.transform"]) {
      hooks[name] = timed(hooks[name]);
    }
    const [config, system] = [timed(hooks.config), timed(hooks["experimental.chat.system.transform"])];
    hooks.config = async (...args) => {
      await config(...args);
      lap.start = take();
    };
    hooks["experimental.chat.system.transform"] = async (input, output) => {
      const isTitle = output.system[0].startsWith("You are a title");
      await system(input, output);
      if (!isTitle) endStep();
    };
    return hooks;
  },

  async setup(ctx) {
    const hook = (name, work) =>
      ctx.session.hook(name, name === "context" ? (event) => timed(work)(event).then(endStep) : work);
    const close = await timed((await load()).setup)({ ...ctx, options: OPTIONS, session: { ...ctx.session, hook } });
    lap.start = take();
    return close;
  },
};
