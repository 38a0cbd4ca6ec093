package bridge

import (
	"context"
	"encoding/json"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/route"
)

// hostServices has the services that only the server uses, and fuller answers to
// some that features use too. The loader's side is in js-loader/src/v*/services.js.
type hostServices struct{ handlers.Host }

// A sessionInfo is what the host has stored about a session.
type sessionInfo struct {
	// Parent is set for a subagent's session.
	Parent string `json:"parent"`
	// Rules come after those of the agent, and so win over them.
	Rules handlers.Rules `json:"rules"`
}

func (h hostServices) session(ctx context.Context, id string) (info sessionInfo, err error) {
	err = h.Host(ctx, "session", map[string]string{"session": id}, &info)
	return info, err
}

// An agentListing is an agent with those of its options that bear on the cache.
type agentListing struct {
	handlers.Agent
	Options route.Options `json:"options"`
}

func (h hostServices) agentListings(ctx context.Context) (agents []agentListing, err error) {
	err = h.Host(ctx, "agents", nil, &agents)
	return agents, err
}

func (h hostServices) modelListings(ctx context.Context) (models []route.Listing, err error) {
	err = h.Host(ctx, "models", nil, &models)
	return models, err
}

// export returns a session as `opencode export` would. It is for a host that can
// ShowWholeSessions.
func (h hostServices) export(ctx context.Context, id string) (export json.RawMessage, err error) {
	err = h.Host(ctx, "export", map[string]string{"session": id}, &export)
	return export, err
}
