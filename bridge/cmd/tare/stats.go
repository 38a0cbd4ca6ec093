package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/bridge/report"
	"github.com/opencode-tare/tare/handlers"
)

type statsCommand struct {
	Days    uint `help:"Count only the last N days, today included." placeholder:"N"`
	Project bool `help:"Count only the project in the current folder."`
	JSON    bool `help:"Print JSON."`
}

func (statsCommand) Help() string {
	return `Savings are net of Tare's own tools, cache rewrites, recalls and analysis calls, so they can be negative. They are estimates of what stock OpenCode would have sent, priced with the usage that your provider reported.

Examples:
  tare stats
  tare stats --project --days 7
  tare stats --json | jq .tokensSaved`
}

func (c statsCommand) Run(place handlers.Place) error {
	days, unreadable := ledger.Totals(place)
	var filter ledger.Filter
	if c.Days > 0 {
		filter.Since = time.Now().AddDate(0, 0, 1-int(min(c.Days, 36500))).Format(time.DateOnly)
	}
	if c.Project {
		filter.Project = place.Worktree
	}
	stats := ledger.Summarize(days, filter)
	if !c.JSON {
		printStats(os.Stdout, report.StyleFor(os.Stdout), stats)
	} else if err := report.JSON(os.Stdout, stats); err != nil {
		return err
	}
	if unreadable != nil {
		return fmt.Errorf("some days are left out: %w", unreadable)
	}
	return nil
}

// shownDays keeps the table on one screen. The JSON has every day.
const shownDays = 14

func printStats(w io.Writer, style report.Style, stats ledger.Stats) {
	if len(stats.Days) == 0 {
		fmt.Fprintln(w, "Nothing is recorded. If OpenCode has run with Tare in that time and place, run: tare doctor")
		return
	}
	headline := report.Count(stats.TokensSaved) + " tokens"
	if stats.Priced {
		headline += ", " + report.Dollars(stats.DollarsSaved)
	}
	fmt.Fprintln(w, style.Bold("Saved "+headline), style.Dim("(net, estimated)"))
	fmt.Fprintf(w, "%s sent %s tokens, %.0f%% of them read from a cache.\n",
		some(stats.Requests, "request"), report.Count(stats.TokensSent), 100*float64(stats.TokensCached)/float64(max(stats.TokensSent, 1)))

	dates := slices.Sorted(maps.Keys(stats.Days))
	title := "By day"
	if len(dates) > shownDays {
		title = fmt.Sprintf("By day, the last %d of %d", shownDays, len(dates))
	}
	printRows(w, style, title, dates[max(len(dates)-shownDays, 0):], stats.Days, stats.Priced)
	printRows(w, style, "By project", largestFirst(stats.Projects), stats.Projects, stats.Priced)
	printRows(w, style, "By feature", largestFirst(stats.Features), stats.Features, stats.Priced)
}

func some(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return report.Count(count) + " " + noun
}

func largestFirst(rows map[string]ledger.Saving) []string {
	return slices.SortedFunc(maps.Keys(rows), func(a, b string) int {
		return cmp.Or(cmp.Compare(rows[b].Tokens, rows[a].Tokens), cmp.Compare(a, b))
	})
}

func printRows(w io.Writer, style report.Style, title string, names []string, rows map[string]ledger.Saving, priced bool) {
	width, full := len(time.DateOnly), 0.0
	for _, name := range names {
		width, full = max(width, utf8.RuneCountInString(name)), max(full, math.Abs(float64(rows[name].Tokens)))
	}
	fmt.Fprintf(w, "\n%s\n", style.Bold(title))
	for _, name := range names {
		row := rows[name]
		fmt.Fprintf(w, "  %-*s %13s", width, report.Plain(name), report.Count(row.Tokens))
		if priced {
			fmt.Fprintf(w, " %10s", report.Dollars(row.Dollars))
		}
		bar := report.Bar(float64(row.Tokens), full, 24)
		if row.Tokens < 0 || row.Dollars < 0 {
			// Without colour, a loss must not look like a saving.
			fmt.Fprintf(w, "  %s\n", style.Bad(strings.ReplaceAll(bar, "█", "░")))
		} else {
			fmt.Fprintf(w, "  %s\n", style.Good(bar))
		}
	}
}
