//go:build unix

package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

func testTurnedOff(t *testing.T, running *host.Server) {
	h, server := running.Beside(t, host.Options{
		Stock: true, Wire: model.Anthropic,
		Config: map[string]any{"mcp": map[string]any{"slimmed": mcptest.New(t).Entry()}},
		Files: map[string]string{
			"a.txt":                          strings.Repeat("a line of the file\n", 300),
			".opencode/skills/brew/SKILL.md": "---\nname: brew\ndescription: Brews tea\n---\nBoil water.\n",
		},
	})
	stock := bodiesOfASession(t, h, server)
	if !strings.Contains(stock[model.Main][0], "slimmed") || !strings.Contains(stock[model.Main][0], "Brews tea") {
		t.Fatalf("the stock request lacks the server or the skill:\n%s", stock[model.Main][0])
	}

	h.Configure(func(o *host.Options) { o.Stock = false })
	server.Restart()
	if diff := cmp.Diff(stock, bodiesOfASession(t, h, server)); diff != "" {
		t.Errorf("the requests differ from stock:\n%s", diff)
	}
	if _, err := os.Stat(filepath.Join(published.Place(h).State, "status")); err != nil {
		t.Errorf("the host did not load Tare at all: %v", err)
	}
}

// bodiesOfASession plays a turn and a compaction. The ids that
// the host and the model make up for each session are masked.
func bodiesOfASession(t *testing.T, h *host.Host, server *host.Server) map[model.Kind][]string {
	// OpenCode 2 calls a server connected some time before it offers the tools.
	const probe = "are the tools there?"
	offered := map[int]string{1: "slimmed_echo", 2: "tools.slimmed.echo"}[h.Version.Major]
	host.WaitFor(t, "the MCP server's tools", func() bool { return strings.Contains(string(server.Run("", probe).First().Body), offered) })
	session := server.NewSession()
	before := len(h.Model.Requests())
	turn := server.Run(session, "read it twice", model.Do(h.Read("a.txt")), model.Do(h.Read("a.txt")))
	server.Compact(session)

	masks := []string{session, "SESSION"}
	for _, result := range turn.Last().Results() {
		masks = append(masks, result.CallID, "CALL")
	}
	bodies := map[model.Kind][]string{}
	for _, request := range h.Model.Requests()[before:] {
		if body := string(request.Body); !strings.Contains(body, probe) { // whose title call may come late
			bodies[request.Kind] = append(bodies[request.Kind], strings.NewReplacer(masks...).Replace(body))
		}
	}
	return bodies
}
