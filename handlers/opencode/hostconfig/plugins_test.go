package hostconfig

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/jsonc"
)

func TestAPackageIsKnownInEveryFormOfEntry(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	handlerstest.WriteFiles(t, root, map[string]string{
		"my côde/package.json":           `{"name": "opencode-tare"}`,
		"dcp/package.json":               `{"name": "@tarquinen/opencode-dcp"}`,
		"dcp/dist/index.js":              "",
		"opencode-slim-mcp/package.json": `{"name": "my-own"}`,
	})
	asURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(root, "my côde")), "/")}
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
		filepath.Join(root, "my côde"):                      "opencode-tare",
		asURL.String():                                      "opencode-tare",
		"./dcp/dist/index.js":                               "@tarquinen/opencode-dcp",
		"./opencode-slim-mcp":                               "my-own",
		"-opencode-tare":                                    "-opencode-tare", // OpenCode 2's way to turn a plugin off
	} {
		quoted := jsonc.Quote(spec)
		entries := PluginsIn(filepath.Join(root, "opencode.json"), `{"plugins": [{"package": `+quoted+`, "options": {"a": 1}}], "plugin": [`+quoted+`, [`+quoted+`, {"a": 1}]]}`)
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
	root := t.TempDir()
	handlerstest.WriteFiles(t, root, map[string]string{"package.json": `{"name": "opencode-tare"}`})
	for _, entry := range PluginsIn(filepath.Join(root, "opencode.json"), `{"plugin": [null, 1, [], {}, ""]}`) {
		if entry.IsTare() {
			t.Errorf("%s is taken for Tare", entry.Text)
		}
	}
}

func TestAForkOfAnOldPluginIsOneToo(t *testing.T) {
	for name, want := range map[string]string{
		"opencode-dcp": "prune", "@someone/opencode-dcp": "prune", "opencode-dynamic-context-pruning": "prune",
		"opencode-lazy-skills": "skills", "@someone/opencode-slim-mcp": "mcp", "opencode-dcp-extras": "", "": "",
	} {
		if got := (Plugin{Package: name}).Feature(); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestThePluginsBeforeTareAreNamed(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	handlerstest.WriteFiles(t, root, map[string]string{"package.json": `{"name": "my-app"}`, "guard.ts": "", "shim.js": "", "vet/package.json": `{"name": "vet"}`, "vet/dist/index.js": ""})
	for specs, want := range map[string]string{
		"./guard.ts @a/net@1 ./vet/dist/index.js opencode-tare later": "guard.ts @a/net vet",
		"opencode-tare@1.2.3 ./guard.ts":                              "",
		"opencode-tare@1 ./guard.ts opencode-tare@2":                  "guard.ts",
		"./shim.js":            "",
		"./guard.ts ./shim.js": "guard.ts",
	} {
		var loaded []Plugin
		for spec := range strings.FieldsSeq(specs) {
			loaded = append(loaded, PluginOf(spec, root))
		}
		var names []string
		for _, plugin := range BeforeTare(loaded) {
			names = append(names, plugin.Name())
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: %q, not %q", specs, got, want)
		}
	}
}
