package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

type statsCommand struct {
	Days    uint `help:"Count only the last N days, today included." placeholder:"N"`
	Project bool `help:"Count only the project in the current folder."`
	JSON    bool `help:"Print JSON."`
}

func (statsCommand) Help() string {
	return `Shows what was spent beside what was saved, and what cache misses cost. Where OpenCode lists no prices, as under a subscription, it speaks of tokens.

Savings are net of Tare's own tools, cache rewrites, recalls and analysis calls, so they can be negative. They are estimates of what stock OpenCode would have sent, priced with the usage that your provider reported.

Examples:
  tare stats
  tare stats --project --days 7
  tare stats --json | jq .tokensSaved`
}

func (c statsCommand) Run(place handlers.Place) error {
	return c.write(os.Stdout, report.StyleFor(os.Stdout), statsWidth, place)
}

// write serves /tare as well.
func (c statsCommand) write(w io.Writer, style report.Style, width int, place handlers.Place) error {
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
		subjectOf := func(id string) string {
			session, _ := ledger.LoadSession(place, id) // a deleted one has only its id
			return session.Subject
		}
		printStats(w, style, width, stats, subjectOf)
	} else if err := report.JSON(w, stats); err != nil {
		return err
	}
	if unreadable != nil {
		return fmt.Errorf("some days are left out: %w", unreadable)
	}
	return nil
}
