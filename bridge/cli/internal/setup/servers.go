package setup

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// repairServers rewrites the MCP entries over which OpenCode 1 would refuse to
// start, before any plugin could help. slim-mcp's README has them so:
//
//	{"command": "npx", "args": ["-y", "server"], "slim": true}
//	{"type": "local", "command": ["npx", "-y", "server"], "slim": true}
func (s Scope) repairServers(plan *Plan) {
	seen := map[string]bool{} // links may lead to one file twice
	off := map[string]bool{}  // the servers that this file or a weaker one turns off
	for _, file := range hostconfig.Read(s.Place, hostconfig.Either) {
		if seen[follow(file.Path)] {
			continue
		}
		seen[follow(file.Path)] = true
		servers := file.Servers()
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			entry := servers[name]
			if entry.Nested { // it is OpenCode 2's, which starts with any
				continue
			}
			if off[name] = entry.IsOff(off[name]); !entry.StopsOpenCode1() {
				continue
			}
			if d := plan.documentAt(file.Path); d != nil {
				plan.repairServer(d, name, entry, off[name])
			} else {
				plan.note("OpenCode 1 does not start with %s, where the MCP server %q %s. %s", file.Path, name, entry.Fault(), s.fixOutside(file.Path, "Correct it", "install"))
			}
		}
	}
}

func (p *Plan) repairServer(d *document, name string, entry hostconfig.Server, off bool) {
	path := []string{"mcp", name}
	written := containerAt(d.text, path)
	switch {
	case written.value == nil || entry.Members == nil || entry.Members["enabled"] != nil:
		p.note("OpenCode 1 does not start with %s, where the MCP server %q %s. Correct it there.", d.path, name, entry.Fault())
	case !off && converted(entry).Fault() == "" && isWrittenOut(written):
		d.steps = append(d.steps, d.convert(path, entry))
		p.note("The MCP server %q is rewritten in OpenCode's form, without which OpenCode 1 does not start with %s.", name, d.path)
	default:
		member := fmt.Sprintf(`"enabled": %t`, !off)
		d.steps = append(d.steps, step{d.add(path, len(written.items), member)})
		p.note("The MCP server %q in %s %s. It gets %s, so that OpenCode 1 passes over the rest of it and starts.", name, d.path, entry.Fault(), member)
	}
}

// converted returns what convert would make of an entry.
func converted(entry hostconfig.Server) hostconfig.Server {
	result := maps.Clone(entry.Members)
	result["type"] = json.RawMessage(`"remote"`)
	if !entry.IsRemote() {
		result["type"] = json.RawMessage(`"local"`)
		if result["environment"] == nil && result["env"] != nil {
			result["environment"] = result["env"]
		}
		switch program := hostconfig.Is[string](entry.Command); {
		case program && result["args"] != nil:
			result["command"] = result["args"]
		case program:
			result["command"] = json.RawMessage("[]")
		case result["args"] != nil:
			delete(result, "command") // which of two lists is meant is anyone's guess
		}
	}
	raw, _ := json.Marshal(result) // it came from JSON
	return hostconfig.ServerOf(raw)
}

// isWrittenOut is false if the command comes from a variable outside quotes, which no edit can reach.
func isWrittenOut(entry container) bool {
	return !slices.ContainsFunc(entry.items, func(item jsonc.Item) bool {
		return (item.Key == "command" || item.Key == "args") && item.Value.Value.Kind() == '0'
	})
}

// convert moves neither arguments nor variables, so that none is recorded: they may be keys.
func (d *document) convert(path []string, entry hostconfig.Server) (made step) {
	indexOf := func(key string) int {
		index, _ := jsonc.Member(containerAt(d.text, path).value, key)
		return index
	}
	set := func(key, value string) {
		index := indexOf(key)
		made = append(made, d.add(path, max(index, 0), jsonc.Quote(key)+": "+value))
		if index >= 0 {
			made = append(made, d.remove(path, index+1))
		}
	}
	rename := func(from, to string) {
		if e, done := d.rename(path, from, to); done {
			made = append(made, e)
		}
	}

	if kind := converted(entry).Type; kind != entry.Type {
		set("type", jsonc.Quote(kind))
	}
	if entry.IsRemote() {
		return made
	}
	rename("env", "environment")
	if !hostconfig.Is[string](entry.Command) {
		return made
	}
	c := containerAt(d.text, path)
	program := jsonc.Source(c.text, c.items[indexOf("command")].Value)
	if entry.Members["args"] == nil {
		set("command", "["+program+"]")
		return made
	}
	for indexOf("command") >= 0 {
		made = append(made, d.remove(path, indexOf("command")))
	}
	rename("args", "command")
	return append(made, d.add(append(slices.Clone(path), "command"), 0, program))
}
