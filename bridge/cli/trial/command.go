package trial

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/cli/internal/interrupt"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// Command is tare trial.
type Command struct {
	Tasks          string        `arg:"" optional:"" default:"tare-trial.jsonc" help:"The task file."`
	Init           bool          `help:"Make the task file from this repository's commits. It calls no model."`
	Check          string        `help:"With --init: the command that runs a commit's tests, if not the usual one. {tests} stands for their files." placeholder:"COMMAND"`
	Setup          string        `help:"With --init: the command that prepares a clone, if not the usual one." placeholder:"COMMAND"`
	Commits        int           `help:"With --init: the most commits to try." default:"12"`
	Budget         Budget        `help:"The most to spend, earlier attempts at this trial included: dollars such as 5, or tokens such as 2M." placeholder:"DOLLARS"`
	Repeat         int           `help:"How often to run each task, without Tare and with it." default:"3"`
	Model          string        `help:"The model, if not OpenCode's default." placeholder:"PROVIDER/MODEL"`
	Timeout        time.Duration `help:"How long the agent has for one run, or --init for all its checks." default:"30m"`
	Options        []string      `help:"Compare your settings of Tare with these changes to them. Given twice, compare the two." placeholder:"JSON" sep:"none"`
	Host           string        `help:"The OpenCode program." default:"opencode" placeholder:"PATH"`
	Fresh          bool          `help:"Start again, in place of going on from where the trial stopped."`
	AllowAsks      bool          `help:"Allow whatever your rules would ask about. Without this, it is refused."`
	AllowUnapplied bool          `help:"Go on although some of your rules cannot be applied to a clone."`
	Yes            bool          `help:"Do not ask first." short:"y"`
	JSON           bool          `help:"Print JSON." xor:"format"`
	Markdown       bool          `help:"Print Markdown." xor:"format"`
}

func (Command) Help() string {
	return `Runs each task through your own OpenCode and model, without Tare and with it, each time in a throwaway clone, and compares what was solved and what it cost. This spends money, and lets an agent run commands unattended. The same command goes on from where it last stopped.

Examples:
  tare trial --init
  tare trial --init --setup 'bundle install' --check 'bundle exec rspec {tests}'
  tare trial tare-trial.jsonc --budget 10
  tare trial --budget 5M --model ollama/qwen3-coder --repeat 5 --markdown
  tare trial --budget 10 --options '{"prune": {"timing": "immediate"}}'`
}

// Validate is called by the command line's parser.
func (c Command) Validate() error {
	switch {
	case c.Timeout <= 0:
		return errors.New("--timeout must be above 0, such as 30m")
	case c.Commits < 1:
		return errors.New("--commits must be at least 1")
	case c.Init:
		return nil
	case c.Check != "" || c.Setup != "":
		return errors.New("--check and --setup go with --init; a trial takes its commands from the task file")
	case c.Budget.Amount == 0:
		return errors.New("--budget is needed: the most to spend, in dollars such as 5, or in tokens such as 2M")
	case c.Repeat < 1 || c.Repeat > 1000:
		return errors.New("--repeat must be from 1 to 1000")
	case c.Model != "" && !strings.Contains(c.Model, "/"):
		return errors.New("--model must be provider/model, as `opencode models` lists them")
	case len(c.Options) > 2:
		return errors.New("--options can be given at most twice, since a trial compares two settings")
	}
	_, err := c.changes()
	return err
}

func (c Command) changes() ([]map[string]any, error) {
	changes := make([]map[string]any, len(c.Options))
	for i, options := range c.Options {
		if json.Unmarshal([]byte(options), &changes[i]) != nil {
			return nil, errors.New(`--options must be a JSON object, such as '{"prune": {"timing": "immediate"}}'`)
		}
	}
	return changes, nil
}

func (c Command) Run(place handlers.Place, features []handlers.Feature) error {
	if c.Init {
		return c.propose(place)
	}
	plan, err := c.plan(place, features)
	if err != nil {
		return err
	}
	t, err := Open(plan)
	if err != nil {
		return err
	}
	defer t.Close()
	if c.Fresh {
		t.StartAgain()
	}
	if t.WouldSpend() {
		if err := c.askLeave(t); err != nil {
			return err
		}
	}
	ctx, stop := interrupt.Context()
	defer stop()
	stopped := t.Run(ctx, os.Stderr)

	switch summary := t.Summarize(); {
	case c.JSON:
		return cmp.Or(report.JSON(os.Stdout, summary), stopped)
	case summary.Spent.Tokens() == 0:
	case c.Markdown:
		summary.Markdown(os.Stdout)
	default:
		fmt.Fprintln(os.Stderr)
		page := report.PageFor(os.Stdout)
		summary.Print(page)
		page.Flush()
	}
	return stopped
}

func (c Command) propose(place handlers.Place) error {
	search := Search{Place: place, File: c.Tasks, Setup: c.Setup, Check: c.Check, Commits: c.Commits, Timeout: c.Timeout}
	fmt.Fprintln(os.Stderr, "Reading the history…")
	proposal, err := Propose(context.Background(), search)
	if err != nil {
		return err
	}
	page := report.PageFor(os.Stderr)
	proposal.Announce(page)
	page.Flush()
	switch {
	case !proposal.HasCandidates():
	case !c.Yes && !report.CanAsk():
		fmt.Fprintln(os.Stderr, "Nothing was run, since there is no terminal to ask on. Agree with --yes.")
	case !c.Yes && !report.Ask("Run them?", false):
		return errors.New("nothing was run")
	default:
		ctx, stop := interrupt.Context()
		defer stop()
		if err := proposal.Try(ctx, os.Stderr); err != nil {
			fmt.Fprintln(os.Stderr, "A clone could not be removed:", report.Plain(err.Error()))
		}
	}
	fmt.Fprintln(os.Stderr)
	page = report.PageFor(os.Stdout)
	defer page.Flush()
	return proposal.Write(page)
}

// plan finds every fault that can be found without spending anything.
func (c Command) plan(place handlers.Place, features []handlers.Feature) (Plan, error) {
	plan := Plan{Place: place, Model: c.Model, Repeat: c.Repeat, Timeout: c.Timeout, Budget: c.Budget, AllowAsks: c.AllowAsks}
	for _, options := range c.Options {
		if _, err := config.LoadFlag(features, place, options); err != nil {
			return plan, err
		}
	}
	changes, err := c.changes()
	if err != nil {
		return plan, err
	}
	if plan.Tasks, err = ReadTasks(context.Background(), c.Tasks, place.Worktree); err != nil {
		return plan, err
	}
	if plan.Host, err = findHost(context.Background(), place, c.Host); err != nil {
		return plan, err
	}
	plan.Arms = ArmsFor(place, plan.Host.Major, changes)
	plan.File, err = filepath.Abs(c.Tasks)
	return plan, err
}

// askLeave needs a yes for the trial, and one of its own for each way in which it would loosen the user's rules.
func (c Command) askLeave(t *Trial) error {
	rules, page := t.Rules(), report.PageFor(os.Stderr)
	t.Announce(page, rules)
	fmt.Fprintln(os.Stderr, page)
	if !c.Yes && !report.CanAsk() {
		return errors.New("nothing was run, since there is no terminal to ask on; agree with --yes")
	}
	if len(rules.Unapplied) > 0 && !c.AllowUnapplied && (c.Yes || !report.Ask("Go on without the rules that cannot be applied?", false)) {
		return errors.New("nothing was run, since some of your rules cannot be applied; write them without the checkout's path, or agree with --allow-unapplied")
	}
	if c.Yes {
		return nil
	}
	if len(rules.Asking) > 0 && !t.AllowAsks {
		t.AllowAsks = report.Ask("Allow whatever would ask?", false)
	}
	if !report.Ask("Go ahead?", false) {
		return errors.New("nothing was run")
	}
	return nil
}
