package replay

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/cli/stats"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/prune"
)

// The tables are cut short, so that the screen stays one.
const (
	shownModels, shownCauses = 5, 8
	chartWidth, barWidth     = 48, 20
)

// causeLabels says what each cause stands for, to someone who has not read the manual.
var causeLabels = map[string]string{
	causeHead:       ledger.FeatureLabel("system"),
	causeRewrite:    "cache lost by changing old results",
	causeRecall:     prune.WordsFor("recalls").Kind,
	causeCompaction: "compactions that only OpenCode makes",
}

func labelOf(cause string) string {
	if feature, booked := strings.CutSuffix(cause, ledgerSuffix); booked {
		return ledger.FeatureLabel(feature)
	}
	return cmp.Or(causeLabels[cause], prune.WordsFor(cause).Kind)
}

// A Situation is what the screen needs to know beside the figures.
type Situation struct {
	// Period says which sessions they are, as in "of the last 30 days".
	Period string
	// Installed says that OpenCode loads Tare, and Warms that it keeps its cache warm.
	Installed, Warms bool
	// PriceGiven says that the user has named the price to assume, and OptionsGiven other options to try.
	PriceGiven, OptionsGiven bool
}

// A section shows one Part, so that billed and assumed dollars are never added up.
type section struct {
	Part
	heading string
	write   func(dollars float64) string
}

// WriteOverview lays out all sessions as one screen: what was spent, and what would have been.
func (s Summary) WriteOverview(page *report.Page, at Situation) {
	requests, sources := 0, map[string]int{}
	for _, outcome := range s.Sessions {
		requests += outcome.Requests
		sources[outcome.Source]++
	}
	title := strings.TrimSpace(report.Some(len(s.Sessions), "session") + " " + at.Period)
	if len(s.Sessions) == 1 && at.Period == "" {
		title = cmp.Or(s.Sessions[0].Title, s.Sessions[0].Session)
	}
	page.Heading(title + " (" + report.Some(requests, "request") + ")")

	unbilled := section{s.AtPrice, "Weighted tokens", func(dollars float64) string { return report.Count(int(math.Round(dollars / s.Price * 1e6))) }}
	remark := stats.WeightedRemark
	if at.PriceGiven {
		unbilled.heading, unbilled.write = "Assumed*", assumed
		remark = fmt.Sprintf("* Not billed, but worked out at $%g for a million input tokens (--price).", s.Price)
	}
	for _, part := range []section{{s.AtCost, "Billed", report.Cents}, unbilled} {
		if part.Spent.Tokens > 0 {
			writeSection(page, part, sources[sourceLedger] > 0)
		}
	}
	if len(s.Sessions) == 1 && sources[sourceLedger] == 0 {
		s.Sessions[0].writeContext(page)
	}
	if len(s.Advice) > 0 {
		page.Heading("What else costs you")
	}
	for _, advice := range s.Advice {
		page.SayAfter("  - ", nil, advice)
	}

	page.Line("")
	if s.AtPrice.Spent.Tokens > 0 {
		page.Remark(remark)
	}
	if at.Warms {
		page.Remark(`OpenCode does not record the requests that keep its cache warm (your "warming" setting), so they are left out. tare stats estimates them.`)
	}
	if count := sources[sourceSimulated]; count > 0 {
		page.Remark("The cache is simulated for " + report.Some(count, "session") + " without recorded usage.")
	}
	if count := sources[sourceLedger]; count > 0 {
		page.Remark(report.Some(count, "session") + " ran with Tare, and the saving there is the one that it recorded.")
		if at.OptionsGiven {
			page.SayAfter("", page.Warn, "--options cannot change a recorded saving. To compare options there, add --provider auto.")
		}
	}
	page.Remark("Savings are estimates, which assume that the model takes the same steps.")
	s.writeNextStep(page, at)
}

func assumed(dollars float64) string { return report.Cents(dollars) + "*" }

func writeSection(page *report.Page, part section, underTare bool) {
	rows := [][]string{{"Input and output", part.heading}, {"  As it ran", part.write(part.Spent.Dollars)}}
	if underTare {
		rows = append(rows, []string{"  All without Tare", part.write(part.Stock.Dollars)})
	}
	page.Section("*rr", append(rows, []string{"  With Tare", part.write(part.Tare.Dollars), change(page, part.Whole)})...)

	bills := maps.Clone(part.models)
	maps.DeleteFunc(bills, func(_ string, bill Whole) bool { return bill.Tare.Tokens == 0 })
	rows = [][]string{{"By model", "Without Tare", "With Tare"}}
	for _, name := range keepLargest(bills, shownModels, "other models", func(w Whole) float64 { return w.Stock.Dollars }) {
		bill := bills[name]
		rows = append(rows, []string{"  " + report.Plain(name), part.write(bill.Stock.Dollars), part.write(bill.Tare.Dollars), change(page, bill)})
	}
	page.Section("*rrr", rows...)
	writeCauses(page, part, part.Stock.Dollars)
}

// writeCauses draws each cause as a share of the bill.
func writeCauses(page *report.Page, part section, bill float64) {
	saved := map[string]Amount{}
	for _, cause := range sortedKeys(part.Saved) {
		if amount := part.Saved[cause]; math.Abs(amount.Dollars) > 1e-9 {
			saved[labelOf(cause)] = saved[labelOf(cause)].plus(amount)
		}
	}
	labels := keepLargest(saved, shownCauses, "other", func(a Amount) float64 { return math.Abs(a.Dollars) })
	slices.SortStableFunc(labels, func(a, b string) int { return cmp.Compare(saved[b].Dollars, saved[a].Dollars) })
	rows := [][]string{{"Saved on", part.heading}}
	for _, label := range labels {
		dollars := saved[label].Dollars
		bar := report.Bar(dollars, bill, barWidth)
		if dollars < 0 {
			bar = strings.ReplaceAll(bar, "█", "░") // without colour, a loss must not look like a saving
		}
		rows = append(rows, []string{"  " + report.Plain(label), part.write(dollars), page.Gain(dollars, bar)})
	}
	page.Section("*rl", rows...)
}

// keepLargest returns at most limit names, the largest first. It joins the other rows under one.
func keepLargest[Row summable[Row]](rows map[string]Row, limit int, others string, size func(Row) float64) []string {
	names := report.Largest(rows, size)
	if len(names) <= limit {
		return names
	}
	for _, name := range names[limit-1:] {
		rows[others] = rows[others].plus(rows[name])
	}
	return append(names[:limit-1], others)
}

func (s Summary) writeNextStep(page *report.Page, at Situation) {
	pays := func(part Part) bool { return part.Tare.Dollars < (1-worthMentioning)*part.Stock.Dollars }
	next := "keep OpenCode as it is. Tare would have saved next to nothing on these sessions."
	switch {
	case !at.Installed && (pays(s.AtCost) || pays(s.AtPrice) || s.serversMayPay):
		next = "to have Tare in your next session, run: tare install"
	case s.serversMayPay:
		next = "to measure your MCP servers, run: tare install"
	case at.Installed:
		next = "Tare is installed. To follow what you spend and save, run: tare stats"
	}
	page.Heading("Next: " + next)
}

// WriteSimulation lays out the input bill of each session.
func (s Summary) WriteSimulation(page *report.Page, at Situation) {
	var worst float64
	var requests, recalls int
	for _, o := range s.Sessions {
		worst, requests, recalls = max(worst, o.Ratio), requests+o.Requests, recalls+o.Recalls
		page.Heading(fmt.Sprintf("%s (%s, billed like %s)", cmp.Or(o.Title, o.Session), report.Some(o.Requests, "request"), o.Provider))
		page.Say(headline(o.Stock, o.Tare))
		writeCauses(page, section{Part: o.AtPrice, heading: "Assumed*", write: assumed}, o.Stock.Dollars)
		o.writeContext(page)
	}
	if len(s.Sessions) > 1 {
		page.Heading(fmt.Sprintf("All %d sessions", len(s.Sessions)))
		page.Say(headline(s.Stock, s.Tare))
		page.Say(fmt.Sprintf("With Tare, input costs %.3f of what it does without in the mean session, %.3f in all together and %.3f in the worst. With output it is %.3f. "+
			"The model asks for a result again in %.1f%% of requests.", s.MeanRatio, ratioOf(s.Stock, s.Tare), worst, s.Whole.Ratio, 100*share(float64(recalls), float64(requests))))
	}
	page.Line("")
	page.Remark(fmt.Sprintf("* Not billed, but worked out at $%g for a million input tokens (--price), with a simulated cache.", s.Price))
	s.writeNextStep(page, at)
}

func headline(stock, tare Amount) string {
	return fmt.Sprintf("Input costs %s without Tare and %s with it (%+.0f%%).", assumed(stock.Dollars), assumed(tare.Dollars), 100*(ratioOf(stock, tare)-1))
}

func (o Outcome) writeContext(page *report.Page) {
	stock, tare := o.Context.Stock, o.Context.Tare
	full := max(slices.Max(stock), slices.Max(tare), 1)
	page.Heading("Tokens in each request")
	page.Table("llr",
		[]string{"  Without Tare", chart(stock, full), "up to " + report.Count(slices.Max(stock))},
		[]string{"  With Tare", page.Good(chart(tare, full)), "up to " + report.Count(slices.Max(tare))})
}

// chart draws sizes as one line of bars. A bar that stands for several shows the largest.
func chart(sizes []int, full int) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	var line strings.Builder
	for group := range slices.Chunk(sizes, (len(sizes)+chartWidth-1)/chartWidth) {
		line.WriteRune(bars[max(slices.Max(group)*len(bars)-1, 0)/full])
	}
	return line.String()
}

func change(page *report.Page, bill Whole) string {
	return page.Gain(1-bill.Ratio, fmt.Sprintf("%+.0f%%", 100*(bill.Ratio-1)))
}
