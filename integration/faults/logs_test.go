//go:build unix

package faults

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

// secret is in the host's environment too.
const secret = "hunter2-in-the-environment"

func testDebugLog(t *testing.T, server *host.Server) {
	h, s := server.Beside(t, host.Options{
		Plugins: starting(host.Binary(t)),
		Tare:    map[string]any{"debug": true, "mcp": map[string]any{"servers": "all", "ignorePlugins": []string{"before-0"}}},
		Config: map[string]any{"mcp": map[string]any{
			"local":  map[string]any{"type": "local", "command": []string{"node", "-e", "console.error(process.env.KEY)"}, "environment": map[string]string{"KEY": secret}},
			"remote": map[string]any{"type": "remote", "url": "http://127.0.0.1:" + host.FreePort(t) + "/?key=" + secret, "headers": map[string]string{"Authorization": secret}},
		}},
	})
	for i := range 7 { // each has a prompt for its title too
		s.Run("", fmt.Sprint("hello ", i), model.Say("hello"))
	}
	pid := published.AwaitStatus(t, h).PID
	s.Restart()
	host.WaitFor(t, "the binary's end", func() bool { return !isAlive(pid) })

	log, err := h.Tare("logs").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"system changed the main prompt", "system changed the tool read", "saved", "local", "remote"} {
		if !strings.Contains(string(log), want) {
			t.Errorf("the log lacks %q:\n%s", want, log)
		}
	}
	for _, hidden := range []string{secret, host.APIKey} {
		if strings.Contains(string(log), hidden) {
			t.Errorf("the log holds %q:\n%s", hidden, log)
		}
	}
	dumps, _ := filepath.Glob(filepath.Join(h.Home, ".local", "share", "opencode", "log", "tare-prompt-*.txt"))
	if len(dumps) != 10 {
		t.Errorf("%d dumps of the prompt are kept, want 10", len(dumps))
	}
}
