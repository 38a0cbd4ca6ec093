package mcp

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

const (
	// relistPause keeps a server that announces changes without end from keeping Tare busy.
	relistPause = 250 * time.Millisecond
	hookWait    = 800 * time.Millisecond
)

// A connection is Tare's own, or one that OpenCode 2 lends.
type connection interface {
	Catalog(context.Context) (*catalog.Catalog, error)
	Wait() error
	Close()
}

// A server is one slim server, running or not.
type server struct {
	pool        *pool
	name, skill string
	entry
	cache cache
	// life ends when the server leaves the pool.
	life context.Context
	end  context.CancelFunc
	// changed holds a notice that the tools must be listed again.
	changed chan struct{}
	// listing and renewing each let one such thing happen at a time.
	listing, renewing sync.Mutex
	// called says that it may hold state which the model relies on.
	called atomic.Bool

	mu sync.Mutex
	view
	conn    connection
	opening *attempt
	users   int
	idle    *time.Timer
}

// A view is what is known of a server at one moment.
type view struct {
	// catalog is nil until the server has been listed.
	catalog *catalog.Catalog
	state   state
	detail  string
	// handedBack says that the host runs it as if it were not slim, and borrowed
	// that the host connects to it for Tare.
	handedBack, borrowed bool
	// onProbation says that it is handed back until the host has connected to it.
	onProbation bool
}

// An attempt is one try to connect, which all who need the server then share.
type attempt struct {
	done chan struct{}
	conn connection
	err  error
}

func (s *server) look() view {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view
}

// update changes the server under its lock, and reports what came of it.
func (s *server) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	s.pool.report()
}

// use runs work with a connection, which is not idled out meanwhile. Only a
// caller that mayRenew has the host renew a login.
func (s *server) use(ctx context.Context, mayRenew bool, work func(connection) error) error {
	s.mu.Lock()
	s.hold()
	defer s.release()
	if s.conn == nil && s.opening == nil {
		// It goes on if this caller gives up, so it counts as a user of its own.
		s.hold()
		opening := &attempt{done: make(chan struct{}), err: errors.New("an internal error in Tare")}
		s.opening = opening
		s.pool.env.Go(func(context.Context) { s.open(opening, mayRenew) })
	}
	conn, opening := s.conn, s.opening
	s.mu.Unlock()

	if conn == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-opening.done:
		}
		if conn = opening.conn; opening.err != nil {
			return opening.err
		}
	}
	return work(conn)
}

func (s *server) hold() {
	s.users++
	if s.idle != nil {
		s.idle.Stop()
	}
}

func (s *server) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
	if limit := s.pool.options.Idle.duration(); s.users == 0 && s.conn != nil && s.pool.options.Lazy && limit > 0 {
		s.idle = time.AfterFunc(limit, s.rest)
	}
}

// rest disconnects unless the server is in use.
func (s *server) rest() {
	var conn connection
	s.update(func() {
		if s.users == 0 && s.conn != nil {
			conn, s.conn, s.state = s.conn, nil, pending
		}
	})
	if conn != nil {
		conn.Close()
	}
}

func (s *server) open(opening *attempt, mayRenew bool) {
	defer close(opening.done)
	defer s.release()
	defer s.update(func() { s.opening = nil })
	began := time.Now()
	err := s.withLogin(s.life, mayRenew, func() (err error) {
		if opening.conn, err = s.dial(s.life); err == nil {
			if err = s.list(s.life, opening.conn); err != nil {
				opening.conn.Close()
			}
		}
		return err
	})
	if opening.err = err; err != nil {
		if s.life.Err() == nil && !errors.Is(err, errNotNow) {
			s.fail(err, time.Since(began) > coldWait)
		}
		return
	}
	s.update(func() { s.conn, s.state, s.detail = opening.conn, connected, "" })
	s.pool.env.Go(func(context.Context) { s.watch(opening.conn) })
}

func (s *server) dial(ctx context.Context) (connection, error) {
	if s.fault != "" {
		return nil, errors.New(s.fault)
	}
	if s.needsHostConnection(ctx) {
		return s.borrow(ctx)
	}
	return client.Dial(ctx, s.target, client.Options{
		Timeouts: s.timeouts,
		Version:  s.pool.env.Version,
		Root:     s.pool.env.Directory,
		Token:    func() string { return s.login().Access },
		Changed: func() {
			select {
			case s.changed <- struct{}{}:
			default:
			}
		},
	})
}

// watch follows a connection until it ends.
func (s *server) watch(conn connection) {
	ended := make(chan error, 1)
	go func() { ended <- conn.Wait() }()
	for {
		select {
		case <-s.changed:
			_ = s.list(s.life, conn) // the old list stays, and a call will show what is wrong
			time.Sleep(relistPause)
		case err := <-ended:
			s.drop(conn, err)
			return
		case <-s.life.Done():
			conn.Close()
			return
		}
	}
}

// drop gives up a connection that has failed. The next call makes a new one.
func (s *server) drop(conn connection, cause error) {
	detail := s.describe(cause)
	s.update(func() {
		if s.conn == conn {
			s.conn, s.state, s.detail = nil, failed, detail
		}
	})
	conn.Close()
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
	if before := s.look(); !reflect.DeepEqual(listed, before.catalog) || before.state == failed || before.state == needsLogin {
		s.update(func() { s.catalog = listed })
		s.keep(record{Catalog: listed})
		if s.pool.find(s.name) == s { // not one that is only surveyed
			s.writeSkill()
		}
	}
	return nil
}

// close ends the server for good, and waits for its processes.
func (s *server) close() {
	s.end()
	s.mu.Lock()
	conn, opening := s.conn, s.opening
	s.mu.Unlock()
	if opening != nil {
		<-opening.done
		if opening.err == nil {
			conn = opening.conn
		}
	}
	if conn != nil {
		conn.Close()
	}
}

// awaitListing gives a first listing that is under way the time that a hook has.
func (s *server) awaitListing(ctx context.Context) {
	s.mu.Lock()
	opening, listed := s.opening, s.catalog != nil
	s.mu.Unlock()
	if opening != nil && !listed {
		select {
		case <-opening.done:
		case <-ctx.Done():
		case <-time.After(hookWait):
		}
	}
}
