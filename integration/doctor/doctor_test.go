// Package doctor_test checks the doctor's findings against what the real hosts do.
package doctor_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/doctor"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
)

type object = map[string]any

// run returns the command's output and exit code.
func run(t *testing.T, h *host.Host, args ...string) (string, int) {
	t.Helper()
	cmd := h.Tare(append([]string{"doctor"}, args...)...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

// examine checks the exit code, and that a finding matches each "check level: pattern".
func examine(t *testing.T, h *host.Host, exit int, want ...string) (printed string) {
	t.Helper()
	printed, code := run(t, h, "--json")
	var result struct{ Findings []doctor.Finding }
	if err := json.Unmarshal([]byte(printed), &result); err != nil || code != exit {
		t.Fatalf("exit code %d, want %d; %v\n%s", code, exit, err, printed)
	}
	for _, pattern := range want {
		if !slices.ContainsFunc(result.Findings, func(f doctor.Finding) bool {
			return regexp.MustCompile(pattern).MatchString(f.Check + " " + string(f.Level) + ": " + f.Message)
		}) {
			t.Errorf("no finding matches %s:\n%s", pattern, printed)
		}
	}
	return printed
}

func TestTheFindingsMatchTheHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version})
		server := h.Serve()
		bare := server.Run("", "hello").First().Tokens
		published.AwaitStatus(t, h)
		examine(t, h, 0, "host ok: OpenCode "+version.Number+" is running", `loaded ok: .*agree`, "binary ok", "registered ok", "order ok", "texts ok")

		folder := map[int]string{1: "tool", 2: "v2/tool"}[version.Major]
		misfit := ".config/opencode/slim-system/" + folder + "/read.txt"
		host.WriteFiles(t, h.Home, map[string]string{misfit: "Reads ${intro}."})
		if text, code := run(t, h); code != 1 || !strings.HasSuffix(text, "\n1 problem.\n") || !strings.Contains(text, "Fix: ") || strings.Contains(text, "\x1b") {
			t.Errorf("exit code %d:\n%q", code, text)
		}

		// In a project where it does not run, the host is asked for its version. That costs a start, so it is on PATH only here.
		path := filepath.Dir(version.Executable(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
		unopened, _ := server.Beside(t, host.Options{Env: map[string]string{"PATH": path}})
		examine(t, unopened, 1, "host ok: OpenCode "+version.Number+" is at", `texts problem: .*read\.txt`)

		if err := os.Remove(filepath.Join(h.Home, misfit)); err != nil {
			t.Fatal(err)
		}
		if version.Major == 1 {
			checkServerFindings(t, server, bare)
		} else {
			checkCodeModeFindings(t, server)
		}
	})
}

// checkServerFindings is given the size of a request without any server.
func checkServerFindings(t *testing.T, shared *host.Server, bare int) {
	fixture := mcptest.New(t)
	command := fixture.Command(40)
	with := func(entry object) (*host.Host, *host.Server) {
		return shared.Beside(t, host.Options{Config: object{"mcp": object{"big": entry}}})
	}

	h, _ := with(object{"command": command[0], "args": append(command[1:], "s3cret")})
	if output, err := h.Command("debug", "config").CombinedOutput(); err == nil {
		t.Errorf("the host takes another tool's form after all:\n%s", output)
	}
	if printed := examine(t, h, 1, `mcp-entry problem: .*"big".*refuses to start`); strings.Contains(printed, "s3cret") {
		t.Errorf("an argument is printed:\n%s", printed)
	}

	h, server := with(object{"type": "local", "command": command})
	printed := examine(t, h, 0, `mcp-server advice: .*"big" is not slim`)
	if running := fixture.Running(); running != 0 {
		t.Errorf("the doctor left %d processes", running)
	}
	figure := regexp.MustCompile(`about ([\d,]+) tokens`).FindStringSubmatch(printed)
	if figure == nil {
		t.Fatalf("no size:\n%s", printed)
	}
	claimed, _ := strconv.Atoi(strings.ReplaceAll(figure[1], ",", ""))
	sent := server.Run("", "hello").First().Tokens - bare
	if t.Logf("%d tokens by the doctor, %d on the wire", claimed, sent); claimed < sent*3/4 || claimed > sent*5/4 {
		t.Error("the size is more than a quarter off")
	}

	h, _ = with(object{"type": "local", "command": command, "slim": true})
	examine(t, h, 0, `mcp-server ok: .*"big" is slim`)
}

// checkCodeModeFindings compares a server that Code Mode shortens with one that it does not.
func checkCodeModeFindings(t *testing.T, shared *host.Server) {
	fixture := mcptest.New(t)
	h, server := shared.Beside(t, host.Options{Config: object{"mcp": object{"servers": object{
		"coded": object{"type": "local", "command": fixture.Command(0)}, "direct": object{"type": "local", "command": fixture.Command(40), "codemode": false},
	}}}})
	server.Run("", "hello")
	published.AwaitStatus(t, h)
	printed := examine(t, h, 0, `mcp-server ok: .*"coded" is best left as it is`, `mcp-server advice: .*"direct" is not slim`)

	size := func(name string, slim ...string) (tokens int) {
		project := server.Open(name, func(o *host.Options) { o.Tare = object{"mcp": object{"servers": append([]string{}, slim...)}} })
		host.WaitFor(t, "the host to offer the servers", func() bool {
			first := project.Run("", "hello").First()
			tokens = first.Tokens
			return (slices.Contains(slim, "direct") || first.Tool("direct_echo") != nil) && (slices.Contains(slim, "coded") || strings.Contains(first.SystemText(), "tools.coded.echo"))
		})
		return tokens
	}
	full, oneSlim, bothSlim := size("one"), size("two", "direct"), size("six", "coded", "direct")
	coded, direct := oneSlim-bothSlim, full-oneSlim
	claimed, _ := strconv.Atoi(regexp.MustCompile(`14 tools, about (\d+) tokens`).FindStringSubmatch(printed)[1])
	if coded >= 500 || direct < 500 || claimed < coded*2/3 || claimed > coded*4/3 {
		t.Errorf("slim saves %d tokens on the Code Mode server, %d by the doctor, and %d on the other", coded, claimed, direct)
	}
}
