package mcp

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// inFiles returns the servers as the config files have them, later files
// merged over earlier ones.
func inFiles(files []hostconfig.File) map[string]written {
	merged := map[string]any{}
	for _, file := range files {
		for name, raw := range file.Servers() {
			var entry any
			_ = json.Unmarshal(raw, &entry) // it came from JSON
			merge(merged, map[string]any{name: entry})
		}
	}
	servers := map[string]written{}
	for name, value := range merged {
		raw, _ := json.Marshal(value) // it came from JSON
		servers[name] = decode(raw)
	}
	return servers
}

func merge(into, from map[string]any) {
	for key, value := range from {
		older, wasObject := into[key].(map[string]any)
		if newer, isObject := value.(map[string]any); wasObject && isObject {
			merge(older, newer)
		} else {
			into[key] = value
		}
	}
}

// combine returns the servers that the host shows its plugins, with what only
// the files tell: the "slim" key, which the hosts strip, and the entries in a
// foreign form, of which OpenCode 1 keeps only "enabled" and OpenCode 2 nothing.
func combine(shown map[string]json.RawMessage, filed map[string]written) map[string]written {
	servers := maps.Clone(filed)
	maps.DeleteFunc(servers, func(_ string, w written) bool { return !w.onlyTareRuns() || !w.locatesServer() })
	for name, raw := range shown {
		w := decode(raw)
		if fromFile, found := servers[name]; found && !w.locatesServer() {
			fromFile.Enabled = cmp.Or(w.Enabled, fromFile.Enabled)
			w = fromFile
		}
		if w.Slim = cmp.Or(w.Slim, filed[name].Slim); w.locatesServer() {
			servers[name] = w
		}
	}
	return servers
}

// slimAmong returns the entries of the servers that are slim.
func slimAmong(servers map[string]written, chosen selection, in setting) map[string]entry {
	entries := map[string]entry{}
	for name, w := range servers {
		if w.locatesServer() && chosen.includes(name, w.Slim) {
			entries[name] = w.entry(in)
		}
	}
	return entries
}
