package prune

import (
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/batch"
	"github.com/opencode-tare/tare/handlers/prune/internal/choose"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/plan"
)

// usualHeadTokens stands in for the system prompt and tools until the provider has counted a request.
const usualHeadTokens = 5000

// decide makes this request's batch, if the user or the planner wants one.
func (p *pruner) decide(s *session, headSaving int) {
	// OpenCode 1 shows the head after the history, so the first request after a restart goes by the journal.
	s.draft.HeadSaving = headSaving
	situation := s.situation(max(headSaving, s.journal.HeadSaving))
	going, why := s.decide(situation)
	if why == plan.WhyOrdered {
		p.env.Report.Obeyed(s.request.Session)
	}
	waiting := choose.GainOf(situation.Candidates) - choose.GainOf(going)
	p.env.Report.Waiting(s.request.Session, len(situation.Candidates)-len(going), waiting)
	p.logPlan(s, situation, going, why)
	if len(going) > 0 {
		p.announce(going, why)
	}
}

// decide returns what has left the view, and why it went or had to stay.
func (s *session) decide(situation plan.Situation) (going []choose.Candidate, why string) {
	switch {
	case s.batchWasRefused():
		return nil, "the provider has refused a batch"
	case s.mustKeepThinking():
		return nil, "a change now would invalidate the model's thinking"
	case s.hasOrders():
		return s.obey(situation), plan.WhyOrdered
	case s.journal.Paused:
		return nil, "pruning is paused"
	case len(s.batchesAt(s.view.Last())) > 0:
		return nil, "this request has been made before, with its batch"
	}
	if going, why = situation.Batch(); len(going) > 0 {
		s.make(s.batchOf(going, situation), why)
	}
	return going, why
}

func (s *session) batchOf(going []choose.Candidate, situation plan.Situation) *journal.Batch {
	made := batch.Of(s.view, s.asSent(s.view.History), going, situation.Kept(going[0].Offset))
	made.Rewritten = situation.Rewritten(going[0].Offset, choose.GainOf(going))
	return made
}

// make carries out a batch, and drafts its record.
func (s *session) make(made *journal.Batch, why string) {
	made.Why, made.Checked = why, s.request.Neighbours != handlers.NoNeighbours
	s.view.Apply(made)
	s.draft.Batch = made
}

// situation describes the session to the planner.
func (s *session) situation(headSaving int) plan.Situation {
	view := s.view
	now := plan.Situation{Cache: s.cache, Size: view.Size, Requests: view.Steps, AtTurnStart: s.atTurnStart()}
	now.Budget = now.BudgetOf(view.Totals, headSaving)

	// All but the newest step went out in the last request.
	sent, reported := view.Size, 0
	for _, m := range slices.Backward(view.Messages) {
		if sent -= view.TokensOf(m); m.Role == handlers.Assistant {
			reported = s.reportedFor(m.Index)
			break
		}
	}
	if s.cache.Warm {
		now.Cached = max(sent, 1)
	}
	if limit := s.request.Route.CompactAt; limit > 0 {
		now.Window = max(limit-max(reported-sent, usualHeadTokens), 1)
	}
	now.Candidates = s.uses.Candidates(choose.Options{
		Fold: s.options.Fold && !s.request.Route.Lacks(handlers.Folds), Immediate: s.options.immediate(), Pressed: now.Pressed(), Payback: now.Payback(),
		KeepAfter: view.StepBeforeLatestTurns(int(s.options.ProtectedTurns)), Pinned: s.pinned,
	})
	return now
}

// reportedFor returns the provider's count of the request that a step answers,
// which also covers the head and the user's attachments. It is zero if the history
// has shrunk since.
func (s *session) reportedFor(step int) int {
	message, summary := s.messages[step], compactedAt(s.messages)
	hasBatch := func(m *normal.Message) bool { return len(s.batchesAt(m)) > 0 }
	if summary != nil && message.Created <= summary.Created || slices.ContainsFunc(s.view.Messages[step:], hasBatch) {
		return 0
	}
	return message.Usage.Prompt()
}
