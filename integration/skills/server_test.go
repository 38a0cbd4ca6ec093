package skills

import (
	"path/filepath"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func checkSearchLeadsToAServer(t *testing.T, shared *host.Server) {
	// The same pair as in integration/mcp, so that it is installed once.
	modules := host.Install(t, "@modelcontextprotocol/server-everything@2026.8.31", "@modelcontextprotocol/server-filesystem@2026.8.31")
	script := filepath.Join(modules, "@modelcontextprotocol", "server-filesystem", "dist", "index.js")
	h, server := shared.Beside(t, host.Options{
		Files: many(30),
		Config: object{
			"mcp":        object{"disk": object{"type": "local", "command": all("node", script, "."), "slim": true}},
			"permission": object{"disk_move_file": "deny"},
		},
	})
	probes := []probe{
		{call: search("recursive tree of directories"), is: "mcp-disk"},
		{call: search("rename"), has: all("No skill matches")}, // only the denied tool does that
		{call: h.Skill("mcp-disk"), has: all("directory_tree"), not: all("move_file")},
	}
	// Asking for the server's tools waits until they are known.
	turn := server.Run("", "find a tool", model.Do(model.Tool("mcp", model.Args{"server": "disk"})), calls(probes))
	checkProbes(t, turn.Last(), probes)
	check(t, "the prompt", turn.First().SystemText(), all(", mcp-disk"), nil)
}
