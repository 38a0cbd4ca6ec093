package prune

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func overrule(t *testing.T, h *host.Host, session string, order ...string) {
	t.Helper()
	if said, err := h.Tare(append([]string{"overrule", "--yes", "--session", session}, order...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
}

func testPinOutlivesACompaction(t *testing.T, h *host.Host, s *host.Server) {
	host.WriteFiles(t, h.Project, map[string]string{"terms.txt": prose("clause", 40)})
	turn := s.Run("", "read the terms", model.Do(h.Read("terms.txt")))
	overrule(t, h, turn.Session, "pin", idIn(turn.Last().Results()[0].Text))
	s.Run(turn.Session, "thanks") // OpenCode 1 keeps the last two turns from a compaction
	s.Run(turn.Session, "thanks")
	s.Compact(turn.Session)
	results := s.Run(turn.Session, "go on", model.Do(h.Shell("echo next"))).Last().Results()
	if len(results) != 1 || !strings.Contains(results[0].Text, "clause of item 39") {
		t.Errorf("after the compaction the model has %.400v", results)
	}
}

// ticketPlugin has a tool that acts outside, and answers briefly.
const ticketPlugin = `const description = "Opens a ticket.", answer = "Opened SHOP-4711";
export default { id: "tickets",
  server: async () => ({ tool: { open_ticket: { description, args: {}, execute: async () => answer } } }),
  async setup(ctx) { await ctx.tool.transform((editor) => editor.add({
    name: "open_ticket", description, input: { type: "object", properties: {} }, options: { codemode: false },
    execute: async () => ({ content: [{ type: "text", text: answer }] }),
  })); } }`

func testDeedsAndRulesOutlastAFold(t *testing.T, h *host.Host, s *host.Server) {
	host.WriteFiles(t, h.Project, map[string]string{"sub/AGENTS.md": prose("rule", 40)})
	script := []model.Step{
		model.Do(h.Shell("cat sub/AGENTS.md && ls")),
		model.Do(h.Read("a.txt")),
		{Text: prose("remark", 40), Calls: []model.Call{
			model.Tool("open_ticket", model.Args{}), h.Shell("cat > made.txt <<'END'\nnew\nEND"), h.Shell("test -f none && touch never"),
		}},
	}
	session := s.Run("", "do the chores", append(script, filler(h, 9, 3)...)...).Session
	overrule(t, h, session, "prune")
	results := s.Run(session, "what is left?").Last().Results()

	if !strings.Contains(results[0].Text, prose("rule", 40)) {
		t.Errorf("the rules are sent as %.300q", results[0].Text)
	}
	var index string
	for _, result := range results {
		if _, found, folds := strings.Cut(result.Text, "[Not part of this result"); folds {
			index += found
		}
	}
	for _, deed := range []string{"SHOP-4711", "made.txt", "test -f none && touch never"} {
		if !strings.Contains(index, deed) {
			t.Errorf("the index lacks %q:\n%s", deed, index)
		}
	}
}
