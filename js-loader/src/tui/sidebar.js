// Follows the status file, and has the binary lay out the panel and the notices whenever it changes.
import { ask } from "./ask.js";
import { openDialog } from "./dialog.js";
import { draw, element, solid } from "./draw.js";
import { claimAnnouncement, readStatus } from "./status.js";

/** @import { Line, Screen } from "./types.js" */

/** Polling works on every file system, and also notices a binary that died without a word. */
const POLL_MS = 1000;
const TYPED_COMMAND = /^\s*\/tare(\s.*)?$/is;

/** @param {Screen} screen */
export function startSidebar(screen) {
  const [polled, poll] = solid.createSignal(undefined, { equals: false });
  /** Counts the dialog's answers. An order shows in the panel, though it changes no status. */
  const [answers, setAnswers] = solid.createSignal(0);
  const announce = announcer(screen);
  const timer = setInterval(() => {
    poll();
    void announce();
  }, POLL_MS);
  const open = (words = "") => openDialog(screen, { words }, () => setAnswers((count) => count + 1));

  return {
    /** @param {() => string} session */
    panel(session) {
      const [lines, setLines] = solid.createSignal(/** @type {Line[]} */ ([]));
      let lastAsked = "";
      let isAsking = false;
      let outdatedAt = Infinity;
      solid.createEffect(async () => {
        polled();
        const question = { session: session(), status: readStatus(screen.viewpoint(session())) };
        const asked = JSON.stringify([question, answers()]);
        if (isAsking || (asked === lastAsked && Date.now() < outdatedAt)) return;
        [lastAsked, isAsking] = [asked, true];
        const { lines, goodFor = Infinity } = await ask({ part: "panel", ...question });
        outdatedAt = Date.now() + goodFor;
        setLines(lines);
        isAsking = false;
      });
      return element("box", { flexShrink: 0 }, () => lines().map((line) => draw(screen, line)));
    },
    open,
    /**
     * Runs in front of the host's own submit, which goes on if this returns false. No slash command can take the words
     * after /tare in its place: see "The loader" in docs/architecture.md.
     * @returns {false | undefined}
     */
    takePrompt() {
      const prompt = screen.prompt();
      const typed = TYPED_COMMAND.exec(prompt?.plainText ?? "");
      if (!typed) return false;
      prompt?.clear();
      open(typed[1]);
    },
    stop: () => clearInterval(timer),
  };
}

/** Returns a function that greets once per start, and tells of each release once. @param {Screen} screen */
function announcer(screen) {
  let greeted = false;
  /** @type {string | undefined} */
  let lastRelease;
  return async () => {
    const status = readStatus(screen.viewpoint());
    const update = status?.features?.update;
    const newest = update?.available ? update.latest : undefined;
    if (!status || (greeted && newest === lastRelease)) return;
    const isFirst = !greeted;
    [greeted, lastRelease] = [true, newest];
    const { greeting, release } = await ask({ part: "notices", status });
    if (greeting && isFirst) screen.toast(greeting);
    if (release && newest && claimAnnouncement(newest)) screen.alert(release);
  };
}
