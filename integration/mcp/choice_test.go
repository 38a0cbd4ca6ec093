package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func (shared sharedHost) choice(t *testing.T) {
	t.Run("those that are marked and can be slim", shared.marked)
	if shared.version.Major == 2 {
		t.Run("one that is added while the host runs", shared.addedLater)
	}
	t.Run("one that an earlier plugin adds, if that need not see its calls", shared.addedByAPlugin)
	t.Run("each stays up for a session at work", shared.keptUp)
	t.Run("a remote one survives its own restart", shared.restartedRemote)
	t.Run("none in a way that undoes a later plugin's work", shared.changedLater)
	t.Run("none behind any other plugin", shared.guardedEarlier)
}

func (shared sharedHost) marked(t *testing.T) {
	plain, readme, nested, off := mcptest.New(t), mcptest.New(t), mcptest.New(t), mcptest.New(t)
	broken, private := mcptest.New(t), mcptest.New(t)
	broken.Set("die")
	disabled, failing := off.Entry(), broken.Entry()
	disabled["enabled"], failing["environment"] = false, object{"FIXTURE_KEY": "sk-broken-81c3e0d5b7"}
	config := object{
		"mcp": object{
			"plain":   object{"type": "local", "command": plain.Command(0)},
			"readme":  object{"command": "node", "args": readme.Command(0)[1:], "slim": true, "enabled": true},
			"servers": object{"nested": nested.Entry()},
			"off":     disabled,
			"broken":  failing,
			"private": private.Entry(),
		},
		"agent": object{"narrow": object{"permission": object{"*": "deny", "private_echo": "allow"}}},
	}
	h, s := shared.open(t, host.Options{Config: config})
	s.Run("", "go", model.Do(list("broken")))
	awaitNative(t, h, s, "plain", "connected")
	awaitNative(t, h, s, "private", "connected")
	if h.Version.Major == 2 { // OpenCode 1 does so only if the failure came within its start
		awaitNative(t, h, s, "broken", "failed")
	}
	turn := play(t, s,
		exchange{call: call("readme", "echo", object{"text": "a"}), has: has("echo a")},
		exchange{call: call("nested", "echo", object{"text": "b"}), has: has("echo b")},
		exchange{call: call("off", "echo", nil), fails: true, has: has("disabled")},
		exchange{call: call("plain", "echo", nil), fails: true, has: has("nested, readme")},
		exchange{call: call("private", "echo", nil), fails: true, has: has("OpenCode runs")},
		exchange{call: status, has: has("off [disabled]", "broken [error]", "cannot log in with [secret]", "private [handed back]", "narrow"), lacks: has("plain")},
	)
	if names := turn.First().ToolNames(); h.Version.Major == 1 && (!slices.Contains(names, "plain_echo") || !slices.Contains(names, "private_echo")) {
		t.Errorf("the host does not offer its own servers' tools: %v", names)
	}
	if head := turn.First().SystemText() + turn.First().Tool("mcp").Description; strings.Contains(head, "mcp-private") || strings.Contains(head, "mcp-off") || !strings.Contains(head, "mcp-nested") {
		t.Errorf("the skills are not those of the servers that Tare runs:\n%s", head)
	}
	if len(off.Journal("start")) != 0 || len(plain.Journal("start")) != 1 || len(private.Journal("start")) != 1 {
		t.Error("Tare has started a server that is not its own")
	}
	if state := nativeStatus(h, s, "nested"); state != "disabled" {
		t.Errorf("the host has a slim server as %q", state)
	}
}

// The host needs no restart for this, and its background service seldom has one.
func (shared sharedHost) addedLater(t *testing.T) {
	h, s := shared.open(t, host.Options{})
	if names := s.Run("", "go").First().ToolNames(); slices.Contains(names, "mcp") || slices.Contains(names, "mcp-status") {
		t.Errorf("with no slim server the tools are %v", names)
	}
	h.Configure(func(o *host.Options) { o.Config = object{"mcp": object{"late": mcptest.New(t).Entry()}} })
	awaitNative(t, h, s, "late", "disabled")
	play(t, s, exchange{call: call("late", "echo", object{"text": "a"}), has: has("echo a")})
}

const producer = `export default {
	id: "producer",
	server: async () => ({ config(config) { config.mcp = { ...config.mcp, added: %[1]s } } }),
	async setup(ctx) {
		await ctx.mcp.transform((editor) => {
			editor.set("added", %[1]s) // strips the key
			editor.update("added", (server) => { server.slim = true })
		})
	},
}`

func (shared sharedHost) addedByAPlugin(t *testing.T) {
	h, s := shared.open(t, host.Options{
		Plugins: []string{fmt.Sprintf(producer, encode(mcptest.New(t).Entry()))},
		Tare:    object{"mcp": object{"ignorePlugins": []string{"before-0"}}},
	})
	turn := play(t, s,
		exchange{call: call("added", "echo", object{"text": "a"}), has: has("echo a")},
		exchange{waits: true, call: h.Skill("mcp-added"), has: has("echo(text: string")},
	)
	if turn.First().Tool("added_echo") != nil || nativeStatus(h, s, "added") != "disabled" {
		t.Error("the host runs the server too")
	}
}

// adjuster gives one server a setting, and another to an agent that has no other tools.
// It disables a third, and like some published plugins repeats what it finds disabled.
const adjuster = `const environment = { FIXTURE_SETTING: "adjusted" };
export default {
	id: "adjuster",
	server: async () => ({ config(config) {
		config.mcp = { ...config.mcp, changed: { ...config.mcp.changed, environment } };
		config.mcp.banned = { ...config.mcp.banned, enabled: false };
		if (config.mcp.same.enabled === false) config.mcp.same = { ...config.mcp.same, enabled: false };
		config.agent = { ...config.agent, narrow: { permission: { "*": "deny", reserved_echo: "allow" } } };
	} }),
	async setup(ctx) { await ctx.mcp.transform((editor) => {
		editor.update("changed", (server) => { server.environment = environment });
		editor.update("banned", (server) => { server.disabled = true });
	}) },
}`

func (shared sharedHost) changedLater(t *testing.T) {
	banned, same := mcptest.New(t), mcptest.New(t)
	h, s := shared.open(t, host.Options{
		PluginsAfter: []string{adjuster},
		Config:       object{"mcp": object{"changed": mcptest.New(t).Entry(), "reserved": mcptest.New(t).Entry(), "same": same.Entry(), "banned": banned.Entry()}},
	})
	first := play(t, s,
		exchange{call: call("same", "echo", object{"text": "a"}), has: has("echo a")},
		exchange{call: call("banned", "echo", object{"text": "a"}), fails: true, has: has("disabled")},
	).First()
	if state := nativeStatus(h, s, "same"); state != "disabled" || first.Tool("same_echo") != nil {
		t.Errorf("the host has a slim server as %q, and offers %v", state, first.ToolNames())
	}
	host.WaitFor(t, "the disabled server to be down", func() bool { return banned.Running() == 0 })
	if h.Version.Major == 2 {
		play(t, s, exchange{call: call("changed", "where", nil), has: has(filepath.Base(h.Project) + " adjusted")})
		return
	}
	awaitNative(t, h, s, "changed", "connected")
	awaitNative(t, h, s, "reserved", "connected")
	play(t, s, exchange{call: model.Tool("changed_where", nil), has: has(filepath.Base(h.Project) + " adjusted")})
	if first := s.Start(host.Prompt{Text: "go", Agent: "narrow"}).Wait().First(); first.Tool("reserved_echo") == nil {
		t.Errorf("the agent has %v", first.ToolNames())
	}
}

func (shared sharedHost) guardedEarlier(t *testing.T) {
	h, s := shared.open(t, host.Options{
		Files:   map[string]string{"odd.mjs": oddServer},
		Plugins: []string{bystander, strings.ReplaceAll(guardPlugin, "execute.", `execute\x2e`)}, // its source names no hook
		Tare:    object{"mcp": object{"ignorePlugins": []string{"before-0"}}},
		Config:  object{"mcp": object{"odd": object{"type": "local", "command": []string{"node", "odd.mjs", "odd"}, "codemode": false, "slim": true}}},
	})
	first := play(t, s, exchange{call: status, has: has("odd [handed back]", "before-1 comes before Tare", "list Tare first", "mcp.ignorePlugins")}).First()
	if first.Tool("mcp") != nil || strings.Contains(first.SystemText(), "mcp-odd") {
		t.Error("the proxy is offered")
	}
	awaitNative(t, h, s, "odd", "connected")
	host.WaitFor(t, "the host to offer the tool", func() bool { return s.Run("", "go").First().Tool("odd_empty") != nil })
	play(t, s, exchange{call: model.Tool("odd_empty", nil), fails: true, has: has("the guard says no")})
}

// keptUp gives a server a millisecond to idle, which any step of the model's outlasts.
func (shared sharedHost) keptUp(t *testing.T) {
	notes := mcptest.New(t)
	h, s := shared.open(t, host.Options{
		Config: object{"mcp": object{"notes": notes.Entry()}},
		Tare:   object{"mcp": object{"lazy-idle-shutdown-interval": 1}},
	})
	turn := play(t, s,
		exchange{call: call("notes", "grow", nil), has: has("grown")},
		exchange{waits: true, call: h.Glob("*")},
		exchange{waits: true, call: call("notes", "added", nil), has: has("new"), lacks: has("restarted")},
	)
	host.WaitFor(t, "the server to stop after the turn", func() bool { return notes.Running() == 0 })
	later := []exchange{{call: call("notes", "echo", object{"text": "a"}), has: has("notes has restarted", "echo a")}}
	verify(t, s.Run(turn.Session, "go on", steps(later)...), later)
}

func (shared sharedHost) restartedRemote(t *testing.T) {
	var tools atomic.Pointer[sdk.StreamableHTTPHandler]
	var runs atomic.Int32
	restart := func() {
		server := sdk.NewServer(&sdk.Implementation{Name: "till", Version: "1"}, nil)
		// Calls that only read are the ones that run at the same time.
		server.AddTool(&sdk.Tool{Name: "count", InputSchema: object{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				runs.Add(1)
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "counted"}}}, nil
			})
		tools.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	}
	restart()
	till := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { tools.Load().ServeHTTP(w, r) }))
	defer till.CloseClientConnections()
	defer till.Listener.Close() // Close would wait for the stream of news, which is opened again and again
	_, s := shared.open(t, host.Options{Config: object{"mcp": object{"till": object{"type": "remote", "url": till.URL, "oauth": false, "slim": true}}}})
	var counts []exchange
	for shelf := range 7 { // OpenCode 1 would ask about calls that are alike
		counts = append(counts, exchange{call: call("till", "count", object{"shelf": shelf}), has: has("counted")})
	}
	play(t, s, counts[0])
	restart()
	if play(t, s, counts[1:]...); runs.Load() != 7 {
		t.Errorf("7 calls ran %d times", runs.Load())
	}
}
