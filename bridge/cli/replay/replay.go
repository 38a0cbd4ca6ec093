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
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// Setup says what to replay with.
type Setup struct {
	Feature handlers.Feature
	Options any
	// HeadSaving gives the slim prompt's handlers.History.HeadSaving for a major. It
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
	// counter holds the recorded requests so far, and notes what they say of the user's setup.
	counter sessions.Counter
	notes   notes
}

// NewRun starts a run.
func NewRun(setup Setup) *Run {
	return &Run{setup: setup, counter: sessions.Counter{}, notes: newNotes()}
}

// The sessions that cannot be replayed.
var (
	ErrNoAnswer  = errors.New("the session has no answer from a model, so there is nothing to replay")
	ErrSanitized = errors.New("it was exported with --sanitize, which removes the results that a replay needs; export it again without that flag")
)

// Play replays a session under a simulated provider. It calls no model and stores nothing.
func (r *Run) Play(recorded sessions.Session) (Outcome, error) {
	// Clearing results is a choice of the user's, which a simulation leaves out.
	session := recorded.Uncleared()
	simulated := simulate(r.setup, session)
	p, err := r.newPlayer(session, simulated, tokens.Count)
	if err != nil {
		return Outcome{}, err
	}
	outcome := newOutcome(session, simulated.name, sourceSimulated)
	for request := range session.Requests() {
		b, err := p.play(request)
		if err != nil {
			return Outcome{}, err
		}
		if p.hooks.History != nil { // or else Tare's side would be compacted too
			simulated.compact(&b, p)
		}
		outcome.book(b)
	}
	if outcome.Requests == 0 {
		return Outcome{}, ErrNoAnswer
	}
	return outcome, nil
}
