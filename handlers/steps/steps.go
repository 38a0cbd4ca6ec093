// Package steps saves whole requests, by making it safe to send dependent calls in
// one reply, and keeps the cache through OpenCode 1's plan mode.
//
// Both must hold while the binary is down, so the loader does the work, and reads
// the option by itself: see order.js and v1/reminders.js. What is left here is to
// declare the option, to let the prompt promise the order when it holds, and to
// remove the reminders that the loader has long stopped using.
package steps

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// Feature describes the feature to the bridge.
var Feature = handlers.Declare(handlers.Spec[options]{
	Name:     "steps",
	Defaults: func() *options { return &options{Enabled: true} },
	Start:    start,
})

type options struct {
	Enabled bool `json:"enabled" doc:"Run the calls of one reply in the order given, and keep the cache through plan mode."`
}

func start(env handlers.Env, chosen *options) (handlers.Hooks, error) {
	if !chosen.Enabled {
		return handlers.Hooks{}, nil
	}
	// Forks share a reminder's file, so it cannot go with its session.
	env.Go(func(context.Context) { store.Sweep(filepath.Join(env.State, "reminders")) })
	return handlers.Hooks{Passive: true, System: func(_ context.Context, prompt *handlers.Prompt) error {
		prompt.CallsInOrder = !runsItsOwnCalls(prompt.Model.ModelRef)
		return nil
	}}, nil
}

// runsItsOwnCalls knows GitLab's workflow models, whose provider decides when a call
// runs. The loader has the same test.
func runsItsOwnCalls(model handlers.ModelRef) bool {
	return strings.HasPrefix(model.ID, "duo-workflow")
}
