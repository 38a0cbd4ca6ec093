// Package client is one connection to an MCP server, over stdio, Streamable
// HTTP or SSE.
package client

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers/lib/paths"
	"github.com/opencode-tare/tare/handlers/mcp/internal/form"
)

const (
	// handshakeVersion is the last that begins with initialize. Some servers
	// hang on the request that later ones begin with.
	handshakeVersion = "2025-11-25"
	maxMessage       = 64 << 20
)

// A Target says where a server is. It has either a Command or a URL.
type Target struct {
	Command []string          `json:"command,omitempty"`
	Folder  string            `json:"folder,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// PreferredURL is tried first. A server that does not know it gets URL.
	PreferredURL string `json:"preferredURL,omitempty"`
	// Negotiate asks for the newest protocol that both sides know.
	Negotiate bool `json:"negotiate,omitempty"`
}

// Timeouts limit the start, each page of a list, and a call.
type Timeouts struct {
	Start, List, Call time.Duration
	// Progress starts a call's time afresh whenever the server reports some.
	Progress bool
}

// Options are the rest of what a connection needs.
type Options struct {
	Timeouts
	// Version is Tare's, and Root the folder that the server is told to work in.
	Version, Root string
	// Token returns the bearer token of each HTTP request, or "".
	Token func() string
	// Questions is nil if the server may not ask the user anything.
	Questions *form.Relay
	// Save keeps data that no model can be shown, and returns its path. It may be nil.
	Save Saver
}

// A Conn is a connection. It is safe for concurrent use.
type Conn struct {
	session  *mcp.ClientSession
	timeouts Timeouts
	save     Saver
	// pipes is nil for a remote server.
	pipes     *pipes
	stateless bool
	changes   chan struct{}
	calls     atomic.Int64
	progress  sync.Map // of *record, by progress token
	// cancel ends the requests in flight, which the session would wait for.
	life   context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	retired  bool
	underWay sync.WaitGroup
}

// Dial starts or contacts a server. The context limits only that.
func Dial(ctx context.Context, target Target, options Options) (*Conn, error) {
	c := &Conn{timeouts: options.Timeouts, save: options.Save, changes: make(chan struct{}, 1)}
	client := c.newClient(options)
	protocol := &mcp.ClientSessionOptions{ProtocolVersion: handshakeVersion}
	if target.Negotiate {
		protocol = nil
	}
	c.life, c.cancel = context.WithCancel(context.Background())
	connect := func(transport mcp.Transport) error {
		return c.request(ctx, terms{limit: options.Start, harmless: true}, func(ctx context.Context) (err error) {
			c.session, err = client.Connect(ctx, transport, protocol)
			_, isStreamable := transport.(*mcp.StreamableClientTransport)
			c.stateless = err == nil && isStreamable && c.session.ID() == ""
			return err
		})
	}

	var err error
	if target.URL != "" {
		err = connectRemote(target, options.Token, connect)
	} else if c.pipes, err = startPipes(target); err == nil {
		if err = connect(c.pipes); err != nil {
			err = c.Explain(err)
		}
	}
	if err != nil {
		c.cancel()
		return nil, err
	}
	return c, nil
}

// newClient offers a server what the hosts do.
func (c *Conn) newClient(options Options) *mcp.Client {
	offered := &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {
			select {
			case c.changes <- struct{}{}:
			default: // one notice covers any number of changes
			}
		},
		ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
			if call, found := c.progress.Load(fmt.Sprint(note.Params.ProgressToken)); found {
				call.(*record).renew()
			}
		},
	}
	if relay := options.Questions; relay != nil {
		offered.Capabilities = &mcp.ClientCapabilities{
			RootsV2:     &mcp.RootCapabilities{}, //nolint:staticcheck // as below
			Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
		}
		offered.ElicitationHandler = func(ctx context.Context, question *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(c.life, cancel)() // closing the session would wait for the user
			return relay.Ask(ctx, question.Params)
		}
		offered.ElicitationCompleteHandler = func(_ context.Context, note *mcp.ElicitationCompleteNotificationRequest) { relay.Complete(note.Params) }
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "opencode-tare", Version: options.Version}, offered)
	client.AddRoots(&mcp.Root{URI: paths.URL(options.Root)}) //nolint:staticcheck // the hosts offer it, and servers rely on it
	return client
}

// Changes has a notice when the server's tools have changed.
func (c *Conn) Changes() <-chan struct{} { return c.changes }

// Wait waits until the connection has ended, and says how it did.
func (c *Conn) Wait() error {
	err := ErrBroken
	if cause := c.session.Wait(); cause != nil {
		err = fmt.Errorf("%w: %w", ErrBroken, cause)
	}
	return c.Explain(err)
}

// Explain ends a local server whose connection has failed, and adds its last words.
func (c *Conn) Explain(err error) error {
	if c.pipes != nil {
		return c.pipes.explain(err)
	}
	return err
}

// IsStateless reports whether the server keeps nothing for this connection.
func (c *Conn) IsStateless() bool { return c.stateless }

// Retire takes no more requests, and closes the connection once those under way have ended.
func (c *Conn) Retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = true
	go func() {
		c.underWay.Wait()
		c.Close()
	}()
}

// enter counts a request as under way, unless the connection is retired.
func (c *Conn) enter() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.retired {
		c.underWay.Add(1)
	}
	return !c.retired
}

// Close ends the connection, and the server if it was started for it.
func (c *Conn) Close() {
	c.cancel()
	if c.pipes != nil {
		c.pipes.Close()
	}
	_ = c.session.Close() // a server that misses the farewell forgets the session by itself
}
