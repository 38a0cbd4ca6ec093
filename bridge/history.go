package bridge

import (
	"context"
	"fmt"
	"slices"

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
	request, terms, err := p.facts.resolveWithTerms(ctx, params.Request)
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
	p.noteAttempt(s, &request, m.messages)

	history := handlers.History{Request: request, Messages: m.messages, Unchanged: params.Keep, HeadSaving: p.ledger.HeadSaving(request)}
	history.Cache = s.cache.Expect(terms, history)

	p.log.Debug().Str("session", request.Session).Str("model", request.Model.ID).Int("headSaving", history.HeadSaving).
		Any("route", request.Route).Any("cache", history.Cache).Msg("expects")

	observed := ledger.Request{Request: request, Keep: params.Keep, Messages: params.Messages, Terms: terms, Cache: history.Cache}
	var edits []handlers.Edit
	if at := slices.IndexFunc(p.features, func(f feature) bool { return f.History != nil }); at >= 0 {
		f := p.features[at]
		observed.Editor = f.name
		ctx, cancel := context.WithTimeout(ctx, hookLimit)
		defer cancel()
		succeeded := f.try("history", func() (err error) {
			if edits, err = f.History(ctx, history); err != nil {
				return err
			}
			return m.check(edits)
		})
		if !succeeded {
			// An error makes the loader apply its last edits, and send everything next time.
			return historyResult{}, fmt.Errorf("the %s feature failed", f.name)
		}
	}
	s.cache.Sent(history, edits)
	result := historyResult{Revision: m.revision}
	observed.Folded = foldedBy(edits)
	if params.Keep == 0 && request.Kind == handlers.Main && request.Route.Lacks(handlers.Folds) {
		p.warnOfCountedFolds(m.messages, observed.Folded)
	}
	result.Folds = m.adoptFolds(edits)
	result.Edits, observed.Edits = m.adopt(slices.DeleteFunc(edits, func(edit handlers.Edit) bool { return edit.Fold }))
	observed.Stored = p.storedOpening(ctx, history)
	s.book.Requested(observed)
	p.writeStandby(request.Session, m, result, params.Keep == 0 && request.Kind == handlers.Main)
	return result, nil
}

func foldedBy(edits []handlers.Edit) (messages []int) {
	for i := range edits {
		if edits[i].Fold {
			messages = append(messages, edits[i].Message)
		}
	}
	return messages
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
	request, err := p.facts.resolve(ctx, params)
	at := slices.IndexFunc(p.features, func(f feature) bool { return f.Brief != nil })
	if err != nil || at < 0 {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	return p.features[at].Brief(ctx, request)
}
