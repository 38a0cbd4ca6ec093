package plugins

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/store"
)

func TestOnlyAnEarlierPluginWithAHookIsFound(t *testing.T) {
	const hook = `export default () => ({ "tool.execute.before": check })`
	root := filepath.Join(t.TempDir(), "my [files]")
	for path, text := range map[string]string{
		"guard.js":     hook,
		"split.ts":     `import { hooks } from "./lib/hooks.js"`,
		"lib/hooks.ts": `import "../split"; ` + hook,
		"quiet.js":     `import { tool } from "@opencode-ai/plugin"; import z from "zod"; import "./gone"`,
		"wrapper.js":   `export { default } from "vet/server"`,
		"via-tare.js":  `export { default } from "./tare/server.js"`,

		"tare/package.json": `{"name": "opencode-tare"}`,
		"tare/server.js":    hook,
		"node_modules/@opencode-ai/plugin/package.json": `{"name": "@opencode-ai/plugin"}`,
		"node_modules/@opencode-ai/plugin/index.js":     hook,
		"node_modules/vet/package.json":                 `{"keywords": ["OpenCode"]}`,
		"node_modules/vet/index.js":                     hook,

		"cache/packages/@a/net@latest/package.json":                     `{"dependencies": {"@a/net": "1"}}`,
		"cache/packages/@a/net@latest/node_modules/@a/net/dist/x.mjs":   hook,
		"cache/packages/theme@1.0.0/package.json":                       `{"dependencies": {"theme": "1"}}`,
		"cache/packages/theme@1.0.0/node_modules/theme/index.d.ts":      hook,
		"cache/packages/theme@1.0.0/node_modules/theme/README.md":       hook,
		"cache/npm/fence@latest/1700/package.json":                      `{"dependencies": {"fence": "1"}}`,
		"cache/npm/fence@latest/1700/node_modules/fence/src/plugin.tsx": hook,
	} {
		if err := store.WriteFile(filepath.Join(root, path), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	asURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(root), "/") + "/guard.js"}
	search := Search{Directory: root, HostCache: filepath.Join(root, "cache"), Hook: regexp.MustCompile(`execute\.before`)}
	for specs, want := range map[string]string{
		asURL.String() + " ./split.ts ./wrapper.js @a/net fence ./tare": "guard.js split.ts wrapper.js @a/net fence",
		"./quiet.js theme@1.0.0 never-installed ./tare ./guard.js":      "",
		"opencode-tare@1.2.3 ./guard.js":                                "",
		"./via-tare.js ./guard.js":                                      "",
	} {
		if got := strings.Join(search.BeforeTare(strings.Fields(specs)), " "); got != want {
			t.Errorf("%s: %q, not %q", specs, got, want)
		}
	}
}
