package prune

import (
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

var surveyed = map[string]string{"a.txt": prose("alpha", 50)}

// delegate has each agent read twice what its parent has read, and then recall it if
// it can. It returns the last request of each.
func delegate(t *testing.T, h *host.Host, s *host.Server, agents ...string) map[string]*model.Request {
	t.Helper()
	read := model.Do(h.Read("a.txt"))
	task := func(agent string) string { return "survey " + h.Project + " as " + agent }
	var calls []model.Call
	for _, agent := range agents {
		calls = append(calls, h.Subagent(agent, task(agent)))
		h.Model.Route(model.Asked(task(agent)), read, read, model.Func(func(r *model.Request) model.Step {
			if id := idIn(r.Results()[0].Text); id != "" {
				return model.Do(model.Tool(recallToolIn(r), model.Args{"id": id, "lines": "50"}))
			}
			return model.Say("Seen.")
		}))
	}
	turn := s.Run("", "delegate", read, model.Do(calls...))
	last := map[string]*model.Request{}
	for _, r := range turn.Main {
		for _, agent := range agents {
			if model.Asked(task(agent))(r) {
				last[agent] = r
			}
		}
	}
	if len(last) != len(agents) {
		t.Fatalf("not every subagent ran: %v", turn.Last().NewestResults())
	}
	return last
}

func recallToolIn(r *model.Request) string {
	if r.Tool("tare_recall") != nil {
		return "tare_recall"
	}
	return "recall"
}

func expectPruned(t *testing.T, agent string, r *model.Request) {
	t.Helper()
	results := r.Results()
	if len(results) != 3 || !strings.Contains(results[0].Text, "item 49") || strings.Contains(results[1].Text, "item 49") || !strings.Contains(results[2].Text, "item 49") {
		t.Errorf("%s, with the tools %v, should get a read, a pointer and a recall: %.200v", agent, r.ToolNames(), results)
	}
}

func expectLeftAlone(t *testing.T, agent string, r *model.Request) {
	t.Helper()
	edited := func(result model.Result) bool {
		return idIn(result.Text) != "" || !strings.Contains(result.Text, "\n49: ")
	}
	if r.Tool("recall") != nil || slices.ContainsFunc(r.Results(), edited) {
		t.Errorf("%s, with the tools %v, should have no recall and whole results: %.200v", agent, r.ToolNames(), r.Results())
	}
}

var usersSubagents = object{
	"scout":     object{"mode": "subagent", "description": "Only reads.", "permission": object{"*": "deny", "read": "allow"}},
	"forgetful": object{"mode": "subagent", "description": "Cannot recall.", "permission": object{"recall": "deny"}},
}

func testSubagentsArePruned(t *testing.T, h *host.Host, s *host.Server) {
	last := delegate(t, h, s, "general", "explore", "scout", "forgetful")
	expectPruned(t, "general", last["general"])
	expectPruned(t, "explore", last["explore"])
	expectPruned(t, "scout", last["scout"])
	expectLeftAlone(t, "forgetful", last["forgetful"])
	if explore := last["explore"]; explore.Tool("prune") != nil || explore.Tool("edit") != nil {
		t.Errorf("explore has gained more than recall: %v", explore.ToolNames())
	}
}

func testSubagentsCanBeLeftAlone(t *testing.T, server *host.Server) {
	h, s := server.Beside(t, host.Options{Tare: object{"prune": object{"subagents": false}}, Files: surveyed})
	for agent, r := range delegate(t, h, s, "general", "explore") {
		if expectLeftAlone(t, agent, r); r.Tool("prune") != nil {
			t.Errorf("%s has the prune tool", agent)
		}
	}
	h, s = server.Beside(t, host.Options{Config: object{"permission": object{"rec*": "deny"}}, Files: surveyed})
	expectLeftAlone(t, "explore, under the user's deny", delegate(t, h, s, "explore")["explore"])
}

const memoryPlugin = `const description = "Searches a memory.";
export default { id: "memory",
  async server() { return { tool: { recall: { description, args: {}, execute: async () => "a memory" } } }; },
  async setup(ctx) { await ctx.tool.transform((editor) => editor.add({
    name: "recall", description, input: { type: "object" }, options: { codemode: false }, execute: async () => ({ content: "a memory" }),
  })); } }`

func testExploreGetsNoOtherRecall(t *testing.T, server *host.Server) {
	h, s := server.Beside(t, host.Options{PluginsAfter: []string{memoryPlugin}, Files: surveyed})
	if h.Version.Major == 1 { // where the second name is used from the next start
		expectLeftAlone(t, "explore, at the first start", delegate(t, h, s, "explore")["explore"])
		s.Restart()
	}
	explore := delegate(t, h, s, "explore")["explore"]
	if expectPruned(t, "explore", explore); explore.Tool("recall") != nil {
		t.Error("explore has the other plugin's recall")
	}
}
