package mcp

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

type object = map[string]any

// A project stands in for OpenCode 1, which can be started again and again.
type project struct {
	testing.TB
	env      handlers.Env
	recorder *handlerstest.Recorder
	options  *Options
	setup    handlers.Setup
	coldWait time.Duration
	// hostSays is the host's status for any server, and renew what it does to renew a login.
	hostSays    string
	renew       func()
	disconnects int

	pool    *pool
	changes handlers.Changes
}

func newProject(t testing.TB, servers object) *project {
	p := &project{TB: t, options: defaultOptions(), hostSays: "failed"}
	p.env, p.recorder = handlerstest.Env(t, handlerstest.Services{
		"permit":        func(json.RawMessage) (any, error) { return nil, nil },
		"mcpState":      func(json.RawMessage) (any, error) { return hostState{Status: p.hostSays}, nil },
		"mcpConnect":    func(json.RawMessage) (any, error) { p.renew(); return nil, nil },
		"mcpDisconnect": func(json.RawMessage) (any, error) { p.disconnects++; return nil, nil },
	})
	p.write(p.env.Directory+"/README", "")
	p.setup.Servers = map[string]json.RawMessage{}
	for name, entry := range servers {
		p.setup.Servers[name] = json.RawMessage(catalog.JSON(entry))
	}
	p.coldWait = time.Hour // so that no test depends on speed
	t.Cleanup(func() { p.stop() })
	return p
}

func (p *project) write(path, text string) {
	if err := store.WriteFile(path, []byte(text), 0o600); err != nil {
		p.Error(err)
	}
}

func (p *project) stop() {
	if p.pool != nil {
		p.pool.close()
		p.recorder.Wait()
	}
}

func (p *project) start() *project {
	p.stop()
	p.pool = newPool(p.env, p.options)
	p.pool.coldWait = p.coldWait
	setup := p.setup
	if err := p.pool.configure(p.Context(), &setup); err != nil {
		p.Fatal(err)
	}
	p.changes = setup.Changes
	return p
}

func (p *project) taken() string { return strings.Join(p.changes.Disable, " ") }

// ask runs the mcp tool, and returns what the model reads. An error begins with "!".
func (p *project) ask(ctx context.Context, args string) string {
	result, err := p.pool.runProxy(ctx, handlers.Invocation{Args: json.RawMessage(args)})
	if err != nil {
		return "!" + err.Error()
	}
	return result.Text
}

// expect calls a tool of the server named box, and checks that the answer holds each text.
func (p *project) expect(tool, params string, texts ...string) {
	p.Helper()
	got := p.ask(p.Context(), `{"server": "box", "tool": "`+tool+`", "params": `+params+`}`)
	for _, text := range texts {
		if !strings.Contains(got, text) {
			p.Errorf("%s(%s) gave %q, without %q", tool, params, got, text)
		}
	}
}

func (p *project) box() condition { return p.pool.find("box").snapshot() }

func (p *project) until(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("gave up waiting until %s", what)
		}
	}
}
