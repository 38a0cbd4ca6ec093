package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// The fixes quote nothing from an entry, whose variables have been filled in.
const (
	localForm  = `Write it as {"type": "local", "command": ["npx", "-y", "the-server"], "environment": {"KEY": "value"}}, with the arguments in "command".`
	remoteForm = `Write it as {"type": "remote", "url": "https://…", "headers": {"Name": "value"}}.`
)

// checkEntries finds the MCP entries that a host refuses or drops. Other tools'
// forms, and slim-mcp's, are among them.
func (e *examination) checkEntries(files []hostconfig.File) {
	for _, file := range files {
		servers := file.Servers()
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			if level, effect, fix := judge(servers[name], e.can()); level != OK {
				e.add("mcp-entry", level, fmt.Sprintf("%s: the MCP server %q %s.", file.Path, name, effect), fix)
			}
		}
	}
}

// judge returns what is wrong with an entry and how to write it.
func judge(form hostconfig.Server, can handlers.Capabilities) (level Level, effect, fix string) {
	entry := form.Members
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
		return Problem, fault + ", so OpenCode 1 refuses to start", fix + " tare doctor --fix rewrites the usual other forms in your own files, and tare install --project those in a project's."
	case entry["type"] == nil && entry["command"] == nil && entry["url"] == nil:
		return OK, "", "" // it only adjusts a server from another file
	case string(entry["slim"]) == "true":
		return OK, "", "" // the host drops it, and Tare reads the file itself
	default:
		return Advice, fault + ", so OpenCode itself ignores it", fix
	}
}

// checkCosts says what each server costs, and advises making it slim only where that pays.
func (e *examination) checkCosts(ctx context.Context, measure bool) {
	options := config.Section[mcp.Options](e.options)
	inventory := mcp.NewInventory(e.place, e.host.Major, options)
	if measure {
		inventory.Measure(ctx, inventory.With(mcp.Unmeasured))
	}
	inTheWay := mcp.PluginsInTheWay(options, e.loaded)
	for _, server := range inventory.Servers {
		name := fmt.Sprintf("The MCP server %q", server.Server)
		size := fmt.Sprintf("%s, about %s tokens in every request", report.Some(server.Tools, "tool"), report.Count(server.Tokens))
		switch {
		case server.Problem != "":
			// The host may hold a login or variables that this command lacks.
			e.add("mcp-server", Advice, name+" was not measured. "+server.Problem, "If it fails in OpenCode too, correct or disable its entry.")
		case server.Verdict == mcp.Unmeasured:
		case server.Slim && len(inTheWay) > 0:
			e.add("mcp-server", Advice, fmt.Sprintf("%s is meant to be slim, but OpenCode runs it as usual, because %s loads before Tare: %s.", name, inTheWay[0], size),
				"List Tare first, or name that plugin in the option mcp.ignorePlugins if it need not see the server's calls.")
		case server.Slim:
			e.add("mcp-server", OK, fmt.Sprintf("%s is slim, so its tools are sent only when needed. Otherwise: %s.", name, size), "")
		case server.Verdict == mcp.Pays:
			e.slimmable = append(e.slimmable, server.Server)
			e.add("mcp-server", Advice, fmt.Sprintf("%s is not slim: %s%s. A slim server's tools are sent only when needed.", name, size, setup.OnHost(e.host.Major)),
				fmt.Sprintf("Run: tare doctor --fix (it adds %q to Tare's option mcp.servers)", server.Server))
		default:
			e.add("mcp-server", OK, fmt.Sprintf("%s is best left as it is, since %s: %s.", name, setup.WhyNotSlim(server.Verdict), size), "")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inventory.Unknown)) {
		fix := "If it is meant for other projects, nothing is wrong. Otherwise correct the name."
		if near := inventory.Unknown[name]; near != "" {
			fix = fmt.Sprintf("Did you mean %q? %s", near, fix)
		}
		e.add("mcp-server", Advice, fmt.Sprintf("The option mcp.servers names %q, but no config file of this project does.", name), fix)
	}
}
