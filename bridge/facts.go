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

// A sessionInfo is what the host has stored about a session.
type sessionInfo struct {
	// Parent is set for a subagent's session.
	Parent string `json:"parent"`
	// Rules come after those of the agent, and so win over them.
	Rules handlers.Rules `json:"rules"`
}

// An agentListing is an agent with those of its options that bear on the cache.
type agentListing struct {
	handlers.Agent
	Options route.Options `json:"options"`
}

// sessionFacts are what the host has said of a session and its agent. It is asked
// once per turn, since the user can change rules between turns.
type sessionFacts struct {
	mu          sync.Mutex
	agent, turn string
	parent      string
	rules       handlers.Rules
	custom      bool
	settings    route.Settings
	// terms are those of the latest request's model, under these settings.
	terms cache.Terms
}

// resolve completes a request with what the host knows of its session, agent and model.
// It fails when the agent's rules are unknown, since nothing may be hidden from an
// agent that might lack the tool to get it back.
func (p *plugin) resolve(ctx context.Context, params requestParams) (handlers.Request, cache.Terms, error) {
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	request, model := params.bare(), p.model(ctx, params.Model)
	request.Model = model.Model
	if params.Agent == "" {
		return request, cache.Terms{Model: model.Model}, nil // a title call, or one from outside any session
	}

	session := &p.session(params.Session).facts
	session.mu.Lock()
	defer session.mu.Unlock()
	sameAgent := session.agent == params.Agent
	newTurn := !sameAgent || session.turn != params.Turn
	if newTurn {
		if err := p.fetch(ctx, params, session); err != nil && !sameAgent {
			return request, cache.Terms{}, fmt.Errorf("ask the host about the session: %w", err)
		}
		session.agent, session.turn = params.Agent, params.Turn
	}
	if newTurn || session.terms.Model != model.Model {
		session.terms = cache.TermsOf(model, session.settings)
	}
	request.Parent, request.Rules, request.CustomPrompt = session.parent, session.rules, session.custom
	request.Tools, request.Route = slices.DeleteFunc(params.Tools, request.Rules.Hide), session.terms.Route
	request.Route.Without = params.Without
	return request, session.terms, nil
}

func (p *plugin) fetch(ctx context.Context, params requestParams, session *sessionFacts) error {
	// Both at once, since a starting host takes tens of milliseconds to get to each.
	var agents []agentListing
	var listing errgroup.Group
	listing.Go(func() error { return p.env.Host(ctx, "agents", nil, &agents) })
	var stored sessionInfo
	if err := errors.Join(p.env.Host(ctx, "session", map[string]string{"session": params.Session}, &stored), listing.Wait()); err != nil {
		return err
	}
	session.parent, session.rules, session.custom = stored.Parent, stored.Rules, false
	session.settings = route.ReadSettings(p.env.Place, p.env.Major, p.env.HostVersion)
	session.settings.Subagent = stored.Parent != ""
	for _, agent := range agents {
		if agent.Name == params.Agent {
			session.rules, session.custom = slices.Concat(agent.Rules, stored.Rules), agent.Prompt != ""
			session.settings.Agent = agent.Options
		}
	}
	session.rules = append(session.rules, hostconfig.Policies(p.env.Place, p.env.Major)...)
	return nil
}

// model returns the host's record, or only the name if the host has none.
func (p *plugin) model(ctx context.Context, ref handlers.ModelRef) route.Listing {
	stored, _ := p.models.Load(ref)
	if model, ok := stored.(route.Listing); ok {
		return model
	}
	model := route.Listing{Model: handlers.Model{ModelRef: ref}}
	var models []route.Listing
	err := p.env.Host(ctx, "models", nil, &models)
	if at := slices.IndexFunc(models, func(listed route.Listing) bool { return listed.ModelRef == ref }); at >= 0 {
		model = models[at]
	}
	if err == nil {
		p.models.Store(ref, model)
	}
	return model
}
