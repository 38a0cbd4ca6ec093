package hostconfig

import (
	"encoding/json"
	"maps"
)

// Servers returns the file's MCP entries by name. OpenCode 2 nests them under
// "servers" and keeps "timeout" for itself, but a server may have either name.
func (f File) Servers() map[string]json.RawMessage {
	entries := Members(Members(f.JSON)["mcp"])
	if !isEntry(entries["timeout"]) {
		delete(entries, "timeout")
	}
	if nested := entries["servers"]; Members(nested) != nil && !isEntry(nested) {
		delete(entries, "servers")
		flat := entries
		entries = Members(nested)
		maps.Copy(entries, flat)
	}
	return entries
}

func isEntry(raw json.RawMessage) bool {
	members := Members(raw)
	for _, key := range []string{"type", "enabled", "command", "url", "slim"} {
		if value := members[key]; value != nil && Members(value) == nil {
			return true
		}
	}
	return false
}

// Members returns those of a JSON object, and nil for anything else.
func Members(raw json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(raw, &members)
	return members
}
