package install

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/opencode/mcpform"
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
		at := slices.IndexFunc(plan.documents, func(d *document) bool { return d.real == follow(file.Path) })
		// Entries nested under "servers" are OpenCode 2's, which starts with any.
		flat, servers := hostconfig.Members(hostconfig.Members(file.JSON)["mcp"]), file.Servers()
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			entry := mcpform.Entry(hostconfig.Members(flat[name]))
			off[name] = entry.IsOff(off[name])
			if !bytes.Equal(flat[name], servers[name]) || !entry.StopsOpenCode1() {
				continue
			}
			if at >= 0 {
				plan.repairServer(plan.documents[at], name, entry, off[name])
			} else {
				plan.note("OpenCode 1 does not start with %s, where the MCP server %q %s. %s", file.Path, name, entry.Fault(), s.fixOutside(file.Path, "Correct it", ""))
			}
		}
	}
}

func (p *Plan) repairServer(d *document, name string, entry mcpform.Entry, off bool) {
	path := []string{"mcp", name}
	written := containerAt(d.text, path)
	switch {
	case written.value == nil || entry == nil || entry["enabled"] != nil:
		p.note("OpenCode 1 does not start with %s, where the MCP server %q %s. Correct it there.", d.path, name, entry.Fault())
	case !off && converted(entry).Fault() == "" && isWrittenOut(written):
		d.steps = append(d.steps, d.convert(path, entry))
		p.note("The MCP server %q in %s is rewritten in OpenCode's form, without which OpenCode 1 does not start.", name, d.path)
	default:
		member := fmt.Sprintf(`"enabled": %t`, !off)
		d.steps = append(d.steps, step{d.add(path, len(written.items), member)})
		p.note("The MCP server %q in %s %s. It gets %s, so that OpenCode 1 passes over the rest of it and starts.", name, d.path, entry.Fault(), member)
	}
}

// converted returns what convert would make of an entry.
func converted(entry mcpform.Entry) mcpform.Entry {
	result := maps.Clone(entry)
	if entry.IsRemote() {
		result["type"] = json.RawMessage(`"remote"`)
		return result
	}
	result["type"] = json.RawMessage(`"local"`)
	if result["environment"] == nil && entry["env"] != nil {
		result["environment"] = entry["env"]
	}
	switch program := mcpform.Is[string](entry["command"]); {
	case program && entry["args"] != nil:
		result["command"] = entry["args"]
	case program:
		result["command"] = json.RawMessage("[]")
	case entry["args"] != nil:
		delete(result, "command") // which of two lists is meant is anyone's guess
	}
	return result
}

// isWrittenOut is false if the command comes from a variable outside quotes, which no edit can reach.
func isWrittenOut(entry container) bool {
	return !slices.ContainsFunc(entry.items, func(item jsonc.Item) bool {
		return (item.Key == "command" || item.Key == "args") && item.Value.Value.Kind() == '0'
	})
}

// convert moves neither arguments nor variables, so that none is recorded: they may be keys.
func (d *document) convert(path []string, entry mcpform.Entry) (made step) {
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

	if kind := converted(entry).Type(); kind != entry.Type() {
		set("type", jsonc.Quote(kind))
	}
	if entry.IsRemote() {
		return made
	}
	rename("env", "environment")
	if !mcpform.Is[string](entry["command"]) {
		return made
	}
	c := containerAt(d.text, path)
	program := jsonc.Source(c.text, c.items[indexOf("command")].Value)
	if entry["args"] == nil {
		set("command", "["+program+"]")
		return made
	}
	for indexOf("command") >= 0 {
		made = append(made, d.remove(path, indexOf("command")))
	}
	rename("args", "command")
	return append(made, d.add(append(slices.Clone(path), "command"), 0, program))
}
