package setup_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/doctor"
	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/bridge/cli/internal/interrupt"
	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/bridge/cli/uninstall"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/handlers/skills"
	"github.com/opencode-tare/tare/handlers/system"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

var setUpFeatures = []handlers.Feature{system.Feature, skills.Feature, mcp.Feature}

// A newcomer has OpenCode, some plugins and three MCP servers, and types commands.
type newcomer struct {
	*testing.T
	place          handlers.Place
	binary, config string
	servers        *mcptest.Server
	screen         strings.Builder
}

func newNewcomer(t *testing.T, host, plugins string) *newcomer {
	node, err := exec.LookPath("node")
	if runtime.GOOS == "windows" || err != nil {
		t.Skip("the stand-in programs are shell scripts, and the servers need Node")
	}
	n := &newcomer{T: t, place: handlerstest.Place(t), servers: mcptest.New(t)}
	n.place.Directory = filepath.Join(n.place.Home, "project")
	n.place.Worktree, n.binary = n.place.Directory, filepath.Join(n.place.Home, "bin", "tare")
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OPENCODE_") || name == "TARE_BINARY" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("PATH", filepath.Dir(n.binary))
	withPrompts := mcptest.New(t)
	withPrompts.Set("prompts")
	entry := func(command []string) string {
		list, _ := json.Marshal(append([]string{node}, command[1:]...))
		return fmt.Sprintf(`{"type": "local", "command": %s}`, list)
	}
	n.config = fmt.Sprintf("{\n  \"plugin\": [\n    %s\n  ],\n  \"mcp\": {\"github\": %s, \"notes\": %s, \"time\": %s}\n}\n",
		plugins, entry(n.servers.Command(200)), entry(withPrompts.Command(40)), entry(n.servers.Command(0)))
	for name, text := range map[string]string{
		"bin/opencode": "#!/bin/sh\necho " + host, "bin/tare": "#!/bin/sh\necho " + jsloader.Version(),
		"project/.git/HEAD": "", ".config/opencode/opencode.jsonc": n.config,
	} {
		if err := store.WriteFile(filepath.Join(n.place.Home, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return n
}

// types runs a command. Without answers, nobody is there to be asked.
func (n *newcomer) types(line string, run func(*setup.Console) error, answers ...bool) {
	fmt.Fprintf(&n.screen, "$ tare %s\n", line)
	con := &setup.Console{Page: report.NewPage(false, 80), Place: n.place}
	con.Out = &n.screen
	if len(answers) > 0 {
		con.Ask = func(question string, _ bool) (answer bool) {
			answer, answers = answers[0], answers[1:]
			fmt.Fprintf(&n.screen, "%s [Y/n] %s\n", question, map[bool]string{true: "y", false: "n"}[answer])
			return answer
		}
	}
	if err := run(con); err != nil && !errors.Is(err, report.ErrShown) || len(answers) > 0 {
		n.Fatalf("tare %s: %v, with %d questions not asked:\n%s", line, err, len(answers), n.screen.String())
	}
	n.screen.WriteString("\n")
}

func (n *newcomer) install(line string, c install.Command, answers ...bool) {
	c.Binary = n.binary
	n.types(line, func(con *setup.Console) error { return c.Run(con, setUpFeatures) }, answers...)
}

func (n *newcomer) doctor(line string, c doctor.Command, answers ...bool) {
	n.types(line, func(con *setup.Console) error { return c.Run(con, setUpFeatures) }, answers...)
}

// leaves uninstalls, and compares the config with what it was and the screen with a golden file.
func (n *newcomer) leaves(golden string) {
	n.types("uninstall", uninstall.Command{}.Run)
	if now, _ := os.ReadFile(filepath.Join(n.place.HostConfig, "opencode.jsonc")); string(now) != n.config {
		n.Errorf("the config is left as:\n%s", now)
	}
	alike := strings.NewReplacer(setup.Binary(n.place), "BINARY", n.place.Home, "/home/you", jsloader.Version(), "X.Y.Z")
	handlerstest.Golden(n.T, golden, alike.Replace(n.screen.String()))
}

func TestTheScreensOfAFirstInstall(t *testing.T) {
	n := newNewcomer(t, "1.19.5", "\"my-guard\",\n    \"@tarquinen/opencode-dcp\"")
	n.install("install --dry-run --slim", install.Command{DryRun: true, Slim: new(true)})
	n.install("install --dry-run --no-replace | cat", install.Command{DryRun: true, Replace: new(false)})
	n.install("install", install.Command{}, false, false)
	if started := len(n.servers.Journal("start")); started > 0 {
		t.Errorf("%d servers were started without the user's leave", started)
	}
	n.install("install", install.Command{}, true, true, true)
	n.install("install --slim", install.Command{Slim: new(true)})
	n.doctor("doctor", doctor.Command{})
	n.leaves("install")
}

func TestOnOpenCode2ServersInCodeModeStayAsTheyAre(t *testing.T) {
	n := newNewcomer(t, "2.2.5", `"my-guard"`)
	n.install("install --slim", install.Command{Slim: new(true)})
	n.doctor("doctor --fix", doctor.Command{Fix: true})
	n.leaves("install-2")
}

func TestTheScreensOfTheDoctorsFixes(t *testing.T) {
	n := newNewcomer(t, "1.19.5", "\"my-guard\",\n    \"opencode-tare\"")
	n.doctor("doctor", doctor.Command{})
	n.doctor("doctor --fix", doctor.Command{Fix: true}, true)
	n.doctor("doctor --fix", doctor.Command{Fix: true})
	n.leaves("doctor")
}

func TestCtrlCWhileServersAreMeasuredChangesNothing(t *testing.T) {
	n := newNewcomer(t, "1.19.5", "")
	config := filepath.Join(n.place.HostConfig, "opencode.jsonc")
	_, stop := interrupt.Context() // so that no stray signal ends the tests
	defer stop()
	// The server presses the keys, and then keeps the command waiting.
	const before = `{"plugin": ["my-guard", "opencode-tare"],
		"mcp": {"slow": {"type": "local", "command": ["/bin/sh", "-c", "kill -INT $PPID; while read line; do :; done"]}}}`
	for name, run := range map[string]func(*setup.Console, []handlers.Feature) error{
		"install --slim": install.Command{Slim: new(true), Binary: n.binary}.Run,
		"doctor --fix":   doctor.Command{Fix: true}.Run,
	} {
		handlerstest.WriteFiles(t, n.place.HostConfig, map[string]string{"opencode.jsonc": before})
		err := run(&setup.Console{Page: report.NewPage(false, 80), Place: n.place}, setUpFeatures)
		if after, _ := os.ReadFile(config); !errors.Is(err, interrupt.ErrInterrupted) || string(after) != before {
			t.Errorf("tare %s gave %v, and left:\n%s", name, err, after)
		}
	}
}
