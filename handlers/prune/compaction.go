package prune

import (
	"context"
	"math"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// This file deals with the host's compactions: how to tell that one has happened, and
// what its summariser is shown.

func wasCompacted(messages []handlers.Message) bool { return compactionTime(messages) > 0 }

// compactionTime is zero for a history that is whole. A provider that compacts by
// itself leaves no summary: the user's messages stay, and a sealed item follows them.
func compactionTime(messages []handlers.Message) int64 {
	if summary := compactedAt(messages); summary != nil {
		return summary.Created
	}
	switch sealed := slices.IndexFunc(messages, isAssistant); {
	case sealed < 0 || !messages[sealed].Opaque || messages[sealed].Bytes() > 0:
		return 0
	case sealed == len(messages)-1:
		return math.MaxInt64 // it has only just happened
	default:
		return messages[sealed+1].Created - 1 // the item has no time of its own
	}
}

// compactedAt returns the summary that a history starts with, after any messages of a plugin's, or nil.
func compactedAt(messages []handlers.Message) *handlers.Message {
	for i := range messages {
		if messages[i].Summary {
			return &messages[i]
		}
		if isAssistant(messages[i]) {
			break
		}
	}
	return nil
}

// withLaterMessages adds the later messages to the older ones that a summariser is shown.
// The batches that concern the older ones have their anchors among the later.
func (p *pruner) withLaterMessages(ctx context.Context, s *session, history handlers.History) []handlers.Message {
	if history.Kind != handlers.Compaction {
		return history.Messages
	}
	whole := s.messages
	if stored, err := p.transcript(ctx, history.Session); err == nil {
		whole = stored.Current
	}
	_, later := cutAfter(whole, history.Messages[len(history.Messages)-1].ID)
	return slices.Concat(history.Messages, later)
}

// cutAfter splits messages after the one with the id, or else at their end.
func cutAfter(messages []handlers.Message, id string) (upTo, later []handlers.Message) {
	if at := slices.IndexFunc(messages, func(m handlers.Message) bool { return m.ID == id }); at >= 0 {
		return messages[:at+1], messages[at+1:]
	}
	return messages, nil
}

// brief gives a summariser every index whole, since it gets each result cut short,
// and the ids of what the user has pinned.
func (p *pruner) brief(ctx context.Context, request handlers.Request) (string, error) {
	s := p.lock(request.Session)
	defer s.mu.Unlock()
	// What is in memory may be from before an undo, so it only serves if the host does not answer.
	if err := p.loadFromHost(ctx, s, request); err != nil && s.view == nil {
		return "", err
	}
	var indexes []string
	for _, gap := range s.view.Gaps() {
		// No plugin's mask gets to see the brief, and after a restart it comes before any history.
		if gap.Checked || request.Neighbours == handlers.NoNeighbours || s.compared && !s.doubts().About(gap) {
			indexes = append(indexes, gap.Index)
		}
	}
	var brief string
	if pins := s.journal.Pinned(); len(pins) > 0 {
		brief = texts.Fill("pins", texts.Facts{"Recall": s.view.RecallTool, "IDs": pins})
	}
	if len(indexes) > 0 {
		brief += texts.Fill("brief", indexes)
	}
	return brief, nil
}
