package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"mime"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
	"github.com/opencode-tare/tare/handlers/mcp/internal/form"
)

// A server's life, by the state that the user and the model are told:
//
//	              a call, or a first listing
//	   pending ───────────────────────────────▶ connected
//	      ▲  ◀─────────────────────────────────    │
//	      │            idle for long               │ it crashes, or refuses the login
//	      │                                        ▼
//	      └── the user signs in ──────── error, needs login ── the next call tries again
//
// Its catalog outlives its connections and is cached, so a server that is never
// called is never started. In any state but connected it may also be handed back.

// A state is a server's, as the user and the model are told it.
type state string

const (
	connected  state = "connected"
	pending    state = "pending" // not started yet, or idle
	disabled   state = "disabled"
	needsLogin state = "needs login"
	failed     state = "error"
	handedBack state = "handed back"
)

// A server is one slim server, running or not.
type server struct {
	pool        *pool
	name, skill string
	entry
	cache cache
	// life ends when the server leaves the pool.
	life context.Context
	end  context.CancelFunc
	// listing and renewing each let one such thing happen at a time.
	listing, renewing sync.Mutex
	// wasCalled says that it may hold state which the model relies on.
	wasCalled atomic.Bool
	// seenInHost says that the host still had its entry enabled after every plugin's turn.
	seenInHost atomic.Bool

	mu sync.Mutex
	condition
	// conn is the connection if there is one, and dialing the attempt to make one.
	conn    connection
	dialing *attempt
	// users counts those who need the connection now. The last to leave starts idleTimer.
	users     int
	idleTimer *time.Timer
	// callers holds, by id, the sessions that have called it.
	callers map[string]*caller
}

// A condition is what is known of a server at one moment.
type condition struct {
	// catalog is nil until the server has been listed.
	catalog *catalog.Catalog
	state   state
	detail  string
	// runByHost says that it has been handed back. If that was for a failure, the
	// state still names the failure.
	runByHost bool
	// skippedThisStart says that it was handed back untried, for an earlier failure.
	skippedThisStart bool
	// borrowed says that the host connects to it for Tare.
	borrowed bool
	// standIn is the address at which the host takes a question of the server's now.
	standIn string
}

func (c condition) isBroken() bool { return c.state == failed || c.state == needsLogin }

func (p *pool) newServer(name, skill string, configured entry) *server {
	s := &server{pool: p, name: name, skill: skill, entry: configured, callers: map[string]*caller{}}
	s.cache = cacheOf(p.env.Place, name, s.target)
	s.life, s.end = context.WithCancel(context.Background())
	s.state = pending
	if s.disabled {
		s.state = disabled
	}
	return s
}

func (s *server) snapshot() condition {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.condition
}

// update changes the server under its lock, and reports what came of it.
func (s *server) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	s.pool.report()
}

// isProxied reports whether the server is offered through the proxy.
func (s *server) isProxied() bool { return !s.disabled && !s.snapshot().runByHost }

// isRemovedInHost reports whether a plugin after Tare has disabled or deleted the
// server's entry. A host that is reconfigured live says so by itself.
func (s *server) isRemovedInHost(ctx context.Context) bool {
	if s.pool.can.ReconfigureLive || s.seenInHost.Load() {
		return false
	}
	shown, err := s.pool.host.nextServers(ctx, 0)
	removed := slices.Contains(shown.Removed, s.name)
	s.seenInHost.Store(err == nil && !removed)
	return removed
}

// warmUp starts a server that has no catalog yet, or that is not lazy. One that
// was only needed for its catalog is stopped again.
func (s *server) warmUp(ctx context.Context) {
	if s.snapshot().catalog == nil || !s.pool.options.Lazy {
		_ = s.withConnection(ctx, atStart, func(connection) error { return nil }) // its state says how that went
	}
	if s.pool.options.Lazy && !s.wasCalled.Load() {
		s.pool.env.Go(func(context.Context) { s.stopIfUnused() })
	}
}

// list asks for the catalog, and keeps it.
func (s *server) list(ctx context.Context, conn connection) error {
	s.listing.Lock()
	defer s.listing.Unlock()
	listed, err := conn.Catalog(ctx)
	if err != nil {
		return err
	}
	listed.Sort()
	s.secrets().fromCatalog(listed)
	// A failure has emptied the cache, so the same catalog must then be saved again.
	if before := s.snapshot(); reflect.DeepEqual(listed, before.catalog) && !before.isBroken() {
		return nil
	}
	s.update(func() { s.catalog = listed })
	s.remember(record{Catalog: listed})
	if s.pool.find(s.name) == s { // not one that is only surveyed
		s.writeSkill()
	}
	return nil
}

// listingWait is short, since the loader gives up on a hook that does no work for long.
const listingWait = 800 * time.Millisecond

// awaitListing gives a first listing that is under way a moment to finish.
func (s *server) awaitListing(ctx context.Context) {
	s.mu.Lock()
	dialing, listed := s.dialing, s.catalog != nil
	s.mu.Unlock()
	if dialing != nil && !listed {
		await(ctx, dialing.done, listingWait)
	}
}

// clientOptions offers a server what the host would.
func (s *server) clientOptions() client.Options {
	options := client.Options{
		Timeouts: s.timeouts,
		Version:  s.pool.env.Version,
		Root:     s.pool.env.Directory,
		Token:    func() string { return s.login().Access },
	}
	if s.pool.can.Elicit {
		options.Questions = form.NewRelay(s.connectHostTo)
	}
	if s.pool.conventions.savesData {
		options.Save = s.pool.saveData
	}
	return options
}

func (s *server) connectHostTo(ctx context.Context, standIn string) error {
	s.update(func() { s.standIn = standIn })
	return s.pool.apply(ctx)
}

// saveData writes among the host's long outputs. The model may read those without
// asking, and the host removes what is named like them after a week.
func (p *pool) saveData(data []byte, kind string) (string, error) {
	hash := sha256.Sum256(data)
	name := fmt.Sprintf("tool_%x", hash[:13])
	if endings, _ := mime.ExtensionsByType(kind); len(endings) > 0 {
		name += endings[0]
	}
	path := filepath.Join(p.env.HostData, "tool-output", name)
	return path, store.WriteFile(path, data, 0o600)
}
