package mcp_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

type object = map[string]any

func call(server, tool string, params any) model.Call {
	args := model.Args{"server": server, "tool": tool}
	if params != nil {
		args["params"] = params
	}
	return model.Tool("mcp", args)
}

// list asks for a server's tools, which also waits until they are known.
func list(server string) model.Call { return model.Tool("mcp", model.Args{"server": server}) }

var status = model.Tool("mcp-status", nil)

// An exchange is one call, and what the model must and must not read in its result.
type exchange struct {
	call       model.Call
	has, lacks []string
	fails      bool
	images     int
	// waits makes it begin a new step. Otherwise it is made together with the one before.
	waits bool
}

func (e exchange) isMetBy(got model.Result) bool {
	holds := func(text string) bool { return strings.Contains(got.Text, text) }
	misses := func(text string) bool { return !holds(text) }
	return got.IsError == e.fails && got.Images == e.images && !slices.ContainsFunc(e.has, misses) && !slices.ContainsFunc(e.lacks, holds)
}

func encode(value any) string {
	text, _ := json.Marshal(value) // tests pass plain data
	return string(text)
}

// officialServers returns the scripts of "everything" and "filesystem".
func officialServers(t *testing.T) map[string]string {
	modules := host.Install(t, "@modelcontextprotocol/server-everything@2026.8.31", "@modelcontextprotocol/server-filesystem@2026.8.31")
	scripts := map[string]string{}
	for _, name := range []string{"everything", "filesystem"} {
		scripts[name] = filepath.Join(modules, "@modelcontextprotocol", "server-"+name, "dist", "index.js")
	}
	return scripts
}

func has(texts ...string) []string { return texts }

func steps(exchanges []exchange) (script []model.Step) {
	for i, e := range exchanges {
		if i == 0 || e.waits {
			script = append(script, model.Step{})
		}
		step := &script[len(script)-1]
		step.Calls = append(step.Calls, e.call)
	}
	return script
}

// verify checks a turn that played the exchanges on the Anthropic wire.
func verify(t *testing.T, turn host.Turn, exchanges []exchange) {
	t.Helper()
	var results []model.Result
	for _, request := range turn.Main[len(turn.Main)-len(steps(exchanges)):] {
		results = append(results, request.NewestResults()...)
	}
	for i, e := range exchanges {
		if got := results[i]; !e.isMetBy(got) {
			t.Errorf("%+v\ngave error=%v images=%d %.1500q", e, got.IsError, got.Images, got.Text)
		}
	}
}

func play(t *testing.T, s *host.Server, exchanges ...exchange) host.Turn {
	t.Helper()
	turn := s.Run("", "go", steps(exchanges)...)
	verify(t, turn, exchanges)
	return turn
}

// awaitNative waits until the host itself has connected to a server.
func awaitNative(t testing.TB, h *host.Host, s *host.Server, server, want string) {
	t.Helper()
	host.WaitFor(t, server+" to be "+want+" in the host", func() bool { return nativeStatus(h, s, server) == want })
}

func nativeStatus(h *host.Host, s *host.Server, server string) string {
	type state struct{ Status string }
	if h.Version.Major == 1 {
		var states map[string]state
		s.Call("GET", "/mcp", nil, &states)
		return states[server].Status
	}
	var listed []struct {
		Name   string
		Status state
	}
	s.Call("GET", "/api/mcp", nil, &listed)
	for _, entry := range listed {
		if entry.Name == server {
			return entry.Status.Status
		}
	}
	return ""
}

// assertKeptSecret fails if Tare's files or logs, or anything that the model read, holds a secret.
func assertKeptSecret(t *testing.T, h *host.Host, secret string) {
	t.Helper()
	state, files := published.Place(h).State, 0
	_ = fs.WalkDir(os.DirFS(state), ".", func(name string, _ fs.DirEntry, _ error) error { // the count shows that it ran
		if text, err := os.ReadFile(filepath.Join(state, name)); err == nil {
			if files++; strings.Contains(string(text), secret) {
				t.Errorf("%s holds the secret", name)
			}
		}
		return nil
	})
	if files == 0 || strings.Contains(h.Log(), secret) {
		t.Errorf("read %d files; is the secret in the log: %v", files, strings.Contains(h.Log(), secret))
	}
	for _, request := range h.Model.Requests() {
		if strings.Contains(string(request.Body), secret) {
			t.Fatal("the model was sent the secret")
		}
	}
}
