// What the screen half reads and draws. The binary's side is in bridge/ledger/status.go and
// bridge/cli/explain/screen.go.

/** The fields that the screen half looks at. It hands the whole file on to the binary. */
export interface Status {
  /** With TARE_OFF there is no binary, and the loader writes only the versions and whose status it is. */
  off?: boolean;
  loader: string;
  pid: number;
  hostPID: number;
  directory: string;
  started: number;
  warnings?: string[];
  features?: { update?: { latest: string; available: boolean } };
  sessions?: Record<string, unknown>;
}

/** What one window is looking at. */
export interface Viewpoint {
  /** The folders that may serve it: the session's and the window's own. */
  directories: string[];
  /** The process that runs the server half, where the host tells. */
  hostPID?: number;
  session?: string;
}

export interface Question {
  part: "dialog" | "panel" | "notices";
  /** Without one, the server half is not loaded. */
  status?: Status;
  session?: string;
  words?: string;
  confirmed?: boolean;
  width?: number;
}

export type Tone = "heading" | "text" | "muted" | "success" | "warning" | "error";
export type Line = [tone: Tone, text: string][];
export type Choice = { key?: string; label: string; note?: string; words: string; confirmed?: boolean };
export type Notice = { title: string; message: string; variant?: "success" | "warning" };

export interface Answer {
  lines: Line[];
  choices?: Choice[];
  /** The milliseconds after which the same question gets another answer. */
  goodFor?: number;
  /** The title under which the host lists the choices, in place of the lines. */
  list?: string;
  greeting?: Notice;
  release?: Notice;
}

/** What differs between the hosts' screens. */
export interface Screen {
  viewpoint(session?: string): Viewpoint;
  colour(tone: Exclude<Tone, "heading">): unknown;
  rows(): number;
  columns(): number;
  /** The editor of the prompt, if it has the focus. */
  prompt(): { plainText: string; clear(): void } | null;
  toast(notice: Notice): void;
  alert(notice: Notice): void;
  open(render: () => import("@opentui/core").BaseRenderable, size: "large" | "xlarge", onClose: () => void): void;
  select(
    title: string,
    options: { title: string; footer?: string; value: Choice }[],
    onSelect: (choice: Choice) => void,
  ): void;
}
