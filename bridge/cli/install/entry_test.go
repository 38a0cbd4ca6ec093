package install

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
)

func TestAPackageIsKnownInEveryFormOfEntry(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{
		"my côde/package.json":           `{"name": "opencode-tare"}`,
		"dcp/package.json":               `{"name": "@tarquinen/opencode-dcp"}`,
		"dcp/dist/index.js":              "",
		"opencode-slim-mcp/package.json": `{"name": "my-own"}`,
	})
	asURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(u.path("my côde")), "/")}
	for spec, want := range map[string]string{
		"opencode-tare":                                     "opencode-tare",
		"opencode-tare@^1.2":                                "opencode-tare",
		"short@npm:opencode-tare@1":                         "opencode-tare",
		"opencode-tare-extras":                              "opencode-tare-extras",
		"@someone/opencode-tare":                            "@someone/opencode-tare",
		"@tarquinen/opencode-dcp@0.4.0":                     "@tarquinen/opencode-dcp",
		"file:/x/opencode-tare-0.1.0.tgz":                   "opencode-tare",
		"github:someone/opencode-dcp#main":                  "@tarquinen/opencode-dcp",
		"/gone/opencode-tare/":                              "opencode-tare",
		"npm:opencode-slim-system":                          "opencode-slim-system",
		"github:Tarquinen/opencode-dynamic-context-pruning": "@tarquinen/opencode-dcp",
		"~/gone/opencode-slim-mcp/dist/index.js":            "opencode-slim-mcp",
		"./my côde":                                         "opencode-tare",
		u.path("my côde"):                                   "opencode-tare",
		asURL.String():                                      "opencode-tare",
		"./dcp/dist/index.js":                               "@tarquinen/opencode-dcp",
		"./opencode-slim-mcp":                               "my-own",
		"-opencode-tare":                                    "-opencode-tare", // OpenCode 2's way to turn a plugin off
	} {
		quoted := jsonc.Quote(spec)
		entries := Entries(u.path("opencode.json"), `{"plugins": [{"package": `+quoted+`, "options": {"a": 1}}], "plugin": [`+quoted+`, [`+quoted+`, {"a": 1}]]}`)
		if len(entries) != 3 || entries[1].Options != `{"a": 1}` || entries[2].Options != `{"a": 1}` || entries[2].List != "plugins" {
			t.Fatalf("%s: got %+v", spec, entries)
		}
		for _, entry := range entries {
			if entry.Package != want {
				t.Errorf("%s: got %q, want %q", spec, entry.Package, want)
			}
		}
	}
}

func TestAnOddEntryIsNotTakenForThePackageBesideTheConfig(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"package.json": `{"name": "opencode-tare"}`})
	for _, entry := range Entries(u.path("opencode.json"), `{"plugin": [null, 1, [], {}, ""]}`) {
		if entry.IsTare() {
			t.Errorf("%s is taken for Tare", entry.text)
		}
	}
}

func TestCarryOverKeepsWhatTaresOptionsAlreadySet(t *testing.T) {
	for _, c := range []struct{ options, section, old, want string }{
		{"", "system", "", ""},
		{"", "system", "{}", ""},
		{"", "system", "{\n  // why\n  \"reset\": true\n}", "{\"system\": {\n  // why\n  \"reset\": true\n}}"},
		{`{"debug": true}`, "mcp", `{"a": 1, /* why */ "b": 2}`, `{"debug": true, "mcp": {"a": 1, /* why */ "b": 2}}`},
		{`{"mcp": {"a": 9}}`, "mcp", `{"a": 1, "b": 2}`, `{"mcp": {"a": 9, "b": 2}}`},
		{`{"exclude": []}`, "system", `{"exclude": ["x"], "reset": true}`, `{"exclude": [], "system": {"reset": true}}`},
		{`{"debug": false}`, "title", `{"debug": true}`, `{"debug": false, "title": {"debug": true}}`},
	} {
		if got := carryOver(c.options, c.section, c.old); got != c.want {
			t.Errorf("%s into %s: got %s, want %s", c.old, c.options, got, c.want)
		}
	}
}

func TestAnOutlineHoldsNoOtherSettings(t *testing.T) {
	got := Outline(`{"provider": {"a": {"apiKey": "one"}}, "plugin": [["mine", {"key": "two"}], ["opencode-tare", {"debug": true}]], "b": "three"}`)
	if want := `{"provider": …, "plugin": [["mine", …], ["opencode-tare", {"debug": true}]], "b": …}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAForkOfAnOldPluginIsOneToo(t *testing.T) {
	for name, want := range map[string]string{
		"opencode-dcp": "prune", "@someone/opencode-dcp": "prune", "opencode-dynamic-context-pruning": "prune",
		"opencode-lazy-skills": "skills", "@someone/opencode-slim-mcp": "mcp", "opencode-dcp-extras": "", "": "",
	} {
		if got := (Entry{Package: name}).Feature(); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
