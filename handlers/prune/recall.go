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
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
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
	s, err := p.loaded(ctx, call.Request)
	if err != nil {
		return handlers.Result{}, err
	}
	defer s.mu.Unlock()
	if id == "" {
		return p.search(ctx, s, call.Request, string(args.Pattern))
	}
	document, media, err := p.find(ctx, s, call.Request, id, args.Whole())
	if err != nil {
		return handlers.Result{}, err
	}
	answer := handlers.Result{Title: "#" + id}
	if args.Whole() {
		answer.Media = media
	}
	answer.Text, err = document.Page(args, call.NameOf(recallTool))
	return answer, err
}

// open serves a caller that does not hold the session.
func (p *pruner) open(ctx context.Context, request handlers.Request, id string) (recall.Document, []handlers.Media, error) {
	s, err := p.loaded(ctx, request)
	if err != nil {
		return recall.Document{}, nil, err
	}
	defer s.mu.Unlock()
	return p.find(ctx, s, request, id, true)
}

// find looks in memory, and then in all that the host has stored. Of steps whose
// results the host has cleared, only the store has the whole.
func (p *pruner) find(ctx context.Context, s *session, request handlers.Request, id string, whole bool) (recall.Document, []handlers.Media, error) {
	holds := func(history *normal.History) bool { return history.ByID[id] != nil || history.StepsOf(id) != nil }
	present, confined := s.view.History, isConfined(request)
	if present.ByID[id] != nil || holds(present) && (!hostKeepsMore(s.messages) || confined) {
		return s.open(present, id, whole)
	}
	if confined {
		return recall.Document{}, nil, errors.New(texts.Fill("unknown id", id))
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
		return recall.Document{Text: original.Text}, original.Media, nil
	case found:
		return recall.Document{}, nil, errors.New(texts.Fill("withheld", nil))
	case err != nil && hostKeepsMore(s.messages):
		return recall.Document{}, nil, errors.New(texts.Fill("unreadable", err))
	default:
		return recall.Document{}, nil, errors.New(texts.Fill("unknown id", id))
	}
}

// open returns what the model got of something that the history holds.
func (s *session) open(history *normal.History, id string, whole bool) (recall.Document, []handlers.Media, error) {
	if whole {
		if document, media, found := recall.Open(s.asSentWhole(history), id); found && recall.FitsHost(document.Warning+document.Text) {
			return document, media, nil
		}
	}
	document, media, found := recall.Open(s.asSent(history), id)
	if !found {
		return document, nil, errors.New(texts.Fill("withheld", nil))
	}
	return document, media, nil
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
			history = normal.Of(history.Setup, upTo(stored.All, history.Last().ID))
		} else {
			caveat = "\n" + texts.Fill("unreadable", err)
		}
	}
	history = s.asSent(history)
	if slices.ContainsFunc(history.Messages, func(m *normal.Message) bool { return m.Withheld }) {
		caveat += "\n" + texts.Fill("not all searched", nil)
	}
	hits, err := recall.Search(history, sightOf(s.view), pattern)
	return handlers.Result{Title: texts.FirstLine(pattern, 60), Text: hits + caveat}, err
}

// upTo leaves out the step that is under way, which the host has stored and no
// request has carried. A search would take it for hidden, and find its own words.
func upTo(messages []handlers.Message, lastID string) []handlers.Message {
	if at := slices.IndexFunc(messages, func(m handlers.Message) bool { return m.ID == lastID }); at >= 0 {
		return messages[:at+1]
	}
	return messages
}

// loaded returns a session with its view, and its lock held.
func (p *pruner) loaded(ctx context.Context, request handlers.Request) (*session, error) {
	s := p.lock(request.Session)
	ready := false
	defer func() {
		if !ready {
			s.mu.Unlock()
		}
	}()
	if s.view == nil {
		if err := p.loadFromHost(ctx, s, request); err != nil {
			return nil, errors.New(texts.Fill("unreadable", err))
		}
	}
	ready = true
	return s, nil
}

// sight says what a view shows of the messages of any history, by their ids.
type sight struct {
	view *render.View
	byID map[string]*normal.Message
}

func sightOf(view *render.View) sight {
	s := sight{view, map[string]*normal.Message{}}
	for _, m := range view.Messages {
		s.byID[m.ID] = m
	}
	return s
}

// Message implements recall.Seen.
func (s sight) Message(m *normal.Message) bool {
	own := s.byID[m.ID]
	return own != nil && s.view.GapOf(own) == nil
}

// Result implements recall.Seen.
func (s sight) Result(r *normal.Result) bool {
	own := s.byID[r.Message.ID]
	return own != nil && r.Place < len(own.Results) && s.view.Shows(own.Results[r.Place])
}
