// Package replay plays recorded sessions through the pruning feature, request by
// request, and bills them with and without Tare.
//
// It is the live path with a stand-in for the provider. The stand-in says what
// stock OpenCode's request used: either what the host recorded (recorded.go), or
// what a simulated cache gives (simulated.go). The feature's edits are then taken
// off that request (bill.go), and the feature is shown the usage that results.
package replay

import (
	"context"
	"errors"
	"slices"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// Setup says what to replay with.
type Setup struct {
	// Start starts the feature that edits the history, with the user's options.
	Start func(handlers.Env) (handlers.Hooks, error)
	// SlimHead says that the system prompt and the tools are shortened.
	SlimHead bool
	// Provider names the simulated provider: "claude", "gpt", "gpt-24h", "gpt-leaky",
	// "deepseek" or "uncached". Anything else goes by the session's model.
	Provider string
	// Price is the dollars for a million plain input tokens.
	Price float64
	// IgnoreCosts has Run.PlayRecorded apply Price even where the host recorded a cost.
	IgnoreCosts bool
}

// A Run plays sessions one after another, as one installation of Tare meets them.
type Run struct {
	// learned carries over from one session to the next, as it does in use.
	learned cache.Learned
	setup   Setup
	// counter holds the recorded requests so far, and notes what they say of the user's setup.
	counter sessions.Counter
	notes   notes
}

// NewRun starts a run.
func NewRun(setup Setup) *Run {
	return &Run{setup: setup, counter: sessions.Counter{}, notes: newNotes()}
}

// The sessions that cannot be replayed.
var (
	ErrNoAnswer  = errors.New("the session has no answer from a model, so there is nothing to replay")
	ErrSanitized = errors.New("it was exported with --sanitize, which removes the results that a replay needs; export it again without that flag")
)

// Play replays a session under a simulated provider. It calls no model and stores nothing.
func (r *Run) Play(recorded sessions.Session) (Outcome, error) {
	// Clearing results is a choice of the user's, which a simulation leaves out.
	session := recorded.Uncleared()
	simulated := simulate(r.setup, session)
	p, err := r.newPlayer(session, simulated, tokens.Count)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Session: session.ID, Title: session.Title, Provider: simulated.name, Source: sourceSimulated}
	for request := range session.Requests() {
		b, err := p.play(request)
		if err != nil {
			return Outcome{}, err
		}
		if p.hooks.History != nil { // or else Tare's side would be compacted too
			simulated.compact(&b, p)
		}
		outcome.book(b)
	}
	if outcome.Requests == 0 {
		return Outcome{}, ErrNoAnswer
	}
	return outcome, nil
}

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
	cache    *cache.Session
	prompt   prompt
	callIDs  route.CallIDs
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
	if !r.setup.SlimHead {
		p.head.tare = p.head.stock + ownTools
	}
	var err error
	p.hooks, err = r.setup.Start(p.env)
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
	if p.callIDs.Follow(p.history, request.Unchanged); p.callIDs.AreCounted() {
		p.request.Route.Without = handlers.Folds
	}
	history := handlers.History{Request: p.request, Messages: p.history, Unchanged: request.Unchanged, HeadSaving: max(p.head.stock-p.head.tare, 0)}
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
