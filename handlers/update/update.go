// Package update looks for a newer release.
package update

import "github.com/opencode-tare/tare/handlers"

// Feature describes the feature to the bridge.
var Feature = handlers.Feature{
	Name:    "update",
	Options: func() any { return &struct{}{} },
	Start:   func(handlers.Env, any) (handlers.Hooks, error) { return handlers.Hooks{}, nil },
}
