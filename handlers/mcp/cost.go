package mcp

import (
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// codeModeRoom is about how many tokens OpenCode 2's Code Mode catalog grows by
// for all servers together, however many tools they have.
const codeModeRoom = 800

// costOf estimates the tokens of a catalog's tools when they are sent whole.
func costOf(server string, listed *catalog.Catalog) int {
	total := 0
	for _, tool := range listed.Tools {
		total += tokens.Estimate(catalog.JSON(handlers.Definition{Name: handlers.MCPToolName(server, tool.Name), Description: tool.Description, Schema: tool.Schema}))
	}
	return total
}

// withheld estimates what the host would have sent for the slim servers.
func (p *pool) withheld(request handlers.Request) int {
	isExcerpt := request.Kind != handlers.Main && !p.can.CompactInPlace
	if request.Kind == handlers.Title || len(request.Tools) == 0 || isExcerpt {
		return 0
	}
	total, inCodeMode := 0, 0
	for _, s := range p.servers() {
		now := s.snapshot()
		if now.catalog == nil || !s.isProxied() || now.isBroken() {
			continue
		}
		listed := visibleTo(s.name, now.catalog, request.Rules)
		total += tokens.Estimate(listed.Instructions)
		if !p.can.CodeMode || s.outsideCodeMode || request.Rules.Hide("execute") {
			total += costOf(s.name, listed)
			continue
		}
		for _, tool := range listed.Tools {
			if inCodeMode < codeModeRoom {
				inCodeMode += tokens.Estimate(tool.Signature())
			}
		}
	}
	return total + min(inCodeMode, codeModeRoom)
}
