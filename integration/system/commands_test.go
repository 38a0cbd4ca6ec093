package system

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/testprogram"
	"github.com/opencode-tare/tare/seeds"
)

// tare runs a command, and fails the test unless it exits with the given code.
func tare(t *testing.T, h *host.Host, input string, code int, args ...string) string {
	t.Helper()
	cmd := h.Tare(args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("tare %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestTextsMoveBetweenMachines(t *testing.T) {
	from := host.New(t, host.Options{HomeFiles: map[string]string{folder + "tool/bash.gpt.txt": "Für GPT.\r\n", folder + "v2/prompt/default.txt": "Two."}})
	exported, dumped := tare(t, from, "", 0, "export"), tare(t, from, "", 0, "dump")
	var old struct { // all that slim-system reads
		Version int
		Prompt  string
		Tools   map[string]string
	}
	if err := json.Unmarshal([]byte(exported), &old); err != nil || old.Version != 2 ||
		old.Prompt != seeds.Default("prompt/default.txt") || old.Tools["bash.gpt"] != "Für GPT.\n" {
		t.Errorf("%v: %+v", err, old)
	}

	to := host.New(t, host.Options{Files: map[string]string{"bad.json": `{"prompt": "Mine.", "tools": {"../../x": "y"}}`}})
	if said := tare(t, to, "", 1, "import", "bad.json"); !strings.Contains(said, "bad.json") || !strings.Contains(said, "../../x") {
		t.Errorf("the fault is not named: %s", said)
	}
	if _, err := fs.Stat(os.DirFS(to.Home), strings.TrimSuffix(folder, "/")); err == nil {
		t.Error("a bad file changed something")
	}
	if tare(t, to, "", 0, "export") != dumped {
		t.Error("the dump holds edits, or an export without any is not the defaults")
	}
	tare(t, to, "\ufeff"+exported, 0, "import", "-")
	if again := tare(t, to, "", 0, "export"); again != exported {
		t.Errorf("after a round trip:\n%s", again)
	}
}

// wrapper writes a script that runs the lines and then the host. Since tare check passes
// on no settings, it also restores those that make a test's host use less CPU.
func wrapper(t *testing.T, h *host.Host, lines ...string) string {
	for _, setting := range h.Env() {
		if strings.HasPrefix(setting, "BUN_") || strings.HasPrefix(setting, "MIMALLOC_") {
			lines = append(lines, "export "+setting)
		}
	}
	testprogram.Write(t, filepath.Join(h.Project, "wrapper"), "#!/bin/sh\n"+strings.Join(lines, "\n")+"\nexec '"+h.Version.Executable(t)+"' \"$@\"\n")
	return "./wrapper"
}

// This fails when a pinned host is changed without recording its fingerprints.
func TestCheckFindsNoDriftInThePinnedHosts(t *testing.T) {
	t.Parallel()
	for _, version := range []host.Version{host.V1, host.V2, host.V1Old} {
		t.Run(version.String(), func(t *testing.T) {
			h := host.New(t, host.Options{Version: version})
			executable := version.Executable(t)
			if runtime.GOOS != "windows" {
				executable = wrapper(t, h)
			}
			output, err := h.Tare("check", "--diff", "--host", executable).CombinedOutput()
			if err != nil || !strings.Contains(string(output), version.Number+": no change") {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestCheckReportsAHostThatHasChanged(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the wrapper is a shell script")
	}
	t.Parallel()
	h := host.New(t, host.Options{})
	if said := tare(t, h, "", 1, "check", "--host", "./absent"); !strings.Contains(said, "--host") {
		t.Errorf("a missing host is reported as: %s", said)
	}
	// The real host stands in for a newer one, with a tool and a prompt that were never recorded.
	const config = `{"agent": {"sample-kimi-k2": {"prompt": "A wholly new prompt."}}}`
	newer := wrapper(t, h, `mkdir -p "$HOME/.config/opencode/tool"`,
		`echo 'export default {description: "Flies.", args: {}, execute() {}}' > "$HOME/.config/opencode/tool/fly.js"`,
		"export OPENCODE_CONFIG_CONTENT='"+config+"'")
	said := tare(t, h, "", 1, "check", "--diff", "--host", newer)
	for _, want := range []string{"tool fly: new", "+ Flies.", "prompt kimi-k2: not recognised", "+ A wholly new prompt."} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is missing from:\n%s", want, said)
		}
	}
}
