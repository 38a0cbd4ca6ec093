package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// hookLimit bounds how long a hook waits for the host's services.
const hookLimit = 10 * time.Second

// requestParams is what the loader knows of a request without asking the host.
type requestParams struct {
	Session string            `json:"session"`
	Agent   string            `json:"agent"`
	Kind    handlers.Kind     `json:"kind"`
	Model   handlers.ModelRef `json:"model"`
	// Turn is the id of the latest user message.
	Turn string `json:"turn"`
	// Tools may still hold those that the agent's rules hide.
	Tools []string `json:"tools"`
	// Renamed, Foreign and Neighbours are those of handlers.Request.
	Renamed map[string]string `json:"renamed,omitempty"`
	Foreign []string          `json:"foreign,omitempty"`
	// Without is what the binary has said that the session's head goes without.
	Without    handlers.Savings    `json:"without,omitempty"`
	Neighbours handlers.Neighbours `json:"neighbours,omitempty"`
}

// bare returns the request without the facts that only the host has.
func (r requestParams) bare() handlers.Request {
	return handlers.Request{
		Session: r.Session, Agent: r.Agent, Kind: r.Kind, Model: handlers.Model{ModelRef: r.Model},
		Renamed: r.Renamed, Foreign: r.Foreign, Route: handlers.Route{Without: r.Without}, Neighbours: r.Neighbours,
	}
}

// facts completes requests with what the host knows of their session, agent and
// model. It asks once per turn, since the user can change rules between turns.
type facts struct {
	host hostServices
	// place, major and version say whose config files to read.
	place   handlers.Place
	major   int
	version string
	session func(id string) *session
	models  sync.Map // of route.Listing, by handlers.ModelRef
}

type sessionFacts struct {
	mu          sync.Mutex
	known       bool
	agent, turn string
	parent      string
	rules       handlers.Rules
	custom      bool
	settings    route.Settings
	// terms are those of the latest request's model, under these settings.
	terms cache.Terms
}

// resolve fails when the agent's rules are unknown, since nothing may be hidden
// from an agent that might lack the tool to get it back.
func (f *facts) resolve(ctx context.Context, params requestParams) (handlers.Request, error) {
	request, _, err := f.resolveWithTerms(ctx, params)
	return request, err
}

func (f *facts) resolveWithTerms(ctx context.Context, params requestParams) (handlers.Request, cache.Terms, error) {
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	request, model := params.bare(), f.model(ctx, params.Model)
	request.Model = model.Model
	if params.Agent == "" {
		return request, cache.Terms{Model: model.Model}, nil // a title call, or one from outside any session
	}

	session := &f.session(params.Session).facts
	session.mu.Lock()
	defer session.mu.Unlock()
	sameAgent := session.known && session.agent == params.Agent
	newTurn := !sameAgent || session.turn != params.Turn
	if newTurn {
		if err := f.fetch(ctx, params, session); err != nil && !sameAgent {
			return request, cache.Terms{}, fmt.Errorf("ask the host about the session: %w", err)
		}
		session.known, session.agent, session.turn = true, params.Agent, params.Turn
	}
	if newTurn || session.terms.Model != model.Model {
		session.terms = cache.TermsOf(model, session.settings)
	}
	request.Parent, request.Rules, request.CustomPrompt = session.parent, session.rules, session.custom
	request.Tools, request.Route = slices.DeleteFunc(params.Tools, request.Rules.Hide), session.terms.Route
	request.Route.Without = params.Without
	return request, session.terms, nil
}

func (f *facts) fetch(ctx context.Context, params requestParams, session *sessionFacts) error {
	// Both at once, since a starting host takes tens of milliseconds to get to each.
	var agents []agentListing
	var listing errgroup.Group
	listing.Go(func() (err error) {
		agents, err = f.host.agentListings(ctx)
		return err
	})
	stored, err := f.host.session(ctx, params.Session)
	if err = errors.Join(err, listing.Wait()); err != nil {
		return err
	}
	session.parent, session.rules, session.custom = stored.Parent, stored.Rules, false
	session.settings = route.ReadSettings(f.place, f.major, f.version)
	session.settings.Subagent = stored.Parent != ""
	for _, agent := range agents {
		if agent.Name == params.Agent {
			session.rules, session.custom = slices.Concat(agent.Rules, stored.Rules), agent.Prompt != ""
			session.settings.Agent = agent.Options
		}
	}
	session.rules = append(session.rules, hostconfig.Policies(f.place, f.major)...)
	return nil
}

// model returns the host's record, or only the name if the host has none.
func (f *facts) model(ctx context.Context, ref handlers.ModelRef) route.Listing {
	stored, _ := f.models.Load(ref)
	if model, ok := stored.(route.Listing); ok {
		return model
	}
	model := route.Listing{Model: handlers.Model{ModelRef: ref}}
	models, err := f.host.modelListings(ctx)
	if at := slices.IndexFunc(models, func(listed route.Listing) bool { return listed.ModelRef == ref }); at >= 0 {
		model = models[at]
	}
	if err == nil {
		f.models.Store(ref, model)
	}
	return model
}
