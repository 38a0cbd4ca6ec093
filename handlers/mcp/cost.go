package mcp

import (
	"fmt"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

const (
	// codeModeRoom is about how many tokens OpenCode 2's Code Mode catalog grows by
	// for all servers together, however many tools they have.
	codeModeRoom = 800
	// maxSummary is about how much of a tool's description is counted for that catalog.
	maxSummary = 120
)

// A cost is the tokens that a server adds to each request of the host's.
type cost struct {
	// own is what goes when the server does.
	own int
	// shared is what it would like of codeModeRoom. What it leaves, another server may fill.
	shared int
}

func costOf(server string, listed *catalog.Catalog, inCodeMode bool) cost {
	total := cost{own: tokens.Estimate(listed.Instructions)}
	for _, tool := range listed.Tools {
		if !inCodeMode {
			total.own += tokens.Estimate(catalog.JSON(handlers.Definition{Name: handlers.MCPToolName(server, tool.Name), Description: tool.Description, Schema: tool.Schema}))
		} else if total.shared < codeModeRoom {
			summary, _, _ := strings.Cut(tool.Description, "\n")
			total.shared += tokens.Estimate(fmt.Sprintf("  - tools.%s.%s: Promise<unknown> // %s\n", server, tool.Signature(), catalog.Shorten(summary, maxSummary)))
		}
	}
	return total
}

func (c cost) tokens() int { return c.own + min(c.shared, codeModeRoom) }

// withheld estimates what the host would have sent for the slim servers.
func (p *pool) withheld(request handlers.Request) int {
	isExcerpt := request.Kind != handlers.Main && !p.can.CompactInPlace
	if request.Kind == handlers.Title || len(request.Tools) == 0 || isExcerpt {
		return 0
	}
	var total cost
	for _, s := range p.servers() {
		now := s.snapshot()
		if now.catalog == nil || !s.isProxied() || now.isBroken() {
			continue
		}
		inCodeMode := p.can.CodeMode && !s.outsideCodeMode && !request.Rules.Hide("execute")
		one := costOf(s.name, visibleTo(s.name, now.catalog, request.Rules), inCodeMode)
		total = cost{total.own + one.own, total.shared + one.shared}
	}
	return total.tokens()
}
