package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

const (
	pollPause = 50 * time.Millisecond
	// toolsWait is how long the host may take to register a connected server's tools.
	toolsWait = 5 * time.Second
)

// loginLost finds the host's words for a login that ran out. Its status for the
// server stays "connected".
var loginLost = regexp.MustCompile(`^MCP tool ".*" on server ".*" failed: .*(?i:login|needs authentication|unauthorized|\b401\b)`)

// A loan is OpenCode 2's own connection to a server, used for its login.
type loan struct {
	host   handlers.Host
	server string
	life   context.Context
	end    context.CancelFunc
}

// needsHostConnection asks even about a server that takes anonymous calls,
// since it may answer them differently.
func (s *server) needsHostConnection(ctx context.Context) bool {
	if !s.oauth || s.foreign || s.pool.env.Major != 2 {
		return false
	}
	said, _ := s.hostState(ctx) // without an answer, a 401 leads here again
	return said.SignedIn || s.look().borrowed
}

func (s *server) borrow(ctx context.Context) (connection, error) {
	s.update(func() { s.borrowed = true })
	if err := s.pool.apply(ctx); err != nil {
		return nil, err
	}
	var said hostState
	err := poll(ctx, s.timeouts.Start+s.timeouts.List, func() (settled bool, err error) {
		said, err = s.hostState(ctx)
		return said.Status != "pending" && said.Status != "disabled", err
	})
	switch {
	case err != nil:
		return nil, err
	case said.needsLogin():
		return nil, errLogin
	case said.Status != "connected":
		return nil, errors.New(cmp.Or(said.Error, "OpenCode has not connected to it"))
	}
	life, end := context.WithCancel(ctx)
	return &loan{s.pool.env.Host, s.name, life, end}, nil
}

// poll asks until the answer is yes or the time is up.
func poll(ctx context.Context, limit time.Duration, ask func() (bool, error)) error {
	for deadline := time.Now().Add(limit); ; {
		if yes, err := ask(); yes || err != nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollPause):
		}
	}
}

// Catalog has only tools: the host itself offers the server's instructions and resources.
func (l *loan) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	var listed catalog.Catalog
	err := poll(ctx, toolsWait, func() (bool, error) {
		err := l.host(ctx, "mcpTools", map[string]string{"server": l.server}, &listed.Tools)
		return len(listed.Tools) > 0, err
	})
	return &listed, err
}

// call has the host call a tool, which applies the user's rules as it does.
func (l *loan) call(ctx context.Context, handle, tool string, args json.RawMessage) (reply client.Reply, err error) {
	err = l.host(ctx, "mcpCall", map[string]any{"handle": handle, "server": l.server, "tool": tool, "args": args}, &reply)
	if reply.Failed && loginLost.MatchString(reply.Text) {
		return reply, errLogin
	}
	return reply, err
}

func (l *loan) Wait() error {
	<-l.life.Done()
	return client.ErrBroken
}

func (l *loan) Close() { l.end() }
