package mcp

import (
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/tokens"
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
	if request.Kind == handlers.Title || len(request.Tools) == 0 || p.env.Major == 1 && request.Kind != handlers.Main {
		return 0
	}
	total, inCodeMode := 0, 0
	for _, s := range p.all() {
		now := s.look()
		if now.catalog == nil || !s.held() || now.state == failed || now.state == needsLogin {
			continue
		}
		listed := allowed(s.name, now.catalog, request.Rules)
		total += tokens.Estimate(listed.Instructions)
		if p.env.Major == 1 || s.direct || request.Rules.Hide("execute") {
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
