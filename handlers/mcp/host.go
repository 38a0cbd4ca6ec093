package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// host has the services that only this feature uses. The loader's side of each is
// in js-loader/src/v*/mcp.js.
type host struct{ handlers.Host }

type serverParams struct {
	Server string `json:"server"`
}

// A hostState is what the host says of one of its servers.
type hostState struct {
	// Status is "connected", "pending", "disabled", "failed" or begins with "needs_".
	Status string `json:"status"`
	Error  string `json:"error"`
	// SignedIn says that a host which lends connections has a credential for it.
	SignedIn bool `json:"signedIn"`
}

func (h hostState) isConnected() bool { return h.Status == "connected" }
func (h hostState) needsLogin() bool  { return strings.HasPrefix(h.Status, "needs_") }

// isSettled holds once the host has tried to connect.
func (h hostState) isSettled() bool {
	return !slices.Contains([]string{"", "pending", "disabled"}, h.Status)
}

func (h host) state(ctx context.Context, server string) (state hostState, err error) {
	err = h.Host(ctx, "mcpState", serverParams{server}, &state)
	return state, err
}

// The next two are for a host that keeps tokens in a file.

func (h host) connect(ctx context.Context, server string) error {
	return h.Host(ctx, "mcpConnect", serverParams{server}, nil)
}

func (h host) disconnect(ctx context.Context, server string) error {
	return h.Host(ctx, "mcpDisconnect", serverParams{server}, nil)
}

// hostServers is the host's configuration at one moment.
type hostServers struct {
	Revision int `json:"revision"`
	// Servers are the entries as every plugin has left them. Removed names those that are
	// taken away afterwards, by a policy or a later plugin.
	Servers map[string]json.RawMessage `json:"servers"`
	Removed []string                   `json:"removed"`
	// Plugins is as in [handlers.Setup].
	Plugins []string `json:"plugins"`
}

// nextServers waits for a revision other than the given one. A host that listens only
// at its start has just one.
func (h host) nextServers(ctx context.Context, after int) (next hostServers, err error) {
	err = h.Host(ctx, "mcpServers", map[string]int{"after": after}, &next)
	return next, err
}

// An arrangement is all that Tare wants of a host that is reconfigured live.
type arrangement struct {
	handlers.Changes
	// StandIns are entries for the host to use in place of its own, by name.
	StandIns map[string]any `json:"standIns,omitempty"`
}

func (h host) arrange(ctx context.Context, wanted arrangement) error {
	return h.Host(ctx, "mcpApply", wanted, nil)
}

// The rest are for a host that lends its connections.

func (h host) tools(ctx context.Context, server string) (tools []catalog.Tool, err error) {
	err = h.Host(ctx, "mcpTools", serverParams{server}, &tools)
	return tools, err
}

// A hostResult is what came of a call over the host's connection.
type hostResult struct {
	// Unknown says that the host has no such tool now.
	Unknown bool `json:"unknown"`
	// Failure is the server's own error, or that of the connection.
	Failure *string `json:"failure"`
	// Content holds texts, and files as data URLs. Output is the structured content.
	Content []struct{ Text, Mime, URI string } `json:"content"`
	Output  json.RawMessage                    `json:"output"`
}

// call has the host call a tool. It applies the user's rules as it does, and an
// error is its refusal.
func (h host) call(ctx context.Context, handle, server, tool string, args json.RawMessage) (result hostResult, err error) {
	err = h.Host(ctx, "mcpCall", map[string]any{"handle": handle, "server": server, "tool": tool, "args": args}, &result)
	return result, err
}

// conventions are the names and defaults that one major gives MCP, and that a
// slim server must keep to.
type conventions struct {
	// callTimeout is the default, and progressRenews says that a report of
	// progress starts it afresh.
	callTimeout    time.Duration
	progressRenews bool
	// sessionKey is where a call's metadata names the session, if it does.
	sessionKey string
	// savesData says that data which no model can be shown goes to a file.
	savesData bool
	// howToLogIn is a format that takes the server's name.
	howToLogIn string

	// listTool and readTool are the host's own tools for resources. Each asks for
	// a permission, on "<resourcePrefix><server>:<uri>".
	listTool, readTool             string
	listPermission, readPermission string
	resourcePrefix                 string
	// listSuffix follows the server's name when all its resources are meant.
	listSuffix string
}

func conventionsOf(major int) conventions {
	if major >= 2 {
		return conventions{
			callTimeout: 12 * time.Hour,
			sessionKey:  "ai.opencode/sessionID",
			savesData:   true,
			howToLogIn:  "sign in to %s from /mcps",
			listTool:    "opencode_list_mcp_resources", listPermission: "opencode_list_mcp_resources",
			readTool: "opencode_read_mcp_resource", readPermission: "opencode_read_mcp_resource",
		}
	}
	return conventions{
		callTimeout: time.Minute, progressRenews: true,
		howToLogIn: "run: opencode mcp auth %s",
		listTool:   "list_mcp_resources", listPermission: "read",
		readTool: "read_mcp_resource", readPermission: "read",
		resourcePrefix: "mcp:", listSuffix: ":*",
	}
}
