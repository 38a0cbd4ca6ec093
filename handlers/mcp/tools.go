package mcp

import (
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

const (
	proxyName  = "mcp"
	statusName = "mcp-status"
	// maxNamed bounds the servers that the proxy's description names.
	maxNamed = 12
)

//go:embed tools.json
var toolsJSON []byte

// tools returns the tools that have something to do for the servers, and with
// all set the others too, as dormant.
func (p *pool) tools(servers []*server, all bool) []handlers.Tool {
	var tools []handlers.Tool
	_ = json.Unmarshal(toolsJSON, &tools) // every test reads it
	proxy, status := &tools[0], &tools[1]

	var names []string
	for _, s := range servers {
		if s.held() {
			names = append(names, plain(s.name))
		}
	}
	if len(names) > maxNamed {
		names = append(names[:maxNamed], "more in "+statusName)
	}
	proxy.Description = strings.Replace(proxy.Description, "{servers}", strings.Join(names, ", "), 1)
	proxy.Run, proxy.Replaces, proxy.Dormant = p.onceAdopted(p.runProxy), true, len(names) == 0
	status.Run, status.Dormant = p.onceAdopted(p.runStatus), len(servers) == 0
	return slices.DeleteFunc(tools, func(tool handlers.Tool) bool { return tool.Dormant && !all })
}

type run = func(context.Context, handlers.Invocation) (handlers.Result, error)

func (p *pool) onceAdopted(tool run) run {
	return func(ctx context.Context, call handlers.Invocation) (handlers.Result, error) {
		select {
		case <-p.adopted:
			return tool(ctx, call)
		case <-ctx.Done():
			return handlers.Result{}, ctx.Err()
		}
	}
}
