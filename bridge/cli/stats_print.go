package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

const (
	// shownDays and shownRows keep the tables short. The JSON has every row.
	shownDays, shownRows = 14, 8
	// The columns and the bars fill a terminal of 80.
	nameWidth, columnsWidth, statsWidth = 30, 70, 80
	statsRow                            = "%-32s %14s %14s %5s"
)

type statsPrinter struct {
	w     io.Writer
	style report.Style
	// priced says that some model had a price. Otherwise all figures are tokens.
	priced bool
	// barWidth is the room that the columns leave.
	barWidth int
}

func printStats(w io.Writer, style report.Style, width int, stats ledger.Stats, subjectOf func(session string) string) {
	if len(stats.Days) == 0 {
		fmt.Fprintln(w, "Nothing is recorded. If OpenCode has run with Tare in that time and place, run: tare doctor")
		return
	}
	p := statsPrinter{w, style, stats.Priced, max(min(width, statsWidth)-columnsWidth, 0)}
	p.headline(stats.Total)

	dates := slices.Sorted(maps.Keys(stats.ByDay))
	p.accounts("By day", stats.ByDay, dates[max(len(dates)-shownDays, 0):], keepEnd)
	p.accounts("By project", stats.ByProject, dearest(stats.ByProject), keepEnd)
	p.accounts("By model", stats.ByModel, dearest(stats.ByModel), keepEnd)
	p.accounts("By session", stats.BySession, dearest(stats.BySession), func(id string) string {
		if subject := subjectOf(id); subject != "" {
			return id + "\n    " + report.Plain(subject)
		}
		return id
	})
	p.features(stats.Features)
	p.misses(stats.Total.Misses)
}

func (p statsPrinter) headline(total ledger.Account) {
	spent, saved := report.Count(total.Spent.Tokens)+" tokens", report.Count(total.Net().Tokens)+" tokens"
	whole := "all tokens"
	if p.priced {
		spent, saved, whole = report.Dollars(total.Spent.Dollars), saved+", "+report.Dollars(total.Net().Dollars), "the whole bill"
	}
	fmt.Fprintln(p.w, p.style.Bold("Saved "+saved), p.style.Dim("(net, estimated)"))
	if share := shareOf(total); share != "" {
		fmt.Fprintf(p.w, "Spent %s, output included. The saving is %s of %s.\n", spent, share, whole)
	}
	fmt.Fprintf(p.w, "%s sent %s tokens, %.0f%% of them read from a cache.\n",
		report.Some(total.Requests, "request"), report.Count(total.Sent), 100*float64(total.Cached)/float64(max(total.Sent, 1)))
	if calls := total.Analysis; calls.Requests > 0 {
		fmt.Fprintf(p.w, "Tare's analysis cost %s in %s, which the figures above include.\n",
			amountOf(calls.Tokens, calls.Dollars, calls.Dollars > 0, " tokens"), report.Some(calls.Requests, "call"))
	}
	if uncosted := total.Requests - total.Stock.Requests; uncosted > 0 {
		fmt.Fprintln(p.w, p.style.Dim(fmt.Sprintf("* Spending and shares leave out %s from a release that kept no costs.", report.Some(uncosted, "request"))))
	}
}

// accounts prints the named rows. A label's second line goes below its row.
func (p statsPrinter) accounts(title string, rows map[string]ledger.Account, names []string, label func(string) string) {
	if len(names) == 0 {
		return
	}
	if len(names) < len(rows) {
		title = fmt.Sprintf("%s, %d of %d", title, len(names), len(rows))
	}
	spentTitle, savedTitle, unit := "Tokens spent", "Tokens saved", ""
	if p.priced {
		spentTitle, savedTitle, unit = "Spent", "Saved", " tok"
	}
	p.heading(title, spentTitle, savedTitle, "Share")

	full := 0.0
	for _, name := range names {
		full = max(full, math.Abs(p.weight(rows[name].Net())))
	}
	for _, name := range names {
		row := rows[name]
		spent := amountOf(row.Spent.Tokens, row.Spent.Dollars, row.Priced, unit)
		if row.Requests > row.Stock.Requests {
			spent = "*" + spent
		}
		first, second, twoLines := strings.Cut(label(report.Plain(name)), "\n")
		p.row(first, spent, amountOf(row.Net().Tokens, row.Net().Dollars, row.Priced, unit), shareOf(row), p.bar(row.Net(), full))
		if twoLines {
			fmt.Fprintln(p.w, p.style.Dim(second))
		}
	}
}

func (p statsPrinter) features(saved map[string]ledger.Saving) {
	p.heading("By feature", "Tokens saved", p.ifPriced("Saved"), "")
	full := 0.0
	for _, saving := range saved {
		full = max(full, math.Abs(p.weight(saving)))
	}
	for _, name := range ranked(saved, func(s ledger.Saving) (float64, int) { return s.Dollars, s.Tokens }) {
		p.row(report.Plain(name), report.Count(saved[name].Tokens), p.ifPriced(report.Dollars(saved[name].Dollars)), "", p.bar(saved[name], full))
	}
}

func (p statsPrinter) misses(misses map[ledger.Cause]ledger.Tally) {
	if len(misses) == 0 {
		return
	}
	p.heading("Cache misses, because of", "Tokens", p.ifPriced("Cost"), "Times")
	for _, cause := range ranked(misses, func(t ledger.Tally) (float64, int) { return t.Dollars, t.Tokens }) {
		missed := misses[cause]
		p.row(report.Plain(cause.Label()), report.Count(missed.Tokens), p.ifPriced(report.Dollars(missed.Dollars)), report.Count(missed.Requests), "")
	}
}

func (p statsPrinter) heading(title, first, second, third string) {
	fmt.Fprintf(p.w, "\n%s\n", p.style.Bold(strings.TrimSpace(fmt.Sprintf(statsRow, title, first, second, third))))
}

func (p statsPrinter) row(name, first, second, third, bar string) {
	fmt.Fprintln(p.w, strings.TrimRight(fmt.Sprintf(statsRow+"  %s", "  "+name, first, second, third, bar), " "))
}

func (p statsPrinter) ifPriced(text string) string {
	if p.priced {
		return text
	}
	return ""
}

// weight is what a bar measures.
func (p statsPrinter) weight(saving ledger.Saving) float64 {
	if p.priced {
		return saving.Dollars
	}
	return float64(saving.Tokens)
}

func (p statsPrinter) bar(saving ledger.Saving, full float64) string {
	bar := report.Bar(p.weight(saving), full, p.barWidth)
	if p.weight(saving) < 0 {
		// Without colour, a loss must not look like a saving.
		return p.style.Bad(strings.ReplaceAll(bar, "█", "░"))
	}
	return p.style.Good(bar)
}

// amountOf writes money, or tokens with their unit for a model without prices.
func amountOf(tokens int, dollars float64, priced bool, unit string) string {
	if priced {
		return report.Dollars(dollars)
	}
	return report.Count(tokens) + unit
}

func shareOf(account ledger.Account) string {
	if share, known := account.Share(); known {
		return fmt.Sprint(int(math.Round(100*share)), "%")
	}
	return ""
}

// dearest names the rows that spent most.
func dearest(rows map[string]ledger.Account) []string {
	names := ranked(rows, func(a ledger.Account) (float64, int) { return a.Spent.Dollars, cmp.Or(a.Spent.Tokens, a.Sent) })
	return names[:min(len(names), shownRows)]
}

// ranked orders names by money, and then by tokens.
func ranked[Name cmp.Ordered, Row any](rows map[Name]Row, size func(Row) (dollars float64, tokens int)) []Name {
	return slices.SortedFunc(maps.Keys(rows), func(a, b Name) int {
		aDollars, aTokens := size(rows[a])
		bDollars, bTokens := size(rows[b])
		return cmp.Or(cmp.Compare(bDollars, aDollars), cmp.Compare(bTokens, aTokens), cmp.Compare(a, b))
	})
}

// keepEnd fits a name to its column. A path or a model is told by its end.
func keepEnd(name string) string {
	if letters := []rune(name); len(letters) > nameWidth {
		return "…" + string(letters[len(letters)-nameWidth+1:])
	}
	return name
}
