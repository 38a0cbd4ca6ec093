package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sourcegraph/jsonrpc2"
	"golang.org/x/sync/singleflight"
)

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
