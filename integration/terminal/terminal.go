// Package terminal drives a host's real terminal interface under tmux.
//
//	w := terminal.Open(t, h)
//	h.Model.Script(model.Say("Hello."))
//	w.Ask("greet me")
//	w.Await("Hello.", `Tare \d`)
//
// With -v, each screen that was waited for is logged.
package terminal

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/integration/host"
)

const patience = 2 * time.Minute

var (
	complaint   = regexp.MustCompile(`.*\b(WARN|WRN|ERROR|ERR)\b.*`)
	readyPrompt = regexp.MustCompile(`· \S+ mock`)
)

// A Window is a terminal interface in a tmux server of its own, wide enough for
// the sidebar, which appears with the first session.
type Window struct {
	t      host.T
	host   *host.Host
	socket string
}

// Open starts the host's interface. Without tmux it skips the test.
func Open(t host.T, h *host.Host, args ...string) *Window {
	t.Helper()
	return OpenCommand(t, h, h.TUI(args...))
}

// OpenCommand is Open for a test's further windows, which share the first one's
// slot: pass h.Command(…), with --standalone on OpenCode 2.
func OpenCommand(t host.T, h *host.Host, cmd *exec.Cmd) *Window {
	t.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		if test, isTest := t.(testing.TB); isTest {
			test.Skip("tmux is not installed")
		}
		t.Fatalf("this needs tmux")
	}
	folder, err := os.MkdirTemp("", "tmux") // the path of t.TempDir can be too long for a socket
	if err != nil {
		t.Fatalf("%v", err)
	}
	w := &Window{t, h, filepath.Join(folder, "socket")}
	t.Cleanup(func() {
		w.Close()
		_ = os.RemoveAll(folder)
	})
	w.Tmux(slices.Concat([]string{"new-session", "-d", "-x", "160", "-y", "64", "-c", cmd.Dir, "env", "-i"}, cmd.Env, cmd.Args)...)
	return w
}

// Tmux runs a tmux command on the window, and returns what it prints.
func (w *Window) Tmux(args ...string) string {
	w.t.Helper()
	output, err := w.command(args...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("tmux %s: %v\n%s\n%s", args[0], err, output, w.complaints())
	}
	return string(output)
}

func (w *Window) command(args ...string) *exec.Cmd {
	return exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", w.socket}, args...)...)
}

func (w *Window) complaints() string {
	return strings.Join(complaint.FindAllString(w.host.Log(), -1), "\n")
}

// Close quits the interface with Ctrl-C, and hangs up if that does not help.
func (w *Window) Close() {
	for range 20 {
		if w.command("send-keys", "C-c").Run() != nil {
			return // tmux ends with its last program
		}
		time.Sleep(500 * time.Millisecond)
	}
	_ = w.command("kill-server").Run() // it may have ended just now
}

// Await returns the first screen that matches all the regular expressions.
func (w *Window) Await(patterns ...string) string {
	w.t.Helper()
	return w.Until(strings.Join(patterns, " and "), func(screen string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return !regexp.MustCompile(pattern).MatchString(screen) })
	})
}

// Until returns the first screen of which a condition holds.
func (w *Window) Until(what string, holds func(screen string) bool) string {
	w.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(150 * time.Millisecond) {
		screen := w.Tmux("capture-pane", "-p")
		if holds(screen) {
			if testing.Testing() && testing.Verbose() {
				w.t.Logf("%s:\n%s", what, screen)
			}
			return screen
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("the screen never showed %s:\n%s\n%s", what, screen, w.complaints())
		}
	}
}

// Ask sends a one-line prompt.
func (w *Window) Ask(prompt string) {
	w.t.Helper()
	w.Submit(prompt, regexp.QuoteMeta(prompt))
}

// Submit types text once the prompt has a model, and presses Enter when the
// screen matches echo.
func (w *Window) Submit(text, echo string) {
	w.t.Helper()
	w.Await(readyPrompt.String())
	w.Tmux("send-keys", "-l", text)
	w.Await(echo)
	w.Tmux("send-keys", "Enter")
}

// Press presses one key, and returns the first screen that then matches the patterns.
func (w *Window) Press(key string, patterns ...string) string {
	w.t.Helper()
	w.Tmux("send-keys", key)
	return w.Await(patterns...)
}

// Resize changes the terminal's size, and waits until the host has drawn its prompt for it.
func (w *Window) Resize(columns, rows int) {
	w.t.Helper()
	w.Tmux("resize-window", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows))
	w.Until("the prompt at the bottom", func(screen string) bool {
		lines := strings.Split(screen, "\n")
		return readyPrompt.MatchString(strings.Join(lines[max(len(lines)-8, 0):], "\n"))
	})
}

// Dismiss closes the dialog that shows text.
func (w *Window) Dismiss(text string) {
	w.t.Helper()
	w.Tmux("send-keys", "Escape")
	w.Until("the end of "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}
