// The dialog of /tare: it shows the binary's answer, and asks again with the choice that the user makes.
import { ask } from "./ask.js";
import { draw, element, solid } from "./draw.js";
import { readStatus } from "./status.js";

/** @import { Answer, Choice, Line, Screen } from "./types.js" */

export const COMMAND = { id: "tare.report", title: "Show what Tare saves and hides", slash: "tare" };

/** The columns of the hosts' dialogs, which also keep one free on either side. */
const SIZES = { large: 88, xlarge: 116 };
const PADDING = 2;
const SCROLL_BAR = 2;
/** The hosts start a dialog a quarter of the way down the screen. */
const HEIGHT_SHARE = 0.75;
/** The rows of padding, and two for the keys. */
const FRAME_ROWS = 5;

/**
 * @param {Screen} screen
 * @param {Pick<Choice, "words" | "confirmed">} wish
 * @param {() => void} onAnswer Is called after each answer, which may have changed what the panel shows.
 */
export function openDialog(screen, wish, onAnswer) {
  const size = screen.columns() >= SIZES.xlarge + 2 ? "xlarge" : "large";
  const width = Math.min(SIZES[size], screen.columns() - 2) - 2 * PADDING - SCROLL_BAR;
  const [shown, show] = solid.createSignal(/** @type {Answer} */ ({ lines: [[["muted", "…"]]] }));
  let isOpen = true;
  let isAsking = false;

  /** @param {typeof wish} choice */
  async function follow({ words, confirmed }) {
    if (isAsking) return;
    isAsking = true;
    const viewpoint = screen.viewpoint();
    const { session } = viewpoint;
    const answer = await ask({ part: "dialog", words, confirmed, width, session, status: readStatus(viewpoint) });
    isAsking = false;
    onAnswer();
    if (!isOpen) return;
    if (!answer.list) return void show(answer);
    const options = (answer.choices ?? []).map((value) => ({ title: value.label, footer: value.note, value }));
    screen.select(answer.list, options, (choice) => openDialog(screen, choice, onAnswer));
  }

  const render = () =>
    element("box", { paddingX: PADDING, paddingBottom: 1, gap: 1 }, () => page(screen, shown(), width, follow));
  screen.open(render, size, () => {
    isOpen = false;
  });
  void follow(wish);
}

/** @param {Screen} screen @param {Answer} answer @param {number} width @param {(choice: Choice) => void} choose */
function page(screen, { lines, choices = [] }, width, choose) {
  /** @param {import("@opentui/core").KeyEvent} event */
  function onKeyDown(event) {
    const choice = choices.find(({ key }) => key === event.name);
    if (!choice || event.ctrl || event.meta) return;
    event.preventDefault();
    choose(choice);
  }
  // A scroll box takes all the height that it may, however little it holds.
  const rows = lines.reduce((sum, line) => sum + (Math.ceil(textOf(line).length / width) || 1), 0);
  const height = Math.min(rows, Math.floor(screen.rows() * HEIGHT_SHARE) - FRAME_ROWS);
  const content = lines.map((line) => draw(screen, line));
  const hints = [...choices, { key: "↑↓", label: "scroll" }, { key: "esc", label: "close" }].map(({ key, label }) =>
    draw(screen, [
      ["heading", `${key} `],
      ["muted", label],
    ]),
  );
  return [
    element("scrollbox", { height, focused: true, onKeyDown }, content),
    element("box", { flexDirection: "row", flexWrap: "wrap", columnGap: 2 }, hints),
  ];
}

/** @param {Line} line */
const textOf = (line) => line.map(([, text]) => text).join("");
