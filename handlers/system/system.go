// Package system slims the system prompt and the tool texts.
package system

import "github.com/opencode-tare/tare/handlers"

// Feature describes the feature to the bridge.
var Feature = handlers.Feature{
	Name:    "system",
	Options: func() any { return &struct{}{} },
	Start:   func(handlers.Env, any) (handlers.Hooks, error) { return handlers.Hooks{}, nil },
}
