package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/terminal"
)

func expectNothingPersonalToCommit(t *testing.T, h *host.Host) {
	t.Helper()
	run(t, h, "git", "add", "-A")
	if staged := run(t, h, "git", "diff", "--cached"); strings.Contains(staged, filepath.ToSlash(h.Home)) {
		t.Errorf("git would commit:\n%s", staged)
	}
}

// OpenCode 1 refuses to start with the server's entry as slim-mcp's README has it.
func TestAProjectSwitchesFromTheOldPluginsAndBack(t *testing.T) {
	t.Parallel()
	command := mcptest.New(t).Command(0)
	h := fresh(t, host.V1)
	h.Configure(func(o *host.Options) {
		o.Config = map[string]any{
			"$schema": "https://opencode.ai/config.json", // which the host would add
			"plugin":  []any{"opencode-slim-mcp", []any{"opencode-dcp@latest", map[string]any{"maxContextLimit": "70%"}}},
			"mcp":     map[string]any{"parrot": map[string]any{"command": command[0], "args": command[1:], "slim": true}},
		}
	})
	host.WriteFiles(t, h.Home, map[string]string{".config/opencode/dcp.jsonc": `{"compress": {"permission": "deny", "mode": "range"}}`})
	shared := filepath.Join(h.Project, "opencode.json")
	before, _ := os.ReadFile(shared)

	expectText(t, "the install", mustRun(t, h.Tare("install", "--project", "--replace")), `"parrot"`, "is rewritten", "is installed")
	expectNothingPersonalToCommit(t, h)
	w := terminal.Open(t, h)
	expectSidebar(t, h, w)
	mustRun(t, h.Tare("doctor")) // which fails on a problem, the running binary's warnings included
	w.Close()
	for _, request := range h.Model.Requests() {
		if request.Kind == model.Main && (!strings.Contains(request.Tool("mcp").Description, "parrot") || request.Tool("prune") != nil) {
			t.Errorf("the server is not slim, or dcp.jsonc did not take the prune tool away: %+v", request.Tools)
		}
	}

	mustRun(t, h.Tare("uninstall", "--project"))
	if after, _ := os.ReadFile(shared); string(after) != string(before) {
		t.Errorf("the config was\n%s\nand is\n%s", before, after)
	}
	if left := run(t, h, "git", "status", "--short", "--ignored"); strings.Contains(left, "jsonc") {
		t.Errorf("files are left:\n%s", left)
	}
}
