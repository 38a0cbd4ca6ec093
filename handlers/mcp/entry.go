package mcp

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// startTimeout is the hosts' own default.
const startTimeout = 30 * time.Second

// An entry is one server's configuration, whatever form it was written in.
type entry struct {
	target   client.Target
	timeouts client.Timeouts
	disabled bool
	// oauth says that the host may sign in to it.
	oauth bool
	// outsideCodeMode says that even a host with Code Mode would send its tools whole.
	outsideCodeMode bool
	// onlyTareRuns says that it is written in a form which the host cannot run.
	onlyTareRuns bool
	// fault says why nobody can run it.
	fault string
}

// A setting is what an entry's meaning depends on.
type setting struct {
	major     int
	directory string
	// callTimeout is OpenCode 1's default in milliseconds, or 0.
	callTimeout int
}

// slimAmong returns the entries of the servers that are slim.
func slimAmong(servers map[string]hostconfig.Server, chosen selection, in setting) map[string]entry {
	entries := map[string]entry{}
	for name, w := range servers {
		if w.Locates() && chosen.includes(name, w.Slim) {
			entries[name] = entryOf(w, in)
		}
	}
	return entries
}

func entryOf(w hostconfig.Server, in setting) entry {
	e := entry{
		timeouts:        timeoutsOf(w, in),
		disabled:        w.IsOff(false),
		outsideCodeMode: w.CodeMode != nil && !*w.CodeMode,
		onlyTareRuns:    w.IsInForeignForm(),
		fault:           w.Mistyped,
	}
	e.target.Negotiate = w.Protocol != "" && w.Protocol != "legacy"
	if w.URL != "" && w.Type != "local" {
		e.target.URL, e.target.Headers, e.oauth = w.URL, w.Headers, w.MayUseOAuth()
		if handlers.CapabilitiesOf(in.major).CodeMode && !e.outsideCodeMode {
			e.target.PreferredURL = withoutOwnCodeMode(w.URL)
		}
		return e
	}

	command := w.Program()
	if len(command) == 0 || command[0] == "" {
		e.fault = cmp.Or(e.fault, `its configuration needs a "command" or a "url"`)
		return e
	}
	e.target.Command, e.target.Folder = append(command, w.Args...), w.Cwd
	if !filepath.IsAbs(w.Cwd) {
		e.target.Folder = filepath.Join(in.directory, w.Cwd)
	}
	e.target.Env = map[string]string{}
	if command[0] == "opencode" { // the hosts let their own binary stand in for Bun
		e.target.Env["BUN_BE_BUN"] = "1"
	}
	maps.Copy(e.target.Env, w.Env)
	maps.Copy(e.target.Env, w.Environment)
	return e
}

// takesNoCodeModeParam matches the hosts to which OpenCode 2 does not send it.
var takesNoCodeModeParam = regexp.MustCompile(`^(localhost|::1|127(\.\d+){3})$|\.googleapis\.com$|(^|\.)zohomcp\.[a-z.]+$`)

// withoutOwnCodeMode returns the address that OpenCode 2 tries first, or "". Some
// servers hide their tools behind a code mode of their own, unless it is turned off.
func withoutOwnCodeMode(written string) string {
	address, err := url.Parse(written)
	if err != nil || address.Query().Has("codemode") || takesNoCodeModeParam.MatchString(strings.ToLower(address.Hostname())) {
		return ""
	}
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&codemode=false", "&")
	return address.String()
}

func timeoutsOf(w hostconfig.Server, in setting) client.Timeouts {
	const longest = 1 << 40
	millis := func(n int) time.Duration { return time.Duration(min(max(n, 0), longest)) * time.Millisecond }
	given, usual := w.Timeouts(), conventionsOf(in.major)
	return client.Timeouts{
		Start:    cmp.Or(millis(given.Startup), startTimeout),
		List:     cmp.Or(millis(given.Catalog), startTimeout),
		Call:     cmp.Or(millis(given.Execution), millis(in.callTimeout), usual.callTimeout),
		Progress: usual.progressRenews,
	}
}
