package host

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/integration/model"
)

// A Prompt is a user's message and how it is sent.
type Prompt struct {
	Text string
	// Session is the session to continue. Empty starts a new one.
	Session string
	Agent   string
	// Model is one of Options.Models.
	Model string
	// MayFail accepts a host error, a refused request and steps left unplayed.
	MayFail bool
}

// A Turn is what one prompt led to.
type Turn struct {
	Session string
	// Requests is everything that the model received meanwhile, and Main is the
	// main requests among them, subagents' included.
	Requests, Main []*model.Request
	// Stdout, Stderr and ExitCode are those of `opencode run --format json`.
	Stdout, Stderr string
	ExitCode       int
}

// First returns the turn's first main request.
func (t Turn) First() *model.Request { return t.Main[0] }

// Last returns the turn's last main request.
func (t Turn) Last() *model.Request { return t.Main[len(t.Main)-1] }

var sessionID = regexp.MustCompile(`"sessionID":"(ses_\w+)"`)

// Run is RunWith for a new session.
func (h *Host) Run(text string, steps ...model.Step) Turn {
	h.t.Helper()
	return h.RunWith(Prompt{Text: text}, steps...)
}

// RunWith runs one `opencode run`, with the steps as the model's script and every
// permission approved. It fails the test unless the host plays them all and exits cleanly.
func (h *Host) RunWith(prompt Prompt, steps ...model.Step) Turn {
	h.t.Helper()
	h.Model.Script(steps...)
	before := len(h.Model.Requests())
	command := func() *exec.Cmd {
		cmd := h.Command(h.runArguments(prompt)...)
		cmd.Stdin = strings.NewReader(prompt.Text) // An argument with spaces would reach the model in quotes.
		return cmd
	}
	p := h.start(command, func(*process) bool { return len(h.Model.Requests()) > before })
	h.finish(p)

	turn := newTurn(h.Model.Requests()[before:])
	turn.Stdout, turn.Stderr, turn.ExitCode = readText(p.stdout), readText(p.stderr), p.cmd.ProcessState.ExitCode()
	if match := sessionID.FindStringSubmatch(turn.Stdout); match != nil {
		turn.Session = match[1]
	}
	if fault := turn.fault(h.Model.EndScript()); fault != nil && !prompt.MayFail {
		h.t.Fatalf("%s: %v\n%s", h.Version, fault, h.report(p))
	}
	return turn
}

func (h *Host) runArguments(prompt Prompt) []string {
	approve := "--auto"
	if h.Version == V1Old {
		approve = "--dangerously-skip-permissions"
	}
	args := append([]string{"run", "--format", "json", approve}, h.standalone()...)
	if prompt.Session != "" {
		args = append(args, "--session", prompt.Session)
	}
	if prompt.Agent != "" {
		args = append(args, "--agent", prompt.Agent)
	}
	if prompt.Model != "" {
		args = append(args, "--model", "mock/"+prompt.Model)
	}
	return args
}

func newTurn(requests []*model.Request) Turn {
	turn := Turn{Requests: requests}
	for _, r := range requests {
		if r.Kind == model.Main {
			turn.Main = append(turn.Main, r)
		}
	}
	return turn
}

// fault says why the turn did not go as scripted.
func (t Turn) fault(unplayed int) error {
	for _, r := range t.Requests {
		if r.Rejected != "" {
			return fmt.Errorf("the model refused a request: %s", r.Rejected)
		}
	}
	switch {
	case t.ExitCode != 0:
		return fmt.Errorf("exit code %d after %d requests", t.ExitCode, len(t.Requests))
	case len(t.Main) == 0:
		return errors.New("the model received no main request")
	case unplayed > 0:
		return fmt.Errorf("the turn ended with %d steps unplayed", unplayed)
	}
	return nil
}

// Exec runs another command of the host, such as `mcp list`, and returns its
// standard output. It fails the test unless the command succeeds.
func (h *Host) Exec(args ...string) string {
	h.t.Helper()
	return h.output(h.Command(args...))
}

func (h *Host) output(cmd *exec.Cmd) string {
	h.t.Helper()
	p := h.spawn(cmd)
	h.finish(p)
	if !p.cmd.ProcessState.Success() {
		h.t.Fatalf("%s: %s\n%s", p.cmd, p.cmd.ProcessState, h.report(p))
	}
	return readText(p.stdout)
}
