package ledger

import (
	"slices"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/store"
)

const (
	// maxNesting bounds the walk from a subagent up to the user's session.
	maxNesting = 8
	// maxOpen bounds the requests that wait for their usage. A failed one never gets any.
	maxOpen = 16
)

// session is what the ledger knows of one session.
type session struct {
	storedSession
	// unwritten is the part of the account that its file lacks.
	unwritten     Account
	parent        string
	prompt, tools piece
	history       history
	waiting       Amount
	// open holds the latest requests that have no usage yet. There can be several,
	// because a host may make the next request before it reports the last.
	open []step
}

func (l *Ledger) session(id string) *session {
	return l.sessions.Use(id, func() *session {
		stored, _ := store.LoadKept[storedSession](sessionPath(l.setup.Place, id), sessionVersion) // none yet is the usual case
		stored.Add(Account{})
		return &session{storedSession: stored}
	})
}

// Requested records a request that is about to be sent.
func (l *Ledger) Requested(request Request) {
	at := time.Now().UnixMilli()
	l.update(func() {
		s := l.session(request.Session)
		if request.Keep > len(s.history) {
			return // forgotten; the bridge forgets sooner, and then starts over
		}
		s.parent, s.history = request.Parent, s.history.advance(request, l.head)
		now := step{Model: request.Model, At: at, Messages: len(s.history), follows: s.history.lastStep()}
		switch {
		case request.Kind == handlers.Main:
			l.describe(&now, s, request)
		case l.setup.Major > 1:
			return // OpenCode 2 reports no usage for these, so they are not credited
		}
		s.open = append(s.open[max(len(s.open)+1-maxOpen, 0):], now)
	})
}

// describe fills in what Tare changed in a main request.
func (l *Ledger) describe(now *step, s *session, request Request) {
	tools, slimmed := l.head.offered(request.Request)
	s.tools = tools
	if request.Parent == "" {
		l.status.Model, l.status.Slimmed = request.Model.Provider+"/"+request.Model.ID, slimmed
	}
	now.HeadSaved = l.setup.Withheld(request.Request)
	for feature, count := range tools.saved {
		now.HeadSaved[feature] += count
	}
	now.HistorySaved, now.Hidden, now.causedBy = s.history.saved(request.Editor), s.history.hidden().Results, s.history.causedBy()

	before := s.Last
	if len(s.open) > 0 {
		before = s.open[len(s.open)-1]
	}
	if before.Messages <= len(s.history) && s.history[:before.Messages].hidden().Results != before.Hidden {
		now.rewrittenBy = request.Editor
	}
}

// Answered books the request that the step with the given id answers.
func (l *Ledger) Answered(id, stepID string, usage handlers.Usage) {
	l.update(func() {
		s, found := l.sessions.Peek(id)
		if !found {
			return
		}
		at := len(s.open) - 1
		if next := slices.IndexFunc(s.open, func(open step) bool { return open.follows == stepID }); next >= 0 {
			at = next - 1
		}
		if at < 0 {
			return // a request that was made while the binary was down
		}
		now := s.open[at]
		s.open, now.Usage = s.open[at+1:], usage
		if now.HeadSaved != nil {
			// Only now is the prompt known: OpenCode 1 shows it after the history.
			now.Head = s.prompt.size + s.tools.size
			for feature, count := range s.prompt.saved {
				now.HeadSaved[feature] += count
			}
		}
		entry := Account{Saved: price(now, s.Last), Requests: 1, Sent: usage.Prompt(), Cached: usage.CacheRead, Priced: now.Model.Price.Input > 0}
		s.Last = now
		l.book(id, entry)
	})
}

// book adds an entry to a session, to those above it, and to the day's totals.
func (l *Ledger) book(id string, entry Account) {
	for feature, saving := range entry.Saved {
		l.setup.Log.Debug().Str("feature", feature).Str("session", id).Int("tokens", saving.Tokens).Float64("dollars", saving.Dollars).Msg("saved")
	}
	day := time.Now().Format(time.DateOnly)
	total := l.unwritten[day]
	total.Add(entry)
	l.unwritten[day] = total

	for depth := 0; id != "" && depth < maxNesting; depth++ {
		s := l.session(id)
		s.Add(entry)
		s.unwritten.Add(entry)
		l.booked[id] = s
		id = s.parent
	}
}

// Forget frees a deleted session. What it saved stays in the totals.
func (l *Ledger) Forget(id string) {
	l.update(func() {
		l.sessions.Delete(id)
		delete(l.booked, id)
		store.RemoveKept(sessionPath(l.setup.Place, id))
	})
}

func (s *session) status() SessionStatus {
	context := s.history.context()
	context.System, context.Tools, context.Waiting = s.prompt.size, s.tools.size, s.waiting
	return SessionStatus{s.Account, context}
}
