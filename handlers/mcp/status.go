package mcp

import (
	"context"
	"fmt"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

type serverStatus struct {
	Name   string `json:"name"`
	State  state  `json:"state"`
	Tools  int    `json:"tools"`
	Detail string `json:"detail"`
	// RunByHost says that it has been handed back, whatever its State.
	RunByHost bool `json:"runByHost,omitempty"`
}

type status struct {
	Servers []serverStatus `json:"servers"`
}

// plain makes a name safe for one line of a message to the user. The model is shown
// a name's [catalog.Alias], which it can also call.
func plain(name string) string { return catalog.OneLine(catalog.Inert(name)) }

func (p *pool) status(rules handlers.Rules) status {
	all := status{Servers: []serverStatus{}}
	for _, s := range p.servers() {
		now := s.snapshot()
		line := serverStatus{Name: catalog.Alias(s.name), State: now.state, Detail: now.detail, RunByHost: now.runByHost}
		if now.catalog != nil {
			line.Tools = len(visibleTo(s.name, now.catalog, rules).Tools)
		}
		if now.runByHost && now.state != handedBack {
			line.Detail = "handed back to OpenCode; " + line.Detail
		}
		all.Servers = append(all.Servers, line)
	}
	return all
}

func (p *pool) report() {
	p.reporting.Lock()
	defer p.reporting.Unlock()
	p.env.Report.Status(p.status(nil))
}

func (p *pool) runStatus(ctx context.Context, call handlers.Invocation) (handlers.Result, error) {
	if name := call.NameOf(statusName); asksByName(call.Rules, name) {
		if err := p.host.Permit(ctx, call, name, "*"); err != nil {
			return handlers.Result{}, err
		}
	}
	p.noticeHostsSuccess(ctx)
	var lines []string
	for _, s := range p.status(call.Rules).Servers {
		line := fmt.Sprintf("%s [%s]", s.Name, s.State)
		if s.Tools > 0 {
			line += fmt.Sprintf(" %d tools", s.Tools)
		}
		if s.State == pending {
			s.Detail = "starts when called"
		}
		lines = append(lines, strings.TrimSuffix(line+": "+s.Detail, ": "))
	}
	return handlers.Result{Title: "MCP servers", Text: strings.Join(lines, "\n")}, nil
}
