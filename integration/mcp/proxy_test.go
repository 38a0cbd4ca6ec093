package mcp_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/terminal"
)

const secret = "sk-fixture-4f9a1c77d2"

func (shared sharedHost) proxy(t *testing.T) {
	fixture, large := mcptest.New(t), mcptest.New(t)
	entry := fixture.Entry()
	entry["environment"], entry["cwd"] = object{"FIXTURE_KEY": secret, "FIXTURE_SETTING": "on"}, "sub"
	h, s := shared.server.Beside(t, host.Options{Wire: model.Anthropic, Tare: object{"debug": true}, Files: map[string]string{"sub/x": ""}, Config: object{
		"mcp":        object{"my.box": entry, "large": object{"type": "local", "command": large.Command(1000), "slim": true}},
		"permission": object{"my_box_wipe": "deny", "my_box_publish": "ask"},
		"agent":      object{"reader": object{"mode": "primary", "permission": object{"my_box_*": "deny", "my_box_where": "allow"}}},
	}})
	cold := play(t, s,
		exchange{call: list("my.box"), has: has(`echo(text: string, tone?: "loud"|"soft")`), lacks: has("wipe")},
		exchange{call: list("large"), has: has("filler_999")},
		exchange{waits: true, call: h.Skill("mcp-my_box"), has: has("Speak kindly.", "publish()"), lacks: has("wipe")},
		exchange{call: call("my.box", "where", nil), has: has("sub on")},
		exchange{call: call("my.box", "fail", nil), fails: true, has: has("the disk is full")},
		exchange{call: call("my.box", "structured", nil), has: has(`{"degrees":21}`)},
		exchange{call: call("my.box", "huge", nil), has: has(`"item0"`, `"item3000"`)},
		exchange{call: call("my.box", "wipe", nil), fails: true},
		exchange{waits: true, call: call("my.box", "crash", nil), fails: true, has: has("out of memory", "not sent again")},
		exchange{waits: true, call: status, has: has("my.box [error]", "out of memory")},
		exchange{waits: true, call: call("my.box", "echo", `{"text": "again"}`), has: has("echo again")},
		exchange{call: call("large", "filler_777", nil), has: has("filled")},
	)

	t.Run("a thousand tools cost next to nothing while idle", func(t *testing.T) {
		size := 0
		for _, name := range []string{"mcp", "mcp-status"} {
			tool := cold.First().Tool(name)
			size += tokens.Count(tool.Name + tool.Description + string(tool.Schema))
		}
		if size > 150 || strings.Contains(string(cold.First().Body), "filler") {
			t.Errorf("the two tools take %d tokens, or the request names a server's tools", size)
		}
	})

	t.Run("a denied inner tool stays denied", func(t *testing.T) {
		exchanges := []exchange{
			{call: call("my.box", "echo", object{"text": "x"}), fails: true, lacks: has("echo x")},
			{call: h.Skill("mcp-my_box"), has: has("where()"), lacks: has("echo")},
			{call: call("my.box", "where", nil), has: has("sub on")},
		}
		verify(t, s.Start(host.Prompt{Text: "go", Agent: "reader"}, steps(exchanges)...).Wait(), exchanges)
		if calls := strings.Join(slices.Sorted(slices.Values(fixture.Journal("call"))), " "); calls != "crash echo fail huge structured where where" {
			t.Errorf("the server was called for: %s", calls)
		}
	})

	t.Run("an ask rule asks", func(t *testing.T) {
		for _, reply := range []string{"reject", "once"} {
			pending := s.Start(host.Prompt{Text: "go", MayFail: true}, model.Do(call("my.box", "publish", nil)))
			if asked := s.Answer(pending.Session, reply); asked != "my_box_publish" {
				t.Errorf("the user was asked for %s", asked)
			}
			pending.Wait()
		}
		if calls := len(fixture.Journal("call publish")); calls != 1 {
			t.Errorf("one refusal and one consent led to %d calls", calls)
		}
	})

	t.Run("the screen shows the arguments of a call that it asks about", func(t *testing.T) {
		session := s.Run("", "hello").Session
		address := regexp.MustCompile("http://[^ \n]+").FindString(s.Output())
		cmd := h.Command(map[int]string{1: "attach", 2: "--server"}[h.Version.Major], address, "--session", session)
		cmd.Env = append(cmd.Env, "OPENCODE_SERVER_PASSWORD=scripted")
		window := terminal.OpenCommand(t, h, cmd)
		defer window.Close()
		window.Await("hello")
		pending := s.Start(host.Prompt{Text: "go", Session: session, MayFail: true}, model.Do(call("my.box", "publish", object{"draft": 4242})))
		window.Await("Permission required", "draft: 4242")
		s.Answer(session, "reject")
		pending.Wait()
	})

	t.Run("an abort reaches the server", func(t *testing.T) {
		pending := s.Start(host.Prompt{Text: "go", MayFail: true}, model.Do(call("my.box", "block", nil)))
		host.WaitFor(t, "the call", func() bool { return len(fixture.Journal("call block")) > 0 })
		s.Abort(pending.Session)
		pending.Wait()
		host.WaitFor(t, "the cancellation", func() bool { return len(fixture.Journal("cancelled")) > 0 })
		fixture.Set("go")
	})

	breed := exchange{call: call("my.box", "breed", nil), has: has("bred")}
	allGone := func() bool { return fixture.Running()+large.Running() == 0 }
	t.Run("no process outlives the binary, and the next binary serves", func(t *testing.T) {
		play(t, s, breed)
		first := published.AwaitStatus(t, h).PID
		if binary, err := os.FindProcess(first); err != nil || binary.Kill() != nil {
			t.Fatalf("could not kill process %d", first)
		}
		host.WaitFor(t, "the servers to end", allGone)
		host.WaitFor(t, "a new binary to answer", func() bool {
			return strings.Contains(s.Run("", "go", model.Do(status)).Last().NewestResults()[0].Text, "my.box [pending]")
		})
		play(t, s, exchange{call: call("my.box", "echo", object{"text": "anew"}), has: has("echo anew")})
	})

	t.Run("a warm start runs no server and sends the same bytes", func(t *testing.T) {
		s.Restart()
		host.WaitFor(t, "the servers to end", allGone)
		starts := len(fixture.Journal("start")) + len(large.Journal("start"))
		warm := play(t, s,
			exchange{call: model.Tool("skillsearch", model.Args{"query": "repeat like a parrot"}), has: has("mcp-my_box")},
			exchange{call: h.Skill("mcp-my_box"), has: has("echo(text: string")},
			exchange{call: status, has: has("large [pending] 1014 tools")},
		)
		if now := len(fixture.Journal("start")) + len(large.Journal("start")); now != starts {
			t.Errorf("%d servers were started", now-starts)
		}
		if warm.First().SystemText() != cold.First().SystemText() || warm.First().Tool("mcp").Description != cold.First().Tool("mcp").Description {
			t.Errorf("cold:\n%s\nwarm:\n%s", cold.First().SystemText(), warm.First().SystemText())
		}
	})

	t.Run("no process outlives a host that is killed", func(t *testing.T) {
		play(t, s, breed)
		if running := fixture.Running(); running != 3 {
			t.Fatalf("%d processes run, not the server and its two children", running)
		}
		s.Kill()
		host.WaitFor(t, "the servers to end", allGone)
	})
	assertKeptSecret(t, h, secret)
}
