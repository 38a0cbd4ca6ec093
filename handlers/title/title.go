// Package title keeps other plugins' text out of title calls.
package title

import "github.com/opencode-tare/tare/handlers"

// Feature describes the feature to the bridge.
var Feature = handlers.Feature{
	Name:    "title",
	Options: func() any { return &struct{}{} },
	Start:   func(handlers.Env, any) (handlers.Hooks, error) { return handlers.Hooks{}, nil },
}
