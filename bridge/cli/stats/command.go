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
	if c.JSON {
		gathered, err := gather(place, c.query(place))
		return errors.Join(report.JSON(os.Stdout, gathered), err)
	}
	page := report.PageFor(os.Stdout)
	err := c.Write(page, place)
	fmt.Print(page)
	return err
}

// Write lays out what the command prints, which /tare shows too.
func (c Command) Write(page *report.Page, place handlers.Place) error {
	gathered, err := gather(place, c.query(place))
	gathered.write(page)
	return err
}

func (c Command) query(place handlers.Place) query {
	q := query{now: time.Now()}
	if c.Days > 0 {
		q.Since = q.now.AddDate(0, 0, 1-int(min(c.Days, 36500))).Format(time.DateOnly)
	}
	if c.Project {
		q.Project = place.Worktree
	}
	return q
}
