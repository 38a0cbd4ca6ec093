package steps

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// modes returns, for each user message of a request, the mode that its reminder tells of, or "-".
func modes(request *model.Request) string {
	var found []string
	for _, message := range request.Messages {
		plan, build := strings.Count(message.Text, "Plan mode ACTIVE"), strings.Count(message.Text, "from plan to build")
		switch {
		case message.Role != "user":
		case plan+build == 0:
			found = append(found, "-")
		default:
			found = append(found, strings.Repeat("plan", plan)+strings.Repeat("build", build))
		}
	}
	return strings.Join(found, " ")
}

// chooseBinary lets a file in the project stand for a binary that is gone.
const chooseBinary = `import { existsSync } from "node:fs";
const real = process.env.TARE_BINARY;
const choose = (directory) => void (process.env.TARE_BINARY = existsSync(directory + "/gone") ? directory + "/missing" : real);
export default { id: "choose", server: async ({ directory }) => choose(directory) ?? {}, setup: (ctx) => choose(ctx.location.directory) };`

// makeUp begins each history with a message that has no session, time or agent.
const makeUp = `export default { id: "make-up", server: async () => ({
  "experimental.chat.messages.transform": async (_, { messages }) =>
    void messages.unshift({ info: { id: "made-up", role: "user" }, parts: [{ type: "text", text: "Remember this." }] }),
}) };`

// status ends each history with a copy of the newest prompt that has other words, and is not stored.
const status = `export default { id: "status", server: async () => ({
  "experimental.chat.messages.transform": async (_, { messages }) => {
    const { info } = messages.findLast(({ info }) => info.role === "user");
    messages.push({ info: { ...info, id: "status" }, parts: [{ type: "text", text: "No jobs are running." }] });
  },
}) };`

// strip takes the host's reminder off the newest message, and looks at no other.
const strip = `export default { id: "strip", server: async () => ({
  "experimental.chat.messages.transform": async (_, { messages }) => {
    const newest = messages.findLast(({ info }) => info.role === "user");
    newest.parts = newest.parts.filter(({ synthetic }) => !synthetic);
  },
}) };`

func testPlanMode(t *testing.T, running *host.Server) {
	h, server := running.Beside(t, host.Options{
		Wire: model.Anthropic, Files: map[string]string{"a.txt": "alpha"}, Plugins: []string{chooseBinary},
		Config: object{"agent": object{"review": object{"mode": "primary"}}},
	})
	session := server.NewSession()
	var last *model.Request
	// say plays a turn, and reports whether it began with all that was sent before.
	say := func(agent, wantModes string) bool {
		t.Helper()
		turn := server.Start(host.Prompt{Session: session, Agent: agent, Text: "go on"}, model.Do(h.Read("a.txt"))).Wait()
		if got := modes(turn.Last()); got != wantModes {
			t.Errorf("the reminders are %q, want %q", got, wantModes)
		}
		before := last
		last = turn.Last()
		return before != nil && turn.First().Extends(before)
	}
	keeps := func(when, agent, wantModes string) {
		t.Helper()
		if !say(agent, wantModes) {
			t.Errorf("%s, the request does not begin with the one before it", when)
		}
	}

	say("plan", "plan")
	keeps("in plan mode", "plan", "plan plan")
	planned := last
	// The host lists one subagent more for build, after the last hook. Nothing else may differ.
	if say("build", "plan plan build") || last.Tool("task").Description == planned.Tool("task").Description {
		t.Error("the switch to build now keeps the cache, and docs/steps.md says that it cannot")
	}
	keeps("after plan mode", "build", "plan plan build build")

	server.Restart()
	keeps("after a restart", "build", "plan plan build build build")
	undone := last
	session = server.Fork(session)
	keeps("in a fork", "build", "plan plan build build build build")
	server.Revert(session)
	last = undone
	keeps("after undo", "build", "plan plan build build build build")

	// The host tells this agent nothing of its mode, so no old reminder may.
	say("review", "- - - - - - -")
	host.WriteFiles(t, h.Project, map[string]string{"gone": ""})
	server.Restart()
	say("plan", "plan plan build build build build - plan")
	if last.Tool("recall") != nil {
		t.Error("the binary ran")
	}
	keeps("without the binary", "plan", "plan plan build build build build - plan plan")

	server = server.Open("same subagents", func(o *host.Options) {
		o.Config = object{"agent": object{"plan": object{"permission": object{"task": object{"general": "allow"}}}}}
	})
	session = server.NewSession()
	say("plan", "plan")
	keeps("at a switch between agents with the same subagents", "build", "plan build")

	server = server.Open("made up", func(o *host.Options) { o.Plugins = []string{makeUp} })
	session = server.NewSession()
	host.WriteFiles(t, h.Project, map[string]string{"a.txt": strings.Repeat("alpha\n", 100)})
	say("plan", "plan") // the wire joins it with the first prompt
	keeps("behind a plugin that makes up a message", "plan", "plan plan")
	if pointer := last.NewestResults()[0].Text; !strings.Contains(pointer, "#") {
		t.Errorf("nothing is pruned behind that plugin: %q", pointer)
	}
	first, result := last.Messages[0].Text, last.Results()[0].Text
	if !strings.Contains(first, "Remember this.") || !strings.Contains(result, "alpha") {
		t.Errorf("the history starts %.40q, and the first call gave %q", first, result)
	}

	server = server.Open("status", func(o *host.Options) {
		o.Plugins, o.Config = []string{status}, object{"agent": object{"mute": object{"mode": "primary", "permission": object{"*": "deny"}}}}
	})
	session = server.NewSession()
	say("plan", "plan -")
	say("plan", "plan plan -")
	// A request without tools does not count as a main one.
	server.Start(host.Prompt{Agent: "mute", Text: "hello", MayFail: true}).Wait()
	asked := h.Model.Requests(model.Main, model.Other)
	if tools := asked[len(asked)-1].ToolNames(); len(tools) > 0 {
		t.Errorf("behind that plugin, an agent that is denied every tool and has nothing to recall gets %v", tools)
	}

	server = server.Open("stripped", func(o *host.Options) { o.Plugins, o.PluginsAfter = nil, []string{strip} })
	session = server.NewSession()
	say("plan", "-")
	keeps("before a plugin that takes the reminder out", "plan", "- -")

	server = server.Open("off", func(o *host.Options) { o.PluginsAfter, o.Tare = nil, object{"steps": object{"enabled": false}} })
	session = server.NewSession()
	say("plan", "plan")
	if say("plan", "- plan") {
		t.Error("the host keeps the cache by itself")
	}
}
