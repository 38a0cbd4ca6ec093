package mcp_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func TestWhichServersTareTakes(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		plain, readme, nested, off := mcptest.New(t), mcptest.New(t), mcptest.New(t), mcptest.New(t)
		broken, private := mcptest.New(t), mcptest.New(t)
		broken.Set("die")
		disabled, failing := off.Entry(), broken.Entry()
		disabled["enabled"], failing["environment"] = false, object{"FIXTURE_KEY": secret}
		h := host.New(t, host.Options{Version: version, Wire: model.Anthropic, Config: object{
			"mcp": object{
				"plain":   object{"type": "local", "command": plain.Command(0)},
				"readme":  object{"command": "node", "args": readme.Command(0)[1:], "slim": true, "enabled": true},
				"servers": object{"nested": nested.Entry()},
				"off":     disabled,
				"broken":  failing,
				"private": private.Entry(),
			},
			"agent": object{"narrow": object{"permission": object{"*": "deny", "private_echo": "allow"}}},
		}})
		s := h.Serve()
		s.Run("", "go", model.Do(list("broken")))
		awaitNative(t, h, s, "plain", "connected")
		awaitNative(t, h, s, "private", "connected")
		if version.Major == 2 { // OpenCode 1 does so only if the failure came within its start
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
		if names := turn.First().ToolNames(); version.Major == 1 && (!slices.Contains(names, "plain_echo") || !slices.Contains(names, "private_echo")) {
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
	})
}

func TestAServerThatAnEarlierPluginAddsCanBeSlim(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		fixture := mcptest.New(t)
		entry, _ := json.Marshal(fixture.Entry())
		h := host.New(t, host.Options{Version: version, Wire: model.Anthropic, Plugins: []string{fmt.Sprintf(`export default {
			id: "producer",
			server: async () => ({ config(config) { config.mcp = { ...config.mcp, added: %[1]s } } }),
			async setup(ctx) {
				await ctx.mcp.transform((editor) => {
					editor.set("added", %[1]s) // strips the key
					editor.update("added", (server) => { server.slim = true })
				})
			},
		}`, entry)}})
		s := h.Serve()
		turn := play(t, s,
			exchange{call: call("added", "echo", object{"text": "a"}), has: has("echo a")},
			exchange{call: h.Skill("mcp-added"), has: has("echo(text: string")},
		)
		if turn.First().Tool("added_echo") != nil || nativeStatus(h, s, "added") != "disabled" {
			t.Error("the host runs the server too")
		}
	})
}

// The host needs no restart for this, and its background service seldom has one.
func TestOpenCode2FollowsAnEditOfTheConfiguration(t *testing.T) {
	t.Parallel()
	h := host.New(t, host.Options{Version: host.V2, Wire: model.Anthropic})
	s := h.Serve()
	if names := s.Run("", "go").First().ToolNames(); slices.Contains(names, "mcp") || slices.Contains(names, "mcp-status") {
		t.Errorf("with no slim server the tools are %v", names)
	}
	h.Configure(func(o *host.Options) { o.Config = object{"mcp": object{"late": mcptest.New(t).Entry()}} })
	awaitNative(t, h, s, "late", "disabled")
	play(t, s, exchange{call: call("late", "echo", object{"text": "a"}), has: has("echo a")})
}
