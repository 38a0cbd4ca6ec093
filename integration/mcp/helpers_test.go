// Package mcp_test proves the MCP proxy in the real hosts.
package mcp_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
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
}

func has(texts ...string) []string { return texts }

func steps(exchanges []exchange) (script []model.Step) {
	for _, e := range exchanges {
		script = append(script, model.Do(e.call))
	}
	return script
}

// verify checks a turn that played the exchanges on the Anthropic wire.
func verify(t *testing.T, turn host.Turn, exchanges []exchange) {
	t.Helper()
	requests := turn.Main[len(turn.Main)-len(exchanges):]
	for i, e := range exchanges {
		got := requests[i].NewestResults()[0]
		good := got.IsError == e.fails && got.Images == e.images
		for _, text := range e.has {
			good = good && strings.Contains(got.Text, text)
		}
		for _, text := range e.lacks {
			good = good && !strings.Contains(got.Text, text)
		}
		if !good {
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
	state, files := filepath.Join(h.Home, ".local", "state", "opencode-tare"), 0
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
