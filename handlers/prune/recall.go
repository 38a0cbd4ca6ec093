package prune

import (
	"context"
	"errors"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/legacy"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/recall"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// This file finds what the model asks for. An id follows from the history alone,
// and the host keeps the history whole, so no id depends on a file of Tare's.

func (p *pruner) recall(ctx context.Context, call handlers.Invocation) (handlers.Result, error) {
	args := normal.RecallOf(call.Args)
	id := args.ID.Plain()
	if id == "" && args.Pattern == "" {
		return handlers.Result{}, errors.New(texts.Fill("no id", nil))
	}
	s, err := p.lockLoaded(ctx, call.Request)
	if err != nil {
		return handlers.Result{}, err
	}
	defer s.mu.Unlock()
	if id == "" {
		return p.search(ctx, s, call.Request, string(args.Pattern))
	}
	document, err := p.find(ctx, s, call.Request, id, args.Whole())
	if err != nil {
		return handlers.Result{}, err
	}
	answer := handlers.Result{Title: "#" + id}
	if args.Whole() {
		answer.Media = document.Media
	}
	answer.Text, err = document.Page(args, call.NameOf(recallTool))
	return answer, err
}

// find looks in memory, and then in all that the host has stored. Of steps whose
// results the host has cleared, only the store has the whole.
func (p *pruner) find(ctx context.Context, s *session, request handlers.Request, id string, whole bool) (recall.Document, error) {
	holds := func(history *normal.History) bool { return history.ByID[id] != nil || history.StepsOf(id) != nil }
	present, confined := s.view.History, isConfined(request)
	if present.ByID[id] != nil || holds(present) && (!hostKeepsMore(s.messages) || confined) {
		return s.open(present, id, whole)
	}
	if confined {
		return recall.Document{}, errors.New(texts.Fill("unknown id", id))
	}
	stored, err := p.transcript(ctx, request.Session)
	for _, history := range []*normal.History{normal.Of(present.Setup, stored.All), present} {
		if holds(history) {
			return s.open(history, id, whole)
		}
	}
	original, found := legacy.Archived(p.folder, request.Session, journal.Root(s.messages[0].Created), id)
	switch {
	case found && (request.Neighbours == handlers.NoNeighbours || whole && recall.FitsHost(original.Text)):
		return recall.Document{Text: original.Text, Media: original.Media}, nil
	case found:
		return recall.Document{}, errors.New(texts.Fill("withheld", nil))
	case err != nil && hostKeepsMore(s.messages):
		return recall.Document{}, errors.New(texts.Fill("unreadable", err))
	default:
		return recall.Document{}, errors.New(texts.Fill("unknown id", id))
	}
}

// open returns what the model got of something that the history holds.
func (s *session) open(history *normal.History, id string, whole bool) (recall.Document, error) {
	if whole {
		document, found := recall.Open(s.asSentWhole(history), id)
		if _, fits := document.Whole(); found && fits {
			return document, nil
		}
	}
	document, found := recall.Open(s.asSent(history), id)
	if !found {
		return document, errors.New(texts.Fill("withheld", nil))
	}
	return document, nil
}

// isConfined reports whether the agent may open only its present history.
func isConfined(request handlers.Request) bool {
	return request.Rules.Confine(request.NameOf(recallTool))
}

// hostKeepsMore reports whether the host has stored something that a history lacks.
func hostKeepsMore(messages []handlers.Message) bool {
	return wasCompacted(messages) || slices.ContainsFunc(messages, func(m handlers.Message) bool {
		return slices.ContainsFunc(m.Calls, isCleared)
	})
}

func isCleared(call handlers.Call) bool { return call.Fixed && !call.Failed }

func (p *pruner) search(ctx context.Context, s *session, request handlers.Request, pattern string) (handlers.Result, error) {
	history, caveat := s.view.History, ""
	if hostKeepsMore(s.messages) && !isConfined(request) {
		if stored, err := p.transcript(ctx, request.Session); err == nil {
			// The host has also stored the step that is under way. A search would
			// take it for hidden, and find its own words.
			requested, _ := cutAfter(stored.All, history.Last().ID)
			history = normal.Of(history.Setup, requested)
		} else {
			caveat = "\n" + texts.Fill("unreadable", err)
		}
	}
	history = s.asSent(history)
	if slices.ContainsFunc(history.Messages, func(m *normal.Message) bool { return m.Withheld }) {
		caveat += "\n" + texts.Fill("not all searched", nil)
	}
	hits, err := recall.Search(history, s.view, pattern)
	return handlers.Result{Title: texts.FirstLine(pattern, 60), Text: hits + caveat}, err
}
