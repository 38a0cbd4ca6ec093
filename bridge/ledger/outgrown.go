package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// Stock OpenCode compacts a session before it fills the model's window. Tare hides
// old results instead, so what the host has stored can grow far past the window. Such
// a session has outgrown it, and may be unable to go on without Tare: even the request
// for its summary can be too large.

// An Outgrown session is one whose latest request would not have fitted without Tare.
type Outgrown struct {
	ID, Project string
	Model       handlers.Model
	// At is the time of that request, in Unix milliseconds.
	At int64
	// Sent is its size, Unedited its size without Tare, and Window the model's limit.
	Sent, Unedited, Window int
}

// OutgrownSessions lists the user's own sessions in every project, the latest first. It
// cannot know what has become of one since its latest request.
func OutgrownSessions(place handlers.Place) (outgrown []Outgrown) {
	for _, path := range sessionPaths(place) {
		s, _ := store.LoadKept[Session](path, sessionVersion) // one that cannot be read has no size
		if last := &s.Last; s.ID != "" && s.Parent == "" && last.hasOutgrown() {
			outgrown = append(outgrown, Outgrown{
				ID: s.ID, Project: s.Project, Model: last.Model, At: last.At,
				Sent: last.Usage.Prompt(), Unedited: last.unedited(), Window: last.window(),
			})
		}
	}
	slices.SortFunc(outgrown, func(a, b Outgrown) int { return cmp.Compare(b.At, a.At) })
	return outgrown
}

func (s *step) window() int { return cmp.Or(s.Model.MaxInput, s.Model.Context) }

func (s *step) hasOutgrown() bool { return s.Usage.Prompt() <= s.window() && s.window() < s.unedited() }

// tellIfOutgrown is no warning in the status, since nothing is wrong while Tare runs.
func (b *Book) tellIfOutgrown(now, before step) {
	if b.stored.Parent != "" || !isMain(now) || !now.hasOutgrown() || before.hasOutgrown() {
		return
	}
	news := fmt.Sprintf("This session now fits the model's window of %s tokens only with Tare. Before you use it without Tare, compact it: /compact", report.Count(now.window()))
	b.ledger.setup.Log.Warn().Str("session", b.id).Msg(news)
	b.ledger.setup.Show(news)
}
