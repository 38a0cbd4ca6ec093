package prune

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// agentPlugin is listed after Tare, and adds an agent that only reads.
const agentPlugin = `export default { id: "agents",
  async server() { return { async config(config) {
    config.agent = { ...config.agent, guest: { mode: "primary", permission: { "*": "deny", read: "allow" } } };
  } }; },
  async setup(ctx) { await ctx.agent.transform((editor) => editor.update("guest", (agent) => {
    agent.mode = "primary";
    agent.permissions.push({ action: "*", resource: "*", effect: "deny" }, { action: "read", resource: "*", effect: "allow" });
  })); } }`

// primary takes the rules as text, since their order counts, which a map would lose.
func primary(rules string) object {
	return object{"mode": "primary", "permission": json.RawMessage(rules)}
}

var restrictedAgents = object{
	"reader":  primary(`{"*": "deny", "read": "allow"}`),
	"talker":  primary(`{"*": "deny"}`),
	"trusted": primary(`{"*": "deny", "recall": "allow"}`),
	"named":   primary(`{"recall": "deny", "*": "deny", "read": "allow"}`),
}

func testRestrictedAgents(t *testing.T, h *host.Host, s *host.Server) {
	host.WriteFiles(t, h.Project, map[string]string{"old.txt": prose("omega", 50)})
	say := func(session, agent string, steps ...model.Step) *model.Request {
		return s.Start(host.Prompt{Session: session, Agent: agent, Text: "go on"}, steps...).Wait().Last()
	}
	for _, r := range s.Start(host.Prompt{Agent: "talker", Text: "hello", MayFail: true}).Wait().Requests {
		if slices.Equal(r.ToolNames(), []string{"recall"}) {
			t.Error("an agent without tools is given one, though there is nothing to recall")
		}
	}

	session := s.NewSession()
	oldID := idIn(say(session, "build", model.Do(h.Read("old.txt"))).Results()[0].Text)
	say(session, "build") // OpenCode 1 keeps the last two turns from a compaction
	say(session, "build")
	s.Compact(session)
	read := model.Do(h.Read("a.txt"))
	sent := say(session, "build", read, read).Results()
	if len(sent) != 2 || strings.Contains(sent[1].Text, "item 49") {
		t.Fatalf("the session should hold a read and a pointer: %.200v", sent)
	}
	// A later batch may hide more.
	isAsSent := func(now, before model.Result) bool { return now == before || isStub(now) }
	staysHidden := func(r *model.Request) bool {
		return slices.EqualFunc(r.Results()[:2], sent, isAsSent) && r.Tool("recall") != nil
	}

	for _, agent := range []string{"reader", "guest", "talker", "trusted"} {
		search := model.Tool("recall", model.Args{"pattern": "omega of item 49"})
		r := say(session, agent, model.Do(recall(idIn(sent[0].Text)), recall(oldID), search))
		if !staysHidden(r) {
			t.Fatalf("%s, with the tools %v, is sent %.200v", agent, r.ToolNames(), r.Results())
		}
		answers := r.NewestResults()
		if first := answers[0].Text; !strings.Contains(first, "alpha of item 49") {
			t.Errorf("%s cannot recall what stock would send it: %.200q", agent, first)
		}
		for _, answer := range answers[1:] {
			if opened := strings.Contains(answer.Text, "omega of item 49 is kept"); opened != (agent == "trusted") {
				t.Errorf("of what was compacted away, %s gets %.200q", agent, answer.Text)
			}
		}
	}

	if r := say(session, "named"); r.Tool("recall") != nil || !strings.Contains(r.Results()[1].Text, "item 49") {
		t.Errorf("an agent that is denied recall by name has the tools %v, and is sent %.200v", r.ToolNames(), r.Results())
	}
	if h.Version.Major == 1 {
		// The session's own rules deny every tool, and outrank those of its agents.
		s.Call("PATCH", "/session/"+session, object{"permission": []object{{"permission": "*", "pattern": "*", "action": "deny"}}}, nil)
		if r := say(session, "build"); !staysHidden(r) || len(r.Tools) != 1 {
			t.Errorf("a session that denies every tool has %v, and is sent %.200v", r.ToolNames(), r.Results())
		}
		for _, r := range s.Start(host.Prompt{Session: session, Agent: "named", Text: "go on", MayFail: true}).Wait().Requests {
			if r.Tool("recall") != nil {
				t.Error("the session's grant outranks a rule that names recall")
			}
		}
		parts := []object{{"type": "text", "text": "go on"}}
		s.Call("POST", "/session/"+session+"/message", object{"agent": "build", "tools": object{"*": false}, "parts": parts}, nil)
		requests := h.Model.Requests(model.Main)
		if r := requests[len(requests)-1]; !staysHidden(r) || len(r.Tools) != 1 {
			t.Errorf("a message that denies every tool has %v, and is sent %.200v", r.ToolNames(), r.Results())
		}
	}
}
