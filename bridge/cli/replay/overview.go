package replay

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

// The overview fits a terminal of 80 columns, and its tables are cut short.
const (
	screenWidth = 79
	nameWidth   = 34
	shownModels = 5
	shownCauses = 8
)

// PrintOverview writes all sessions as one screen: what was spent, and what would
// have been. The period says which sessions they are, as in "of the last 30 days".
func (s Summary) PrintOverview(w io.Writer, style report.Style, period string) {
	requests, underTare := 0, 0
	for _, outcome := range s.Sessions {
		requests += outcome.Requests
		if outcome.Source == sourceLedger {
			underTare++
		}
	}
	title := strings.TrimSpace(counted(len(s.Sessions), "session") + " " + period)
	if len(s.Sessions) == 1 && period == "" {
		title = report.Plain(cmp.Or(s.Sessions[0].Title, s.Sessions[0].Session))
	}
	fmt.Fprintf(w, "%s %s\n\n", style.Bold(title), style.Dim("("+counted(requests, "request")+", output included)"))

	mark := " "
	if s.assumesPrices() {
		mark = "*"
	}
	row := func(label string, amount Amount, remark string) {
		line := fmt.Sprintf("  %-14s %10s%s %15s tokens  %s", label, report.Dollars(amount.Dollars), mark, report.Count(amount.Tokens), remark)
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
	row("Spent", s.Spent, "")
	if underTare > 0 {
		row("Without Tare", s.Whole.Stock, "")
	}
	row("With Tare", s.Whole.Tare, paint(style, 1-s.Whole.Ratio, change(s.Whole)))

	s.printModels(w, style)
	printCauses(w, style, s.Saved, s.Whole.Stock.Dollars)
	if len(s.Sessions) == 1 && underTare == 0 {
		s.Sessions[0].printContext(w, style)
	}
	if len(s.Advice) > 0 {
		fmt.Fprintf(w, "\n  %s\n", style.Bold("What to change"))
	}
	for _, advice := range s.Advice {
		fmt.Fprintln(w, wrap("  - ", report.Plain(advice)))
	}
	fmt.Fprintln(w)
	for _, remark := range s.remarks(underTare) {
		fmt.Fprintln(w, style.Dim(wrap("", remark)))
	}
}

func (s Summary) assumesPrices() bool {
	return slices.ContainsFunc(sortedKeys(s.Models), func(name string) bool { return !s.Models[name].Priced })
}

func change(bill Whole) string { return fmt.Sprintf("%+.0f%%", 100*(bill.Ratio-1)) }

func (s Summary) printModels(w io.Writer, style report.Style) {
	const row = "  %-*s %9s %10s %10s %6s\n"
	fmt.Fprintf(w, "\n"+row, nameWidth, "Model", "requests", "stock", "Tare", "change")
	names := sortedKeys(s.Models)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(s.Models[b].Stock.Dollars, s.Models[a].Stock.Dollars) })
	line := func(name string, model ModelBill) {
		if name = shorten(report.Plain(name), nameWidth-1); !model.Priced {
			name += "*"
		}
		fmt.Fprintf(w, row, nameWidth, name, report.Count(model.Requests), report.Dollars(model.Stock.Dollars), report.Dollars(model.Tare.Dollars),
			paint(style, 1-model.Ratio, fmt.Sprintf("%6s", change(model.Whole))))
	}
	var others ModelBill
	for i, name := range names {
		if i < shownModels-1 || len(names) == shownModels {
			line(name, s.Models[name])
		} else {
			others = others.with(s.Models[name])
		}
	}
	if len(names) > shownModels {
		line(fmt.Sprintf("%d others", len(names)-shownModels+1), others)
	}
}

// remarks say which figures are not facts.
func (s Summary) remarks(underTare int) (remarks []string) {
	simulated := 0
	for _, outcome := range s.Sessions {
		if outcome.Source == sourceSimulated {
			simulated++
		}
	}
	if s.assumesPrices() {
		remarks = append(remarks, fmt.Sprintf("* At an assumed $%g a million input tokens (--price) where no recorded cost is used, as under a subscription. Recorded costs make up %s.",
			s.Price, report.Dollars(s.Billed)))
	}
	if simulated > 0 {
		remarks = append(remarks, fmt.Sprintf("The cache is simulated for %s without recorded usage.", counted(simulated, "session")))
	}
	if underTare > 0 {
		remarks = append(remarks, fmt.Sprintf("%s ran under Tare, and the saving there is its ledger's.", counted(underTare, "session")))
	}
	return append(remarks, "Savings are estimates, which assume that the model takes the same steps.")
}

// shorten keeps the end of a long name, which tells models apart.
func shorten(name string, width int) string {
	if letters := []rune(name); len(letters) > width {
		return "…" + string(letters[len(letters)-width+1:])
	}
	return name
}

// wrap breaks a text between words, and indents it as far as its bullet.
func wrap(bullet, text string) string {
	var lines []string
	line := bullet
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
		case len(line)+1+len(word) > screenWidth:
			lines, line = append(lines, line), strings.Repeat(" ", len(bullet))
		default:
			line += " "
		}
		line += word
	}
	return strings.Join(append(lines, line), "\n")
}
