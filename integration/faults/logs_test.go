package faults

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func TestDebugLogTellsWhatWasSavedAndKeepsNoSecret(t *testing.T) {
	const secret = "hunter2-in-the-environment"
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{
			Version: version,
			Tare:    map[string]any{"debug": true, "mcp": map[string]any{"servers": "all"}},
			Env:     map[string]string{"SOME_TOKEN": secret},
			Config: map[string]any{"mcp": map[string]any{
				"local":  map[string]any{"type": "local", "command": []string{"node", "-e", "console.error(process.env.KEY)"}, "environment": map[string]string{"KEY": secret}},
				"remote": map[string]any{"type": "remote", "url": "http://127.0.0.1:" + host.FreePort(t) + "/?key=" + secret, "headers": map[string]string{"Authorization": secret}},
			}},
		})
		server := h.Serve()
		for i := range 7 { // each has a prompt for its title too
			server.Run("", fmt.Sprint("hello ", i), model.Say("hello"))
		}
		server.Stop()

		log, err := h.Tare("logs").Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"system changed the main prompt", "system changed the tool read", "saved"} {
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
	})
}
