package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sourcegraph/jsonrpc2"
	"golang.org/x/sync/singleflight"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// This file calls the host. The loader's side is in js-loader/src/v*/services.js.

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

// transcript is Env.Transcript.
func (p *plugin) transcript(ctx context.Context, id string) (handlers.Transcript, error) {
	session, err := p.stored(ctx, id)
	return handlers.Transcript{All: session.Messages, Current: session.History()}, err
}

func (p *plugin) stored(ctx context.Context, id string) (sessions.Session, error) {
	if !p.env.Can().ShowWholeSessions {
		return sessions.Load(p.env.Place, id)
	}
	var export json.RawMessage // in the form of `opencode export`
	if err := p.env.Host(ctx, "export", map[string]string{"session": id}, &export); err != nil {
		return sessions.Session{}, err
	}
	return sessions.Parse(export)
}

// toast shows a warning, if there is a screen. Its caller has logged it.
func (p *plugin) toast(message string) {
	p.background(p.log, func(ctx context.Context) {
		_ = p.env.Host.Toast(ctx, handlers.Toast{Title: "Tare", Message: message, Variant: "warning"})
	})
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
