package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

const tokenPrefix = "vault-token-"

// A vault is an MCP server on loopback with its own authorization server.
type vault struct {
	*httptest.Server
	mu      sync.Mutex
	issued  int
	valid   string
	revoked bool
	// outage makes the token endpoint answer 503.
	outage atomic.Bool
	// askers are the user agents that asked for a token.
	askers []string
}

func newVault(t *testing.T) *vault {
	server := sdk.NewServer(&sdk.Implementation{Name: "vault", Version: "1"}, nil)
	for _, name := range []string{"open", "burn"} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: object{"type": "object"}}, func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name + " for " + request.Session.InitializeParams().ClientInfo.Name + "."}}}, nil
		})
	}
	tools := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	v, routes := &vault{}, http.NewServeMux()
	answer := func(pattern string, body func(*http.Request) object) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if pattern == "/token" && v.outage.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			reply := body(r)
			if reply["error"] != nil {
				w.WriteHeader(http.StatusBadRequest)
			}
			_ = json.NewEncoder(w).Encode(reply) // the client reports a lost reply
		})
	}
	answer("/.well-known/oauth-protected-resource/mcp", func(*http.Request) object {
		return object{"resource": v.URL + "/mcp", "authorization_servers": []string{v.URL}}
	})
	answer("/.well-known/oauth-authorization-server", func(*http.Request) object {
		return object{
			"issuer": v.URL, "authorization_endpoint": v.URL + "/authorize", "token_endpoint": v.URL + "/token", "registration_endpoint": v.URL + "/register",
			"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		}
	})
	answer("/register", func(r *http.Request) (client object) {
		_ = json.NewDecoder(r.Body).Decode(&client) // the hosts send an object
		client["client_id"] = "client"
		return client
	})
	answer("/token", v.issue)
	routes.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=granted&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
	routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		v.mu.Lock()
		admitted := v.valid != "" && r.Header.Get("Authorization") == "Bearer "+v.valid
		v.mu.Unlock()
		if !admitted {
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+v.URL+`/.well-known/oauth-protected-resource/mcp"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	})
	v.Server = httptest.NewServer(routes)
	t.Cleanup(v.Close)
	return v
}

func (v *vault) issue(r *http.Request) object {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.askers = append(v.askers, r.UserAgent())
	if v.revoked {
		return object{"error": "invalid_grant"}
	}
	v.issued++
	v.valid = fmt.Sprint(tokenPrefix, v.issued)
	return object{"access_token": v.valid, "refresh_token": v.valid + "-refresh", "token_type": "Bearer", "expires_in": 3600}
}

func (v *vault) expire(revoke bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.valid, v.revoked = "", revoke
}

// signIn goes through the host's own flow, as its browser.
func signIn(t *testing.T, h *host.Host, s *host.Server) {
	var started struct{ AuthorizationURL, URL string }
	if h.Version.Major == 1 {
		s.Call("POST", "/mcp/vault/auth", nil, &started)
		s.Call("POST", "/mcp/vault/auth/callback", object{"code": "granted"}, nil)
		return
	}
	var servers []struct{ IntegrationID string }
	s.Call("GET", "/api/mcp", nil, &servers)
	id := servers[0].IntegrationID
	s.Call("POST", "/api/integration/"+id+"/connect/oauth", object{"methodID": id}, &started)
	response, err := http.Get(started.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

func (shared sharedHost) oauth(t *testing.T) {
	v := newVault(t)
	h, s := shared.open(t, host.Options{Tare: object{"debug": true}, Config: object{
		"mcp":        object{"vault": object{"type": "remote", "url": v.URL + "/mcp", "slim": true, "oauth": object{"redirectUri": "http://127.0.0.1:" + host.FreePort(t) + "/callback"}}},
		"permission": object{"vault_burn": "deny"},
	}})
	hint := map[int]string{1: "opencode mcp auth vault", 2: "/mcps"}[h.Version.Major]
	s.Run("", "go", model.Do(list("vault")))
	awaitNative(t, h, s, "vault", "needs_auth")
	play(t, s, exchange{call: status, has: has("vault [needs login]", hint)})
	signIn(t, h, s)
	awaitNative(t, h, s, "vault", "connected")

	s.Restart()
	open := exchange{call: call("vault", "open", nil), has: has("open for opencode-tare.")}
	if h.Version.Major == 2 {
		open.has, open.lacks = has("open for "), has("tare")
	}
	play(t, s, open,
		exchange{waits: true, call: h.Skill("mcp-vault"), has: has("open()"), lacks: has("burn")},
		exchange{call: call("vault", "burn", nil), fails: true},
	)
	v.expire(false)
	if h.Version.Major == 1 { // on OpenCode 2 the connection is the host's, and so are the words
		v.outage.Store(true)
		play(t, s, exchange{call: open.call, fails: true, has: has("outage"), lacks: has(hint)})
		v.outage.Store(false)
	}
	if renewed := play(t, s, open); renewed.Last().Tool("vault_open") != nil || strings.Contains(renewed.Last().SystemText(), "vault.open") {
		t.Error("the host offers the server's tools")
	}
	v.expire(true)
	play(t, s, exchange{call: open.call, fails: true, has: has(hint)})

	if h.Version.Major == 1 {
		s.Restart()
		awaitNative(t, h, s, "vault", "needs_auth")
	}
	if v.issued != 2 || slices.ContainsFunc(v.askers, func(agent string) bool { return strings.HasPrefix(agent, "Go-") }) {
		t.Errorf("%d tokens were issued, at the request of %v", v.issued, v.askers)
	}
	assertKeptSecret(t, h, tokenPrefix)
}
