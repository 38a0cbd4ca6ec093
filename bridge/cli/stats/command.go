package stats

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// Command is tare stats.
type Command struct {
	Days    uint `help:"Count only the last N days, today included." placeholder:"N"`
	Project bool `help:"Count only the project in the current folder."`
	JSON    bool `help:"Print JSON."`
}

func (Command) Help() string {
	return `Shows what all your OpenCode sessions cost, with Tare or without: this month so far, where the month is heading, and a turn before and since Tare. Then come what Tare saved, the totals by day, project, model and session, and what cache misses cost. Models without a price, as under a subscription, are counted in weighted tokens.

Savings are estimates of what OpenCode alone would have cost, its compactions included. What Tare adds is taken off, so they can be negative.

Examples:
  tare stats
  tare stats --project --days 7
  tare stats --json | jq .tokensSaved`
}

func (c Command) Run(place handlers.Place) error {
	gathered, err := Gather(place, c.Query(place))
	if c.JSON {
		return errors.Join(report.JSON(os.Stdout, gathered), err)
	}
	page := report.PageFor(os.Stdout)
	gathered.Write(page)
	fmt.Print(page)
	return err
}

// Query returns what the flags ask for.
func (c Command) Query(place handlers.Place) Query {
	query := Query{Now: time.Now(), ProjectOf: func(directory string) string { return handlers.PlaceOf(directory).Worktree }}
	if c.Days > 0 {
		query.Since = query.Now.AddDate(0, 0, 1-int(min(c.Days, 36500))).Format(time.DateOnly)
	}
	if c.Project {
		query.Project = place.Worktree
	}
	return query
}
