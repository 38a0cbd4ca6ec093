package prune

import (
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
)

// This file keeps batches from a route that cannot take them, and takes back those that it refuses.

// routeCannotBatch reports whether the provider would refuse a changed history, at
// the latest once that holds thinking.
func (s *session) routeCannotBatch() bool {
	known := s.request.Route
	return s.batchWasRefused() || known.BindsThinking && !known.DropsThinking && !s.options.RewriteBoundThinking
}

func (s *session) batchWasRefused() bool {
	return s.request.Route.Lacks(handlers.Batches) || s.journal.RefusedBy[s.request.Model.FullName()]
}

// mustKeepThinking reports whether a batch now could make the provider refuse the
// request, or cost the model the thinking of the turn that it is in.
func (s *session) mustKeepThinking() bool {
	return s.view.Thinking && (s.routeCannotBatch() || s.request.Route.BindsThinking && !s.atTurnStart())
}

// atTurnStart reports whether the user has just spoken after a finished answer.
// A user's message can also arrive, or be added by the host, in mid-turn.
func (s *session) atTurnStart() bool {
	for i, message := range slices.Backward(s.messages) {
		if isAssistant(message) {
			return i < len(s.messages)-1 && len(message.Calls) == 0
		}
	}
	return true
}

// withUnanswered calls do with each anchor whose batches no answer has followed.
func (p *pruner) withUnanswered(request handlers.Request, do func(s *session, anchor string)) {
	s := p.lockIfLoaded(request.Session)
	if s == nil {
		return
	}
	defer s.mu.Unlock()
	for _, m := range slices.Backward(s.view.Messages) {
		if len(s.journal.Batches(m.Anchor)) > 0 {
			do(s, m.Anchor)
		}
		if m.Role == handlers.Assistant && m.Bytes()+m.Thinking > 0 {
			return
		}
	}
}

func (p *pruner) refusable(request handlers.Request) (savings handlers.Savings) {
	p.withUnanswered(request, func(s *session, anchor string) {
		savings |= handlers.Batches
		if slices.ContainsFunc(s.journal.Batches(anchor), func(made *journal.Batch) bool { return len(made.Folds) > 0 }) {
			savings |= handlers.Folds
		}
	})
	return savings
}

// takeBack lifts whole batches. If only their folds were refused, the next request
// hides their results again.
func (p *pruner) takeBack(request handlers.Request, savings handlers.Savings) {
	if savings&(handlers.Batches|handlers.Folds) == 0 {
		return
	}
	p.withUnanswered(request, func(s *session, anchor string) {
		p.record(s, journal.Record{At: anchor, Lifts: true})
		s.needsLoading = true
	})
}
