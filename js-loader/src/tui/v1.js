// OpenCode 1's screen.
import { COMMAND, startSidebar } from "./sidebar.js";

/** After the host's own panels, where slim-system's was. */
const ORDER = 899;

/** @param {import("@opencode-ai/plugin/tui").TuiPluginApi} api */
export function tui(api) {
  const { dialog } = api.ui;
  // The server half runs in a worker of this process, unless the window is attached to another.
  const hostPID = process.argv.includes("attach") ? undefined : process.pid;
  const shownSession = () => /** @type {string | undefined} */ (Object(api.route.current).params?.sessionID);

  const sidebar = startSidebar({
    viewpoint(session = shownSession()) {
      const { directory } = api.state.path;
      return {
        session,
        hostPID,
        directories: [api.state.session.get(session ?? "")?.directory ?? directory, directory],
      };
    },
    colour: (tone) => api.theme.current[tone === "muted" ? "textMuted" : tone],
    rows: () => api.renderer.height,
    toast: (toast) => api.ui.toast(toast),
    alert: (alert) => dialog.replace(() => api.ui.DialogAlert(alert)),
    open(render) {
      dialog.replace(render);
      dialog.setSize("large");
    },
  });
  api.lifecycle.onDispose(sidebar.stop);
  api.slots.register({ order: ORDER, slots: { sidebar_content: (_, props) => sidebar.panel(() => props.session_id) } });
  api.keymap.registerLayer({
    commands: [
      { namespace: "palette", name: COMMAND.id, title: COMMAND.title, slashName: COMMAND.slash, run: sidebar.report },
    ],
  });
}
