package sidebar

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/terminal"
)

// greeting matches either toast of a start with a mistyped option, since the later takes the place of the other.
const greeting = `is on, with 1 warning|"debgu"`

// padder lengthens title calls, so that the title filter has a toast to show.
const padder = `const text = "Remember the tea. ".repeat(100);
export default {
  id: "padder",
  server: async () => ({ "experimental.chat.system.transform": async (_, { system }) => void system.push(text) }),
  setup: async (ctx) => void (await ctx.session.hook("title", ({ system }) => void system.push({ type: "text", text }))),
};`

// turnOff sets the variable for Tare, which loads next, as if the server had been started with it.
const turnOff = `const set = () => void (process.env.TARE_OFF = "1");
export default { id: "turn-off", server: async () => set() ?? {}, setup: set };`

// The server half runs in another process here, as it does by default on OpenCode 2.
func TestAWindowAttachedToAServer(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Plugins: []string{padder}, Tare: map[string]any{"debgu": true}})
		server := h.Serve()
		session := server.Run("", "hello").Session
		host.WaitFor(t, "the title call", func() bool { return len(h.Model.Requests(model.Title)) > 0 })
		host.WaitFor(t, "the figures", func() bool { return published.Status(h).Sessions[session].Requests > 0 })
		server.Restart()

		t.Log("The new binary knows the session only from its files.")
		before := len(h.Model.Requests())
		address := regexp.MustCompile(`http://\S+`).FindString(server.Output())
		cmd := h.Command(map[int]string{1: "attach", 2: "--server"}[version.Major], address, "--session", session)
		cmd.Env = append(cmd.Env, "OPENCODE_SERVER_PASSWORD=scripted")
		w := terminal.OpenCommand(t, h, cmd)
		w.Await(greeting)
		w.Await(`Read from the cache +0%`, `Tokens saved`, `! 1 warning, see /tare`)
		if calls := len(h.Model.Requests()) - before; calls > 0 {
			t.Errorf("showing the figures took %d model calls", calls)
		}
		server.Run(session, "and again")
		w.Await(`Read from the cache +[1-9]\d%`)
		openReport(w, `(?s)! .*opencode\.json.*"debgu"`)
		w.Dismiss(keys)

		w.Until("no toast", func(screen string) bool { return !regexp.MustCompile(greeting).MatchString(screen) })
		w.Submit("/new", "New session")
		w.Ask("a second session")
		w.Await(`Saved \d+ tokens on the title`)
		w.Await(`(?s)done.*Tare \d|Tare \d.*done`, `title requests +\d+`)

		checkAnotherWindowShowsOnlyItsOwnServerHalf(t, h, session)

		h.Configure(func(o *host.Options) { o.Plugins = []string{turnOff} })
		server.Restart()
		server.Run("", "once more")
		w.Await(`Tare is off \(TARE_OFF\)`)
	})
}

func checkAnotherWindowShowsOnlyItsOwnServerHalf(t *testing.T, h *host.Host, session string) {
	h.Configure(func(o *host.Options) { o.Env = map[string]string{"TARE_BINARY": filepath.Join(h.Home, "missing")} })
	broken := terminal.Open(t, h, "--session", session)
	defer broken.Close()
	h.Model.Script(model.Say("Hello without Tare."))
	// The toast is soon gone. OpenCode 2 shows it at its start, and OpenCode 1 with the first message.
	const toast = "Tare's binary could not be started"
	if h.Version.Major == 2 {
		broken.Await(toast)
	}
	broken.Ask("hello again")
	if h.Version.Major == 1 {
		broken.Await(toast)
	}
	if screen := broken.Await("Tare is not loaded", "Hello without Tare."); strings.Contains(screen, "Tokens saved") {
		t.Errorf("the other window's figures show:\n%s", screen)
	}
	openReport(broken, "Only Tare's sidebar is running", " tare doctor")
}

// Tare looks at each prompt as it is submitted, which must keep none from the model.
func TestAnOldHostSendsEveryPromptButTheCommand(t *testing.T) {
	t.Parallel()
	h := host.New(t, host.Options{Version: host.V1Old})
	w := terminal.Open(t, h)
	w.Await(`is on\. /tare shows`)
	w.Ask("/tares are weeds")
	w.Await("Tokens saved")
	w.Ask("/tare off")
	w.Await("✓ Pruning is paused")
	if requests := h.Model.Requests(model.Main); len(requests) != 1 || requests[0].Prompt() != "/tares are weeds" {
		t.Errorf("the model got %d requests", len(requests))
	}
}
