// Package client is one connection to an MCP server, over stdio, Streamable
// HTTP or SSE.
package client

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// handshakeVersion is the last that begins with initialize. Some servers
	// hang on the request that later ones begin with.
	handshakeVersion = "2025-11-25"
	maxMessage       = 64 << 20
)

var (
	// ErrUnauthorized means that the server wants other credentials. The request did not run.
	ErrUnauthorized = errors.New("the server refused the credentials (HTTP 401)")
	// ErrUnsent means that the request did not run, and the connection is of no more use.
	ErrUnsent = errors.New("the request did not reach the server")
	// ErrBroken means that the connection is of no more use. The request may have run.
	ErrBroken = errors.New("the connection broke")
	// ErrUnanswered means that the request may have run, and the connection is still good.
	ErrUnanswered = errors.New("no answer")
	errTimeout    = fmt.Errorf("%w within its timeout", ErrUnanswered)
)

// A Target says where a server is. It has either a Command or a URL.
type Target struct {
	Command []string          `json:"command,omitempty"`
	Folder  string            `json:"folder,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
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
	// Changed is called when the server's tools have changed. It must not block.
	Changed func()
}

// A Conn is a connection. It is safe for concurrent use.
type Conn struct {
	session  *mcp.ClientSession
	timeouts Timeouts
	// pipes is nil for a remote server.
	pipes    *pipes
	calls    atomic.Int64
	progress sync.Map // of func(), by progress token
	// cancel ends the requests in flight, which the session would wait for.
	life   context.Context
	cancel context.CancelFunc
}

// Dial starts or contacts a server. The context limits only that.
func Dial(ctx context.Context, target Target, options Options) (*Conn, error) {
	c := &Conn{timeouts: options.Timeouts}
	client := mcp.NewClient(&mcp.Implementation{Name: "opencode-tare", Version: options.Version}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { options.Changed() },
		ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
			stored, _ := c.progress.Load(fmt.Sprint(note.Params.ProgressToken))
			if renew, ok := stored.(func()); ok {
				renew()
			}
		},
	})
	root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(options.Root), "/")}
	client.AddRoots(&mcp.Root{URI: root.String()}) //nolint:staticcheck // the hosts offer it, and servers rely on it
	protocol := &mcp.ClientSessionOptions{ProtocolVersion: handshakeVersion}
	if target.Negotiate {
		protocol = nil
	}
	c.life, c.cancel = context.WithCancel(context.Background())
	connect := func(transport mcp.Transport) error {
		return c.request(ctx, options.Start, func(ctx context.Context, _ string) (err error) {
			c.session, err = client.Connect(ctx, transport, protocol)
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

// Close ends the connection, and the server if it was started for it.
func (c *Conn) Close() {
	c.cancel()
	if c.pipes != nil {
		c.pipes.Close()
	}
	_ = c.session.Close() // a server that misses the farewell forgets the session by itself
}

// request runs send under a time limit, and sorts its failure by what is known
// of the request's fate.
func (c *Conn) request(ctx context.Context, limit time.Duration, send func(ctx context.Context, progressToken string) error) error {
	var fate fate
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, fateKey{}, &fate))
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(ErrBroken) })()
	timer := time.AfterFunc(limit, func() { cancel(fmt.Errorf("%w of %s", errTimeout, limit)) })
	defer timer.Stop()
	token := strconv.FormatInt(c.calls.Add(1), 10)
	if c.timeouts.Progress {
		c.progress.Store(token, func() { timer.Reset(limit) })
		defer c.progress.Delete(token)
	}

	err := send(ctx, token)
	if err == nil {
		return nil
	}
	if known := fate.Load(); known != nil && errors.Is(*known, ErrBroken) {
		return fmt.Errorf("%w: %w", ErrBroken, err)
	} else if known != nil {
		return *known
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return sorted(err)
}
