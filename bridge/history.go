package bridge

import (
	"context"
	"fmt"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
)

type historyParams struct {
	Request requestParams `json:"request"`
	// Messages follow the first Keep of those that the mirror held at revision Base.
	Base     int                `json:"base"`
	Keep     int                `json:"keep"`
	Messages []handlers.Message `json:"messages"`
}

type historyResult struct {
	// Resend asks for the whole history, because the mirror is not at Base.
	Resend   bool `json:"resend,omitempty"`
	Revision int  `json:"revision"`
	// Edits holds what changed for the kept messages, and all for the others.
	Edits []resultEdit `json:"edits"`
	// Folds does the same for the steps that are left out.
	Folds []foldEdit `json:"folds,omitempty"`
}

// A foldEdit leaves a step out of the request, or takes it in again.
type foldEdit struct {
	Message int  `json:"message"`
	Folded  bool `json:"folded"`
}

// A resultEdit replaces the loader's edit of one result. An empty one lifts it.
type resultEdit struct {
	Message int `json:"message"`
	Call    int `json:"call"`
	splice
	DropMedia bool `json:"dropMedia,omitempty"`
}

func (p *plugin) history(ctx context.Context, params historyParams) (historyResult, error) {
	request, terms, err := p.resolve(ctx, params.Request)
	if err != nil {
		return historyResult{}, err
	}
	s := p.session(request.Session)
	m := s.mirror()
	defer p.trimMirrors()
	m.mu.Lock()
	defer m.mu.Unlock()
	if params.Keep < 0 || params.Keep > len(m.messages) || params.Keep > 0 && params.Base != m.revision {
		return historyResult{Resend: true}, nil
	}
	m.advance(params.Keep, params.Messages)
	p.noteAttempt(s, &request, m)

	history := handlers.History{Request: request, Messages: m.messages, Unchanged: params.Keep, HeadSaving: p.ledger.HeadSaving(request)}
	history.Cache = s.cache.Expect(terms, history)

	p.log.Debug().Str("session", request.Session).Str("model", request.Model.ID).Int("headSaving", history.HeadSaving).
		Any("route", request.Route).Any("cache", history.Cache).Msg("expects")

	observed := ledger.Request{Request: request, Keep: params.Keep, Messages: params.Messages, Editor: p.editor.name, Terms: terms, Cache: history.Cache}
	edits, err := p.edit(ctx, history)
	if err != nil {
		return historyResult{}, err // the loader applies its last edits, and sends everything next time
	}
	s.cache.Sent(history, edits)
	result := historyResult{Revision: m.revision}
	result.Folds, observed.Folded = m.adoptFolds(edits)
	result.Edits, observed.Edits = m.adoptEdits(edits)

	isWhole := params.Keep == 0 && request.Kind == handlers.Main
	if isWhole && request.Route.Lacks(handlers.Folds) {
		p.warnOfCountedFolds(m.messages, observed.Folded)
	}
	observed.Stored = p.storedOpening(ctx, history)
	s.book.Requested(observed)
	p.writeStandby(request.Session, m, result, isWhole)
	return result, nil
}

// edit returns all the edits that a request is to carry.
func (p *plugin) edit(ctx context.Context, history handlers.History) (edits []handlers.Edit, _ error) {
	if p.editor.History == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	succeeded := p.editor.try("history", func() (err error) {
		if edits, err = p.editor.History(ctx, history); err != nil {
			return err
		}
		return checkEdits(history.Messages, edits)
	})
	if !succeeded {
		return nil, fmt.Errorf("the %s feature failed", p.editor.name)
	}
	return edits, nil
}

func checkEdits(messages []handlers.Message, edits []handlers.Edit) error {
	for _, edit := range edits {
		message := &messages[edit.Message]
		if edit.Fold && (len(message.Calls) == 0 || message.Opaque) {
			return fmt.Errorf("message %d cannot be left out", edit.Message)
		}
		if !edit.Fold && message.Calls[edit.Call].Fixed {
			return fmt.Errorf("call %d of message %d takes no edit", edit.Call, edit.Message)
		}
	}
	return nil
}

// readBack shows the features what later plugins have made of a session's latest history.
func (p *plugin) readBack(ctx context.Context, back handlers.ReadBack) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	for _, f := range p.features {
		if f.ReadBack != nil {
			f.ReadBack(ctx, back)
		}
	}
	return nil, nil
}

// brief answers with what a summariser must be told besides the history, or "".
func (p *plugin) brief(ctx context.Context, params requestParams) (string, error) {
	request, _, err := p.resolve(ctx, params)
	if err != nil || p.editor.Brief == nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	return p.editor.Brief(ctx, request)
}
