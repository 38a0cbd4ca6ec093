package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

// This file is about servers that fail, and about giving them back to the host.

const (
	maxCause  = 500
	maxStderr = 600
)

func (s *server) secrets() secrets {
	login := s.login()
	return secretsOf(s.target, login.Access, login.Refresh)
}

// describe turns a failure into one line that is safe to show and to store.
func (s *server) describe(err error) string {
	secrets := s.secrets()
	clean := func(text string) string { return catalog.OneLine(catalog.Inert(secrets.fromMessage(text))) }
	detail := catalog.Shorten(clean(err.Error()), maxCause)
	if exit, ok := errors.AsType[*client.Exit](err); ok && strings.TrimSpace(exit.Stderr) != "" {
		stderr := clean(colourCode.ReplaceAllString(exit.Stderr, ""))
		detail += "; stderr ends: " + stderr[catalog.Boundary(stderr, max(0, len(stderr)-maxStderr)):]
	}
	return detail
}

// fail notes that the server cannot be used, and forgets its catalog, so that
// the next start tries it and hands it back. One that a start would wait for in
// vain, or could list without a login, is handed back untried.
func (s *server) fail(err error, slowly bool) {
	now, detail := failed, s.describe(err)
	if errors.Is(err, errLogin) {
		now, detail = needsLogin, s.loginHint()
	}
	s.pool.env.Log.Debug().Str("server", s.name).Str("detail", detail).Msg("a server failed")
	var kept record
	if s.pool.env.Major == 1 && (slowly || now == needsLogin && s.pool.started.Load()) {
		kept.HandBack = &handBack{State: now, Login: s.login().mark()}
	}
	s.keep(kept)
	s.update(func() { s.state, s.detail = now, detail })
}

// recovered notes a login that the user has made while the connection stayed up.
func (s *server) recovered() {
	if now := s.look(); now.state == needsLogin {
		s.keep(record{Catalog: now.catalog})
		s.update(func() { s.state, s.detail = connected, "" })
	}
}

func (s *server) keep(kept record) {
	kept.Manifest = manifest{Server: s.name, Written: time.Now().UTC().Truncate(time.Second), Tare: s.pool.env.Version}
	if err := s.cache.save(kept); err != nil {
		s.pool.env.Report.Warn(fmt.Sprintf("MCP servers will be started every time to list their tools, because %s cannot be written.", folderOf(s.pool.env.Place)))
	}
}

// handBack leaves the server to the host, unless the host cannot run it.
func (s *server) handBack(because string) {
	if s.foreign {
		return
	}
	s.update(func() { s.handedBack, s.borrowed = true, false })
	s.pool.env.Report.Warn(fmt.Sprintf("The MCP server %s is left to OpenCode, because %s.", plain(s.name), because))
}

// handBackIfFailed reports whether it did.
func (s *server) handBackIfFailed() bool {
	switch now := s.look(); {
	case now.handedBack:
		return false
	case now.state == failed:
		s.handBack("its tools could not be listed; see: tare doctor")
	case now.state == needsLogin && !now.borrowed: // a borrowed one is in the host's hands already
		s.handBack("it needs a login: " + s.loginHint())
	}
	return s.look().handedBack
}

// A hostState is what the host says of one of its servers.
type hostState struct {
	// Status is "connected", "pending", "disabled", "failed" or begins with "needs_".
	Status string `json:"status"`
	Error  string `json:"error"`
	// SignedIn says that OpenCode 2 has a credential for it.
	SignedIn bool `json:"signedIn"`
}

func (h hostState) needsLogin() bool { return strings.HasPrefix(h.Status, "needs_") }

func (s *server) hostState(ctx context.Context) (said hostState, err error) {
	err = s.pool.env.Host(ctx, "mcpState", map[string]string{"server": s.name}, &said)
	return said, err
}

// askHost brings the states of the servers that the host runs up to date.
func (p *pool) askHost(ctx context.Context) {
	for _, s := range p.all() {
		now := s.look()
		if !now.handedBack && (!now.borrowed || now.state != needsLogin || now.catalog != nil) {
			continue
		}
		said, err := s.hostState(ctx)
		if err != nil || said.Status != "connected" {
			continue
		}
		if now.onProbation {
			s.keep(record{})
		}
		s.update(func() {
			if s.onProbation = false; s.borrowed {
				s.state, s.detail = pending, ""
			} else if s.state != handedBack {
				s.state, s.detail = handedBack, "OpenCode has connected to it, and Tare tries again at the next start"
			}
		})
	}
}
