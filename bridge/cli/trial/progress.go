package trial

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

// progress writes a line for each run. On a terminal it also keeps a line up to date with the run's steps.
type progress struct {
	page     *report.Page
	terminal bool
}

func newProgress(screen *os.File) *progress {
	return &progress{report.PageFor(screen), report.ObeysCodes(screen)}
}

func (p *progress) say(lead, text string) {
	p.page.SayAfter(lead, nil, text)
	p.page.Flush()
}

func (p *progress) begin(t *Trial, s slot) {
	total := 2 * t.Repeat * len(t.Tasks)
	p.say(fmt.Sprintf("[%d/%d] ", total-len(t.pending())+1, total), fmt.Sprintf("%s, round %d, %s", s.task.Name, s.round, t.Arms[s.arm].Name))
}

func (p *progress) update(t *Trial, work Work) {
	if p.terminal {
		fmt.Fprintf(p.page.Out, "\r\x1b[K  %s", report.Clip(soFar(t, work), p.page.Width-3))
	}
}

// An advised error also says what the user can do about it.
type advised struct{ cause, advice string }

func (a advised) Error() string { return a.cause + "; " + a.advice }

func (p *progress) end(t *Trial, result Result, err error) {
	if p.terminal {
		fmt.Fprint(p.page.Out, "\r\x1b[K")
	}
	outcome := "solved"
	if err != nil {
		cause := err.Error()
		if known, ok := errors.AsType[advised](err); ok {
			cause = known.cause // the advice comes at the end of the trial
		}
		outcome = "not counted (" + firstLine(cause) + ")"
	} else if !result.Solved {
		outcome = "not solved (" + firstLine(result.Why) + ")"
	}
	p.say("  ", outcome+": "+soFar(t, result.Work))
}

func soFar(t *Trial, work Work) string {
	budget := t.budget()
	return fmt.Sprintf("%s, %s; spent %s of %s", report.Some(work.Steps, "step"), budget.inUnit(work.Usage), budget.inUnit(t.record.Spent), budget)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
