package sidebar

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/terminal"
)

func TestAWindowShowsOnlyItsOwnServerHalf(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Tare: map[string]any{"debgu": true}})
		healthy := terminal.Open(t, h)
		healthy.Await(`is on, with 1 warning|"debgu"`) // the later toast takes the place of the other
		healthy.Ask("hello")
		healthy.Await(`Tokens saved`, `! 1 warning, see /tare`)
		openReport(healthy, `(?s)! .*opencode\.json.*"debgu"`)

		h.Configure(func(o *host.Options) { o.Env = map[string]string{"TARE_BINARY": filepath.Join(h.Home, "missing")} })
		broken := terminal.Open(t, h)
		broken.Ask("hello again")
		broken.Await("Tare's binary could not be started")
		if screen := broken.Await("Tare is not loaded", "done"); strings.Contains(screen, "Tokens saved") {
			t.Errorf("the other window's figures show:\n%s", screen)
		}
		openReport(broken, "Only Tare's sidebar is running", " tare doctor")

		h.Configure(func(o *host.Options) { o.Env = map[string]string{"TARE_OFF": "1"} })
		off := terminal.Open(t, h)
		off.Ask("hello once more")
		off.Await(`Tare is off \(TARE_OFF\)`)
	})
}

// padder lengthens title calls, so that the title filter has a toast to show.
const padder = `const text = "Remember the tea. ".repeat(100);
export default {
  id: "padder",
  server: async () => ({ "experimental.chat.system.transform": async (_, { system }) => void system.push(text) }),
  setup: async (ctx) => void (await ctx.session.hook("title", ({ system }) => void system.push({ type: "text", text }))),
};`

// The server half runs in another process here, as it does by default on OpenCode 2.
func TestAWindowAttachedToAServer(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Plugins: []string{padder}})
		server := h.Serve()
		session := server.Run("", "hello").Session
		address := regexp.MustCompile(`http://\S+`).FindString(server.Output())
		cmd := h.Command(map[int]string{1: "attach", 2: "--server"}[version.Major], address, "--session", session)
		cmd.Env = append(cmd.Env, "OPENCODE_SERVER_PASSWORD=scripted")
		w := terminal.OpenCommand(t, h, cmd)
		w.Await(`Read from the cache +0%`)
		server.Run(session, "and again")
		w.Await(`Read from the cache +[1-9]\d%`)

		w.Until("no toast", func(screen string) bool { return !strings.Contains(screen, "is on.") })
		w.Submit("/new", "New session")
		w.Ask("a second session")
		w.Await(`Saved \d+ tokens on the title`)
		w.Await(`(?s)done.*Tare \d|Tare \d.*done`, `title requests +\d+`)
	})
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
