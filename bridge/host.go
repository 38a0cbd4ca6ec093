package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sourcegraph/jsonrpc2"
	"golang.org/x/sync/singleflight"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// This file asks the host for what only it knows.

// lookups are the services that hooks wait for. The others may wait for the
// user or a model, and their doing so must not excuse a call that is stuck.
var lookups = []string{"session", "agents", "models", "skills"}

// A hostCaller calls the host's services through the loader.
type hostCaller struct {
	conn  *jsonrpc2.Conn
	pulse *pulse
	// listings are those under way, by service.
	listings singleflight.Group
}

// call is a handlers.Host.
func (h *hostCaller) call(ctx context.Context, service string, params, result any) error {
	if !slices.Contains(lookups, service) {
		return h.send(ctx, service, params, result)
	}
	defer h.pulse.awaitHost()()
	if params != nil {
		return h.send(ctx, service, params, result)
	}
	listing, err := h.list(ctx, service)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(listing, result)
}

// list lets hooks that want the same listing at once share one answer. A title
// call and a first step do, and each listing takes the host milliseconds.
func (h *hostCaller) list(ctx context.Context, service string) (json.RawMessage, error) {
	answer := h.listings.DoChan(service, func() (any, error) {
		// The first to ask may stop waiting before the others do.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hookLimit)
		defer cancel()
		var listing json.RawMessage
		err := h.send(ctx, service, nil, &listing)
		return listing, err
	})
	select {
	case shared := <-answer:
		listing, _ := shared.Val.(json.RawMessage)
		return listing, shared.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (h *hostCaller) send(ctx context.Context, service string, params, result any) error {
	err := h.conn.Call(ctx, service, params, result)
	if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return errors.New(refusal.Message)
	}
	return err
}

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

// transcripts returns the function behind Env.Transcript.
func transcripts(env handlers.Env) func(context.Context, string) (handlers.Transcript, error) {
	return func(ctx context.Context, id string) (handlers.Transcript, error) {
		session, err := storedSession(ctx, env, id)
		return handlers.Transcript{All: session.Messages, Current: session.History()}, err
	}
}

func storedSession(ctx context.Context, env handlers.Env, id string) (sessions.Session, error) {
	if !env.Can().ShowWholeSessions {
		return sessions.Load(env.Place, id)
	}
	var export json.RawMessage // in the form of `opencode export`
	if err := env.Host(ctx, "export", map[string]string{"session": id}, &export); err != nil {
		return sessions.Session{}, err
	}
	return sessions.Parse(export)
}

// storedOpening returns a new session's messages as the host has them, or nil. They
// tell the user's first prompt from what another plugin has put before it.
func (p *plugin) storedOpening(ctx context.Context, history handlers.History) []handlers.Message {
	isAnswered := slices.ContainsFunc(history.Messages, func(m handlers.Message) bool { return m.Role == handlers.Assistant })
	if isAnswered || history.Neighbours == handlers.NoNeighbours {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	stored, _ := p.transcript(ctx, history.Session) // the request's own will do
	return stored.Current
}
