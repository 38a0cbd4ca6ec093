package stats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// shownDays and shownRows keep the tables short. The JSON has every row.
const shownDays, shownRows = 14, 8

// WeightedRemark is made by a replay too.
const WeightedRemark = "Models without a price, as under a subscription, are counted in weighted tokens: " +
	"plain input counts 1, cached input a fraction of that, and output several times as much."

// A unit is one of the two that are never added up: billed dollars, and weighted tokens.
type unit struct {
	title, spentTitle, savedTitle string
	of                            func(ledger.Cost) float64
	write                         func(float64) string
	turns                         func(Turns) (count int, spent float64)
}

var (
	dollars = unit{
		"Billed", "Spent", "Saved", func(c ledger.Cost) float64 { return c.Dollars }, report.Cents,
		func(t Turns) (int, float64) { return t.Billed, t.Dollars },
	}
	weighted = unit{
		"Weighted tokens", "Tokens used", "Tokens saved", func(c ledger.Cost) float64 { return float64(c.Weighted) },
		func(count float64) string { return report.Count(round(count)) },
		func(t Turns) (int, float64) { return t.Unpriced, float64(t.Weighted) },
	}
)

// cell is empty for nothing, since most rows have only one unit.
func (u unit) cell(amount float64) string {
	if amount == 0 {
		return ""
	}
	return u.write(amount)
}

// share is the part of what the bill would have been that was saved.
func (u unit) share(spent, saving ledger.Cost) string {
	if saved := u.of(saving); saved != 0 && u.of(spent) > 0 && u.of(spent)+saved > 0 {
		return report.Percent(saved / (u.of(spent) + saved))
	}
	return ""
}

type screen struct {
	*report.Page
	Report
	units []unit
}

// write lays the report out, with the answer at the top.
func (r Report) write(page *report.Page) {
	s := screen{Page: page, Report: r}
	for _, u := range []unit{dollars, weighted} {
		if u.of(r.All.Total.Cost) != 0 || u.of(r.All.Month.SoFar.Cost) != 0 || u.of(r.Total.Net()) != 0 {
			s.units = append(s.units, u)
		}
	}
	if len(s.units) == 0 && len(r.Days) == 0 {
		page.Say("Nothing is recorded for that time and place. If OpenCode has been used there, run: tare doctor")
		return
	}
	s.answer()
	s.savings()
	dates := namesIn(r.All.ByDay, r.ByDay)
	s.rows("By day", r.All.ByDay, r.ByDay, dates[max(len(dates)-shownDays, 0):], nil)
	s.rows("By project", r.All.ByProject, r.ByProject, dearest(r.All.ByProject, r.ByProject), nil)
	s.rows("By model", r.All.ByModel, r.ByModel, dearest(r.All.ByModel, r.ByModel), nil)
	s.rows("By session", r.All.BySession, r.BySession, dearest(r.All.BySession, r.BySession), r.titles)
	s.misses()
}

// row has a label, and a cell for each unit.
func (s screen) row(label string, cell func(unit) string) []string {
	row := []string{label}
	for _, u := range s.units {
		row = append(row, cell(u))
	}
	return row
}

// table takes its heading as the first row.
func (s screen) table(rows ...[]string) { s.Section("*"+strings.Repeat("r", len(rows[0])-1), rows...) }

func (s screen) answer() {
	all := s.All
	start, _ := time.Parse(time.DateOnly, all.Month.Start)
	amount := func(label string, spent ledger.Tally) []string {
		return s.row("  "+label, func(u unit) string { return u.write(u.of(spent.Cost)) })
	}
	rows := [][]string{
		s.row("What you spend in OpenCode", func(u unit) string { return u.title }),
		amount(start.Month().String()+" so far", all.Month.SoFar),
		amount("All of "+start.Month().String()+", at the pace of "+lastDays(all.Month.PaceDays), all.Month.Forecast),
		amount(either(s.since == "", "All that is recorded", "Since "+s.since), all.Total),
	}
	if s.Warming.Requests > 0 {
		rows = append(rows, amount("  Plus warming (estimated)", s.Warming))
	}
	compared := 0
	for i, turns := range []Turns{all.BeforeTare, all.WithTare} {
		var counts []string // each column has turns of its own
		for _, u := range s.units {
			if count, _ := u.turns(turns); count > 0 {
				counts = append(counts, report.Count(count))
			}
		}
		if len(counts) > 0 {
			label := fmt.Sprintf("  A turn %s Tare (mean of %s)", either(i == 0, either(len(s.Days) > 0 || all.WithTare != Turns{}, "before", "without"), "with"), strings.Join(counts, " and "))
			compared, rows = compared+1, append(rows, s.row(label, func(u unit) string {
				count, spent := u.turns(turns)
				return either(count > 0, u.write(spent/float64(max(count, 1))), "")
			}))
		}
	}
	s.table(rows...)
	if compared > 0 {
		s.Remark("A turn is one message of yours and the work on it." + either(compared == 2, " The two figures compare different work, so they do not measure Tare.", ""))
	}
	if slices.ContainsFunc(s.units, func(u unit) bool { return u.title == weighted.title }) {
		s.Remark(WeightedRemark)
	}
	if s.Warming.Requests > 0 {
		s.Remark(`OpenCode does not record the requests that keep its cache warm, so they are in no other figure. ` +
			`The estimate is for your present "warming" setting, with OpenCode left open.`)
	}
}

func lastDays(count int) string {
	return either(count == 1, "today", fmt.Sprint("the last ", count, " days"))
}

func (s screen) savings() {
	total := s.Total
	if len(s.Days) == 0 {
		s.Line("")
		s.Say("None of this ran with Tare. To see what it would have saved, run: tare replay")
		return
	}
	line := func(label string, saving ledger.Cost) []string {
		return append(s.row("  "+label, func(u unit) string { return s.saved(u, saving) }), report.Count(saving.Tokens))
	}
	rows := [][]string{append(s.row("Saved by Tare (estimated)", func(u unit) string { return u.title }), "All tokens")}
	for _, name := range ranked(s.Features, func(saving ledger.Cost) ledger.Cost { return saving }) {
		if saving := s.Features[name]; saving != (ledger.Cost{}) {
			rows = append(rows, line(report.Plain(ledger.FeatureLabel(name)), saving))
		}
	}
	s.table(append(rows, line("in all", total.Net()), s.row("  as a share of the requests it served", func(u unit) string {
		stock := u.of(total.Stock.Cost)
		return either(stock > 0, report.Percent(1-u.of(total.Spent.Cost)/cmp.Or(stock, 1)), "")
	}))...)

	s.Remark(fmt.Sprintf("%s ran with Tare. They sent %s tokens, %s of them read from a cache.",
		report.Some(total.Requests, "request"), report.Count(total.Sent), report.Share(total.Cached, total.Sent)))
	if calls := total.Analysis; calls.Requests > 0 {
		s.Remark(fmt.Sprintf("Tare asked a model what to leave out %s, for %s. That is taken off the saving.",
			report.Some(calls.Requests, "time"), either(calls.Dollars > 0, report.Cents(calls.Dollars), report.Count(calls.Tokens)+" tokens")))
	}
	if uncosted := total.Requests - total.Stock.Requests; uncosted > 0 {
		s.Remark(fmt.Sprintf("The share leaves out %s from a release that kept no costs.", report.Some(uncosted, "request")))
	}
}

func (s screen) saved(u unit, saving ledger.Cost) string {
	return s.Gain(u.of(saving), u.write(u.of(saving)))
}

// rows prints the named rows. One that has a title gets its name on a second line.
func (s screen) rows(heading string, spent tallies, saved map[string]ledger.Account, names []string, titles map[string]string) {
	if len(names) == 0 || len(s.units) == 0 {
		return
	}
	if all := len(namesIn(spent, saved)); len(names) < all {
		heading = fmt.Sprintf("%s, %d of %d", heading, len(names), all)
	}
	// Two units leave no room for their shares.
	cells := func(label string, each func(unit) []string) []string {
		row := []string{label}
		for _, u := range s.units {
			row = append(row, each(u)[:either(len(s.Days) == 0, 1, 4-len(s.units))]...)
		}
		return row
	}
	rows := [][]string{cells(heading, func(u unit) []string { return []string{u.spentTitle, u.savedTitle, "Share"} })}
	for _, name := range names {
		const titleWidth = 32
		net, title := saved[name].Net(), report.Clip(titles[name], titleWidth)
		rows = append(rows, cells("  "+cmp.Or(title, report.Plain(name)), func(u unit) []string {
			return []string{u.cell(u.of(spent[name].Cost)), either(u.of(net) == 0, "", s.saved(u, net)), u.share(spent[name].Cost, net)}
		}))
		if title != "" {
			rows = append(rows, []string{"    " + s.Dim(report.Plain(name))})
		}
	}
	s.table(rows...)
}

func (s screen) misses() {
	misses := s.Total.Misses
	if len(misses) == 0 {
		return
	}
	rows := [][]string{append(s.row("Paid again, as the cache was lost to", func(u unit) string { return u.title }), "Times")}
	for _, cause := range ranked(misses, costOf) {
		missed := misses[cause]
		rows = append(rows, append(s.row("  "+report.Plain(cause.Label()), func(u unit) string { return u.cell(u.of(missed.Cost)) }), report.Count(missed.Requests)))
	}
	s.table(rows...)
}

func namesIn(spent tallies, saved map[string]ledger.Account) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(spent)), maps.Keys(saved)))))
}

// dearest names the rows that spent most.
func dearest(spent tallies, saved map[string]ledger.Account) []string {
	all := tallies{}
	for _, name := range namesIn(spent, saved) {
		all[name] = spent[name]
	}
	names := ranked(all, costOf)
	return names[:min(len(names), shownRows)]
}

func costOf(t ledger.Tally) ledger.Cost { return t.Cost }

// ranked orders names by money, and then by tokens.
func ranked[Name cmp.Ordered, Row any](rows map[Name]Row, size func(Row) ledger.Cost) []Name {
	return slices.SortedFunc(maps.Keys(rows), func(a, b Name) int {
		first, second := size(rows[a]), size(rows[b])
		return cmp.Or(cmp.Compare(second.Dollars, first.Dollars), cmp.Compare(second.Weighted, first.Weighted), cmp.Compare(second.Tokens, first.Tokens), cmp.Compare(a, b))
	})
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
