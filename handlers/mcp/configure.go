package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/hostconfig"
)

// coldWait is how long OpenCode 1's start waits for the servers that have no
// catalog yet. It is short, because the host would wait all over again for one
// that is handed back. A slower server stays slim, and is listed meanwhile.
var coldWait = 5 * time.Second

func (p *pool) configure(ctx context.Context, setup *handlers.Setup) error {
	if setup.Applied != nil && !slices.ContainsFunc(setup.Applied.Tools, func(tool handlers.Tool) bool { return tool.Name == statusName }) {
		return nil // the host started without the proxy
	}
	var changes handlers.Changes
	if p.env.Major == 1 {
		changes = p.configure1(ctx, setup)
	} else {
		changes = p.configure2()
	}
	setup.Changes.Disable = append(setup.Changes.Disable, changes.Disable...)
	setup.Changes.Skills = append(setup.Changes.Skills, changes.Skills...)
	setup.Changes.Tools = append(setup.Changes.Tools, changes.Tools...)
	p.env.Go(func(context.Context) { sweep(p.env.Place) })
	return nil
}

func (p *pool) filed() map[string]written { return inFiles(hostconfig.Read(p.env.Place, p.env.Major)) }

func (p *pool) slim(servers map[string]written, callTimeout int) map[string]entry {
	return slimAmong(servers, p.options.Servers, setting{p.env.Major, p.env.Directory, callTimeout})
}

// configure1 decides once and for all, since OpenCode 1 listens only at its start.
func (p *pool) configure1(ctx context.Context, setup *handlers.Setup) handlers.Changes {
	defer close(p.adopted)
	defer p.started.Store(true)
	if len(setup.Servers) == 0 {
		return handlers.Changes{}
	}
	servers := combine(setup.Servers, p.filed())
	if setup.Applied != nil {
		p.resume(servers, setup)
		return handlers.Changes{Tools: p.tools(p.all(), true)}
	}

	fresh := p.adopt(p.slim(servers, setup.MCPTimeout), setup.Agents)
	waiting, giveUp := context.WithTimeout(ctx, coldWait)
	defer giveUp()
	var cold sync.WaitGroup
	for _, s := range fresh {
		listed := make(chan struct{})
		if s.look().catalog == nil {
			cold.Go(func() {
				select {
				case <-listed:
					s.handBackIfFailed()
				case <-waiting.Done():
				}
			})
		}
		p.env.Go(func(ctx context.Context) {
			defer close(listed)
			s.warm(ctx)
		})
	}
	cold.Wait()
	changes := changesFor(p.all())
	changes.Skills, changes.Tools = p.skills(p.all()), p.tools(p.all(), false)
	return changes
}

// resume runs exactly the servers that the host gave up to an earlier binary.
func (p *pool) resume(servers map[string]written, setup *handlers.Setup) {
	entries := p.slim(servers, setup.MCPTimeout)
	for _, name := range setup.Applied.Disable {
		if w, found := servers[name]; found {
			entries[name] = w.entry(setting{1, p.env.Directory, setup.MCPTimeout})
		}
	}
	resumed := p.prepare(entries)
	for _, s := range resumed {
		if slices.Contains(setup.Applied.Disable, s.name) {
			s.catalog = s.cache.load().Catalog
			p.env.Topics.Set(s.skill, s.topics())
			p.env.Go(s.warm)
		} else if !s.disabled {
			s.state, s.handedBack = handedBack, true
		}
	}
	p.servers.Store(&resumed)
	p.report()
}

// configure2 goes by the files, so that the servers do not start and the first
// request has the tools. OpenCode 2 shows its own entries a moment later.
func (p *pool) configure2() handlers.Changes {
	expected := p.prepare(p.slim(p.filed(), 0))
	changes := handlers.Changes{Disable: slices.Concat(changesFor(expected).Disable, p.options.Servers), Skills: p.skills(expected)}
	changes.Tools = p.tools(expected, true)
	p.env.Go(func(ctx context.Context) { p.follow(ctx, changes.Skills) })
	return changes
}

// follow takes up OpenCode 2's servers, and again whenever they are edited.
// Nothing waits for a listing, since the host would not either.
func (p *pool) follow(ctx context.Context, expected []handlers.Skill) {
	adopted := sync.OnceFunc(func() { close(p.adopted) })
	defer adopted()
	var shown struct {
		Revision int                        `json:"revision"`
		Servers  map[string]json.RawMessage `json:"servers"`
	}
	for ctx.Err() == nil {
		shown.Servers = nil
		if err := p.env.Host(ctx, "mcpServers", map[string]int{"after": shown.Revision}, &shown); err != nil {
			return
		}
		entries := p.slim(combine(shown.Servers, p.filed()), 0)
		var agents []handlers.Agent
		if len(entries) > 0 {
			agents, _ = p.env.Host.Agents(ctx) // without them, the rules still hold in every call
		}
		fresh := p.adopt(entries, agents)
		// A skill without a path is withdrawn, unless it follows again with one.
		var withdrawn []handlers.Skill
		for _, skill := range expected {
			withdrawn = append(withdrawn, handlers.Skill{Name: skill.Name})
		}
		p.offered.Store(&handlers.Changes{Skills: append(withdrawn, p.skills(p.all())...), Tools: p.tools(p.all(), true)})
		_ = p.apply(ctx) // it fails only when the host is going
		adopted()
		for _, s := range fresh {
			p.env.Go(func(ctx context.Context) {
				if s.warm(ctx); s.handBackIfFailed() {
					_ = p.apply(ctx)
				}
			})
		}
	}
}

// apply tells OpenCode 2 which servers it must run now. The tools and skills
// stay as they were offered, for the sake of the prompt cache.
func (p *pool) apply(ctx context.Context) error {
	p.applying.Lock()
	defer p.applying.Unlock()
	changes, offered := changesFor(p.all()), p.offered.Load()
	changes.Skills, changes.Tools = offered.Skills, offered.Tools
	return p.env.Host(ctx, "mcpApply", changes, nil)
}
