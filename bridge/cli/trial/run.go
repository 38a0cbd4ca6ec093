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
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// pollEvery is the longest that the meter holds a request which may go.
	pollEvery = 20 * time.Millisecond
	// tareState is the folder, within a run's, where its Tare keeps state.
	tareState = "state"
)

var errTimeout = errors.New("it ran out of time")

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
	Work
}

// A run is one task under one arm.
type run struct {
	*Trial
	slot
	tally
	// folder holds the run's own files, and directory is where the agent works.
	folder, directory string
	variables         []string
	events            *bufio.Reader
	partialLine       []byte
}

// play does a run. An error means that it does not count.
func (t *Trial) play(ctx context.Context, s slot) (result Result, err error) {
	r := &run{Trial: t, slot: s, tally: tally{seen: map[look]bool{}}, folder: filepath.Join(t.scratch, "run")}
	defer func() { err = errors.Join(err, discard(r.folder)) }()
	if r.directory, err = clone(ctx, t.Place, s.task.commit, filepath.Join(r.folder, "w")); err != nil {
		return result, err
	}
	if output, err := r.shell(ctx, s.task.Setup); err != nil {
		return result, fmt.Errorf("the set-up of %q failed: %w\n%s", s.task.Name, err, output)
	}
	if r.variables, err = t.Host.variables(t.Arms[s.arm], t.pluginFolder(), r.folder); err != nil {
		return result, err
	}
	events, err := os.Create(filepath.Join(r.folder, "events"))
	if err != nil {
		return result, err
	}
	defer events.Close()
	r.events = bufio.NewReader(events)

	for i := 0; err == nil && i < len(s.task.Prompts); i++ {
		err = r.prompt(ctx, s.task.Prompts[i])
	}
	r.Seconds -= r.stalled.Seconds()
	result = Result{Task: s.task.Name, Round: s.round, Arm: s.arm, Work: r.Work}
	if errors.Is(err, errTimeout) {
		result.Why = err.Error()
		return result, nil
	} else if err != nil {
		return result, err
	}
	output, failed := r.shell(ctx, s.task.Check)
	if result.Solved = failed == nil; !result.Solved {
		result.Why = strings.TrimSpace(errors.Join(r.refusal, fmt.Errorf("the check failed: %w\n%s", failed, output)).Error())
	}
	return result, context.Cause(ctx)
}

// prompt starts a host for one prompt, and follows its meter until it has ended.
func (r *run) prompt(ctx context.Context, text string) error {
	if r.Host.sharesDatabase() && r.record.Session == "" {
		r.record.Session = "ses_" + rand.Text()
		if err := r.save(); err != nil {
			return err
		}
	}
	cmd := exec.Command(r.Host.Path, r.Host.arguments(cmp.Or(r.record.Session, r.session), r.Model)...)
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

	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case exit != nil && r.refusal == nil:
		return outage{fmt.Errorf("OpenCode failed: %w\n%s", exit, output)}
	case r.Steps == 0 && r.arm == 0:
		return errors.Join(fmt.Errorf("the model answered nothing; check that `opencode run` works here\n%s", output), r.refusal)
	}
	return nil
}

func (r *run) hostLog() string { return filepath.Join(r.folder, "host.log") }

// follow takes in the meter's new lines, and says why the run must stop, if it must.
func (r *run) follow(ctx context.Context) error {
	// The host's output is read first, since the meter's first line comes before its first step.
	begun := r.session == "" && strings.Contains(tailOf(r.hostLog(), 1<<20), `"step_start"`)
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
		r.add(e)
		switch {
		case e.Kind == "step" || e.Kind == "side":
			faults = append(faults, r.book(e.usage()))
			r.progress.update(r.Trial, r.Work)
		case e.Kind == "request" && ctx.Err() == nil:
			faults = append(faults, r.admit(e))
		}
	}
	if begun && r.session == "" {
		return errors.New("OpenCode did not load the plugin that meters a trial; unset OPENCODE_PURE, or allow local plugins")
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
	if err := r.checkBudget(); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(r.folder, tareState)); err != nil && r.Arms[r.arm].Options != nil {
		return errors.New("the binary of Tare did not start in OpenCode, so there is nothing to compare; see tare doctor")
	}
	if r.Steps == 0 && request.Session == r.session {
		if r.record.Spent.Tokens() > 0 && r.record.Model != request.Model {
			return fmt.Errorf("this trial began with %s, but OpenCode now chooses %s; change that back, or start again with --fresh", r.record.Model, request.Model)
		}
		r.record.Model = request.Model
	}
	return os.WriteFile(filepath.Join(r.folder, filepath.Base(request.ID)), nil, 0o600)
}
