// Package sidebar tests the panel, /tare and the notices in the hosts' real
// terminal interfaces, under tmux.
package sidebar

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/integration/host"
)

const patience = 2 * time.Minute

// A window is a host's terminal interface in a tmux server of its own.
type window struct {
	t      *testing.T
	host   *host.Host
	socket string
}

// open starts a window that is wide enough for the sidebar.
func open(t *testing.T, h *host.Host, args ...string) *window {
	t.Helper()
	return openCommand(t, h, h.TUI(args...))
}

func openCommand(t *testing.T, h *host.Host, cmd *exec.Cmd) *window {
	t.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	// The path of t.TempDir can be too long for a socket.
	folder, err := os.MkdirTemp("", "tmux")
	if err != nil {
		t.Fatal(err)
	}
	w := &window{t, h, filepath.Join(folder, "socket")}
	t.Cleanup(func() {
		w.close()
		_ = os.RemoveAll(folder)
	})
	w.tmux(slices.Concat([]string{"new-session", "-d", "-x", "150", "-y", "64", "-c", cmd.Dir, "env", "-i"}, cmd.Env, cmd.Args)...)
	return w
}

func (w *window) tmux(args ...string) string {
	w.t.Helper()
	output, err := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", w.socket}, args...)...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("tmux %s: %v\n%s\n%s", args[0], err, output, w.complaints())
	}
	return string(output)
}

// close hangs up, as closing a terminal does. It may be called again.
func (w *window) close() { _ = exec.Command("tmux", "-S", w.socket, "kill-server").Run() }

func (w *window) complaints() string {
	return strings.Join(regexp.MustCompile(`.*\b(WARN|WRN|ERROR|ERR)\b.*`).FindAllString(w.host.Log(), -1), "\n")
}

func (w *window) screen() string { return w.tmux("capture-pane", "-p") }

// await returns the first screen that matches all the patterns.
func (w *window) await(patterns ...string) string {
	w.t.Helper()
	return w.until(strings.Join(patterns, " and "), func(screen string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return !regexp.MustCompile(pattern).MatchString(screen) })
	})
}

func (w *window) until(what string, holds func(screen string) bool) string {
	w.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(150 * time.Millisecond) {
		screen := w.screen()
		if holds(screen) {
			if testing.Verbose() {
				w.t.Logf("%s:\n%s", what, screen)
			}
			return screen
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("the screen never showed %s:\n%s\n%s", what, screen, w.complaints())
		}
	}
}

// submit types text, and presses Enter once the screen shows the echo.
func (w *window) submit(text, echo string) {
	w.t.Helper()
	w.tmux("send-keys", "-l", text)
	w.await(echo)
	w.tmux("send-keys", "Enter")
}

// report opens /tare and returns the screen once it matches the patterns.
func (w *window) report(patterns ...string) string {
	w.t.Helper()
	w.submit("/tare", "Show what Tare saves")
	return w.await(patterns...)
}

// dismiss closes the dialog that shows text.
func (w *window) dismiss(text string) {
	w.t.Helper()
	w.tmux("send-keys", "Escape")
	w.until("the end of "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}
