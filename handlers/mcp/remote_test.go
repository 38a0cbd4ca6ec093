package mcp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// A remote is a Streamable HTTP server with one tool, which counts its runs.
type remote struct {
	*httptest.Server
	runs atomic.Int32

	mu      sync.Mutex
	handler http.Handler
	// meddle may answer a request in the server's place.
	meddle func(w http.ResponseWriter, r *http.Request, isCall bool) bool
}

func newRemote(t *testing.T) *remote {
	r := &remote{}
	r.forget()
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		handler, meddle := r.handler, r.meddle
		r.mu.Unlock()
		if meddle == nil || !meddle(w, request, bytes.Contains(body, []byte("tools/call"))) {
			handler.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

// forget drops all sessions, as a restart does.
func (r *remote) forget() {
	server := sdk.NewServer(&sdk.Implementation{Name: "remote"}, nil)
	server.AddTool(&sdk.Tool{Name: "pay", InputSchema: object{"type": "object", "properties": object{"cents": object{"type": "integer"}}}}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		r.runs.Add(1)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "paid " + call.Extra.Header.Get("X-Team")}}}, nil
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handler = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}

func (r *remote) set(meddle func(http.ResponseWriter, *http.Request, bool) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.meddle = meddle
}

// demand refuses requests without the token: all of them, or only calls.
func (r *remote) demand(token string, onlyForCalls bool) {
	r.set(func(w http.ResponseWriter, request *http.Request, isCall bool) bool {
		refused := request.Header.Get("Authorization") != "Bearer "+token && (isCall || !onlyForCalls)
		if refused {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	})
}

func withRemote(t *testing.T) (*project, *remote) {
	r := newRemote(t)
	return newProject(t, object{"box": object{"type": "remote", "url": r.URL, "headers": object{"X-Team": "blue"}, "slim": true}}), r
}

func (p *project) logIn(address string, tokens login) {
	p.write(filepath.Join(p.env.HostData, "mcp-auth.json"), catalog.JSON(object{"box": object{"serverUrl": address, "tokens": tokens}}))
}

func TestOnlyACallThatCannotHaveRunIsSentAgain(t *testing.T) {
	t.Parallel()
	p, r := withRemote(t)
	p.start().expect("pay", `{}`, "paid blue")
	r.forget()
	if p.expect("pay", `{}`, "paid blue"); r.runs.Load() != 2 {
		t.Errorf("%d runs for two calls", r.runs.Load())
	}

	for _, status := range []int{0, http.StatusBadGateway} {
		var received atomic.Int32
		r.set(func(w http.ResponseWriter, _ *http.Request, isCall bool) bool {
			if isCall && received.Add(1) > 0 && status == 0 {
				panic(http.ErrAbortHandler)
			} else if isCall {
				w.WriteHeader(status)
			}
			return isCall
		})
		if p.expect("pay", `{}`, "not sent again"); received.Load() != 1 {
			t.Errorf("with status %d the call arrived %d times", status, received.Load())
		}
		r.set(nil)
		p.expect("pay", `{}`, "paid")
	}
}

func TestCallsAtOnceToAServerThatHasRestartedAreAllSentAgain(t *testing.T) {
	t.Parallel()
	p, r := withRemote(t)
	p.start().expect("pay", `{}`, "paid")
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
		const calls = 4
		var session atomic.Value
		var arrived atomic.Int32
		oneIsDone := make(chan struct{})
		// The last call to arrive is turned away at once, and the others only when it has been sent again.
		r.set(func(w http.ResponseWriter, request *http.Request, isCall bool) bool {
			session.CompareAndSwap(nil, request.Header.Get("Mcp-Session-Id"))
			if request.Header.Get("Mcp-Session-Id") != session.Load() {
				return false
			}
			if isCall && arrived.Add(1) < calls {
				<-oneIsDone
			}
			w.WriteHeader(status)
			return true
		})
		before, done := r.runs.Load(), sync.OnceFunc(func() { close(oneIsDone) })
		var calling sync.WaitGroup
		for range calls {
			calling.Go(func() {
				p.expect("pay", `{}`, "paid blue")
				done()
			})
		}
		if calling.Wait(); r.runs.Load()-before != calls {
			t.Errorf("with status %d, %d calls ran %d times", status, calls, r.runs.Load()-before)
		}
	}
}

func TestABadRequestIsALostSessionOnlyIfAPingIsOneToo(t *testing.T) {
	t.Parallel()
	p, r := withRemote(t)
	var session atomic.Value
	r.set(func(w http.ResponseWriter, request *http.Request, isCall bool) bool {
		if isCall {
			session.Store(request.Header.Get("Mcp-Session-Id"))
			r.runs.Add(1)
			http.Error(w, "the amount is too high", http.StatusBadRequest)
		}
		return isCall
	})
	p.start().start()
	if p.expect("pay", `{}`, "!HTTP 400: the amount is too high", `"cents"`); r.runs.Load() != 1 || p.box().state != connected {
		t.Errorf("a refused call arrived %d times, and left the server %s", r.runs.Load(), p.box().state)
	}

	r.set(func(w http.ResponseWriter, request *http.Request, _ bool) bool {
		isOld := request.Header.Get("Mcp-Session-Id") == session.Load()
		if isOld {
			http.Error(w, `{"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": "No valid session"}}`, http.StatusBadRequest)
		}
		return isOld
	})
	if p.expect("pay", `{}`, "paid blue"); r.runs.Load() != 2 {
		t.Errorf("%d runs for two calls", r.runs.Load())
	}
}

func TestAPassingRefusalIsWaitedOut(t *testing.T) {
	t.Parallel()
	p, r := withRemote(t)
	// Every other request is turned away: the handshake, the listing and the call.
	statuses := []int{http.StatusServiceUnavailable, http.StatusRequestTimeout, http.StatusInternalServerError}
	var posts atomic.Int32
	r.set(func(w http.ResponseWriter, request *http.Request, isCall bool) bool {
		if request.Method != http.MethodPost || posts.Add(1)%2 == 0 {
			return false
		}
		if isCall {
			w.WriteHeader(http.StatusTooManyRequests)
		} else {
			w.WriteHeader(statuses[int(posts.Load())%len(statuses)])
		}
		return true
	})
	if p.start().expect("pay", `{}`, "paid"); p.taken() != "box" || r.runs.Load() != 1 {
		t.Errorf("took %q, and the call ran %d times", p.taken(), r.runs.Load())
	}
	r.set(func(w http.ResponseWriter, _ *http.Request, isCall bool) bool {
		if isCall {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return isCall
	})
	p.expect("pay", `{}`, "nothing was called", "HTTP 429")
}

func TestAServerThatRefusesTheCodeModeParamGetsItsOwnAddress(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		"https://a.test/mcp?key=%20": "https://a.test/mcp?key=%20&codemode=false", "https://a.test/?codemode=true": "",
		"http://127.0.0.1:80": "", "http://[::1]/": "", "https://x.googleapis.com": "",
	} {
		if got := withoutOwnCodeMode(written); got != want {
			t.Errorf("%s: %q", written, got)
		}
	}
	p, r := withRemote(t)
	var refused atomic.Bool
	r.set(func(w http.ResponseWriter, request *http.Request, _ bool) bool {
		if request.URL.RawQuery != "" {
			refused.Store(true)
			w.WriteHeader(http.StatusBadRequest)
		}
		return request.URL.RawQuery != ""
	})
	p.start().start().pool.find("box").target.PreferredURL = r.URL + "?codemode=false"
	if p.expect("pay", `{}`, "paid"); !refused.Load() {
		t.Error("the param was not tried")
	}
}

func TestAStreamOfNewsThatHangsOrFailsDoesNoHarm(t *testing.T) {
	t.Parallel()
	for _, hangs := range []bool{true, false} {
		p, r := withRemote(t)
		r.set(func(w http.ResponseWriter, request *http.Request, _ bool) bool {
			if request.Method == http.MethodGet && hangs {
				<-request.Context().Done()
			} else if request.Method == http.MethodGet {
				w.Header().Set("Content-Type", "text/event-stream")
				w.WriteHeader(http.StatusInternalServerError)
			}
			return request.Method == http.MethodGet
		})
		p.start().expect("pay", `{}`, "paid")
	}
}

func TestAServerMayAskForANewerProtocol(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	var discovered atomic.Bool
	r.set(func(_ http.ResponseWriter, request *http.Request, _ bool) bool {
		discovered.CompareAndSwap(false, request.Header.Get("Mcp-Method") == "server/discover")
		return false
	})
	for _, protocol := range []string{"legacy", "auto"} {
		newProject(t, object{"box": object{"type": "remote", "url": r.URL, "protocol": protocol, "slim": true}}).start().expect("pay", `{}`, "paid")
		if discovered.Load() != (protocol == "auto") {
			t.Errorf("with %s, discovery was tried: %v", protocol, discovered.Load())
		}
	}
}

func TestHeadersGoToNoOtherHost(t *testing.T) {
	t.Parallel()
	p, r := withRemote(t)
	other := newRemote(t)
	other.set(func(http.ResponseWriter, *http.Request, bool) bool { t.Error("the other host was called"); return true })
	r.set(func(w http.ResponseWriter, request *http.Request, _ bool) bool {
		if request.Method == http.MethodPost {
			http.Redirect(w, request, other.URL, http.StatusTemporaryRedirect)
		} else {
			_, _ = io.WriteString(w, "event: endpoint\ndata: "+other.URL+"\n\n")
		}
		return true
	})
	if p.start().taken() != "" {
		t.Error("it was not handed back")
	}
}

func TestAnExpiredLoginIsRenewedByTheHostButNotDuringItsStart(t *testing.T) {
	t.Parallel()
	p, r := withRemote(t)
	r.demand("second-token", false)
	p.logIn(r.URL, login{Access: "first-token", Refresh: "refresh", Expires: 1})
	var renewals atomic.Int32
	p.renew = func() {
		renewals.Add(1)
		p.logIn(r.URL, login{Access: "second-token", Refresh: "refresh"})
	}
	if p.start().taken() != "box" || renewals.Load() != 0 {
		t.Fatalf("took %q after %d renewals", p.taken(), renewals.Load())
	}
	p.expect("pay", `{}`, "paid")
	if p.expect("pay", `{}`, "paid"); renewals.Load() != 1 || p.disconnects != 1 {
		t.Errorf("%d renewals, after which the host was disconnected %d times", renewals.Load(), p.disconnects)
	}

	p.hostSays = "connected"
	p.logIn(r.URL, login{Access: "first-token", Refresh: "refresh", Expires: 1})
	if p.expect("pay", `{}`, "paid"); renewals.Load() != 2 || p.disconnects != 1 {
		t.Error("renewing a login switched off a server that the user had switched on")
	}
}

func TestATokenForAnotherAddressIsNotUsed(t *testing.T) {
	t.Parallel()
	p, r := withRemote(t)
	r.demand("the-token", false)
	p.logIn(r.URL+"/elsewhere", login{Access: "the-token"})
	if p.start().taken() != "" || p.box().state != needsLogin {
		t.Errorf("took %q, which is %s", p.taken(), p.box().state)
	}
}

func TestAServerThatListsButWillNotRunWithoutALoginGoesBackUntilThereIsOne(t *testing.T) {
	t.Parallel()
	p, r := withRemote(t)
	r.demand("the-token", true)
	p.start().expect("pay", `{}`, "needs a login", "opencode mcp auth box")
	if p.start().taken() != "" || !strings.Contains(p.box().detail, "opencode mcp auth box") {
		t.Errorf("took %q: %s", p.taken(), p.box().detail)
	}
	p.logIn(r.URL, login{Access: "the-token"})
	p.start().expect("pay", `{}`, "paid")
}
