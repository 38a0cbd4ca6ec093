package mcp

import (
	"context"
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

const (
	proxyName  = "mcp"
	statusName = "mcp-status"
	// maxNamed bounds the servers that the proxy's description names.
	maxNamed = 12
)

//go:embed tools.json
var toolsJSON []byte

// tools returns both tools. One that has nothing to do for these servers is dormant.
func (p *pool) tools(servers []*server) []handlers.Tool {
	var tools []handlers.Tool
	_ = json.Unmarshal(toolsJSON, &tools) // every test reads it
	proxy, status := &tools[0], &tools[1]

	names := proxiedNames(servers)
	if len(names) > maxNamed {
		names = append(names[:maxNamed], "more in "+statusName)
	}
	proxy.Description = strings.Replace(proxy.Description, "{servers}", strings.Join(names, ", "), 1)
	proxy.Run, proxy.Unwrap = onceAdopted(p, p.runProxy), onceAdopted(p, p.unwrap)
	proxy.Replaces, proxy.Wraps, proxy.Dormant = true, true, len(names) == 0
	proxy.Lost = p.handBackAll
	status.Run, status.Dormant = onceAdopted(p, p.runStatus), len(servers) == 0
	return tools
}

func proxiedNames(servers []*server) (names []string) {
	for _, s := range servers {
		if s.isProxied() {
			names = append(names, catalog.Alias(s.name))
		}
	}
	return names
}

type answer[Result any] = func(context.Context, handlers.Invocation) (Result, error)

// onceAdopted makes a call wait until the servers are known.
func onceAdopted[Result any](p *pool, run answer[Result]) answer[Result] {
	return func(ctx context.Context, call handlers.Invocation) (none Result, _ error) {
		select {
		case <-p.adopted:
			return run(ctx, call)
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}
