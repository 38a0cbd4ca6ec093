// OpenCode 1.15 appends a second skill catalog to the `skill` tool's description after the last hook has run.
//
// No hook sees the result. Denying the skills would empty it, but would also change the user's permissions and tell
// the model that there are none. What the host does next is `tools.skill = tool` on a plain object, so an inherited
// setter, in place only from the hook until that assignment, can put the description back as the hooks left it.

const TOOL = "skill";
const SHARED = Symbol.for("opencode-tare.appendix");
/** The host also runs the hook only to list its tools, and then no assignment follows. */
const PATIENCE_MS = 30_000;

/**
 * The definitions that await their assignment. All projects in a process share them, as they share the prototype.
 * @type {Set<{output: {description: string}, onCut: (text: string) => void}>}
 */
const waiting = Reflect.get(globalThis, SHARED) ?? new Set();
Reflect.set(globalThis, SHARED, waiting);

export class Appendix {
  #wanted = false;
  #latest = "";

  /** Cuts the appendix from now on, and returns the one that was cut last. */
  cut() {
    this.#wanted = true;
    return this.#latest;
  }

  /** Call this at the end of the definition hook. @param {string} tool @param {{description: string}} output */
  expect(tool, output) {
    if (!this.#wanted || tool !== TOOL) return;
    if (waiting.size === 0) {
      if (TOOL in Object.prototype) return;
      Object.defineProperty(Object.prototype, TOOL, { configurable: true, set: intercept });
    }
    const onCut = (/** @type {string} */ text) => {
      this.#latest = text;
    };
    const entry = { output, onCut };
    waiting.add(entry);
    setTimeout(() => release(entry), PATIENCE_MS).unref();
  }
}

/** @this {object} @param {unknown} value */
function intercept(value) {
  if (!trim(value)) {
    Reflect.defineProperty(this, TOOL, { value, configurable: true, enumerable: true, writable: true });
    return;
  }
  // A plugin's tool of the same name is assigned right after the host's own.
  let tool = value;
  const set = (/** @type {unknown} */ next) => {
    trim(next);
    tool = next;
  };
  Reflect.defineProperty(this, TOOL, { configurable: true, enumerable: true, get: () => tool, set });
}

/** Reports whether the value is a tool that was expected. @param {any} tool */
function trim(tool) {
  if (typeof tool?.execute !== "function" || typeof tool.description !== "string") return false;
  const entry = [...waiting].find(({ output }) => `${tool.description}\n`.startsWith(`${output.description}\n`));
  if (!entry) return false;
  entry.onCut(tool.description.slice(entry.output.description.length));
  Reflect.set(tool, "description", entry.output.description);
  release(entry);
  return true;
}

/** @param {Parameters<typeof waiting.add>[0]} entry */
function release(entry) {
  if (waiting.delete(entry) && waiting.size === 0) Reflect.deleteProperty(Object.prototype, TOOL);
}
