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
//	discover.go, entry.go     which servers are slim, and how each is started
//	configure.go, pool.go     taking them from the host
//	server.go, connection.go  listing, starting and stopping one
//	proxy.go, call.go         a call, from the model's arguments to the result
//	handback.go               when the host gets a server back
package mcp

import (
	"context"
	"path/filepath"

	"github.com/opencode-tare/tare/handlers"
)

// Feature describes the feature to the bridge.
var Feature = handlers.Declare(handlers.Spec[options]{
	Name:        "mcp",
	Defaults:    defaultOptions,
	LegacyFiles: legacyFiles,
	Start:       start,
})

func start(env handlers.Env, options *options) (handlers.Hooks, error) {
	if !options.Enabled {
		return handlers.Hooks{}, nil
	}
	p := newPool(env, options)
	return handlers.Hooks{
		Configure: p.configure,
		Filters:   map[string]func(context.Context, handlers.Invocation, string) (string, error){"skill": p.filterSkill},
		Events: map[handlers.EventKind]func(context.Context, handlers.Event){
			handlers.StepEnded: p.noteEvent, handlers.Idle: p.noteEvent, handlers.Deleted: p.noteEvent,
		},
		Withheld: p.withheld,
		Close:    p.close,
	}, nil
}

// folderOf returns where catalogs and skills are kept.
func folderOf(place handlers.Place) string { return filepath.Join(place.State, "mcp") }
