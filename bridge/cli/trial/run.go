package trial

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers/prune"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

const (
	// pollEvery is the longest that the meter holds a request which may go.
	pollEvery = 20 * time.Millisecond
	// tareState is the folder, within a run's, where its Tare keeps state.
	tareState = "state"
)

var errOtherModel = errors.New("OpenCode now chooses another model")

// An outage voids a run, through no fault of either arm.
type outage struct{ error }

// A Result is a run that counts.
type Result struct {
	Task  string `json:"task"`
	Round int    `json:"round"`
	// Arm is 0 for the baseline, and 1 for the other.
	Arm    int  `json:"arm"`
	Solved bool `json:"solved"`
	// Why says what went wrong with a task that was not solved.
	Why string `json:"why,omitempty"`
	// Tare and Host are the versions that made the run.
	Tare string `json:"tare"`
	Host string `json:"host"`
	// Early marks a run of the release that counted no calls, batches or folds.
	Early bool `json:"early,omitempty"`
	Work
}

// A run is one task under one arm.
type run struct {
	*Trial
	slot
	tally
	clone
	variables   []string
	events      *bufio.Reader
	partialLine []byte
}

func (t *Trial) runFolder() string { return filepath.Join(t.scratch, "run") }

// play does a run. An error means that it does not count.
func (t *Trial) play(ctx context.Context, s slot) (result Result, err error) {
	r := &run{Trial: t, slot: s, tally: newTally()}
	if r.clone, err = newClone(ctx, t.Place, s.task, t.runFolder()); err != nil {
		return result, err
	}
	if err := r.shell(ctx, s.task.Setup, t.Timeout); err != nil {
		return result, fmt.Errorf("the set-up of %q failed: %w", s.task.Name, err)
	}
	if r.variables, err = t.Host.variables(t.Arms[s.arm], t.pluginFolder(), r.folder, t.AllowAsks); err != nil {
		return result, err
	}
	events, err := os.Create(filepath.Join(r.folder, "events"))
	if err != nil {
		return result, err
	}
	defer events.Close()
	r.events = bufio.NewReader(events)

	unsolved, err := r.work(ctx)
	r.Seconds -= r.stalled.Seconds()
	r.CheckedTurns = s.task.checkedTurns()
	for session := range r.latest {
		batches, folds := prune.Activity(filepath.Join(r.folder, tareState), session)
		r.Batches, r.Folds = r.Batches+batches, r.Folds+folds
	}
	result = Result{Task: s.task.Name, Round: s.round, Arm: s.arm, Solved: unsolved == nil, Tare: jsloader.Version(), Host: t.Host.Version, Work: r.Work}
	if unsolved != nil {
		result.Why = errors.Join(r.refusal, unsolved).Error()
	}
	return result, err
}

// work sends the prompts and runs the checks. A failed check does not end the
// session, or an arm that fails early would look cheap. unsolved is the first failure.
func (r *run) work(ctx context.Context) (unsolved, err error) {
	for i, check := range r.task.checks() {
		name := "the check"
		if i < len(r.task.Turns) {
			if err := r.prompt(ctx, r.task.Turns[i].Prompt); errors.Is(err, errTimeout) {
				return cmp.Or(unsolved, err), nil
			} else if err != nil {
				return nil, err
			}
			name = fmt.Sprint("the check of turn ", i+1)
		}
		switch err := r.check(ctx, *check, r.Timeout); {
		case errors.As(err, &failedCommand{}):
			unsolved = cmp.Or(unsolved, fmt.Errorf("%s failed: %w", name, err))
		case err != nil:
			return nil, err
		case i < len(r.task.Turns) && check.Command != "":
			r.PassedTurns++
		}
	}
	return unsolved, nil
}

// prompt starts a host for one prompt, and follows its meter until it has ended.
func (r *run) prompt(ctx context.Context, text string) error {
	if r.Host.can().RunAsService && r.record.Session == "" { // which makes its session before the meter can tell
		r.record.Session = "ses_" + rand.Text()
		if err := r.save(); err != nil {
			return err
		}
	}
	cmd := r.Host.command(r.Host.arguments(cmp.Or(r.record.Session, r.session), r.Model, r.AllowAsks)...)
	cmd.Env, cmd.Stdin = r.variables, strings.NewReader(text) // an argument would reach the model in quotes
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	started, exited := time.Now(), make(chan struct{})
	var output string
	var exit error
	go func() {
		defer close(exited)
		output, exit = execute(ctx, cmd, r.directory, r.hostLog())
	}()
	for running := true; running; {
		select {
		case <-exited:
			running = false
		case <-time.After(pollEvery):
			elapsed := time.Since(started) + time.Duration(r.Seconds*float64(time.Second))
			if err := r.overdue(time.Now(), elapsed, r.Timeout); err != nil {
				stop(err)
			}
		}
		if err := r.follow(ctx); err != nil {
			stop(err)
		}
	}
	r.Seconds += time.Since(started).Seconds()
	r.Usage.add(r.unreported())
	clear(r.underWay)
	r.record.bookUnderWay()
	output = endOf(output, shownBytes)

	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case exit != nil && r.refusal == nil:
		return outage{fmt.Errorf("OpenCode failed: %w\n%s", exit, output)}
	case r.Steps == 0 && r.arm == 0:
		return errors.Join(advised{"the model answered nothing", "check that `opencode run` works here\n" + output}, r.refusal)
	}
	return nil
}

func (r *run) hostLog() string { return filepath.Join(r.folder, "host.log") }

// follow takes in the meter's new lines, and says why the run must stop, if it must.
func (r *run) follow(ctx context.Context) error {
	// The host's output is read first, since the meter's first line comes before its first step.
	begun := r.session == "" && strings.Contains(tailOf(r.hostLog()), `"step_start"`)
	var faults []error
	for {
		line, err := r.events.ReadBytes('\n')
		if r.partialLine = append(r.partialLine, line...); err != nil {
			break
		}
		var e event
		if err := json.Unmarshal(r.partialLine, &e); err != nil {
			faults = append(faults, fmt.Errorf("OpenCode reported something that this Tare cannot read: %w", err))
		}
		r.partialLine = nil
		if ctx.Err() != nil && e.usage().Tokens() == 0 {
			continue // a host that is being stopped reports the step under way as failed, and free
		}
		r.add(e)
		r.record.UnderWay = r.unreported()
		switch e.Kind {
		case "step", "side":
			faults = append(faults, r.book(e.usage()))
			r.progress.update(r.Trial, r.Work)
		case "request":
			faults = append(faults, r.admit(e))
		}
	}
	if begun && r.session == "" {
		return advised{"OpenCode did not load the plugin that meters a trial", "unset OPENCODE_PURE, or allow local plugins"}
	}
	if r.Steps > 0 && r.Tokens() == 0 {
		return errors.New("the provider reports no usage, so there is nothing to compare and no budget would hold")
	}
	if r.outage != nil {
		return outage{r.outage}
	}
	return cmp.Or(faults...)
}

// admit lets a request go, unless it would spend too much or measure the wrong thing.
func (r *run) admit(request event) error {
	if r.Host.sharesDatabase() {
		r.record.Session = cmp.Or(r.record.Session, r.session)
	}
	if err := r.checkBudget(); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(r.folder, tareState)); err != nil && r.Arms[r.arm].Options != nil {
		return advised{"the binary of Tare did not start in OpenCode, so there is nothing to compare", "see tare doctor"}
	}
	if r.Steps == 0 && request.Session == r.session {
		if r.record.Spent.Tokens() > 0 && r.record.Model != request.Model {
			return fmt.Errorf("%w: %s, where this trial began with %s", errOtherModel, request.Model, r.record.Model)
		}
		r.record.Model = request.Model
	}
	r.sent(request)
	r.record.UnderWay = r.unreported()
	if err := r.save(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.folder, filepath.Base(request.ID)), nil, 0o600)
}
