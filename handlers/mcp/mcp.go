// Package mcp takes the MCP servers that are marked slim from the host, and
// offers them through one proxy tool and a skill each, so that their tools cost
// nothing until they are used.
//
// Apart from that saving, a slim server must behave as it would in the host: the
// same results, the same approvals, the same refusals. Where it cannot, it is
// handed back, and the host runs it as usual.
//
// To follow one server through its life, read in this order:
//
//	entry.go                  which servers are slim, and how each is started
//	configure.go, pool.go     taking them from the host
//	server.go, connection.go  listing, starting and stopping one
//	proxy.go, call.go         a call, from the model's arguments to the result
//	login.go                  a server that wants a login
//	handback.go               when the host gets a server back
//	cost.go, inventory.go     what a server costs, and whether it should be slim
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
)

// Feature describes the feature to the bridge.
var Feature = handlers.Declare(handlers.Spec[Options]{
	Name:        "mcp",
	Defaults:    defaultOptions,
	LegacyFiles: legacyFiles,
	Start:       start,
})

func start(env handlers.Env, options *Options) (handlers.Hooks, error) {
	if !options.Enabled {
		return handlers.Hooks{}, nil
	}
	p := newPool(env, options)
	hooks := handlers.Hooks{
		Configure: p.configure,
		Filters:   map[string]func(context.Context, handlers.Invocation, string) (string, error){"skill": p.filterSkill},
		Events: map[handlers.EventKind]func(context.Context, handlers.Event){
			handlers.StepEnded: p.noteEvent, handlers.Idle: p.noteEvent, handlers.Deleted: p.noteEvent,
		},
		Withheld: p.withheld,
		Close:    p.close,
	}
	if !p.can.ReconfigureLive {
		hooks.Define = p.reviewOnce
	}
	return hooks, nil
}

// folderOf returns where catalogs and skills are kept.
func folderOf(place handlers.Place) string { return filepath.Join(place.State, "mcp") }

// Options are the section "mcp" of the plugin's options.
type Options struct {
	Enabled bool      `json:"enabled" doc:"Send the tools of slim MCP servers only when the model needs them."`
	Servers selection `json:"servers" doc:"The servers to make slim, besides those marked \"slim\": true, as a list of names or \"all\"."`
	Lazy    bool      `json:"lazy-loading" doc:"Start a slim server at its first call. With false, every slim server starts with OpenCode and stays up."`
	Idle    interval  `json:"lazy-idle-shutdown-interval" doc:"Stop a slim server this long after the sessions that called it have stopped working, such as \"5m\", \"30s\" or a number of milliseconds. 0 never stops it."`

	IgnorePlugins selection `json:"ignorePlugins" doc:"The plugins that need not see a slim server's calls, as a list of names or \"all\". Any other that comes before Tare keeps every server from being slim."`
}

func defaultOptions() *Options {
	return &Options{Enabled: true, Servers: selection{}, Lazy: true, Idle: "1h", IgnorePlugins: selection{}}
}

// idleLimit is how long an unused server may run, or 0 for ever.
func (o *Options) idleLimit() time.Duration {
	if !o.Lazy {
		return 0
	}
	return o.Idle.duration()
}

func legacyFiles(place handlers.Place) []string {
	folders := []string{place.HostConfig}
	if named := os.Getenv("OPENCODE_CONFIG"); named != "" {
		folders = append(folders, filepath.Dir(named))
	}
	var files []string
	for _, folder := range slices.Compact(append(folders, place.Worktree, place.Directory)) {
		files = append(files, filepath.Join(folder, "slim-mcp-config.json"))
	}
	return files
}

// A selection is a list of names, or "all".
type selection []string

const everyServer = "all"

func (s *selection) UnmarshalJSON(raw []byte) error {
	var word string
	if json.Unmarshal(raw, &word) == nil && word == everyServer {
		*s = selection{everyServer}
	} else if json.Unmarshal(raw, (*[]string)(s)) != nil {
		return errors.New(`it must be "all" or a list of names, such as ["github"]`)
	}
	return nil
}

// includes decides whether a server is slim, given its own "slim" key if it has one.
func (s selection) includes(name string, marked *bool) bool {
	if marked != nil {
		return *marked || slices.Contains(s, name)
	}
	return slices.Contains(s, name) || slices.Contains(s, everyServer)
}

// An interval is a duration with a unit, or a number of milliseconds.
type interval string

func (i *interval) UnmarshalJSON(raw []byte) error {
	*i = interval(strings.Trim(string(raw), `"`))
	if i.duration() < 0 {
		return errors.New(`it must be a time such as "5m" or "30s", or a number of milliseconds`)
	}
	return nil
}

// duration is negative if the interval is not a valid one.
func (i interval) duration() time.Duration {
	text := strings.ReplaceAll(string(i), " ", "")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "ms"
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return -1
	}
	return duration
}
