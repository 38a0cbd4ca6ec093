package doctor

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/skills"
	"github.com/opencode-tare/tare/handlers/system"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

const (
	global  = "hôme dir/.config/opencode/"
	project = "project/"
	cached  = "hôme dir/.cache/opencode/packages/opencode-tare@latest/node_modules/"
)

type files = map[string]string

func prints(version string) string { return "#!/bin/sh\necho " + version + "\n" }

func manifest(version string) string {
	return fmt.Sprintf(`{"name": "opencode-tare", "version": %q}`, version)
}

// furnish writes a healthy OpenCode 1 set-up with changes. An empty text leaves a file out.
func furnish(t *testing.T, changes files) handlers.Place {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in programs are shell scripts")
	}
	place := handlerstest.Place(t)
	root := filepath.Dir(place.Home)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OPENCODE_") || name == "TARE_BINARY" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("PATH", filepath.Join(root, "bin"))
	all := files{
		"bin/opencode":                                      prints("1.19.5"),
		project + ".git/HEAD":                               "ref: refs/heads/main",
		global + "opencode.jsonc":                           "\ufeff{\r\n// mine\r\n\"plugin\": [\"opencode-tare\", \"other\",]}",
		global + "tui.json":                                 `{"plugin": ["opencode-tare"]}`,
		cached + "opencode-tare/package.json":               manifest(jsloader.Version()),
		cached + setup.Platform.Package() + "/package.json": manifest(jsloader.Version()),
		cached + setup.Platform.Package() + "/" + setup.Platform.Binary(): prints(jsloader.Version()),
	}
	maps.Copy(all, changes)
	for name, text := range all {
		if text == "" {
			continue
		}
		if err := store.WriteFile(filepath.Join(root, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return place
}

// expect compares the findings that are not OK with "check level: part of the message or fix".
func expect(t *testing.T, place handlers.Place, want ...string) {
	t.Helper()
	exam := examine(t.Context(), place, []handlers.Feature{system.Feature, skills.Feature, mcp.Feature}, false)
	got := slices.DeleteFunc(exam.findings, func(f Finding) bool { return f.Level == OK })
	if len(got) != len(want) {
		t.Fatalf("findings = %+v, want %q", got, want)
	}
	for i, f := range got {
		head, part, _ := strings.Cut(want[i], ": ")
		if head != f.Check+" "+string(f.Level) || !strings.Contains(f.Message+" "+f.Fix, part) || f.Fix == "" {
			t.Errorf("finding = %+v, want %q and a fix", f, want[i])
		}
	}
}

func TestFindings(t *testing.T) {
	binary := cached + setup.Platform.Package() + "/" + setup.Platform.Binary()
	for _, c := range []struct {
		name    string
		changes files
		want    []string
	}{
		{"healthy", nil, nil},
		{"no host", files{"bin/opencode": ""}, []string{"host advice: PATH"}},
		{"an old host", files{"bin/opencode": prints("1.9.0")}, []string{"host advice: opencode upgrade"}},
		{"a later major", files{"bin/opencode": prints("opencode v3.0.0")}, []string{"host advice: only 1 and 2"}},
		{"not listed", files{global + "opencode.jsonc": "{}"}, []string{"registered problem: tare install"}},
		{"a broken file", files{project + "opencode.json": `{"a": }`}, []string{"config problem: opencode.json"}},
		{"Tare's own file is broken", files{global + "opencode.jsonc": `{"plugin": ["opencode-tare"] "a"}`}, []string{"config problem: opencode.jsonc"}},
		{"a {file:} that leads nowhere", files{global + "opencode.jsonc": `{"plugin": ["opencode-tare"], "username": "{file:gone.txt}"}`},
			[]string{"config problem: {file:gone.txt}"}},
		{"a broken tui.json", files{project + "tui.json": `{"plugin": ["a" "b"]}`}, []string{"config problem: tui.json"}},
		{"a list without brackets", files{project + "opencode.json": `{"plugin": "a"}`}, []string{"config problem: square brackets"}},
		{"a bad option in a project", files{project + "opencode.json": `{"plugin": [["opencode-tare", {"debgu": true}], "other"]}`}, []string{"options problem: opencode.json (opencode-tare options)"}},
		{"options that a project hides", files{global + "opencode.jsonc": `{"plugin": [["opencode-tare", {"debug": true}]]}`, project + "opencode.json": `{"plugin": ["opencode-tare"]}`},
			[]string{"options advice: do not apply here"}},
		{"in a list that a stronger one hides", files{global + "opencode.json": `{"plugin": ["opencode-tare"]}`, global + "opencode.jsonc": `{"plugin": []}`},
			[]string{"registered problem: ignores Tare's entry"}},
		{"in OpenCode 2's list", files{global + "opencode.jsonc": `{"plugins": [{"package": "opencode-tare"}]}`}, []string{"registered problem: ignores Tare's entry"}},
		{"twice", files{global + "opencode.jsonc": `{"plugin": ["opencode-tare@0.0.1", "opencode-tare"]}`}, []string{"registered problem: second copy"}},
		{"before a project's plugins", files{project + "opencode.json": `{"plugin": ["later"]}`, project + ".opencode/plugins/guard.ts": "x"}, nil},
		{"not first", files{global + "opencode.jsonc": `{"plugin": ["other", "opencode-tare"]}`}, []string{"order advice: after other. That is safe, but Tare saves less, and no MCP server can be slim. To list Tare first, run: tare doctor --fix"}},
		{"not first, on purpose", files{global + "opencode.jsonc": `{"plugin": ["other@2", ["opencode-tare", {"mcp": {"ignorePlugins": ["other"]}}]]}`}, nil},
		{"moved back by a project's entry", files{project + "opencode.json": `{"plugin": ["opencode-tare"]}`}, []string{"order advice: tare uninstall --project"}},
		{"behind a plugin folder of OpenCode 2", files{"bin/opencode": prints("2.2.5"), project + ".opencode/plugins/guard.ts": "x"},
			[]string{"binary advice: not fetched", "order advice: after guard.ts"}},
		{"no sidebar", files{global + "tui.json": ""}, []string{"sidebar advice: tui.json"}},
		{"an old plugin", files{project + "opencode.json": `{"plugin": ["@tarquinen/opencode-dcp@latest"]}`}, []string{"old-plugin problem: tare install --project --replace"}},
		{"an old sidebar", files{global + "tui.json": `{"plugin": ["opencode-slim-mcp", "opencode-tare"]}`}, []string{"old-plugin problem: tare install --replace"}},
		{"a bad option", files{global + "opencode.jsonc": `{"plugin": [["opencode-tare", {"debug": "yes"}]]}`}, []string{`options problem: "debug" must be true or false`}},
		{"options without their brackets", files{global + "opencode.jsonc": `{"plugin": ["opencode-tare", {"debug": true}]}`}, []string{"config problem: belong to no plugin"}},
		{"never fetched", files{cached + "opencode-tare/package.json": ""}, []string{"binary advice: not fetched"}},
		{"a copy that is gone", files{global + "opencode.jsonc": `{"plugin": ["/gone/opencode-tare"]}`}, []string{"binary problem: no copy"}},
		{"no binary", files{cached + setup.Platform.Package() + "/package.json": ""}, []string{"binary problem: has no binary"}},
		{"a damaged binary", files{binary: "\x00\x01"}, []string{"binary problem: does not run"}},
		{"another binary", files{binary: prints("0.0.9")}, []string{"binary problem: its binary, 0.0.9, differ"}},
		{"a stale cache with a download", files{
			cached + "opencode-tare/package.json":                                       manifest("0.0.9"),
			"hôme dir/.cache/opencode-tare/" + setup.Platform.Package() + "-0.0.9/tare": prints("0.0.9"),
		}, []string{"binary advice: OpenCode loads Tare 0.0.9"}},
		{"a slim-mcp entry", files{project + "opencode.json": `{"mcp": {"todo": {"command": "npx", "args": ["x"], "slim": true}}}`},
			[]string{`mcp-entry problem: "todo" has no "type" of "local" or "remote", so OpenCode 1 refuses to start`}},
		{"a nested entry", files{project + "opencode.json": `{"mcp": {"timeout": {}, "servers": {"a": {"type": "remote"}}}}`}, []string{`mcp-entry problem: "a" has no "url"`}},
		{"no state folder", files{"hôme dir/.local/state/opencode-tare": "a file"}, []string{"state problem: cannot write"}},
		{"damaged totals", files{"hôme dir/.local/state/opencode-tare/totals/2026-01-01.json": "{"}, []string{"state advice: 2026-01-01.json"}},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, furnish(t, c.changes), c.want...) })
	}
}

// An update on disk does nothing for a host that has not been restarted.
func TestTheLoadedVersionsAreCompared(t *testing.T) {
	place := furnish(t, files{"bin/opencode": ""})
	running := ledger.Open(ledger.Setup{Place: place, Status: ledger.Status{Tare: "0.0.8", Loader: "0.0.9", Host: "1.19.5"}, Show: func(string) {}})
	defer running.Close()
	running.Warn("a server failed")
	running.Wait()
	expect(t, place, "loaded problem: plugin, 0.0.9, and of its binary, 0.0.8, differ", "loaded advice: still runs Tare 0.0.9", "running problem: a server failed")
}

func TestAnInstalledCopyIsHealthy(t *testing.T) {
	place := furnish(t, files{"built": prints(jsloader.Version()), cached + "opencode-tare/package.json": ""})
	plan, err := setup.Scope{Place: place}.Install(filepath.Join(filepath.Dir(place.Home), "built"), setup.Choices{})
	if err == nil {
		err = plan.Apply()
	}
	if err != nil {
		t.Fatal(err)
	}
	expect(t, place)
}

func TestJudge(t *testing.T) {
	for _, c := range []struct{ entry, on1, on2 string }{
		{`{"type": "local", "command": ["x"], "slim": true}`, "", ""},
		{`{"type": "remote", "url": "https://example.com"}`, "", ""},
		{`{"enabled": false}`, "", ""},
		{`{"command": "npx", "args": ["x"], "slim": true, "enabled": true}`, "", ""},
		{`{"slim": true}`, "refuses to start", ""},
		{`{"type": "stdio", "command": ["x"]}`, "refuses to start", "ignores it"},
		{`{"type": "local", "command": "x"}`, "refuses to start", "ignores it"},
		{`{"type": "local", "command": "x", "enabled": true}`, "ignores it", "ignores it"},
		{`{"type": "local", "command": ["x"], "environment": {"PORT": 1}}`, "not a string", "not a string"},
		{`{"type": "local", "command": ["x"], "args": ["y"]}`, `"args" or "env"`, `"args" or "env"`},
	} {
		for major, want := range map[int]string{1: c.on1, 2: c.on2} {
			if _, got, _ := judge(hostconfig.ServerOf(json.RawMessage(c.entry)), handlers.CapabilitiesOf(major)); !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("OpenCode %d, %s: %q, want %q", major, c.entry, got, want)
			}
		}
	}
}

func FuzzJudge(f *testing.F) {
	f.Add(`{"type": "local", "command": "x", "environment": null}`)
	f.Add(`[1]`)
	f.Fuzz(func(t *testing.T, entry string) {
		if level, effect, fix := judge(hostconfig.ServerOf(json.RawMessage(entry)), handlers.CapabilitiesOf(1)); level != OK && (effect == "" || fix == "") {
			t.Errorf("effect %q with fix %q", effect, fix)
		}
	})
}
