package mcp

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// The hosts give up their servers in two ways.
//
// OpenCode 1 listens once, at its start. All is decided then, and looked over once more
// before the first request. A server that fails after that is handed back at the next start.
//
// OpenCode 2 is reconfigured live, but shows its servers only after its start. So
// Tare first goes by the config files, which keeps the slim servers from starting,
// and from then on follows what the host shows.

// coldWait is how long OpenCode 1's start waits for the servers that have no
// catalog yet. It is short, because the host would wait all over again for one
// that is handed back. A slower server stays slim, and is listed meanwhile.
const coldWait = 5 * time.Second

func (p *pool) configure(ctx context.Context, setup *handlers.Setup) error {
	if startedWithoutProxy(setup) {
		return nil
	}
	p.replacesBinary.Store(setup.Applied != nil)
	var changes handlers.Changes
	if p.can.ReconfigureLive {
		changes = p.configureLive()
		setup.Changes.FollowServers, setup.Changes.HoldServersWith = true, "slim"
	} else {
		changes = p.configureOnce(ctx, setup)
	}
	setup.Changes.Disable = append(setup.Changes.Disable, changes.Disable...)
	setup.Changes.Skills = append(setup.Changes.Skills, changes.Skills...)
	setup.Changes.Tools = append(setup.Changes.Tools, changes.Tools...)
	p.env.Go(func(context.Context) { sweep(p.env.Place) })
	return nil
}

// startedWithoutProxy reports whether this binary joins a running host that was
// given none of the feature's tools, and will take none now.
func startedWithoutProxy(setup *handlers.Setup) bool {
	isOurs := func(tool handlers.Tool) bool { return tool.Name == statusName }
	return setup.Applied != nil && !slices.ContainsFunc(setup.Applied.Tools, isOurs)
}

func (p *pool) serversInFiles() map[string]hostconfig.Server {
	return hostconfig.Servers(hostconfig.Read(p.env.Place, p.env.Major))
}

func (p *pool) setting(callTimeout int) setting {
	return setting{p.env.Major, p.env.Directory, callTimeout}
}

// slim leaves out the servers that a policy denies: they are neither started nor listed.
func (p *pool) slim(servers map[string]hostconfig.Server, callTimeout int) map[string]entry {
	entries := slimAmong(servers, p.options.Servers, p.setting(callTimeout))
	if len(entries) > 0 {
		policies := hostconfig.Policies(p.env.Place, p.env.Major)
		maps.DeleteFunc(entries, func(name string, _ entry) bool { return policies.Forbid(handlers.ServerPolicy, name) })
	}
	return entries
}

func (p *pool) configureOnce(ctx context.Context, setup *handlers.Setup) handlers.Changes {
	defer close(p.adopted)
	defer p.hostHasStarted.Store(true)
	if len(setup.Servers) == 0 {
		return handlers.Changes{}
	}
	servers := hostconfig.Shown(setup.Servers, p.serversInFiles())
	if setup.Applied != nil {
		p.resume(servers, setup)
		return handlers.Changes{Tools: p.tools(p.servers())}
	}
	added := p.adopt(p.slim(servers, setup.MCPTimeout), p.surroundings(setup.Agents, setup.Plugins))
	p.warmUpBriefly(ctx, added)
	changes := arrangementFor(p.servers()).Changes
	changes.Skills = p.skills(p.servers())
	changes.Tools = slices.DeleteFunc(p.tools(p.servers()), func(tool handlers.Tool) bool { return tool.Dormant })
	return changes
}

// warmUpBriefly waits for the servers that have no catalog, and hands back those
// that fail within coldWait.
func (p *pool) warmUpBriefly(ctx context.Context, servers []*server) {
	var waiting sync.WaitGroup
	for _, s := range servers {
		isCold := s.snapshot().catalog == nil
		warm := p.inBackground(s.warmUp)
		waiting.Go(func() {
			if isCold && await(ctx, warm, p.coldWait) {
				s.handBackIfBroken()
			}
		})
	}
	waiting.Wait()
}

// resume runs exactly the servers that the host gave up to an earlier binary.
func (p *pool) resume(servers map[string]hostconfig.Server, setup *handlers.Setup) {
	entries := p.slim(servers, setup.MCPTimeout)
	for _, name := range setup.Applied.Disable {
		if w, found := servers[name]; found {
			entries[name] = entryOf(w, p.setting(setup.MCPTimeout))
		}
	}
	resumed := p.prepare(entries)
	for _, s := range resumed {
		if slices.Contains(setup.Applied.Disable, s.name) {
			s.catalog = s.cache.load().Catalog
			p.env.Topics.Set(s.skill, s.topics())
			p.env.Go(s.warmUp)
		} else if !s.disabled {
			s.state, s.runByHost = handedBack, true
		}
	}
	p.current.Store(&resumed)
	p.report()
}

// configureLive goes by the files, so that the slim servers do not start and the
// first request has the tools.
func (p *pool) configureLive() handlers.Changes {
	expected := p.prepare(p.slim(p.serversInFiles(), 0))
	changes := handlers.Changes{
		Disable: slices.Concat(arrangementFor(expected).Disable, p.options.Servers),
		Skills:  p.skills(expected),
		Tools:   p.tools(expected),
	}
	p.env.Go(func(ctx context.Context) { p.follow(ctx, changes.Skills) })
	return changes
}

// follow takes up the host's servers, and again whenever they are edited. Nothing
// waits for a listing, since the host would not either.
func (p *pool) follow(ctx context.Context, expected []handlers.Skill) {
	markAdopted := sync.OnceFunc(func() { close(p.adopted) })
	defer markAdopted()
	// A skill without a path is withdrawn, unless it follows again with one.
	var withdrawn []handlers.Skill
	for _, skill := range expected {
		withdrawn = append(withdrawn, handlers.Skill{Name: skill.Name})
	}
	for revision := 0; ctx.Err() == nil; {
		shown, err := p.host.nextServers(ctx, revision)
		if err != nil {
			return
		}
		revision = shown.Revision
		added := p.adoptShown(ctx, shown)
		p.offered.Store(&handlers.Changes{Skills: slices.Concat(withdrawn, p.skills(p.servers())), Tools: p.tools(p.servers())})
		_ = p.apply(ctx) // it fails only when the host is going
		markAdopted()
		for _, s := range added {
			p.env.Go(func(ctx context.Context) {
				s.warmUp(ctx)
				if s.handBackIfBroken() {
					_ = p.apply(ctx)
				}
			})
		}
	}
}

func (p *pool) adoptShown(ctx context.Context, shown hostServers) (added []*server) {
	entries := p.slim(hostconfig.Shown(shown.Servers, p.serversInFiles()), 0)
	for _, name := range shown.Removed { // an organisation's policies are in no file
		delete(entries, name)
	}
	var agents []handlers.Agent
	if len(entries) > 0 {
		agents, _ = p.host.Agents(ctx) // without them, the rules still hold in every call
	}
	return p.adopt(entries, p.surroundings(agents, shown.Plugins))
}

// apply tells a live host which servers it must run now. The tools and skills stay
// as they were offered, for the sake of the prompt cache.
func (p *pool) apply(ctx context.Context) error {
	p.applying.Lock()
	defer p.applying.Unlock()
	wanted, offered := arrangementFor(p.servers()), p.offered.Load()
	wanted.Skills, wanted.Tools = offered.Skills, offered.Tools
	return p.host.arrange(ctx, wanted)
}
