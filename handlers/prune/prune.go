// Package prune hides old tool results.
package prune

import "github.com/opencode-tare/tare/handlers"

// Feature describes the feature to the bridge.
var Feature = handlers.Feature{
	Name:    "prune",
	Options: func() any { return &struct{}{} },
	Start:   func(handlers.Env, any) (handlers.Hooks, error) { return handlers.Hooks{}, nil },
}
