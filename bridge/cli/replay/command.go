package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/opencode-tare/tare/bridge/cli/stats"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
	"github.com/opencode-tare/tare/handlers/prune"
	"github.com/opencode-tare/tare/handlers/system"
)

const (
	usualDays  = 30
	usualPrice = 3
)

// Command is tare replay.
type Command struct {
	Sessions []string `arg:"" optional:"" name:"file" help:"A session export of OpenCode 1 or 2, a folder of them, or a session id."`
	Days     uint     `help:"Take the sessions used in the last N days, today included. Without files, 30." placeholder:"N"`
	Project  bool     `help:"Take only the sessions of the project in the current folder."`
	Provider *string  `help:"Simulate the input bill of this kind of provider: ${enum}. auto goes by the session's model." enum:"auto,claude,gpt,gpt-24h,gpt-leaky,deepseek,uncached" placeholder:"NAME"`
	Price    *float64 `help:"Dollars for a million uncached input tokens, in place of the recorded costs. Without it, a model that has none is shown in weighted tokens." placeholder:"DOLLARS"`
	Options  string   `help:"Tare's options as JSON, to try other settings." placeholder:"JSON"`
	Host     string   `help:"Have this OpenCode program export a session id, instead of reading its storage." placeholder:"PATH"`
	JSON     bool     `help:"Print JSON."`
}

func (Command) Help() string {
	return `Finds your OpenCode sessions, plays each through the code with which Tare shortens a session, and sets what you spent beside what you would have. It starts from the usage and costs that OpenCode recorded. The plugin need not be installed, no model is called, and nothing is stored or sent.

Examples:
  tare replay
  tare replay --project --days 7
  tare replay ses_39b709b7fffea1aT6PAuEvX6Zq
  tare replay exports/ --provider claude --price 5
  tare replay --options '{"prune": {"timing": "immediate"}}'`
}

// Validate is called by the command line's parser.
func (c Command) Validate() error {
	if c.Price != nil && (!(*c.Price > 0) || math.IsInf(*c.Price*1e9, 0)) {
		return errors.New("--price must be a number above 0")
	}
	if c.Options != "" && !json.Valid([]byte(c.Options)) {
		return errors.New(`--options is not valid JSON; write it like '{"prune": {"timing": "immediate"}}'`)
	}
	return nil
}

func (c Command) Run(place handlers.Place, features []handlers.Feature) error {
	setup, err := c.setup(place, features)
	if err != nil {
		return err
	}
	query, period := c.query(place)
	selection := sessions.Select(place, query)
	defer selection.Close()
	run := NewRun(setup)
	outcomes, faults := playAll(selection, c.player(place, run, selection), !c.JSON)
	if errors.Is(errors.Join(faults...), sessions.ErrNoHost) {
		faults = append(faults, errors.New("to replay exports from another machine, name their files or folder"))
	}

	summary := Summarize(outcomes, setup.Price)
	run.Advise(&summary, func(directory string, major int) []string { return fullServers(directory, major, features) })
	page := report.PageFor(os.Stdout)
	at := Situation{Period: period, Installed: isInstalled(place), Warms: stats.Warms(place), PriceGiven: c.Price != nil, OptionsGiven: c.Options != ""}
	switch {
	case len(outcomes) == 0 && len(faults) > 0:
	case c.JSON:
		faults = append(faults, report.JSON(os.Stdout, summary))
	case len(outcomes) == 0:
		page.Say(c.nothingFound(period, len(selection.Stored)))
	case c.Provider != nil:
		summary.WriteSimulation(page, at)
	default:
		summary.WriteOverview(page, at)
	}
	fmt.Print(page)
	return errors.Join(faults...)
}

func isInstalled(place handlers.Place) bool {
	return slices.ContainsFunc(hostconfig.Loaded(place, hostconfig.Either), hostconfig.Plugin.IsTare)
}

func (c Command) setup(place handlers.Place, features []handlers.Feature) (Setup, error) {
	options, err := config.LoadFlag(features, place, c.Options)
	if err != nil {
		return Setup{}, err
	}
	setup := Setup{SlimHead: config.Section[system.Options](options).Enabled, Price: usualPrice}
	setup.Start = func(env handlers.Env) (handlers.Hooks, error) {
		return prune.Feature.Start(env, config.Section[prune.Options](options))
	}
	if c.Provider != nil {
		setup.Provider = *c.Provider
	}
	if c.Price != nil {
		setup.Price, setup.IgnoreCosts = *c.Price, true
	}
	return setup, nil
}

// query also returns the words for its limits, such as "of the last 30 days".
func (c Command) query(place handlers.Place) (query sessions.Query, period string) {
	query = sessions.Query{Names: c.Sessions, Host: c.Host}
	days := int(min(c.Days, 36500))
	if days == 0 && len(c.Sessions) == 0 {
		days = usualDays
	}
	if days > 0 {
		year, month, day := time.Now().Date()
		query.Since, period = time.Date(year, month, day+1-days, 0, 0, 0, 0, time.Local), fmt.Sprintf("of the last %d days", days)
	}
	if days == 1 {
		period = "of today"
	}
	if c.Project {
		query.Project, period = place.Worktree, strings.TrimSpace(period+" in this project")
	}
	return query, period
}

func (c Command) nothingFound(period string, stored int) string {
	if len(c.Sessions) == 0 && stored == 0 {
		return "OpenCode has no sessions yet, so there is nothing to replay."
	}
	if period == "" {
		return "None of these sessions has an answer from a model, so there is nothing to replay."
	}
	return "There is no answered session " + period + ". To reach further back, try --days " + fmt.Sprint(max(365, 2*c.Days)) + "."
}

// fullServers goes by a project's own config. That of a folder which is gone is not known.
func fullServers(directory string, major int, features []handlers.Feature) []string {
	if _, err := os.Stat(directory); err != nil {
		return nil
	}
	place := handlers.PlaceOf(directory)
	return mcp.WorthMeasuring(place, major, config.Section[mcp.Options](config.Load(features, place, hostconfig.TareOptions(place, major))))
}

type playFunc func(sessions.Session) (Outcome, error)

// player chooses between the simulated bill and the recorded one.
func (c Command) player(place handlers.Place, run *Run, selection *sessions.Selection) playFunc {
	if c.Provider != nil {
		return run.Play
	}
	accountOf := accounts(place, selection.Stored)
	return func(session sessions.Session) (Outcome, error) {
		account, err := accountOf(session.Entry)
		if err != nil {
			return Outcome{}, fmt.Errorf("it ran under Tare, and the record of its savings cannot be read: %w", err)
		}
		return run.PlayRecorded(session, account)
	}
}

// accounts finds what Tare recorded for a session alone. That record expires, and to replay the
// session then would claim its saving twice. The day totals still have it, with its subagents'.
func accounts(place handlers.Place, stored []sessions.Entry) func(sessions.Entry) (ledger.Account, error) {
	days, _ := ledger.Totals(place) // tare stats names a damaged day
	totals, firstDay := ledger.Summarize(days, ledger.Filter{}).BySession, map[string]string{}
	for _, day := range slices.Backward(days) {
		for _, project := range day.Projects {
			for id := range project.Sessions {
				firstDay[id] = day.Date
			}
		}
	}
	subagents := map[string][]string{}
	for _, entry := range stored {
		subagents[entry.Parent] = append(subagents[entry.Parent], entry.ID)
	}
	return func(entry sessions.Entry) (ledger.Account, error) {
		account, err := ledger.OwnAccount(place, entry.ID, subagents[entry.ID])
		if err != nil || account.Requests > 0 {
			return account, err
		}
		if since, booked := firstDay[entry.Parent]; booked && time.UnixMilli(entry.Created).Format(time.DateOnly) >= since {
			return ledger.Account{Requests: math.MaxInt}, nil // all of them, and their saving is in the parent's
		}
		return totals[entry.ID], nil
	}
}

// playAll plays the sessions in order, and goes on past those that fail.
func playAll(selection *sessions.Selection, play playFunc, showProgress bool) (outcomes []Outcome, faults []error) {
	// The count is on standard error: in place on a terminal, and else once.
	progress, begun := io.Discard, 0
	switch {
	case !showProgress || selection.Len() < 2:
	case term.IsTerminal(int(os.Stderr.Fd())):
		progress = os.Stderr
	default:
		fmt.Fprintf(os.Stderr, "Replaying %d sessions\n", selection.Len())
	}
	defer fmt.Fprintf(progress, "\r%60s\r", "")

	faults = selection.Faults
	for next := range selection.All() {
		begun++
		fmt.Fprintf(progress, "\rReplaying session %d of %d", begun, selection.Len())
		outcome, err := Outcome{}, next.Err
		if err == nil {
			outcome, err = play(next.Session)
		}
		switch {
		case err == nil:
			outcomes = append(outcomes, outcome)
		case errors.Is(err, ErrNoAnswer) && !next.Named:
		default:
			faults = append(faults, fmt.Errorf("%s: %w", report.Plain(next.Name), err))
		}
	}
	return outcomes, faults
}
