// Package trial runs the user's tasks through their own OpenCode and model, with
// and without Tare, and compares what was solved and what it cost.
//
// Git makes a clone for each run, and `opencode run` does the work. A small
// plugin, meter.js, reports every step from inside the host, because the host's
// own output leaves out subagents. Each finished run is saved at once, so a
// trial can stop at any point and go on later.
package trial

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

const (
	recordVersion = 1
	// attempts is how often a run is tried before an outage stops the trial.
	attempts = 2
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
}

// A record is what a trial has done so far.
type record struct {
	Model string `json:"model"`
	// Unpriced says that the model's first step was free.
	Unpriced bool `json:"unpriced"`
	// Spent includes the runs that do not count, and Voided is how many of those an outage ended.
	Spent  Usage `json:"spent"`
	Voided int   `json:"voided"`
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
}

// Open finds what earlier calls have done of the same comparison.
func Open(plan Plan) (*Trial, error) {
	key := store.Key(encode([]any{plan.File, plan.Place.Directory, plan.Host.Version, jsloader.Version(), plan.Model, plan.Arms}))
	t := &Trial{Plan: plan, recordPath: filepath.Join(plan.Place.State, "trials", key+".json"), scratch: filepath.Join(plan.Place.Cache, "trial", key[:6])}
	if err := os.MkdirAll(filepath.Dir(t.recordPath), 0o700); err != nil {
		return nil, err
	}
	t.lock = flock.New(t.recordPath + ".lock")
	if locked, err := t.lock.TryLock(); !locked {
		return nil, errors.Join(errors.New("this trial is already running"), err)
	}
	var err error
	if t.record, err = store.Load[record](t.recordPath, recordVersion); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("%w; delete %s to start again", err, t.recordPath), t.Close())
	}
	if t.record.Results == nil || t.record.Commits == nil {
		t.Forget()
	}
	return t, nil
}

// Forget starts the trial again. The old record stays on disk until a run begins.
func (t *Trial) Forget() {
	t.record = record{Commits: map[string]string{}, Results: map[string]Result{}, Session: t.record.Session}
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
	if err := errors.Join(discard(t.scratch), writePlugin(t.pluginFolder()), t.deleteSession()); err != nil {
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
		for tried := 1; tried < attempts && errors.As(err, &outage{}); tried++ {
			err = t.attempt(ctx, s)
		}
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted; the same command goes on from here")
		case errors.As(err, &outage{}):
			return fmt.Errorf("%w\nThat run is not counted. Once this is over, the same command goes on from here", err)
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
	return errors.Join(err, t.save(), t.deleteSession())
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
