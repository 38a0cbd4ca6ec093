package prune

import (
	"cmp"
	"slices"
)

// This file describes a session to the planner.

// situation takes a stake: what other features save in each request, which the
// planner may risk too.
func (s *session) situation(dropsThinking bool, stake int) situation {
	model := s.request.Model
	c := cacheOf(model, s.messages)
	now := situation{
		cache: c, size: s.size,
		budget: float64(s.spared+stake*s.steps)*c.read + float64(stake)*c.write - float64(s.rewritten)*(c.write-c.read),
		frozen: s.bound() && (!dropsThinking || !s.atTurnStart()),
	}
	sent := s.size
	for _, r := range slices.Backward(s.results) {
		if r.step < s.steps {
			break
		}
		sent -= r.tokens
	}
	if c.warm(model.ModelRef, s.messages) {
		now.cached = max(sent, 1)
	}
	// The hosts keep room for an answer of at most 32,000 tokens.
	if limit := cmp.Or(model.MaxInput, model.Context-min(model.MaxOutput, 32000, model.Context/2)); limit > 0 {
		now.window = max(limit-max(s.reported()-sent, headTokens), 1)
	}
	patience := s.patience()
	if now.pressed() {
		patience = 0
	}
	now.candidates = s.candidates(patience)
	return now
}

// reported returns the provider's count of the last request, which also covers
// the head and the user's attachments. It is zero if history has shrunk since.
func (s *session) reported() int {
	for _, message := range slices.Backward(s.messages) {
		if isStep(message) {
			if message.Created <= compactedAt(s.messages) || len(s.decided.At[s.anchor()].Hidden) > 0 {
				return 0
			}
			return message.Usage.Prompt()
		}
	}
	return 0
}

func (s *session) bound() bool { return s.thinking && bindsThinking(s.request.Model) }

// atTurnStart reports whether the user has just spoken after a finished answer.
// A user's message can also arrive, or be added by the host, in mid-turn.
func (s *session) atTurnStart() bool {
	for i, message := range slices.Backward(s.messages) {
		if isStep(message) {
			return i < len(s.messages)-1 && len(message.Calls) == 0
		}
	}
	return true
}
