package bridge

import (
	"context"
	"fmt"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/route"
)

// This file has the features take back what a route refuses. Package route decides what.
//
// A session's prompt and tools must not change under it. So the loader asks once what
// they go without, and names that in each request, until an error changes it.

// An attempt is a session's latest request, which the provider may yet refuse.
type attempt struct {
	mu      sync.Mutex
	request handlers.Request
	ending  route.Ending
	// accepted is the last head that the provider has answered.
	accepted head
}

// A head stands for a prompt and tools.
type head struct {
	model   handlers.ModelRef
	without handlers.Savings
}

func headOf(request handlers.Request) head {
	return head{request.Model.ModelRef, request.Route.Without & handlers.SlimHead}
}

type withoutParams struct {
	Session string            `json:"session"`
	Model   handlers.ModelRef `json:"model"`
}

// without answers with what a session's head goes without, from its first request to a model.
func (p *plugin) without(_ context.Context, params withoutParams) (handlers.Savings, error) {
	return p.routes.Withheld(params.Model, params.Session) & handlers.SlimHead, nil
}

// noteAttempt adds to a request what its history must go without, and keeps it for the provider's answer.
func (p *plugin) noteAttempt(s *session, request *handlers.Request, m *mirror) {
	request.Route.Without |= p.routes.Withheld(request.Model.ModelRef, request.Session) &^ handlers.SlimHead
	if m.callIDs.AreCounted() {
		request.Route.Without |= handlers.Folds
	}
	if request.Kind != handlers.Aside {
		s.latest.mu.Lock()
		defer s.latest.mu.Unlock()
		s.latest.request, s.latest.ending = *request, route.EndingOf(m.messages)
	}
}

// warnOfCountedFolds speaks of a session that an earlier release has folded although
// its provider numbers the calls. Neither more nor fewer folds would keep the
// numbers apart now, but a compaction starts them afresh.
func (p *plugin) warnOfCountedFolds(messages []handlers.Message, folded []int) {
	var steps []handlers.Message
	for _, at := range folded {
		steps = append(steps, messages[at])
	}
	if route.CountsCalls(steps) {
		p.tell("An earlier Tare left steps out of this session, so its provider may give two calls one id and then refuse it. " +
			"To mend that, run /compact. If that is refused too, /undo your last turn first.")
	}
}

func (a *attempt) describe() route.Attempt {
	return route.Attempt{Session: a.request.Session, Model: a.request.Model.ModelRef, Without: a.request.Route.Without, Ending: a.ending}
}

func (p *plugin) noteAnswer(s *session) {
	s.latest.mu.Lock()
	request, answered := s.latest.request, s.latest.describe()
	if request.Kind == handlers.Main {
		s.latest.accepted = headOf(request)
	}
	s.latest.mu.Unlock()
	if request.Kind != handlers.Main {
		return
	}
	if refusal := p.routes.Answered(answered); refusal.Savings != 0 {
		p.tell(fmt.Sprintf("%s has refused %s, and goes without until %s. For more, run: tare doctor",
			refusal.Route, refusal.Savings, refusal.Until.Format("Jan 2, 15:04")))
	}
}

type refusedParams struct {
	Session string `json:"session"`
	route.Failure
}

type refusedResult struct {
	// Retry says that something has been taken back, so that the request may pass now.
	Retry bool `json:"retry"`
	// Without is what the head goes without from now on. It is nil if that stays.
	Without *handlers.Savings `json:"without,omitempty"`
}

func (p *plugin) refused(_ context.Context, params refusedParams) (result refusedResult, _ error) {
	s := p.session(params.Session)
	s.latest.mu.Lock()
	request, failed, accepted := s.latest.request, s.latest.describe(), s.latest.accepted
	s.latest.mu.Unlock()
	if request.Kind != handlers.Main {
		return result, nil
	}
	for _, f := range p.features {
		if f.Refusable != nil {
			f.try("refusable", func() error { failed.Made |= f.Refusable(request); return nil })
		}
	}
	if failed.Untried = failed.Made; accepted == headOf(request) {
		failed.Untried &^= handlers.SlimHead
	}

	verdict := p.routes.Refused(failed, params.Failure)
	p.log.Debug().Str("session", request.Session).Int("status", params.Status).
		Stringer("takeBack", verdict.TakeBack).Stringer("giveBack", verdict.GiveBack).Msg("the provider sent an error")
	for _, f := range p.features {
		if f.TakeBack != nil && verdict.TakeBack != 0 {
			f.try("takeBack", func() error { f.TakeBack(request, verdict.TakeBack); return nil })
		}
	}
	before := headOf(request).without
	if after := (before&^verdict.GiveBack | verdict.TakeBack) & handlers.SlimHead; after != before {
		result.Without = &after
	}
	result.Retry = verdict.TakeBack != 0

	switch name := failed.Model.FullName(); {
	case params.CanRetry: // the user sees only the outcome
	case result.Retry:
		p.tell(fmt.Sprintf("%s refused the request, so Tare has taken back %s. Send your message again.", name, verdict.TakeBack))
	case verdict.GiveBack != 0:
		p.tell(fmt.Sprintf("%s refused the request without %s too, so Tare is unlikely to be the cause.", name, verdict.GiveBack))
	}
	return result, nil
}

// tell shows a toast. Unlike a warning, it is not kept and may come again.
func (p *plugin) tell(message string) {
	p.log.Warn().Msg(message)
	p.toast(message)
}
