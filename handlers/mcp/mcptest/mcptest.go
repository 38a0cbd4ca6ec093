// Package mcptest is an MCP server for tests, with the bad habits of real ones.
// It runs in Node, and keeps a journal of what happens to it.
package mcptest

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

//go:embed server.mjs
var script []byte

// A Server is the files of one server, which a test's configuration starts.
type Server struct {
	t      testing.TB
	folder string
}

// New prepares a server.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t, filepath.Join(t.TempDir(), "sérver files")}
	if err := os.Mkdir(s.folder, 0o700); err != nil {
		t.Fatal(err)
	}
	s.write("server.mjs", script)
	return s
}

func (s *Server) write(name string, data []byte) {
	if err := os.WriteFile(filepath.Join(s.folder, name), data, 0o600); err != nil {
		s.t.Error(err)
	}
}

// Command returns the command that starts it, with that many more tools.
func (s *Server) Command(fillers int) []string {
	return []string{"node", filepath.Join(s.folder, "server.mjs"), filepath.Join(s.folder, "journal"), strconv.Itoa(fillers)}
}

// Entry returns a slim entry for the host's configuration.
func (s *Server) Entry() map[string]any {
	return map[string]any{"type": "local", "command": s.Command(0), "slim": true}
}

// Set turns on "die", "hang", "loop", "reverse" or "prompts", or with "go" ends its blocked calls.
func (s *Server) Set(habit string) { s.write("journal."+habit, nil) }

// Unset turns a habit off.
func (s *Server) Unset(habit string) {
	if err := os.Remove(filepath.Join(s.folder, "journal."+habit)); err != nil {
		s.t.Error(err)
	}
}

// Journal returns the rest of each line that begins with "start", "child",
// "call" and a tool's name, or "cancelled".
func (s *Server) Journal(prefix string) (found []string) {
	text, _ := os.ReadFile(filepath.Join(s.folder, "journal")) // none before the first start
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			found = append(found, strings.TrimSpace(rest))
		}
	}
	return found
}

// Running counts its processes that are alive, children included.
func (s *Server) Running() (count int) {
	for _, pid := range append(s.Journal("start"), s.Journal("child")...) {
		if alive(pid) {
			count++
		}
	}
	return count
}

func alive(pid string) bool {
	if runtime.GOOS == "windows" {
		listed, _ := exec.Command("tasklist", "/fi", "PID eq "+pid, "/fo", "csv").Output()
		return strings.Contains(string(listed), `"`+pid+`"`)
	}
	state, err := exec.Command("ps", "-o", "state=", "-p", pid).Output()
	return err == nil && !strings.Contains(string(state), "Z")
}
