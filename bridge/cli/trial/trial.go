// Package trial runs the user's tasks through their own OpenCode and model, with
// and without Tare, and compares what was solved and what it cost.
//
// Git makes a clone for each run, and `opencode run` does the work. A small
// plugin, meter.js, reports every step from inside the host, because the host's
// own output leaves out subagents. Each finished run is saved at once, so a
// trial can stop at any point and go on later.
//
// From command.go, a trial goes through these files:
//
//	tasks.go     reads the task file
//	announce.go  says what is about to happen, with the cost from forecast.go
//	trial.go     orders the runs and keeps their record, within the limit of budget.go
//	run.go       does one run, with the OpenCode of host.go, and tally.go adds up what the meter reports
//	clone.go     makes a run's repository, and check.go runs the task's commands in it
//	summary.go   compares the two sides by the methods of statistics.go, and print.go shows that
//
// With --init, a [Proposal] makes the tasks from the repository's history:
//
//	history.go     finds commits that change both source and tests
//	toolchains.go  knows the commands that test them
//	names.go       finds what their prompts must give away
//	propose.go     tries them and joins them into sessions, and write.go writes the task file
package trial

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

const (
	recordVersion = 1
	// earlyRelease kept a trial of its own for each version of Tare and of OpenCode.
	earlyRelease = "0.1.0"
)

// A Plan says what to compare.
type Plan struct {
	// File is the absolute path of the task file.
	File  string
	Tasks []Task
	Place handlers.Place
	Host  Host
	// Model is provider/model, or "" for the host's choice.
	Model   string
	Arms    [2]Arm
	Repeat  int
	Timeout time.Duration
	Budget  Budget
	// AllowAsks approves whatever would ask the user. Without it, that is refused.
	AllowAsks bool
}

// A record is what a trial has done so far.
type record struct {
	Model string `json:"model"`
	// Unpriced says that the model's first step was free.
	Unpriced bool `json:"unpriced"`
	// Spent includes the runs that do not count, and Voided is how many of those an outage ended.
	Spent  Usage `json:"spent"`
	Voided int   `json:"voided"`
	// UnderWay is a guess for the requests that have gone out and not yet reported their usage.
	UnderWay Usage `json:"underWay,omitzero"`
	// Commits holds where each task starts, by its key, so that a new commit does not split a pair.
	Commits map[string]string `json:"commits"`
	Results map[string]Result `json:"results"`
	// Session is one that is still to be deleted from the user's database.
	Session string `json:"session,omitempty"`
}

// A Trial is a Plan with its record. Only one process has it open at a time.
type Trial struct {
	Plan
	record              record
	recordPath, scratch string
	lock                *flock.Flock
	progress            *progress
	// replaced is the record that the user asked to start again from.
	replaced *record
}

// Open finds what earlier calls have done of the same comparison. An update of
// Tare or OpenCode in between does not make it another, or paid runs would be lost.
func Open(plan Plan) (*Trial, error) {
	key := store.Key(encode([]any{plan.File, plan.Place.Directory, plan.Host.Major, plan.Model, plan.Arms}))
	t := &Trial{Plan: plan, recordPath: plan.recordPath(key), scratch: filepath.Join(plan.Place.Cache, "trial", key[:6])}
	if err := os.MkdirAll(filepath.Dir(t.recordPath), 0o700); err != nil {
		return nil, err
	}
	t.lock = flock.New(t.recordPath + ".lock")
	if locked, err := t.lock.TryLock(); !locked {
		return nil, errors.Join(errors.New("this trial is already running"), err)
	}
	if err := t.load(); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (p Plan) recordPath(key string) string {
	return filepath.Join(p.Place.State, "trials", key+".json")
}

func (t *Trial) load() (err error) {
	early := t.Plan.recordPath(store.Key(encode([]any{t.File, t.Place.Directory, t.Host.Version, earlyRelease, t.Model, t.Arms})))
	for _, path := range []string{t.recordPath, early} {
		if t.record, err = store.Load[record](path, recordVersion); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w; to start again, move %s away", err, path)
		}
	}
	if t.record.Results == nil || t.record.Commits == nil {
		t.record = newRecord(t.record.Session)
	}
	for key, result := range t.record.Results {
		if result.Tare == "" {
			result.Tare, result.Host, result.Early = earlyRelease, t.Host.Version, true
			t.record.Results[key] = result
		}
	}
	t.record.bookUnderWay() // of a trial that was killed outright
	return nil
}

func newRecord(session string) record {
	return record{Commits: map[string]string{}, Results: map[string]Result{}, Session: session}
}

// StartAgain sets the runs so far aside. Run keeps them in a file of their own.
func (t *Trial) StartAgain() { t.replaced, t.record = new(t.record), newRecord(t.record.Session) }

func (t *Trial) keepReplaced() error {
	if t.replaced == nil || t.replaced.Spent.Tokens() == 0 {
		return nil
	}
	path := strings.TrimSuffix(t.recordPath, ".json") + "." + store.Key(encode(t.replaced)) + ".json"
	if err := store.Save(path, recordVersion, t.replaced); err != nil {
		return err
	}
	t.progress.say("", "The earlier runs are kept in "+path)
	return t.save()
}

func (t *Trial) howToGoOn() string {
	if t.replaced != nil {
		return "the same command without --fresh goes on from here"
	}
	return "the same command goes on from here"
}

// Close lets another process open the trial.
func (t *Trial) Close() error { return t.lock.Unlock() }

func (t *Trial) save() error { return store.Save(t.recordPath, recordVersion, t.record) }

func (t *Trial) pluginFolder() string { return filepath.Join(t.scratch, "plugin") }

// A slot is a place in the schedule.
type slot struct {
	task       Task
	round, arm int
}

func (s slot) key() string { return fmt.Sprint(s.task.key(), " ", s.round, " ", s.arm) }

// pending lists the runs that are still to do. Every task has its turn before
// any is repeated, and the arm that goes first alternates by task and by round.
func (t *Trial) pending() []slot {
	var slots []slot
	for round := range t.Repeat {
		for i, task := range t.Tasks {
			for turn := range 2 {
				s := slot{task, round + 1, (round + i + turn) % 2}
				if _, done := t.record.Results[s.key()]; !done {
					slots = append(slots, s)
				}
			}
		}
	}
	return slots
}

// WouldSpend reports whether runs are left, and budget for them.
func (t *Trial) WouldSpend() bool { return len(t.pending()) > 0 && t.checkBudget() == nil }

// Run does the runs that are left, showing progress on a file. Its error says why it stopped early.
func (t *Trial) Run(ctx context.Context, screen *os.File) (err error) {
	t.progress = newProgress(screen)
	// A trial that was killed outright has left its clone and its session behind.
	if err := errors.Join(discard(t.scratch), writePlugin(t.pluginFolder()), t.keepReplaced(), t.deleteSession()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, discard(t.scratch)) }()
	if t.scratch, err = filepath.EvalSymlinks(t.scratch); err != nil { // as the hosts see it
		return err
	}
	for _, s := range t.pending() {
		if _, pinned := t.record.Commits[s.task.key()]; !pinned {
			t.record.Commits[s.task.key()] = s.task.commit
		}
		s.task.commit = t.record.Commits[s.task.key()]
		err := t.attempt(ctx, s)
		if errors.Is(err, errOtherModel) { // the user's default has changed since the trial began
			t.Model = t.record.Model
			err = t.attempt(ctx, s)
		}
		if errors.As(err, &outage{}) { // a second one in a row stops the trial
			err = t.attempt(ctx, s)
		}
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted; " + t.howToGoOn())
		case errors.As(err, &outage{}):
			return fmt.Errorf("%w\nThat run is not counted. Once this is over, %s", err, t.howToGoOn())
		case err != nil:
			return err
		}
	}
	return nil
}

func (t *Trial) attempt(ctx context.Context, s slot) error {
	// A session that could not be deleted must not be continued.
	if err := errors.Join(t.deleteSession(), t.checkBudget()); err != nil {
		return err
	}
	t.progress.begin(t, s)
	result, err := t.play(ctx, s)
	if err == nil {
		t.record.Results[s.key()] = result
	} else if errors.As(err, &outage{}) {
		t.record.Voided++
	}
	t.progress.end(t, result, err)
	return errors.Join(err, t.save(), t.deleteSession(), discard(t.runFolder()))
}

func (t *Trial) deleteSession() error {
	if t.record.Session == "" {
		return nil
	}
	if err := t.Host.deleteSession(t.record.Session, t.scratch); err != nil {
		return err
	}
	t.record.Session = ""
	return t.save()
}

// pattern compiles an expression when it is first used. Those of this package take half a
// megabyte, which every server would otherwise pay for at its start.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
