package replay

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
)

func TestReplayNamesTheServersThatAreNotSlimAndStartsNone(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	project, server := t.TempDir(), mcptest.New(t)
	entry := func(key string, value bool) map[string]any {
		return map[string]any{"type": "local", "command": server.Command(0), key: value}
	}
	config, _ := json.Marshal(map[string]any{"mcp": map[string]any{
		"full": entry("enabled", true), "off": entry("enabled", false), "marked": entry("slim", true), "chosen": entry("enabled", true),
	}})
	if err := os.WriteFile(filepath.Join(project, "opencode.json"), config, 0o600); err != nil {
		t.Fatal(err)
	}
	got := Command{Options: `{"mcp": {"servers": ["chosen"]}}`}.fullServers(project, 1, []handlers.Feature{mcp.Feature})
	if !slices.Equal(got, []string{"full"}) || len(server.Journal("start")) > 0 {
		t.Errorf("named %q, and started %d", got, len(server.Journal("start")))
	}
}
