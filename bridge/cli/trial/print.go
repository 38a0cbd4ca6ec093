package trial

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

// A measure is one figure of a run.
type measure struct {
	key, heading string
	of           func(Work) float64
	format       func(float64) string
}

var measures = []measure{
	{"cost", "Cost", func(w Work) float64 { return w.Cost }, report.Dollars},
	{"tokens", "Tokens", func(w Work) float64 { return float64(w.Tokens()) }, count},
	{"input", "Uncached", func(w Work) float64 { return float64(w.Input) }, count},
	{"cacheRead", "Cache read", func(w Work) float64 { return float64(w.CacheRead) }, count},
	{"cacheWrite", "Cache write", func(w Work) float64 { return float64(w.CacheWrite) }, count},
	{"output", "Output", func(w Work) float64 { return float64(w.Output) }, count},
	{"steps", "Steps", func(w Work) float64 { return float64(w.Steps) }, count},
	{"recalls", "Recalls", func(w Work) float64 { return float64(w.Recalls) }, count},
	{"rereads", "Re-reads", func(w Work) float64 { return float64(w.Rereads) }, count},
	{"seconds", "Time", func(w Work) float64 { return w.Seconds }, duration},
}

func count(value float64) string { return report.Count(int(value)) }

func duration(seconds float64) string { return (time.Duration(seconds+0.5) * time.Second).String() }

// Print writes the report for a terminal.
func (s Summary) Print(w io.Writer) {
	s.write(w, report.Plain, func(rows [][]string) {
		var text strings.Builder
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, row := range rows {
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		_ = table.Flush() // a Builder takes everything
		for line := range strings.Lines(text.String()) {
			fmt.Fprintln(w, strings.TrimRight(line, " \n"))
		}
	})
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~@#]")

// Markdown writes the report to be pasted into another.
func (s Summary) Markdown(w io.Writer) {
	escape := func(text string) string { return markup.ReplaceAllString(report.Plain(text), `\$0`) }
	s.write(w, escape, func(rows [][]string) {
		for i, row := range rows {
			fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
			if i == 0 {
				fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(row)))
			}
		}
	})
}

// write lays the report out. Text from outside goes through escape.
func (s Summary) write(w io.Writer, escape func(string) string, table func(rows [][]string)) {
	fmt.Fprintln(w, escape(fmt.Sprintf("Tare %s, OpenCode %s, %s: %s of runs.", s.Tare, s.Host, s.Model, plural(s.Total.Pairs, "pair"))))
	for arm, options := range s.Options {
		if options != nil {
			fmt.Fprintln(w, escape(fmt.Sprintf("%s has the options %s.", s.Arms[arm], encode(options))))
		}
	}
	if s.Total.Pairs > 0 {
		fmt.Fprintln(w)
		table(s.taskRows(escape))
		fmt.Fprintln(w)
		table(s.totalRows())
	}
	fmt.Fprintln(w)
	for _, finding := range s.Findings {
		fmt.Fprintln(w, finding)
	}
	fmt.Fprintf(w, "Spent in all: %s, for %s.\n", report.Dollars(s.Spent.Cost), plural(s.Spent.Tokens(), "token"))
	if s.Spent.Estimated > 0 {
		fmt.Fprintf(w, "Of those, %s are an estimate: OpenCode reports no usage for Tare's own model calls.\n", report.Count(s.Spent.Estimated))
	}
	if s.Voided > 0 {
		fmt.Fprintf(w, "Not counted, because the provider or OpenCode failed: %s.\n", plural(s.Voided, "run"))
	}
	if s.RunsLeft > 0 {
		fmt.Fprintf(w, "Still to do: %s.\n", plural(s.RunsLeft, "run"))
	}
}

// taskRows has a row for each task and arm, with the sums of its rounds.
func (s Summary) taskRows(escape func(string) string) [][]string {
	rows := [][]string{{"Task", "Arm", "Solved"}}
	for _, m := range measures {
		rows[0] = append(rows[0], m.heading)
	}
	for _, task := range s.Tasks {
		for arm := 0; arm < 2 && task.Pairs > 0; arm++ {
			row := []string{escape(task.Name), s.Arms[arm], task.solved(arm)}
			for _, m := range measures {
				row = append(row, m.format(m.of(task.Work[arm])))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (s Summary) totalRows() [][]string {
	total := s.Total
	points := func(share float64) string { return fmt.Sprintf("%+.0f points", 100*share) }
	times := func(ratio float64) string { return fmt.Sprintf("%.2f", ratio) }
	rows := [][]string{
		{"All tasks", s.Arms[0], s.Arms[1], "Ratio", "95% interval"},
		append([]string{"Solved", total.solved(0), total.solved(1)}, total.SolvedDifference.cells(points)...),
	}
	for _, m := range measures {
		cells := []string{"", ""}
		if ratio, ok := total.Ratios[m.key]; ok {
			cells = ratio.cells(times)
		}
		rows = append(rows, append([]string{m.heading, m.format(m.of(total.Work[0])), m.format(m.of(total.Work[1]))}, cells...))
	}
	return rows
}

func (c Comparison) solved(arm int) string { return fmt.Sprintf("%d/%d", c.Solved[arm], c.Pairs) }

func (e Estimate) cells(format func(float64) string) []string {
	if e.Interval == nil {
		return []string{format(e.Value), "too few runs"}
	}
	return []string{format(e.Value), format(e.Interval[0]) + " to " + format(e.Interval[1])}
}
