// Package form lets a slim server put a question to the user, in OpenCode 2's own
// form.
//
// The host shows that form for a server that it is connected to, and for a caller of
// its HTTP API. A plugin is given neither the API's address nor a method for forms, and
// the panel, which can call the API, runs only in a terminal. So for the length of a
// question the host is connected to a stand-in, under the server's name. The stand-in
// has no tools, and does nothing but ask:
//
//	server ── question ──▶ Tare ── "connect to this address" ──▶ host
//	                       stand-in ── the same question ──────▶ host ──▶ user
//	server ◀── answer ──── Tare ◀───────────────────────────────────────── user
//
// The server's call stays open meanwhile, so nothing is run twice.
package form

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// connectWait allows for the host being busy with another server's start.
const connectWait = time.Minute

// A Relay asks one server's questions, one at a time.
type Relay struct {
	connectHost func(ctx context.Context, address string) error
	turn        chan struct{}
	// completed holds the server's word that the open question has been settled elsewhere.
	completed chan *mcp.ElicitationCompleteParams
}

// NewRelay takes the function that has the host connect to an address in the
// server's place, and with "" has it stop.
func NewRelay(connectHost func(ctx context.Context, address string) error) *Relay {
	return &Relay{connectHost, make(chan struct{}, 1), make(chan *mcp.ElicitationCompleteParams, 1)}
}

// Complete passes on that the user has done what a question sent them to a web page for.
func (r *Relay) Complete(params *mcp.ElicitationCompleteParams) {
	offer(r.completed, params)
}

// Ask returns the user's answer.
func (r *Relay) Ask(ctx context.Context, question *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	question.Mode = cmp.Or(question.Mode, "form") // older servers name none, and the host refuses ""
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the user cannot be asked: %w", err)
	}
	// Other users of this machine can reach the port, but cannot guess the path.
	path, routes := "/"+rand.Text(), http.NewServeMux()
	asker := &standIn{question, r.completed, make(chan struct{}, 1), make(chan message, 1)}
	routes.HandleFunc("GET "+path, asker.stream)
	routes.HandleFunc("POST "+path, asker.receive)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: connectWait, ErrorLog: silent}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()

	defer r.connectHost(context.WithoutCancel(ctx), "") //nolint:errcheck // it fails only when the host is going
	if err := r.connectHost(ctx, "http://"+listener.Addr().String()+path); err != nil {
		return nil, fmt.Errorf("the user cannot be asked: %w", err)
	}
	return asker.await(ctx)
}

// silent keeps net/http off stderr.
var silent = log.New(io.Discard, "", 0)

// A standIn is just enough of a Streamable HTTP server to ask one question. The
// SDK's cannot tell when the stream that carries the question has been opened.
type standIn struct {
	question  *mcp.ElicitParams
	completed <-chan *mcp.ElicitationCompleteParams
	asked     chan struct{}
	answer    chan message
}

type object = map[string]any

// A message is one from the host.
type message struct {
	ID     json.RawMessage
	Method string
	Params struct{ ProtocolVersion string }
	Result *mcp.ElicitResult
	Error  *jsonrpc.Error
}

func (s *standIn) await(ctx context.Context) (*mcp.ElicitResult, error) {
	for unconnected := time.After(connectWait); ; {
		select {
		case <-s.asked:
			unconnected = nil // the user may take any time
		case <-unconnected:
			return nil, errors.New("the user cannot be asked: OpenCode did not take the question")
		case <-ctx.Done():
			return nil, ctx.Err()
		case answer := <-s.answer:
			if answer.Error != nil {
				return nil, answer.Error
			}
			return answer.Result, nil
		}
	}
}

func (s *standIn) stream(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(message object) {
		message["jsonrpc"] = "2.0"
		fmt.Fprintf(w, "data: %s\n\n", catalog.JSON(message))
		_ = http.NewResponseController(w).Flush() // a host that has left is noticed below
	}
	send(object{"id": 1, "method": "elicitation/create", "params": s.question})
	offer(s.asked, struct{}{})
	for {
		select {
		case params := <-s.completed:
			send(object{"method": "notifications/elicitation/complete", "params": params})
		case <-request.Context().Done():
			offer(s.answer, message{Result: &mcp.ElicitResult{Action: "cancel"}})
			return
		}
	}
}

func (s *standIn) receive(w http.ResponseWriter, request *http.Request) {
	var got message
	if err := json.NewDecoder(request.Body).Decode(&got); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if got.Method == "" || got.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		if got.Method == "" {
			_ = http.NewResponseController(w).Flush() // the answer ends this server
			offer(s.answer, got)
		}
		return
	}
	// With no capability named, the handshake is the only request that comes.
	hello := object{"protocolVersion": got.Params.ProtocolVersion, "capabilities": object{}, "serverInfo": object{"name": "opencode-tare", "version": "1"}}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, catalog.JSON(object{"jsonrpc": "2.0", "id": got.ID, "result": hello}))
}

// offer sends a value unless one is waiting already.
func offer[Value any](to chan Value, value Value) {
	select {
	case to <- value:
	default:
	}
}
