package mcp

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

// All who need a server at the same time share one attempt to connect, and then
// one connection. Each counts as a user, and the server may be stopped only when
// it has none:
//
//	call A   ├── waits ──┼── runs ──┤
//	call B       ├ waits ┼──── runs ────┤
//	attempt  ├───────────┤              ├─ idle ─┤ stopped
//
// The attempt is a user too. It goes on when the call that began it is aborted,
// since the next call would have to begin it again.
//
// A server may hold what the model has made, such as a browser's page. So it does not
// count as idle while a session that has called it is at work, however long that thinks.

// relistPause keeps a server that announces changes without end from keeping Tare busy.
const relistPause = 250 * time.Millisecond

// A connection is Tare's own, or one that the host lends.
type connection interface {
	Catalog(context.Context) (*catalog.Catalog, error)
	// Changes has a notice when the catalog has changed.
	Changes() <-chan struct{}
	// Wait blocks until the connection has ended, and says how it did.
	Wait() error
	// Retire takes no more requests, and closes once those under way have ended.
	Retire()
	Close()
}

// An attempt is one try to connect. Its fields are set once done is closed.
type attempt struct {
	done chan struct{}
	conn connection
	err  error
}

// errAttemptPanicked is an attempt's error until it has come to a result.
var errAttemptPanicked = errors.New("an internal error in Tare")

// An occasion is why a server is needed.
type occasion int

const (
	// atStart is while the host may be waiting for Tare, and so cannot be asked for help.
	atStart occasion = iota
	forCall
)

// withConnection runs work, and keeps the server from being stopped meanwhile.
func (s *server) withConnection(ctx context.Context, why occasion, work func(connection) error) error {
	conn, dialing := s.join(why)
	defer s.leave()
	if conn != nil {
		return work(conn)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-dialing.done:
	}
	if dialing.err != nil {
		return dialing.err
	}
	return work(dialing.conn)
}

// join adds a user, and returns the connection or else the attempt to wait for.
func (s *server) join(why occasion) (connection, *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	s.resetIdleTimer()
	if s.conn == nil && s.dialing == nil {
		s.users++ // the attempt
		dialing := &attempt{done: make(chan struct{}), err: errAttemptPanicked}
		s.dialing = dialing
		s.pool.env.Go(func(context.Context) { s.open(dialing, why) })
	}
	return s.conn, s.dialing
}

func (s *server) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
	s.resetIdleTimer()
}

// A caller is a session that has called the server.
type caller struct {
	atWork bool
	// last is the connection that took its latest call, if one did.
	last connection
}

// noteCall counts a call's session as at work, and so the one that waits for its answer.
func (s *server) noteCall(request handlers.Request) {
	s.wasCalled.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range []string{request.Session, cmp.Or(request.Parent, request.Session)} {
		s.callers[session] = cmp.Or(s.callers[session], &caller{})
		s.callers[session].atWork = true
	}
}

func (s *server) noteEvent(event handlers.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.callers[event.Session]
	if known == nil {
		return
	}
	known.atWork = event.Kind == handlers.StepEnded
	if event.Kind == handlers.Deleted {
		delete(s.callers, event.Session)
	}
	s.resetIdleTimer()
}

// noteAnswer reports whether the server has lost what it held of the session's earlier calls.
func (s *server) noteAnswer(session string, conn connection) (restarted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.callers[session]
	if own, ok := conn.(*client.Conn); known == nil || !ok || own.IsStateless() {
		return false
	}
	restarted = known.last != conn && (known.last != nil || s.pool.replacesBinary.Load())
	known.last = conn
	return restarted
}

// isUnused and resetIdleTimer need the server's lock.
func (s *server) isUnused() bool {
	for _, known := range s.callers {
		if known.atWork {
			return false
		}
	}
	return s.users == 0 && s.conn != nil
}

func (s *server) resetIdleTimer() {
	if s.idleTimer != nil {
		s.idleTimer.Stop()
	}
	if limit := s.pool.options.idleLimit(); limit > 0 && s.isUnused() {
		s.idleTimer = time.AfterFunc(limit, s.stopIfUnused)
	}
}

func (s *server) stopIfUnused() {
	var unused connection
	s.update(func() {
		if s.isUnused() {
			unused = s.conn
			s.conn, s.state = nil, pending
		}
	})
	if unused != nil {
		unused.Close()
	}
}

// open carries out an attempt.
func (s *server) open(dialing *attempt, why occasion) {
	defer close(dialing.done)
	defer s.leave()
	defer s.update(func() { s.dialing = nil })
	began := time.Now()
	dialing.err = s.withLogin(s.life, why, func() (err error) {
		dialing.conn, err = s.dialAndList(s.life)
		return err
	})
	switch {
	case dialing.err == nil:
		s.update(func() { s.conn, s.state, s.detail = dialing.conn, connected, "" })
		s.pool.env.Go(func(context.Context) { s.watch(dialing.conn) })
	case s.life.Err() != nil, errors.Is(dialing.err, errRenewLater), errors.Is(dialing.err, errRenewalFailed):
		// None is the server's fault.
	default:
		s.fail(dialing.err, time.Since(began))
	}
}

func (s *server) dialAndList(ctx context.Context) (conn connection, err error) {
	switch {
	case s.fault != "":
		err = errors.New(s.fault)
	case s.mustBorrow(ctx):
		conn, err = s.borrow(ctx)
	default:
		conn, err = client.Dial(ctx, s.target, s.clientOptions())
	}
	if err != nil {
		return nil, err
	}
	if err := s.list(ctx, conn); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// watch follows a connection until it ends.
func (s *server) watch(conn connection) {
	ended := make(chan error, 1)
	go func() { ended <- conn.Wait() }()
	for {
		select {
		case <-conn.Changes():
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

// drop gives up a connection that has failed. The next call makes a new one. Those under
// way are left to end by themselves, since only their answers tell whether they ran.
func (s *server) drop(conn connection, cause error) {
	detail := s.describe(cause)
	s.update(func() {
		if s.conn == conn { // not one that was stopped, or has been replaced
			s.conn, s.state, s.detail = nil, failed, detail
		}
	})
	conn.Retire()
}

// close ends the server for good, and waits for its processes.
func (s *server) close() {
	s.end()
	s.mu.Lock()
	conn, dialing := s.conn, s.dialing
	s.mu.Unlock()
	if dialing != nil {
		<-dialing.done
		conn = dialing.conn
	}
	if conn != nil {
		conn.Close()
	}
}
