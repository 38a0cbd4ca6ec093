package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/store"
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
