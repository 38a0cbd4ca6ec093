package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/queue"
)

// Shutting down waits this long for calls in flight, and then for the features
// and the ledger, so that nothing stuck can outlive the host.
const (
	callGrace  = 500 * time.Millisecond
	closeGrace = 5 * time.Second
)

// server turns messages into calls of the plugin's methods.
type server struct {
	version  string
	features []handlers.Feature
	stream   *stream

	// plugin is set by initialize.
	plugin  atomic.Pointer[plugin]
	events  queue.Queue
	calls   sync.WaitGroup
	cancels sync.Map // of each call in flight, by jsonrpc2.ID
}

// Serve answers the loader until its input ends or ctx is cancelled.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string, features []handlers.Feature) error {
	s := &server{version: version, features: features, stream: newStream(in, out)}
	conn := jsonrpc2.NewConn(ctx, s.stream, s, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))

	var err error
	select {
	case err = <-s.stream.ended:
		within(callGrace, s.calls.Wait)
	case <-conn.DisconnectNotify():
	}
	_ = conn.Close() // cancels the calls that are left; it may be closed already
	if p := s.plugin.Load(); p != nil {
		within(closeGrace, func() {
			within(callGrace, s.events.Wait)
			p.close()
		})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// within waits for work, but no longer than limit.
func within(limit time.Duration, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// Handle implements jsonrpc2.Handler. It runs on the read loop, so it only
// hands work on: events to their queue, and each call to a goroutine.
func (s *server) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	params := s.stream.params
	s.stream.params = nil
	switch {
	case request.Method == "cancel":
		var call struct{ ID jsonrpc2.ID }
		if json.Unmarshal(params, &call) == nil {
			s.cancel(call.ID)
		}
	case request.Notif:
		s.events.Add(func() { _, _ = s.dispatch(ctx, conn, request.Method, params) }) // nobody awaits an answer
	default:
		ctx, cancel := context.WithCancel(ctx)
		s.cancels.Store(request.ID, cancel)
		answered := s.stream.pulse.owe()
		s.calls.Go(func() {
			defer answered()
			defer s.cancel(request.ID)
			// A reply fails only when the loader is gone, which the read loop notices.
			if result, err := s.dispatch(ctx, conn, request.Method, params); err != nil {
				_ = conn.ReplyWithError(ctx, request.ID, rpcError(err))
			} else if err := conn.Reply(ctx, request.ID, result); err != nil {
				_ = conn.ReplyWithError(ctx, request.ID, rpcError(err))
			}
		})
	}
}

func (s *server) cancel(id jsonrpc2.ID) {
	stored, _ := s.cancels.LoadAndDelete(id)
	if cancel, ok := stored.(context.CancelFunc); ok {
		cancel()
	}
}

func rpcError(err error) *jsonrpc2.Error {
	if own, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return own
	}
	return &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
}

// methods are the calls that need a started plugin.
var methods = map[string]func(*plugin, context.Context, json.RawMessage) (any, error){
	"configure":  method((*plugin).configure),
	"define":     method((*plugin).define),
	"system":     method((*plugin).system),
	"history":    method((*plugin).history),
	"readBack":   method((*plugin).readBack),
	"brief":      method((*plugin).brief),
	"tool":       method((*plugin).runTool),
	"unwrap":     method((*plugin).unwrap),
	"guard":      method((*plugin).guard),
	"filter":     method((*plugin).filter),
	"namesTaken": method((*plugin).namesTaken),
	"headSent":   method((*plugin).headSent),
	"without":    method((*plugin).without),
	"refused":    method((*plugin).refused),
	"event":      method((*plugin).event),
	"log":        method((*plugin).logForLoader),
}

func method[Params, Result any](run func(*plugin, context.Context, Params) (Result, error)) func(*plugin, context.Context, json.RawMessage) (any, error) {
	return func(p *plugin, ctx context.Context, raw json.RawMessage) (any, error) {
		params, err := decode[Params](raw)
		if err != nil {
			return nil, err
		}
		return run(p, ctx, params)
	}
}

func decode[Params any](raw json.RawMessage) (params Params, err error) {
	if err := json.Unmarshal(raw, &params); err != nil {
		return params, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "bad params: " + err.Error()}
	}
	return params, nil
}

func (s *server) dispatch(ctx context.Context, conn *jsonrpc2.Conn, name string, params json.RawMessage) (result any, err error) {
	p := s.plugin.Load()
	run, known := methods[name]
	switch {
	case name == "ping":
		return nil, nil
	case name == "initialize" && p == nil:
		project, err := decode[initializeParams](params)
		if err != nil {
			return nil, err
		}
		host := &hostCaller{conn: conn, pulse: s.stream.pulse}
		return s.initialize(host.call, project)
	case !known:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: fmt.Sprintf("no method %q", name)}
	case p == nil:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "initialize must be called first"}
	}
	err = survive(p.log, func() (err error) {
		result, err = run(p, ctx, params)
		return err
	})
	return result, err
}
