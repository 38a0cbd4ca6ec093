// Package replay plays recorded sessions through the pruning feature, request by
// request, and bills them with and without Tare.
//
// It is the live path with a stand-in for the provider. The stand-in says what
// stock OpenCode's request used: either what the host recorded (recorded.go), or
// what a simulated cache gives (simulated.go). The feature's edits are then taken
// off that request (bill.go), and the feature is shown the usage that results.
package replay

import (
	"errors"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// A Session is a recorded conversation, in the vocabulary that the loader speaks.
type Session sessions.Session

// ErrNotExport means that a file is not a session export.
var ErrNotExport = sessions.ErrNotExport

// Parse reads the export of either major.
func Parse(raw []byte) (Session, error) {
	session, err := sessions.Parse(raw)
	return Session(session), err
}

// Open reads an export file, or has the host program export a session id by way
// of a file in the scratch folder.
func Open(name, host, scratch string) (Session, error) {
	session, err := sessions.Read(name, host, scratch)
	return Session(session), err
}

// Setup says what to replay with.
type Setup struct {
	Feature handlers.Feature
	Options any
	// HeadSaving gives the slim prompt's handlers.Hooks.HeadSaving for a major. It
	// is nil if the prompt stays stock.
	HeadSaving func(major int) int
	// Provider names the simulated provider: "claude", "gpt", "gpt-24h", "gpt-leaky",
	// "deepseek" or "uncached". Anything else goes by the session's model.
	Provider string
	// Price is the dollars for a million plain input tokens.
	Price float64
	// IgnoreCosts has Run.PlayRecorded apply Price even where the host recorded a cost.
	IgnoreCosts bool
}

// A Run plays sessions one after another, as one installation of Tare meets them.
type Run struct {
	// learned carries over from one session to the next, as it does in use.
	learned cache.Learned
	setup   Setup
	counts  counts
	// seen holds the recorded requests so far, and notes what they say of the user's setup.
	seen  map[sessions.Charge]bool
	notes notes
}

// NewRun starts a run.
func NewRun(setup Setup) *Run {
	return &Run{setup: setup, counts: counts{}, seen: map[sessions.Charge]bool{}, notes: newNotes()}
}

// Play replays a session in a run of its own.
func Play(session Session, setup Setup) (Outcome, error) { return NewRun(setup).Play(session) }

// ErrNoAnswer means that a session has no request to bill.
var ErrNoAnswer = errors.New("the session has no answer from a model, so there is nothing to replay")

// Play replays a session under a simulated provider. It calls no model and stores nothing.
func (r *Run) Play(recorded Session) (Outcome, error) {
	// Clearing results is a choice of the user's, which a simulation leaves out.
	session := sessions.Session(recorded).Uncleared()
	simulated := simulate(r.setup, session)
	p, err := r.newPlayer(session, simulated, r.counts.of)
	if err != nil {
		return Outcome{}, err
	}
	outcome := newOutcome(session, simulated.name, sourceSimulated)
	for request := range session.Requests() {
		b, err := p.play(request)
		if err != nil {
			return Outcome{}, err
		}
		outcome.book(b)
	}
	if outcome.Requests == 0 {
		return Outcome{}, ErrNoAnswer
	}
	return outcome, nil
}
