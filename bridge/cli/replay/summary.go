package replay

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

const (
	chartWidth = 56
	barWidth   = 30
)

// A Summary is the report on several sessions. Its totals mean what an Outcome's do.
type Summary struct {
	// Price is the dollars for a million plain input tokens, wherever one is assumed.
	Price    float64   `json:"price"`
	Sessions []Outcome `json:"sessions"`
	Stock    Amount    `json:"stock"`
	Tare     Amount    `json:"tare"`
	// MeanRatio counts each session once, whatever its size.
	MeanRatio float64              `json:"meanRatio"`
	Whole     Whole                `json:"whole"`
	Spent     Amount               `json:"spent"`
	Billed    float64              `json:"billed"`
	Models    map[string]ModelBill `json:"models"`
	Saved     map[string]Amount    `json:"saved"`
	// Advice is for the caller to fill from Run.Advice.
	Advice []string `json:"advice,omitempty"`
}

// Summarize adds up outcomes.
func Summarize(outcomes []Outcome, price float64) Summary {
	s := Summary{Price: price, Sessions: append([]Outcome{}, outcomes...), Models: map[string]ModelBill{}, Saved: map[string]Amount{}}
	for _, o := range outcomes {
		s.Stock, s.Tare, s.Whole = s.Stock.plus(o.Stock), s.Tare.plus(o.Tare), s.Whole.plus(o.Whole)
		s.Spent, s.Billed = s.Spent.plus(o.Spent), s.Billed+o.Billed
		s.MeanRatio += o.Ratio / float64(len(outcomes))
		for name, model := range o.Models {
			s.Models[name] = s.Models[name].with(model)
		}
		for cause, saved := range o.Saved {
			s.Saved[cause] = s.Saved[cause].plus(saved)
		}
	}
	return s
}

// Print writes the input bill of each session, for a terminal.
func (s Summary) Print(w io.Writer, style report.Style) {
	for _, outcome := range s.Sessions {
		outcome.print(w, style)
	}
	if len(s.Sessions) > 1 {
		fmt.Fprintln(w, style.Bold(fmt.Sprintf("All %d sessions:", len(s.Sessions))), headline(s.Stock, s.Tare))
		s.printRatios(w)
	}
	fmt.Fprintln(w, style.Dim(fmt.Sprintf("Estimated input cost at $%g a million tokens (see --price), with a simulated cache.", s.Price)))
}

func (s Summary) printRatios(w io.Writer) {
	var worst float64
	var requests, recalls int
	for _, outcome := range s.Sessions {
		worst, requests, recalls = max(worst, outcome.Ratio), requests+outcome.Requests, recalls+outcome.Recalls
	}
	fmt.Fprintf(w, "Input bill against stock: mean session %.3f, pooled %.3f, worst session %.3f.\n", s.MeanRatio, ratioOf(s.Stock, s.Tare), worst)
	fmt.Fprintf(w, "With output: %.3f. Requests with a recall: %.1f%%.\n", s.Whole.Ratio, 100*share(float64(recalls), float64(requests)))
}

func headline(stock, tare Amount) string {
	return fmt.Sprintf("%s without Tare, %s with it (%+.0f%%); %s tokens saved.",
		report.Dollars(stock.Dollars), report.Dollars(tare.Dollars), 100*(tare.Dollars/stock.Dollars-1), report.Count(stock.Tokens-tare.Tokens))
}

func (o Outcome) print(w io.Writer, style report.Style) {
	fmt.Fprintln(w, style.Bold(report.Plain(cmp.Or(o.Title, o.Session))), style.Dim(fmt.Sprintf("(%d requests, billed like %s)", o.Requests, o.Provider)))
	fmt.Fprintln(w, headline(o.Stock, o.Tare))
	printCauses(w, style, o.Saved, o.Stock.Dollars)
	o.printContext(w, style)
	fmt.Fprintln(w)
}

// printCauses draws each cause as a share of the bill. The smallest ones share a line.
func printCauses(w io.Writer, style report.Style, saved map[string]Amount, bill float64) {
	const row = "  %-18s %14s %10s"
	causes := sortedKeys(saved)
	slices.SortStableFunc(causes, func(a, b string) int { return cmp.Compare(math.Abs(saved[b].Dollars), math.Abs(saved[a].Dollars)) })
	shown := map[string]Amount{}
	for i, cause := range causes {
		label := cause
		if i >= shownCauses-1 && len(causes) > shownCauses {
			label = "other"
		}
		shown[label] = shown[label].plus(saved[cause])
	}
	causes = sortedKeys(shown)
	slices.SortStableFunc(causes, func(a, b string) int { return cmp.Compare(shown[b].Dollars, shown[a].Dollars) })

	fmt.Fprintf(w, "\n"+row+"\n", "Saved by", "tokens", "money")
	for _, cause := range causes {
		amount := shown[cause]
		bar := paint(style, amount.Dollars, report.Bar(amount.Dollars, bill, barWidth))
		fmt.Fprintf(w, row+"  %s\n", report.Plain(cause), report.Count(amount.Tokens), report.Dollars(amount.Dollars), bar)
	}
}

// paint colours a text by whether its saving is a gain or a loss.
func paint(style report.Style, saving float64, text string) string {
	if saving < 0 {
		return style.Bad(text)
	}
	return style.Good(text)
}

func (o Outcome) printContext(w io.Writer, style report.Style) {
	stock, tare := o.Context.Stock, o.Context.Tare
	full := max(slices.Max(stock), slices.Max(tare), 1)
	fmt.Fprintf(w, "\n  Context per request\n  stock %s peak %s\n  Tare  %s peak %s\n",
		chart(stock, full), report.Count(slices.Max(stock)), style.Good(chart(tare, full)), report.Count(slices.Max(tare)))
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
