// Package check finds out what an installed OpenCode sends to models. It starts
// the host once, in a scratch home with none of the user's settings or keys,
// against a recorder on loopback that has a subagent run for each sample model.
package check

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/handlers/lib/paths"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

// models holds an id for each of the prompts that the hosts choose between.
var models = []string{
	"other", "claude-sonnet-4-5", "gpt-4.1", "gpt-5.2", "gpt-5.2-codex", "gpt-6-astra", "gemini-3-pro", "kimi-k2", "muse-1", "trinity-1",
}

// runLimit is far above the few seconds that a run takes. The host stalls at
// start-up now and then, so a run that takes longer is tried once more.
const runLimit = 2 * time.Minute

// emptyCatalog replaces the host's catalog of models, which the probe does not
// use and which takes about half of a start to digest.
const emptyCatalog = "no-models.json"

//go:embed lister.js
var lister string

// Options choose among the host's texts.
type Options struct {
	// Shell is the path of the shell to describe, or "" for the host's choice.
	Shell string
	// Experimental also turns on the switches that change a tool which is there without them.
	Experimental bool
}

// Run captures what the executable sends.
func Run(ctx context.Context, executable string, options Options) (stock.Capture, error) {
	capture, err := runOnce(ctx, executable, options)
	if errors.Is(err, context.DeadlineExceeded) {
		return runOnce(ctx, executable, options)
	}
	return capture, err
}

func runOnce(ctx context.Context, executable string, options Options) (stock.Capture, error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	home, err := os.MkdirTemp("", "tare-check-")
	if err != nil {
		return stock.Capture{}, err
	}
	defer os.RemoveAll(home)
	recorder := newRecorder()
	server := httptest.NewServer(recorder)
	defer server.Close()
	defer server.CloseClientConnections()
	if err := furnish(home, server.URL, options); err != nil {
		return stock.Capture{}, err
	}
	run := func(args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, executable, args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = filepath.Join(home, "project"), environment(home, server.URL, options), time.Second
		output, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%s %s: %w: %s", executable, args[0], cmp.Or(ctx.Err(), err), output[max(len(output)-400, 0):])
		}
		return string(output), err
	}

	printed, err := run("--version")
	if err != nil {
		return stock.Capture{}, err
	}
	program, err := host.Identify(executable, printed)
	switch program.Major {
	case 1:
		_, err = run("run", "hello")
	case 2:
		_, err = run("run", "--standalone", "hello")
	}
	if err != nil {
		return stock.Capture{}, err
	}
	capture, err := recorder.result()
	capture.Version, capture.Major = program.Version, program.Major
	return capture, err
}

type object = map[string]any

// furnish writes the scratch home's configuration.
func furnish(home, address string, options Options) error {
	offered, agents := object{}, object{}
	for _, id := range models {
		offered[id] = object{}
		agents[agentFor(id)] = object{"mode": "subagent", "description": "A sample.", "model": "probe/" + id}
	}
	plugin := filepath.Join(home, "lister")
	config := object{
		"model": "probe/" + models[0], "share": "disabled", "snapshot": false, "enabled_providers": []string{"probe"},
		"provider": object{"probe": object{
			"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": address, "apiKey": "none"}, "models": offered,
		}},
		"agent":        agents,
		"experimental": object{"todo": true},
		// OpenCode 1 offers its execute tool only when there is an MCP tool to call.
		"mcp":    object{sampleServer: object{"type": "remote", "url": address + mcpPath, "oauth": false}},
		"plugin": []any{[]any{paths.URL(plugin), object{"address": address + listPath}}},
	}
	if options.Shell != "" {
		config["shell"] = options.Shell
	}
	// A lock file that names the plugin package stops OpenCode 1 from fetching it.
	manifest := object{"dependencies": object{"@opencode-ai/plugin": "*"}}
	var failures []error
	for name, value := range (object{
		"project/opencode.json":               config,
		"lister/package.json":                 object{"name": "lister", "type": "module", "exports": object{"./server": "./server.js"}},
		".config/opencode/package.json":       manifest,
		".config/opencode/package-lock.json":  object{"packages": object{"": manifest}},
		".config/opencode/node_modules/.keep": nil,
		emptyCatalog:                          object{},
	}) {
		data, err := json.Marshal(value)
		failures = append(failures, err, store.WriteFile(filepath.Join(home, name), data, 0o600))
	}
	return errors.Join(append(failures, store.WriteFile(filepath.Join(plugin, "server.js"), []byte(lister), 0o600))...)
}

func environment(home, address string, options Options) []string {
	env := []string{
		"PWD=" + filepath.Join(home, "project"),
		"OPENCODE_MODELS_PATH=" + filepath.Join(home, emptyCatalog),
		// Whatever the switches below miss goes to the recorder, which refuses it.
		"HTTP_PROXY=" + address, "HTTPS_PROXY=" + address, "NO_PROXY=127.0.0.1,localhost,::1",
	}
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP"} {
		env = append(env, name+"="+home)
	}
	for _, name := range []string{"PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	switches := `DISABLE_MODELS_FETCH DISABLE_AUTOUPDATE DISABLE_LSP_DOWNLOAD DISABLE_DEFAULT_PLUGINS DISABLE_FREE_MODELS
		ENABLE_EXA EXPERIMENTAL_LSP_TOOL EXPERIMENTAL_PLAN_MODE EXPERIMENTAL_SCOUT EXPERIMENTAL_CODE_MODE`
	if options.Experimental {
		switches += " EXPERIMENTAL_BACKGROUND_SUBAGENTS"
	}
	for name := range strings.FieldsSeq(switches) {
		env = append(env, "OPENCODE_"+name+"=1")
	}
	return env
}
