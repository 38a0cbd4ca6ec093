package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A fate is where a transport notes why a request failed, since the SDK's
// errors do not tell one that was never sent from one that was never answered.
type (
	fate    = atomic.Pointer[error]
	fateKey struct{}
)

func noteFate(ctx context.Context, err error) {
	if fate, ok := ctx.Value(fateKey{}).(*fate); ok {
		fate.CompareAndSwap(nil, &err)
	}
}

func withoutFate(ctx context.Context) context.Context { return context.WithValue(ctx, fateKey{}, nil) }

// A Refusal is an error that the server gave as its answer.
type Refusal struct {
	Message string
	// BadParams says that it blames the request's parameters.
	BadParams bool
}

func (r *Refusal) Error() string { return r.Message }

// sorted tells the server's answers from the SDK's own errors, which have the same type.
func sorted(err error) error {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	switch {
	case !ok || answer.Message == "connection is closing":
		return fmt.Errorf("%w: %w", ErrBroken, err)
	case answer.Message == "rejected by transport": // only this request is lost
		return fmt.Errorf("%w: %w", ErrUnanswered, err)
	}
	return &Refusal{Message: fmt.Sprintf("MCP error %d: %s", answer.Code, answer.Message), BadParams: answer.Code == jsonrpc.CodeInvalidParams}
}

// An Exit is the failure of a local server that has ended.
type Exit struct {
	Cause error
	// Stderr is the end of what it wrote there, which may hold secrets.
	Stderr string
}

func (e *Exit) Error() string { return e.Cause.Error() }
func (e *Exit) Unwrap() error { return e.Cause }
