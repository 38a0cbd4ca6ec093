package cli

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/opencode-tare/tare/bridge/cli/replay"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

type playFunc func(sessions.Session) (replay.Outcome, error)

// player chooses between the simulated bill and the recorded one.
func (c replayCommand) player(place handlers.Place, run *replay.Run, selection *sessions.Selection) playFunc {
	if c.Provider != nil {
		return run.Play
	}
	subagents := map[string][]string{}
	for _, entry := range selection.Stored {
		subagents[entry.Parent] = append(subagents[entry.Parent], entry.ID)
	}
	return func(session sessions.Session) (replay.Outcome, error) {
		account, err := ledger.OwnAccount(place, session.ID, subagents[session.ID])
		if err != nil {
			return replay.Outcome{}, fmt.Errorf("it ran under Tare, and its ledger cannot be read: %w", err)
		}
		return run.PlayRecorded(session, account)
	}
}

// playAll plays the sessions in order, and goes on past those that fail.
func playAll(selection *sessions.Selection, play playFunc, showProgress bool) (outcomes []replay.Outcome, faults []error) {
	meter := progress{total: len(selection.Sources), shown: showProgress && len(selection.Sources) > 1}
	defer meter.clear()
	faults = selection.Faults
	for next := range selection.All() {
		meter.advance()
		outcome, err := replay.Outcome{}, next.Err
		if err == nil {
			outcome, err = play(next.Session)
		}
		switch {
		case err == nil:
			outcomes = append(outcomes, outcome)
		case errors.Is(err, replay.ErrNoAnswer) && !next.Named:
		default:
			faults = append(faults, fmt.Errorf("%s: %w", report.Plain(next.Name), err))
		}
	}
	return outcomes, faults
}

// progress counts sessions on standard error: in place on a terminal, and else once.
type progress struct {
	total, begun int
	shown        bool
}

func (p *progress) inPlace() bool { return p.shown && term.IsTerminal(int(os.Stderr.Fd())) }

func (p *progress) advance() {
	p.begun++
	if p.inPlace() {
		fmt.Fprintf(os.Stderr, "\rReplaying session %d of %d", p.begun, p.total)
	} else if p.shown && p.begun == 1 {
		fmt.Fprintf(os.Stderr, "Replaying %d sessions\n", p.total)
	}
}

func (p *progress) clear() {
	if p.inPlace() {
		fmt.Fprintf(os.Stderr, "\r%60s\r", "")
	}
}
