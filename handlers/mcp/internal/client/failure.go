package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// What to do about a failure depends on two things: whether the request ran, and
// whether the connection is still good. A payment that got no answer must not be
// sent again, while one that never left the machine must.
//
//	                  connection good     connection lost
//	did not run       ErrBusy             ErrUnsent
//	may have run      ErrUnanswered       ErrBroken
//
// The SDK's errors do not tell these apart. So each request carries a record in
// its context, where the transport notes what it saw.

var (
	// ErrUnauthorized means that the server wants other credentials. The request did not run.
	ErrUnauthorized = errors.New("the server refused the credentials (HTTP 401)")
	// ErrBusy means that the server turned the request away for now.
	ErrBusy = errors.New("the server is busy")
	// ErrUnsent means that the request did not run, and the connection is of no more use.
	ErrUnsent = errors.New("the request did not reach the server")
	// ErrBroken means that the connection is of no more use. The request may have run.
	ErrBroken = errors.New("the connection broke")
	// ErrUnanswered means that the request may have run, and the connection is still good.
	ErrUnanswered = errors.New("no answer")
	errTimeout    = fmt.Errorf("%w within its timeout", ErrUnanswered)
	errNotFound   = fmt.Errorf("%w (HTTP 404)", ErrUnsent)
)

// A Refusal is an error that the server gave as its answer.
type Refusal struct {
	Message string
	// status is that of the HTTP response, if the error came as one.
	status int
}

func (r *Refusal) Error() string { return r.Message }

func isBadRequest(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.status == http.StatusBadRequest
}

// An Exit is the failure of a local server that has ended.
type Exit struct {
	Cause error
	// Stderr is the end of what it wrote there, which may hold secrets.
	Stderr string
}

func (e *Exit) Error() string { return e.Cause.Error() }
func (e *Exit) Unwrap() error { return e.Cause }

// terms say how a request may be treated.
type terms struct {
	limit time.Duration
	// harmless says that it does no harm if it runs twice.
	harmless bool
}

// A record goes with a request to its transport.
type record struct {
	terms
	timer *time.Timer
	// posted says that it was handed to the network.
	posted  atomic.Bool
	failure atomic.Pointer[error]
}

// renew starts the request's time afresh.
func (r *record) renew() { r.timer.Reset(r.limit) }

type recordKey struct{}

// recordOf returns nil for traffic that is no request of ours.
func recordOf(ctx context.Context) *record {
	found, _ := ctx.Value(recordKey{}).(*record)
	return found
}

func withoutRecord(ctx context.Context) context.Context {
	return context.WithValue(ctx, recordKey{}, nil)
}

func noteFailure(ctx context.Context, err error) {
	if found := recordOf(ctx); found != nil {
		found.failure.Store(&err)
	}
}

// request runs send under its terms, and returns one of the errors above.
func (c *Conn) request(ctx context.Context, terms terms, send func(context.Context) error) error {
	if !c.enter() {
		return ErrUnsent
	}
	defer c.underWay.Done()
	err := c.attempt(ctx, terms, send)
	if isBadRequest(err) && c.sessionIsGone(ctx) {
		return fmt.Errorf("%w (%s)", ErrUnsent, err.Error())
	}
	return err
}

// sessionIsGone settles what an HTTP 400 meant. A restarted server should answer
// an old session with 404, but many say 400, as they do for bad arguments. Only
// if the session is the cause will a ping be turned away too.
func (c *Conn) sessionIsGone(ctx context.Context) bool {
	if c.session == nil || c.session.ID() == "" {
		return false
	}
	err := c.attempt(ctx, c.toList(), func(ctx context.Context) error { return c.session.Ping(ctx, nil) })
	return isBadRequest(err) || errors.Is(err, ErrUnsent)
}

func (c *Conn) attempt(caller context.Context, terms terms, send func(context.Context) error) error {
	seen := &record{terms: terms}
	ctx, cancel := context.WithCancelCause(context.WithValue(caller, recordKey{}, seen))
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(ErrBroken) })()
	seen.timer = time.AfterFunc(terms.limit, func() { cancel(fmt.Errorf("%w of %s", errTimeout, terms.limit)) })
	defer seen.timer.Stop()

	err := send(ctx)
	noted, stopped := seen.failure.Load(), context.Cause(ctx)
	switch {
	case err == nil:
		return nil
	case caller.Err() != nil || errors.Is(stopped, errTimeout):
		return stopped // what is noted may be about the cancellation that followed
	case noted != nil:
		return *noted
	case c.pipes == nil && !seen.posted.Load(): // another request has ended the session
		return fmt.Errorf("%w: %w", ErrUnsent, err)
	case stopped != nil:
		return stopped
	}
	return classify(err)
}

// classify tells the server's answers from the SDK's own errors, which have the same type.
// The SDK exports neither of the two, and a server may use their codes, so only their words are left.
func classify(err error) error {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	switch {
	case !ok || answer.Message == "connection is closing":
		return fmt.Errorf("%w: %w", ErrBroken, err)
	case answer.Message == "rejected by transport": // only this request is lost
		return fmt.Errorf("%w: %w", ErrUnanswered, err)
	}
	return &Refusal{Message: fmt.Sprintf("MCP error %d: %s", answer.Code, answer.Message)}
}
