package trial

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

// Announce says what Run is about to do, for the user to agree to.
func (t *Trial) Announce(w io.Writer) {
	say := func(format string, args ...any) { fmt.Fprintln(w, report.Plain(fmt.Sprintf(format, args...))) }
	model := "its default model"
	if t.Model != "" {
		model = t.Model
	}
	say("%s against %s: %s to do, in OpenCode %s with %s.", t.Arms[1].Name, t.Arms[0].Name, plural(len(t.pending()), "run"), t.Host.Version, model)
	limit := t.budget().String()
	if !t.budget().Tokens && t.record.Spent.Tokens() == 0 {
		limit += " (or that many tokens, if the model has no price)"
	}
	say("This spends your money: up to %s, and the request that crosses that line.", limit)
	if t.record.Spent.Tokens() > 0 {
		say("Earlier calls have spent %s of it. --fresh would start again.", t.budget().inUnit(t.record.Spent))
	}
	say("An agent will run commands unattended, as you. It works in a clone, which is no sandbox.")
	say("Your deny rules hold, and whatever would ask is allowed. The task file's commands run too.")
	if hasUncommittedChanges(t.Place.Worktree) {
		say("Uncommitted changes are left out of the clones, except for OpenCode's settings.")
	}
	for _, entry := range listedPlugins(t.Place, t.Host) {
		if entry.IsOld() {
			say("Both arms load %s, which does part of Tare's work.", entry.Package)
		}
	}
}

// progress writes a line for each run. On a terminal it also keeps a line up to date with the run's steps.
type progress struct {
	w        io.Writer
	terminal bool
}

func newProgress(screen *os.File) *progress {
	return &progress{screen, term.IsTerminal(int(screen.Fd())) && os.Getenv("TERM") != "dumb"}
}

func (p *progress) begin(t *Trial, s slot) {
	total := 2 * t.Repeat * len(t.Tasks)
	fmt.Fprintf(p.w, "[%d/%d] %s, round %d, %s\n", total-len(t.pending())+1, total, report.Plain(s.task.Name), s.round, t.Arms[s.arm].Name)
}

func (p *progress) update(t *Trial, work Work) {
	if p.terminal {
		fmt.Fprintf(p.w, "\r\x1b[K  %s", soFar(t, work))
	}
}

func (p *progress) end(t *Trial, result Result, err error) {
	if p.terminal {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
	outcome := "solved"
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "; ") // the advice comes at the end
		outcome = "not counted (" + firstLine(cause) + ")"
	} else if !result.Solved {
		outcome = "not solved (" + firstLine(result.Why) + ")"
	}
	fmt.Fprintf(p.w, "  %s: %s\n", outcome, soFar(t, result.Work))
}

func soFar(t *Trial, work Work) string {
	budget := t.budget()
	return fmt.Sprintf("%s, %s; spent %s of %s", plural(work.Steps, "step"), budget.inUnit(work.Usage), budget.inUnit(t.record.Spent), budget)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return report.Plain(line)
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return report.Count(count) + " " + noun
}
