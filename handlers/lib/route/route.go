// Package route is what Tare knows of a route: one model, reached through one
// provider. The features get it as a request's [handlers.Route]. It has three sources:
//
//   - [Of] judges by the host's [Listing] of the model and the user's [Settings].
//   - [CallIDs] judges by the ids that the provider has given its calls.
//   - A [Memory] finds out by trial which savings the route refuses.
//
// What a route's prompt cache costs, and how long it lasts, is in package cache.
package route

import (
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// Of returns what can be known of a route before any request.
func Of(model Listing, settings Settings) handlers.Route {
	return handlers.Route{
		CompactAt:     settings.compactAt(model.Model),
		BindsThinking: model.bindsThinking(),
		DropsThinking: model.dropsThinking(settings.Version, settings.Agent),
		Local:         model.IsLocal(),
		OwnPrompt:     model.Provider == claudeAgent,
		// Copilot has billed by tokens since June 2026. The plans that still count
		// requests come without prices.
		PerRequest: strings.Contains(model.Provider, "copilot") && model.Price.Input == 0,
	}
}
