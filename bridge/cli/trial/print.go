package trial

import (
	"fmt"
	"io"
	"slices"
	"strings"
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
	{"calls", "Calls", func(w Work) float64 { return float64(w.Calls) }, count},
	{"batches", "Batches", func(w Work) float64 { return float64(w.Batches) }, count},
	{"folds", "Folds", func(w Work) float64 { return float64(w.Folds) }, count},
	{"recalls", "Recalls", func(w Work) float64 { return float64(w.Recalls) }, count},
	{"rereads", "Re-reads", func(w Work) float64 { return float64(w.Rereads) }, count},
	{"seconds", "Time", func(w Work) float64 { return w.Seconds }, duration},
}

// perTask are the measures that fit on a task's row.
var perTask = slices.DeleteFunc(slices.Clone(measures), func(m measure) bool {
	return !slices.Contains([]string{"cost", "tokens", "steps", "batches", "folds"}, m.key)
})

func count(value float64) string { return report.Count(int(value)) }

func duration(seconds float64) string { return (time.Duration(seconds+0.5) * time.Second).String() }

// Print writes the report for a terminal.
func (s Summary) Print(page *report.Page) {
	s.write(page.Say, func(layout string, rows [][]string) { page.Table(layout, rows...) })
}

var markup = pattern("[\\\\`*_\\[\\]<>|&~@#]")

// Markdown writes the report to be pasted into another.
func (s Summary) Markdown(w io.Writer) {
	escape := func(text string) string { return markup().ReplaceAllString(report.Plain(text), `\$0`) }
	s.write(func(text string) { fmt.Fprintln(w, escape(text)) }, func(_ string, rows [][]string) {
		for i, row := range rows {
			for _, cell := range row {
				fmt.Fprintf(w, "| %s ", escape(cell))
			}
			if fmt.Fprintln(w, "|"); i == 0 {
				fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(row)))
			}
		}
	})
}

// write lays the report out in paragraphs and tables.
func (s Summary) write(say func(string), table func(layout string, rows [][]string)) {
	say(fmt.Sprintf("Tare %s, OpenCode %s, %s: %s of runs.", s.Tare, s.Host, s.Model, report.Some(s.Total.Pairs, "pair")))
	for arm, options := range s.Options {
		if options != nil {
			say(fmt.Sprintf("%s has the options %s.", s.Arms[arm], encode(options)))
		}
	}
	if s.Total.Pairs > 0 {
		say("")
		table("*lr"+strings.Repeat("r", len(perTask)), s.taskRows())
		say("")
		table("lrrrl", s.totalRows())
		say("")
		say("Batches are the times that Tare hid old results, and folds the runs of old steps that it left out. Recalls are the times that the model asked for something back.")
	}
	for _, finding := range s.Findings {
		say("")
		say(finding)
	}
	say("")
	say(fmt.Sprintf("Spent in all: %s, for %s tokens.", report.Dollars(s.Spent.Cost), report.Count(s.Spent.Tokens())))
	if s.Spent.Estimated > 0 {
		say(fmt.Sprintf("Of those, %s are an estimate: OpenCode reports no usage for a step that is cut short, or for Tare's own model calls.", report.Count(s.Spent.Estimated)))
	}
	if s.Voided > 0 {
		say(fmt.Sprintf("Not counted, because the provider or OpenCode failed: %s.", report.Some(s.Voided, "run")))
	}
	if s.RunsLeft > 0 {
		say(fmt.Sprintf("Still to do: %s.", report.Some(s.RunsLeft, "run")))
	}
}

// taskRows has a row for each task and arm, with the sums of its rounds.
func (s Summary) taskRows() [][]string {
	rows := [][]string{{"Task", "Side", "Solved"}}
	for _, m := range perTask {
		rows[0] = append(rows[0], m.heading)
	}
	for _, task := range s.Tasks {
		for arm := 0; arm < 2 && task.Pairs > 0; arm++ {
			row := []string{report.Plain(task.Name), s.Arms[arm], task.solved(arm)}
			for _, m := range perTask {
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
	if first, second := total.Work[0], total.Work[1]; first.CheckedTurns > 0 {
		passed := func(w Work) string { return fmt.Sprintf("%d/%d", w.PassedTurns, w.CheckedTurns) }
		rows = append(rows, []string{"Turns passed", passed(first), passed(second), "", ""})
	}
	for _, m := range measures {
		if m.key == "calls" {
			rows = append(rows, []string{"Calls per step", times(total.CallsPerStep[0]), times(total.CallsPerStep[1]), "", ""})
			continue
		}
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
