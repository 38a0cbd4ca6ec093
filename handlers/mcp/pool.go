package mcp

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// A pool holds the slim servers of one project.
type pool struct {
	env         handlers.Env
	host        host
	can         handlers.Capabilities
	conventions conventions
	options     *Options
	coldWait    time.Duration

	// adopted is closed once the servers are known.
	adopted chan struct{}
	// hostHasStarted says that a host which listens only at its start no longer does.
	hostHasStarted atomic.Bool
	// current is sorted by name. The slice is replaced, never changed.
	current atomic.Pointer[[]*server]
	// offered holds the tools and skills that a host was last given live.
	offered             atomic.Pointer[handlers.Changes]
	reporting, applying sync.Mutex
	reviewing           sync.Once
	// asking holds a lock for each session whose user has been asked for approval.
	asking sync.Map
	// replacesBinary says that an earlier binary ran the servers for this host.
	replacesBinary atomic.Bool
}

func newPool(env handlers.Env, options *Options) *pool {
	p := &pool{
		env: env, host: host{env.Host}, can: env.Can(), conventions: conventionsOf(env.Major),
		options: options, coldWait: coldWait, adopted: make(chan struct{}),
	}
	p.current.Store(new([]*server))
	return p
}

func (p *pool) servers() []*server { return *p.current.Load() }

func (p *pool) find(name string) *server {
	return p.first(func(s *server) bool { return s.name == name })
}

// findAsCalled also takes the other names that the model sees for a server.
func (p *pool) findAsCalled(name string) *server {
	if s := p.find(name); s != nil {
		return s
	}
	return p.first(func(s *server) bool { return name == catalog.Alias(s.name) || name == s.skill || name == "mcp-"+s.name })
}

func (p *pool) first(matches func(*server) bool) *server {
	servers := p.servers()
	if at := slices.IndexFunc(servers, matches); at >= 0 {
		return servers[at]
	}
	return nil
}

// prepare returns a server for each entry, none of them started.
func (p *pool) prepare(entries map[string]entry) []*server {
	var servers []*server
	skillsTaken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		servers = append(servers, p.newServer(name, skillName(name, skillsTaken), entries[name]))
	}
	return servers
}

// adopt makes the entries the pool's servers. One whose entry is unchanged keeps
// running, and one whose entry is gone or changed is closed. It returns the new
// ones that are Tare's to run.
func (p *pool) adopt(entries map[string]entry, around surroundings) (added []*server) {
	before, after := p.servers(), p.prepare(entries)
	for i, s := range after {
		if old := p.find(s.name); old != nil && old.skill == s.skill && reflect.DeepEqual(old.entry, s.entry) {
			after[i] = old
			continue
		}
		s.restore(around)
		if s.isProxied() {
			added = append(added, s)
		}
	}
	p.current.Store(&after)
	for _, old := range before {
		if !slices.Contains(after, old) {
			p.env.Go(func(context.Context) { old.close() })
		}
	}
	for _, s := range added {
		p.env.Topics.Set(s.skill, s.topics())
	}
	if len(before)+len(after) > 0 {
		p.report()
	}
	return added
}

// arrangementFor returns what the host must do with the servers' entries.
func arrangementFor(servers []*server) arrangement {
	wanted := arrangement{StandIns: map[string]any{}}
	for _, s := range servers {
		now := s.snapshot()
		switch {
		case !s.isProxied():
			// The host goes by the user's own entry.
		case now.borrowed && !s.onlyTareRuns:
			wanted.Borrow = append(wanted.Borrow, s.name)
		case now.standIn != "":
			wanted.StandIns[s.name] = map[string]any{"type": "remote", "url": now.standIn, "oauth": false}
		default:
			wanted.Disable = append(wanted.Disable, s.name)
		}
	}
	return wanted
}

func (p *pool) noteEvent(_ context.Context, event handlers.Event) {
	for _, s := range p.servers() {
		s.noteEvent(event)
	}
	switch event.Kind {
	case handlers.StepEnded:
		p.env.Go(p.noticeHostsSuccess)
	case handlers.Deleted:
		p.asking.Delete(event.Session)
	}
}

func (p *pool) close() {
	var closing sync.WaitGroup
	for _, s := range p.servers() {
		closing.Go(s.close)
	}
	closing.Wait()
}

// inBackground starts work, and returns a channel that is closed at its end.
func (p *pool) inBackground(work func(context.Context)) <-chan struct{} {
	done := make(chan struct{})
	p.env.Go(func(ctx context.Context) {
		defer close(done)
		work(ctx)
	})
	return done
}

// await reports whether done was closed in time.
func await(ctx context.Context, done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}
