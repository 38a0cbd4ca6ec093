// Package skills loads skills on demand.
package skills

import "github.com/opencode-tare/tare/handlers"

// Feature describes the feature to the bridge.
var Feature = handlers.Feature{
	Name:    "skills",
	Options: func() any { return &struct{}{} },
	Start:   func(handlers.Env, any) (handlers.Hooks, error) { return handlers.Hooks{}, nil },
}
