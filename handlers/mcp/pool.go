package mcp

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/opencode-tare/tare/handlers"
)

// A pool holds the slim servers of one project.
type pool struct {
	env     handlers.Env
	options *options
	// adopted is closed once the servers are known, and started is set once the
	// host can no longer be asked to run one.
	adopted chan struct{}
	started atomic.Bool
	// servers are sorted by name. The slice is replaced, never changed.
	servers atomic.Pointer[[]*server]
	// offered holds the tools and skills that OpenCode 2 was last given.
	offered             atomic.Pointer[handlers.Changes]
	reporting, applying sync.Mutex
}

func newPool(env handlers.Env, options *options) *pool {
	p := &pool{env: env, options: options, adopted: make(chan struct{})}
	p.servers.Store(new([]*server))
	return p
}

func (p *pool) all() []*server { return *p.servers.Load() }

func (p *pool) find(name string) *server {
	servers := p.all()
	if at := slices.IndexFunc(servers, func(s *server) bool { return s.name == name }); at >= 0 {
		return servers[at]
	}
	return nil
}

// prepare returns a server for each entry, none of them started.
func (p *pool) prepare(entries map[string]entry) []*server {
	var servers []*server
	taken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		s := &server{pool: p, name: name, skill: skillName(name, taken), entry: entries[name], changed: make(chan struct{}, 1)}
		s.cache = cacheOf(p.env.Place, name, s.target)
		s.life, s.end = context.WithCancel(context.Background())
		if s.state = pending; s.disabled {
			s.state = disabled
		}
		servers = append(servers, s)
	}
	return servers
}

// adopt makes the entries the pool's servers, keeping those that are unchanged.
// It returns the new ones that are Tare's to run.
func (p *pool) adopt(entries map[string]entry, agents []handlers.Agent) (fresh []*server) {
	before, servers := p.all(), p.prepare(entries)
	for i, s := range servers {
		if old := p.find(s.name); old != nil && old.skill == s.skill && reflect.DeepEqual(old.entry, s.entry) {
			servers[i] = old
		} else if s.restore(agents); s.held() {
			fresh = append(fresh, s)
		}
	}
	p.servers.Store(&servers)
	for _, old := range before {
		if !slices.Contains(servers, old) {
			p.env.Go(func(context.Context) { old.close() })
		}
	}
	for _, s := range fresh {
		p.env.Topics.Set(s.skill, s.topics())
	}
	if len(before)+len(servers) > 0 {
		p.report()
	}
	return fresh
}

// restore takes up what earlier starts found out, and decides what can be
// decided without starting the server.
func (s *server) restore(agents []handlers.Agent) {
	if s.disabled {
		return
	}
	kept := s.cache.load()
	s.catalog = kept.Catalog
	if agent := cutOff(s.name, agents); agent != "" && !s.foreign {
		s.state, s.detail = handedBack, fmt.Sprintf("the agent %s may use it but is denied the mcp tool", plain(agent))
		s.handBack(s.detail + "; allow mcp for that agent")
	} else if mark := kept.HandBack; mark != nil && mark.Login == s.login().mark() && s.pool.env.Major == 1 && !s.foreign {
		s.state, s.detail, s.onProbation = failed, "it failed the last time that it was tried", true
		if mark.State == needsLogin {
			s.state, s.detail = needsLogin, s.loginHint()
		}
		s.handBackIfFailed()
	}
}

// held reports whether the server is offered through the proxy.
func (s *server) held() bool { return !s.disabled && !s.look().handedBack }

// warm starts a server that must be listed, or that is not lazy.
func (s *server) warm(ctx context.Context) {
	if s.look().catalog == nil || !s.pool.options.Lazy {
		_ = s.use(ctx, false, func(connection) error { return nil }) // its state says how that went
	}
	if s.pool.options.Lazy && !s.called.Load() {
		s.pool.env.Go(func(context.Context) { s.rest() })
	}
}

// changesFor returns what the host must do for the servers, tools aside.
func changesFor(servers []*server) (changes handlers.Changes) {
	for _, s := range servers {
		if !s.held() {
			continue
		}
		if s.look().borrowed && !s.foreign {
			changes.Borrow = append(changes.Borrow, s.name)
		} else {
			changes.Disable = append(changes.Disable, s.name)
		}
	}
	return changes
}

func (p *pool) close() {
	var closing sync.WaitGroup
	for _, s := range p.all() {
		closing.Go(s.close)
	}
	closing.Wait()
}
