package mcp

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

// OAuth stays the host's. Tare only reads OpenCode 1's tokens, and never sees OpenCode 2's.

var (
	errLogin = errors.New("it needs a login")
	// errRenewLater means that the host must renew a login, which it cannot while it starts.
	errRenewLater    = errors.New("its login is being renewed; try again")
	errRenewalFailed = errors.New("its sign-in service failed to renew the login. That is an outage, and the login is still stored")
)

// A login is what OpenCode 1 has stored for a server. The zero value is none.
type login struct {
	Access  string `json:"accessToken"`
	Refresh string `json:"refreshToken"`
	// Expires is in Unix seconds, or 0.
	Expires float64 `json:"expiresAt"`
}

func (l login) expired() bool { return l.Expires > 0 && l.Expires < float64(time.Now().Unix()) }

func (l login) mark() string { return store.Key(l.Access)[:6] }

func (s *server) login() login {
	if !s.oauth || s.pool.can.LendConnections {
		return login{}
	}
	var stored map[string]struct {
		URL    string `json:"serverUrl"`
		Tokens login  `json:"tokens"`
	}
	raw, _ := os.ReadFile(filepath.Join(s.pool.env.HostData, "mcp-auth.json"))
	_ = json.Unmarshal(raw, &stored) // without the file there is no login
	if stored[s.name].URL != s.target.URL {
		return login{}
	}
	return stored[s.name].Tokens
}

func (s *server) loginHint() string { return fmt.Sprintf(s.pool.conventions.howToLogIn, plain(s.name)) }

// withLogin sends a request, and once more if it was refused for credentials
// that the host can replace: by lending its own connection, or by renewing the token.
func (s *server) withLogin(ctx context.Context, why occasion, send func() error) error {
	if !s.oauth {
		return send()
	}
	used := s.login()
	if mustRenewFirst := used.expired() && used.Refresh != ""; !mustRenewFirst {
		if err := send(); !errors.Is(err, client.ErrUnauthorized) {
			return err
		}
	}
	switch {
	case s.pool.can.LendConnections:
		s.update(func() { s.borrowed = true })
	case used.Refresh == "":
		return errLogin
	case why == atStart:
		return errRenewLater
	default:
		s.renew(ctx, used)
	}
	if err := send(); !errors.Is(err, client.ErrUnauthorized) {
		return err
	}
	// The host deletes a login that the service refuses, and keeps one that got no answer.
	if used.Refresh != "" && s.login() == used {
		return errRenewalFailed
	}
	return errLogin
}

// renew has OpenCode 1 connect for a moment, which makes it refresh the token.
func (s *server) renew(ctx context.Context, stale login) {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	if s.login() != stale {
		return // another call has seen to it
	}
	// The next request shows whether it worked.
	before, _ := s.pool.host.state(ctx, s.name)
	_ = s.pool.host.connect(ctx, s.name)
	if !before.isConnected() { // else the user has switched it on
		_ = s.pool.host.disconnect(context.WithoutCancel(ctx), s.name)
	}
}

// OpenCode 2 shows no plugin a server's login. So a server that needs one is
// borrowed: the host connects to it, its tools are kept out of each request, and
// the proxy has the host make the calls. It is still slim.

const (
	pollPause = 50 * time.Millisecond
	// toolsWait is how long the host may take to register a connected server's tools.
	toolsWait = 5 * time.Second
)

// loginLost finds the host's words for a login that ran out. Its status for the
// server stays "connected".
var loginLost = regexp.MustCompile(`^MCP tool ".*" on server ".*" failed: .*(?i:login|needs authentication|unauthorized|\b401\b)`)

// A loan is the host's own connection to a server.
type loan struct {
	host   host
	server string
	life   context.Context
	end    context.CancelFunc
}

// mustBorrow asks even about a server that takes anonymous calls, since it may
// answer them differently.
func (s *server) mustBorrow(ctx context.Context) bool {
	if !s.oauth || s.onlyTareRuns || !s.pool.can.LendConnections {
		return false
	}
	inHost, _ := s.pool.host.state(ctx, s.name) // without an answer, a 401 leads here again
	return inHost.SignedIn || s.snapshot().borrowed
}

func (s *server) borrow(ctx context.Context) (connection, error) {
	s.update(func() { s.borrowed = true })
	if err := s.pool.apply(ctx); err != nil {
		return nil, err
	}
	var inHost hostState
	err := poll(ctx, s.timeouts.Start+s.timeouts.List, func() (settled bool, err error) {
		inHost, err = s.pool.host.state(ctx, s.name)
		return inHost.isSettled(), err
	})
	switch {
	case err != nil:
		return nil, err
	case inHost.needsLogin():
		return nil, errLogin
	case !inHost.isConnected():
		return nil, errors.New(cmp.Or(inHost.Error, "OpenCode has not connected to it"))
	}
	life, end := context.WithCancel(ctx)
	return &loan{s.pool.host, s.name, life, end}, nil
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
	err := poll(ctx, toolsWait, func() (found bool, err error) {
		listed.Tools, err = l.host.tools(ctx, l.server)
		return len(listed.Tools) > 0, err
	})
	return &listed, err
}

func (l *loan) call(ctx context.Context, handle, tool string, args json.RawMessage) (client.Reply, error) {
	result, err := l.host.call(ctx, handle, l.server, tool, args)
	switch {
	case err != nil:
		return client.Reply{}, denial{err}
	case result.Unknown:
		return client.Reply{}, fmt.Errorf("OpenCode has lost its connection to %s; the user can check it in /mcps", plain(l.server))
	case result.Failure != nil && loginLost.MatchString(*result.Failure):
		return client.Reply{}, errLogin
	case result.Failure != nil:
		return client.Reply{Text: *result.Failure, Failed: true}, nil
	}
	var received mcp.CallToolResult
	_ = catalog.Decode(result.Output, &received.StructuredContent) // it may have none
	for _, part := range result.Content {
		if _, encoded, isFile := strings.Cut(part.URI, ";base64,"); isFile {
			data, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")) // the host has read it
			received.Content = append(received.Content, &mcp.ImageContent{MIMEType: part.Mime, Data: data})
		} else {
			received.Content = append(received.Content, &mcp.TextContent{Text: part.Text})
		}
	}
	return client.ReplyOf(&received, nil), nil
}

func (l *loan) Wait() error {
	<-l.life.Done()
	return client.ErrBroken
}

func (l *loan) Changes() <-chan struct{} { return nil }
func (l *loan) Retire()                  { l.end() }
func (l *loan) Close()                   { l.end() }
