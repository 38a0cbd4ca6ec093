package ledger

import (
	"slices"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// A request is booked in two halves. Requested opens a step with what Tare
// changed, and the provider's usage closes it. That usage comes with an event, or
// with the answer itself in the next request's history, whichever is first:
//
//	request 1, ending with message A   opens step 1
//	request 2, ending with A B C       B follows A and has a usage, which closes step 1; opens step 2
//	the event that B has ended         is late, and B is booked already
//	the event that D has ended         closes step 2

// maxOpen bounds the requests that wait for their usage. A failed one never gets any.
const maxOpen = 16

// session is what the ledger knows of one session.
type session struct {
	storedSession
	// unwritten and unrecorded are what its files lack.
	unwritten  Account
	unrecorded []Record

	prompt, tools headPart
	rules         handlers.Rules
	history       history
	// context is that of the latest request that was answered, if there is one.
	context *Context
	waiting Amount
	// open holds the latest requests that have no usage yet. There can be several,
	// because a host may make the next request before it reports the last.
	open []step
	// answered holds the ids of the latest steps that were booked.
	answered []string
}

func (l *Ledger) session(id string) *session {
	return l.sessions.Use(id, func() *session {
		stored, _ := store.LoadKept[storedSession](sessionPath(l.setup.Place, id), sessionVersion) // none yet is the usual case
		stored.Add(Account{})
		stored.ID, stored.Project = id, l.setup.Place.Worktree
		return &session{storedSession: stored}
	})
}

// Requested records a request that is about to be sent.
func (l *Ledger) Requested(request Request) {
	at := time.Now().UnixMilli()
	request.Terms.Model = request.Model
	l.update(func() {
		s := l.session(request.Session)
		if request.Keep > len(s.history) {
			return // forgotten; the bridge forgets sooner, and then starts over
		}
		l.bookAnswersIn(s, request)
		s.Parent, s.history = request.Parent, s.history.advance(request, l.head)
		if s.Subject == "" {
			s.Subject = firstPrompt(request.Messages)
		}
		if request.Kind == handlers.Aside {
			return // no usage is reported for it
		}

		now := step{Model: request.Model, At: at, extent: s.history.extent(), kind: request.Kind, terms: request.Terms}
		now.newestMessage, now.newestStep = s.history.newest()
		now.Conditions = Conditions{Route: request.Route, Cache: request.Cache, Renamed: request.Renamed, Foreign: request.Foreign}
		if request.Kind == handlers.Main || l.can.CompactInPlace {
			l.noteChanges(&now, s, request)
		} else {
			now.compacted = true // an excerpt, under another prompt
		}
		s.open = appendBounded(s.open, now, maxOpen)
	})
}

// firstPrompt returns the start of what the user first wrote.
func firstPrompt(messages []handlers.Message) string {
	for _, message := range messages {
		if message.Role != handlers.Assistant && !message.Summary && message.Text != "" {
			return report.Plain(shorten(message.Text, subjectLength))
		}
	}
	return ""
}

// noteChanges fills in what Tare changed in a request.
func (l *Ledger) noteChanges(now *step, s *session, request Request) {
	tools, slimmed := l.head.offered(request.Request)
	s.tools, s.rules = tools, request.Rules
	now.HeadSaved = l.setup.Withheld(request.Request)
	if request.Kind == handlers.Main {
		l.estimatedHead.setWithheld(request.Request, now.HeadSaved)
		now.extraRequestOf = s.history.extraRequestOf()
		if request.Parent == "" {
			l.status.Model, l.status.Slimmed = nameOf(request.Model), slimmed
		}
	}
	addAll(now.HeadSaved, tools.saved)
	now.HistorySaved = s.history.saved(request.Editor)

	before := s.Last
	if last := len(s.open) - 1; last >= 0 {
		before = s.open[last]
	}
	now.compare(before, s.history, request.Editor)
}

// bookAnswersIn closes the open steps whose answers a request brings.
func (l *Ledger) bookAnswersIn(s *session, request Request) {
	previous, _ := s.history[:request.Keep].newest()
	for _, message := range request.Messages {
		if message.Usage.Prompt() > 0 && !message.Summary {
			endedWithPrevious := func(open step) bool { return open.kind == handlers.Main && open.newestMessage == previous }
			l.closeStep(s, s.lastOpen(endedWithPrevious), message.ID, message.Usage)
		}
		previous = message.ID
	}
}

// Answered books the request that the step with the given id answers. A
// compaction that is no step of the session has no id.
func (l *Ledger) Answered(id, stepID string, usage handlers.Usage) {
	l.update(func() {
		s, found := l.sessions.Peek(id)
		if !found {
			return
		}
		at := s.lastOpen(func(open step) bool { return l.mayAnswer(stepID, open) })
		l.closeStep(s, at, stepID, usage)
	})
}

// mayAnswer reports whether the step with an id can be the answer to an open request.
func (l *Ledger) mayAnswer(stepID string, open step) bool {
	// A host that compacts in place stores no step for the summary.
	if open.kind != handlers.Main && l.can.CompactInPlace {
		return stepID == ""
	}
	// A request that carries the step in its history came after it.
	return stepID != "" && open.newestStep != stepID
}

// lastOpen returns the index of the latest open step that matches, or -1.
func (s *session) lastOpen(matches func(step) bool) int {
	for i, open := range slices.Backward(s.open) {
		if matches(open) {
			return i
		}
	}
	return -1
}

// closeStep books the open step at an index, and gives up on those before it.
func (l *Ledger) closeStep(s *session, at int, stepID string, usage handlers.Usage) {
	madeWhileDown, bookedAlready := at < 0, stepID != "" && slices.Contains(s.answered, stepID)
	if madeWhileDown || bookedAlready {
		return
	}
	now := s.open[at]
	for _, failed := range s.open[:at] {
		now.inherit(failed)
	}
	s.open, s.answered = s.open[at+1:], appendBounded(s.answered, stepID, maxOpen)
	now.Usage = usage
	if now.HeadSaved != nil {
		// Only now is the prompt known: OpenCode 1 shows it after the history.
		now.Head = s.prompt.size + s.tools.size
		addAll(now.HeadSaved, s.prompt.saved)
	}
	if now.kind == handlers.Main && len(s.open) == 0 {
		s.context = s.describeContext(usage.Prompt())
	}
	l.bookStep(s, now, stepID)
}

func (s *session) describeContext(reported int) *Context {
	context := s.history.context()
	context.System, context.Tools = s.prompt.size, s.tools.size
	context.fit(reported)
	return &context
}

func (s *session) status() SessionStatus {
	context := s.context
	if context == nil {
		context = s.describeContext(0)
	}
	context.Waiting = s.waiting
	return SessionStatus{Account: s.Account, Context: *context, LastMiss: s.LastMiss}
}

// appendBounded drops the oldest items, so that at most limit remain.
func appendBounded[T any](items []T, item T, limit int) []T {
	return append(items[max(len(items)+1-limit, 0):], item)
}

func addAll(total, more map[string]int) {
	for feature, count := range more {
		total[feature] += count
	}
}
