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
	if id == "" {
		return p.search(ctx, call.Request, string(args.Pattern))
	}
	document, media, err := p.open(ctx, call.Request, id)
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

// open looks in memory, and then in all that the host has stored. Of steps whose
// results the host has cleared, only the store has the whole.
func (p *pruner) open(ctx context.Context, request handlers.Request, id string) (recall.Document, []handlers.Media, error) {
	s := p.lock(request.Session)
	defer s.mu.Unlock()
	inMemory, root := normal.New(normal.Setup{}), ""
	if s.view != nil {
		inMemory, root = s.view.History, journal.Root(s.messages[0].Created)
	}
	confined := isConfined(request)
	if inMemory.ByID[id] != nil || !hostKeepsMore(s.messages) || confined {
		if document, media, found := recall.Open(inMemory, id); found {
			return document, media, nil
		}
	}
	stored, err := p.transcript(ctx, request.Session)
	if confined {
		stored.All = stored.Current
	}
	for _, history := range []*normal.History{normal.Of(p.setupFor(request), stored.All), inMemory} {
		if document, media, found := recall.Open(history, id); found {
			return document, media, nil
		}
	}
	if original, found := legacy.Archived(p.folder, request.Session, root, id); found && !confined {
		return recall.Document{Text: original.Text}, original.Media, nil
	}
	if err != nil && (s.view == nil || hostKeepsMore(s.messages)) {
		return recall.Document{}, nil, errors.New(texts.Fill("unreadable", err))
	}
	return recall.Document{}, nil, errors.New(texts.Fill("unknown id", id))
}

// isConfined reports whether the agent may open only its present history.
func isConfined(request handlers.Request) bool {
	return request.Rules.Confine(request.NameOf(recallTool))
}

// hostKeepsMore reports whether the host has stored something that a history lacks.
func hostKeepsMore(messages []handlers.Message) bool {
	return wasCompacted(messages) || slices.ContainsFunc(messages, func(m handlers.Message) bool {
		return slices.ContainsFunc(m.Calls, func(call handlers.Call) bool { return call.Fixed && !call.Failed })
	})
}

func (p *pruner) search(ctx context.Context, request handlers.Request, pattern string) (handlers.Result, error) {
	if pattern == "" {
		return handlers.Result{}, errors.New(texts.Fill("no id", nil))
	}
	s, err := p.loaded(ctx, request)
	if err != nil {
		return handlers.Result{}, err
	}
	defer s.mu.Unlock()
	history, caveat := s.view.History, ""
	if hostKeepsMore(s.messages) && !isConfined(request) {
		if stored, err := p.transcript(ctx, request.Session); err == nil {
			history = normal.Of(history.Setup, upTo(stored.All, history.Last().ID))
		} else {
			caveat = "\n" + texts.Fill("unreadable", err)
		}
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

// brief gives a summariser every index whole, since it gets each result cut short.
func (p *pruner) brief(ctx context.Context, request handlers.Request) (string, error) {
	s := p.lock(request.Session)
	defer s.mu.Unlock()
	// What is in memory may be from before an undo, so it only serves if the host does not answer.
	if err := p.loadFromHost(ctx, s, request); err != nil && s.view == nil {
		return "", err
	}
	var indexes []string
	for _, gap := range s.view.Gaps() {
		indexes = append(indexes, gap.Index)
	}
	if len(indexes) == 0 {
		return "", nil
	}
	return texts.Fill("brief", indexes), nil
}
