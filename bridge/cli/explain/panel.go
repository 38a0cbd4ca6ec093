package explain

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/prune"
)

// panelWidth is that of the narrower of the two hosts' sidebars, beside its scroll bar.
const panelWidth = 35

// panel is Tare's part of the sidebar. It is asked for at each change of the
// status, so it reads the host's storage only to price a cold cache.
func (w Window) panel() Screen {
	p := &report.Page{Style: true, Width: panelWidth}
	var screen Screen
	row := func(label, value string) {
		p.Line("%s", p.Dim(label+strings.Repeat(" ", max(p.Width-report.Width(label+value), 1))+value))
	}
	status, reported := w.Status, featuresOf(w.Status)

	release := either(reported.Update.Available, "  ⬆ "+reported.Update.Latest+" available", "")
	p.Line("%s %s%s", p.Bold("Tare"), p.Dim(report.Plain(status.Tare)), p.Warn(report.Plain(release)))
	if prune.IsPaused(w.Place, w.Session) {
		p.SayAfter("", p.Warn, "Pruning paused, see /tare")
	}
	if account := w.sessionStatus().Account; account.Requests > 0 {
		net := account.Net()
		tokens, money := shortCount(net.Tokens), either(account.Priced, "  "+report.Cents(net.Dollars), "")
		const label = "Tokens saved (est.)"
		p.Line("%s%s%s", label, p.Gain(float64(net.Tokens), fmt.Sprintf("%*s", p.Width-len(label+money), tokens)), p.Gain(net.Dollars, money))
		for _, feature := range bySaving(account) {
			if saved := account.Saved[feature].Tokens; saved != 0 {
				row("  "+report.Plain(ledger.FeatureLabel(feature)), shortCount(saved))
			}
		}
		row("Read from the cache", report.Share(account.Cached, account.Sent))
		switch next, known := w.outlook(w.load); {
		case !known:
		case next.warmFor > 0:
			left, changesIn := next.left()
			row("Cache stays warm for", left)
			screen.GoodFor = changesIn.Milliseconds() + 1
		case next.goingOn == "":
			p.Remark("The cache has expired")
		default:
			p.SayAfter("", p.Warn, "The cache has expired")
			row("  next message, about", next.goingOn)
			row("  in a new session", next.afresh)
		}
	}
	if status.Model != "" {
		row("Tools with shorter texts", report.Count(len(status.Slimmed)))
	}
	if reported.Skills.Hidden > 0 {
		row("Skills on demand", report.Count(reported.Skills.Hidden))
	}
	writeServers(p, reported.MCP.Servers, `Run by Tare, so "Disabled" above:`, server.standing)
	if len(status.Warnings) > 0 {
		p.Warning(report.Some(len(status.Warnings), "warning") + ", see /tare")
	}
	screen.Lines = linesOf(p)
	return screen
}

// shortCount keeps three digits: 999, 47.2k, 1.05M.
func shortCount(count int) string {
	size, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", float64(count)), 64) // rounded first, so that 999,900 is 1M
	units := []string{"", "k", "M", "B"}
	for math.Abs(size) >= 1000 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.3g%s", size, units[0])
}

func (w Window) notices() Screen {
	version := report.Plain(w.Status.Tare)
	screen := Screen{Greeting: &Notice{"Tare", version + " is on. /tare shows what it saves.", "success"}}
	if warnings := len(w.Status.Warnings); warnings > 0 {
		screen.Greeting = &Notice{"Tare", version + " is on, with " + report.Some(warnings, "warning") + ". See /tare.", "warning"}
	}
	if update := featuresOf(w.Status).Update; update.Available {
		screen.Release = &Notice{Title: releaseTitle(update.Latest), Message: "You have " + version + ". " + report.PlainLines(update.Steps)}
	}
	return screen
}

func releaseTitle(version string) string { return "Tare " + report.Plain(version) + " is available" }
