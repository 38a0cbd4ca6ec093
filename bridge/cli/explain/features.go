package explain

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// features is what they report in the status file.
type features struct {
	Skills struct{ Hidden int }
	MCP    struct{ Servers []server }
	Update struct {
		Available     bool
		Latest, Steps string
	}
}

type server struct {
	Name, State, Detail string
	Tools               int
	RunByHost           bool
}

func featuresOf(status ledger.Status) (reported features) {
	raw, _ := json.Marshal(status.Features) // it was JSON before
	_ = json.Unmarshal(raw, &reported)      // what has another shape stays empty
	return reported
}

func (s server) standing() string { return either(s.State == "pending", "starts when called", s.State) }

// isRunByTare is true of the servers that Tare has disabled in the host, to run them itself.
func (s server) isRunByTare() bool {
	return s.State != "disabled" && s.State != "handed back" && !s.RunByHost
}

// writeServers writes those that Tare runs last, below a line that says why the host
// lists them as disabled.
func writeServers(p *report.Page, all []server, why string, describe func(server) string) {
	write := func(s server) {
		paint := p.Dim
		switch s.State {
		case "connected":
			paint = p.Good
		case "needs login", "handed back":
			paint = p.Warn
		case "error":
			paint = p.Bad
		}
		p.Line("%s%s %s", paint("• "), report.Plain(s.Name), p.Dim(report.Plain(describe(s))))
	}
	for _, s := range all {
		if !s.isRunByTare() {
			write(s)
		}
	}
	if slices.ContainsFunc(all, server.isRunByTare) {
		p.Remark(why)
	}
	for _, s := range all {
		if s.isRunByTare() {
			write(s)
		}
	}
}

// writeHead writes what the features have done to the tools, skills and servers.
func writeHead(p *report.Page, slimmed []string, reported features) {
	if len(slimmed)+reported.Skills.Hidden+len(reported.MCP.Servers) == 0 {
		return
	}
	p.Heading("Tools, skills and servers")
	if len(slimmed) > 0 {
		p.Remark("Shorter texts for " + report.Some(len(slimmed), "tool") + ": " + strings.Join(slimmed, ", "))
	}
	if reported.Skills.Hidden > 0 {
		p.Remark(report.Some(reported.Skills.Hidden, "skill") + ", which the model finds by searching")
	}
	writeServers(p, reported.MCP.Servers, `OpenCode lists these as "Disabled", because Tare runs them instead:`, func(s server) string {
		facts := []string{s.standing()}
		if s.Tools > 0 {
			facts = append(facts, report.Some(s.Tools, "tool"))
		}
		if s.Detail != "" {
			facts = append(facts, s.Detail)
		}
		return strings.Join(facts, ", ")
	})
}
