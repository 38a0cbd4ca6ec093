package mcp

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// A state is a server's, as the user and the model are told it.
type state string

const (
	connected  state = "connected"
	pending    state = "pending" // not started yet, or idle
	disabled   state = "disabled"
	needsLogin state = "needs login"
	failed     state = "error"
	handedBack state = "handed back"
)

type serverStatus struct {
	Name   string `json:"name"`
	State  state  `json:"state"`
	Tools  int    `json:"tools"`
	Detail string `json:"detail"`
}

type status struct {
	Servers []serverStatus `json:"servers"`
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// plain makes a name from a config file safe for one line.
func plain(name string) string { return catalog.OneLine(catalog.Inert(name)) }

func (p *pool) status(rules handlers.Rules) status {
	all := status{Servers: []serverStatus{}}
	for _, s := range p.all() {
		now := s.look()
		line := serverStatus{Name: plain(s.name), State: now.state, Detail: now.detail}
		if now.catalog != nil {
			line.Tools = len(allowed(s.name, now.catalog, rules).Tools)
		}
		if now.handedBack && now.state != handedBack {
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
	if err := p.askIfNamed(ctx, call, statusName); err != nil {
		return handlers.Result{}, err
	}
	p.askHost(ctx)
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
