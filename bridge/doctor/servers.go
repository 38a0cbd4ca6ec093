package doctor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/opencode-tare/tare/handlers/hostconfig"
)

// The fixes quote nothing from an entry, whose variables have been filled in.
const (
	localForm  = `Write it as {"type": "local", "command": ["npx", "-y", "the-server"], "environment": {"KEY": "value"}}, with the arguments in "command".`
	remoteForm = `Write it as {"type": "remote", "url": "https://…", "headers": {"Name": "value"}}.`
)

// checkServers finds the MCP entries that a host refuses or drops. Other tools'
// forms, and slim-mcp's, are among them.
func (e *Exam) checkServers(files []hostconfig.File) {
	for _, file := range files {
		servers := file.Servers()
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			if level, effect, fix := judge(hostconfig.Members(servers[name]), e.Major); level != OK {
				e.Add("mcp-entry", level, fmt.Sprintf("%s: the MCP server %q %s.", file.Path, name, effect), fix)
			}
		}
	}
}

// judge returns what is wrong with an entry and how to write it.
func judge(entry map[string]json.RawMessage, major int) (level Level, effect, fix string) {
	fault, fix := faultOf(entry)
	switch {
	case fault == "" && (entry["args"] != nil || entry["env"] != nil):
		return Advice, `has "args" or "env", which OpenCode ignores`, fix
	case fault == "":
		return OK, "", ""
	case major != 2 && !fits[bool](entry["enabled"]):
		return Problem, fault + ", so OpenCode 1 refuses to start", fix
	case entry["type"] == nil && entry["command"] == nil && entry["url"] == nil:
		return OK, "", "" // it only adjusts a server from another file
	case string(entry["slim"]) == "true":
		return OK, "", "" // the host drops it, and Tare reads the file itself
	default:
		return Advice, fault + ", so OpenCode itself ignores it", fix
	}
}

func faultOf(entry map[string]json.RawMessage) (fault, fix string) {
	var kind string
	_ = json.Unmarshal(entry["type"], &kind) // any other value is no type
	fix = localForm
	if kind == "remote" || kind != "local" && entry["url"] != nil {
		fix = remoteForm
	}
	switch {
	case kind != "local" && kind != "remote":
		return `has no "type" of "local" or "remote"`, fix
	case kind == "local" && !fits[[]string](entry["command"]):
		return `has no list of strings as its "command"`, fix
	case kind == "remote" && !fits[string](entry["url"]):
		return `has no "url"`, fix
	}
	for _, key := range []string{"environment", "headers"} {
		if entry[key] != nil && !fits[map[string]string](entry[key]) {
			return fmt.Sprintf("has a value in %q that is not a string", key), fix
		}
	}
	return "", fix
}

func fits[T any](raw json.RawMessage) bool {
	var value *T
	return json.Unmarshal(raw, &value) == nil && value != nil
}
