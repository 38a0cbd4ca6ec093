package replay

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// A provider stands in for the one that answered a session.
type provider interface {
	// model returns the record that the feature is shown for a step's request.
	model(step handlers.Message) handlers.Model
	// answer returns what the request would use if stock OpenCode sent it.
	answer(step handlers.Message, prompt *prompt, expected handlers.Cache) reading
	// tokenScale returns how many tokens it counts for one of ours.
	tokenScale() float64
}

// A player plays one session.
type player struct {
	provider provider
	hooks    handlers.Hooks
	env      handlers.Env
	request  handlers.Request
	head     head
	// headSaving is what the feature is told of the head.
	headSaving int
	cache      *cache.Session
	prompt     prompt
	// history holds the steps with the model and usage that Tare's requests had.
	history  []handlers.Message
	answered map[string]handlers.Message
}

func (r *Run) newPlayer(session sessions.Session, provider provider, count func(string) int) (*player, error) {
	if session.Sanitized() {
		return nil, ErrSanitized
	}
	p := &player{
		provider: provider, env: offline(session), head: heads[session.Major],
		request: handlers.Request{Session: session.ID, Parent: session.Parent, Kind: handlers.Main},
		cache:   r.learned.Follow(),
		prompt: prompt{
			count: count, details: session.Details, scale: provider.tokenScale(),
			quotes: newQuoteIndex(session.Messages), cuts: map[string]cut{},
		},
		answered: map[string]handlers.Message{},
	}
	if r.setup.HeadSaving == nil {
		p.head.tare = p.head.stock + ownTools
	} else {
		p.headSaving = r.setup.HeadSaving(session.Major)
	}
	var err error
	p.hooks, err = r.setup.Feature.Start(p.env, r.setup.Options)
	for _, tool := range p.hooks.Tools {
		p.request.Tools = append(p.request.Tools, tool.Name)
	}
	return p, err
}

// play sends one request through the feature, and bills it.
func (p *player) play(request sessions.Request) (bill, error) {
	if request.Unchanged < len(p.history) {
		p.history = slices.Clone(p.history[:request.Unchanged]) // the feature may have kept the old one
	}
	for _, message := range request.History[request.Unchanged:] {
		if answered, found := p.answered[message.ID]; found {
			message.Model, message.Usage = answered.Model, answered.Usage
		}
		p.history = append(p.history, message)
	}
	p.prompt.follow(p.history, request.Unchanged)

	model := p.provider.model(request.Step)
	terms := cache.TermsOf(route.Listing{Model: model}, route.Settings{Can: p.env.Can(), Version: p.env.HostVersion})
	p.request.Model, p.request.Route = model, terms.Route
	if route.CountsCalls(p.history) {
		p.request.Route.Without = handlers.Folds
	}
	history := handlers.History{Request: p.request, Messages: p.history, Unchanged: request.Unchanged, HeadSaving: p.headSaving}
	history.Cache = p.cache.Expect(terms, history)
	var edits []handlers.Edit
	if p.hooks.History != nil {
		var err error
		if edits, err = p.hooks.History(context.Background(), history); err != nil {
			return bill{}, err
		}
	}
	p.cache.Sent(history, edits)
	p.prompt.apply(edits)

	b := billOf(&p.prompt, p.provider.answer(request.Step, &p.prompt, history.Cache), p.head)
	p.answered[request.Step.ID] = handlers.Message{Model: model.ModelRef, Usage: b.withTare}
	b.addRecall(p.prompt.recall(request.Step))
	return b, nil
}

// offline is an environment with no host, no folders and no background work.
func offline(session sessions.Session) handlers.Env {
	return handlers.Env{
		Place: handlers.Place{Directory: session.Directory, Worktree: session.Directory},
		Major: session.Major, HostVersion: hostVersions[session.Major],
		Log: zerolog.Nop(), Report: handlers.Unreported, Go: func(func(context.Context)) {},
	}
}
