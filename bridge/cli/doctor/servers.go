package doctor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/opencode/mcpform"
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
			if level, effect, fix := judge(hostconfig.Members(servers[name]), e.Can()); level != OK {
				e.Add("mcp-entry", level, fmt.Sprintf("%s: the MCP server %q %s.", file.Path, name, effect), fix)
			}
		}
	}
}

// judge returns what is wrong with an entry and how to write it.
func judge(entry map[string]json.RawMessage, can handlers.Capabilities) (level Level, effect, fix string) {
	form := mcpform.Entry(entry)
	fault, fix := form.Fault(), localForm
	if form.IsRemote() {
		fix = remoteForm
	}
	switch {
	case fault == "" && (entry["args"] != nil || entry["env"] != nil):
		return Advice, `has "args" or "env", which OpenCode ignores`, fix
	case fault == "":
		return OK, "", ""
	case !can.SkipOddServers && form.StopsOpenCode1():
		return Problem, fault + ", so OpenCode 1 refuses to start", fix + " tare install rewrites the usual other forms, with --project in a project's file."
	case entry["type"] == nil && entry["command"] == nil && entry["url"] == nil:
		return OK, "", "" // it only adjusts a server from another file
	case string(entry["slim"]) == "true":
		return OK, "", "" // the host drops it, and Tare reads the file itself
	default:
		return Advice, fault + ", so OpenCode itself ignores it", fix
	}
}
