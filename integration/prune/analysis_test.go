package prune

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// The options come from dcp.jsonc, as a later version of that plugin fills it.
func testAnalysisPrunesWhatItNamesAndLeavesNoTrace(t *testing.T, server *host.Server) {
	const project = "\ufeff{\r\n  // mine\r\n  \"model\": \"mock/small\", \"timing\": \"immediate\", \"debug\": true,\r\n" +
		"  \"compress\": {}, \"turnProtection\": {}, \"strategies\": {\"deduplication\": {\"enabled\": true}, \"onIdle\": {\"enabled\": true}},\r\n}"
	const global = ".config/opencode/dcp.jsonc"
	files := map[string]string{".opencode/dcp.jsonc": project, "a": prose("alpha", 700), "b": prose("beta", 700), "c": prose("gamma", 900)}
	h, s := server.Beside(t, host.Options{
		Models: []string{"claude-sonnet-4-5", "small"}, Files: files,
		HomeFiles: map[string]string{global: `{"model": "mock/overridden", "nudge_freq": 3}`},
	})
	defer func() { check(t, os.Remove(filepath.Join(h.Home, global))) }()
	naming := func(subject string) model.Step {
		return model.Func(func(r *model.Request) model.Step {
			before, _, _ := strings.Cut(r.Prompt(), " read "+subject+" ")
			return model.Say(fmt.Sprintf("[%q]", before[strings.LastIndexByte(before, '#')+1:]))
		})
	}
	h.Model.Route(model.OfKind(model.Other), naming("a"), naming("c"))
	analysed := func(times int) bool { return strings.Count(h.Log(), "analysed") >= times }

	session := s.NewSession()
	plan := func(text string, steps ...model.Step) host.Turn {
		return s.Start(host.Prompt{Text: text, Session: session, Agent: "plan"}, steps...).Wait()
	}
	first := plan("study these", slices.Concat([]model.Step{model.Do(h.Read("a"), h.Read("b"))}, filler(h, 3, 1))...)
	host.WaitFor(t, "the analysis after the turn", func() bool { return analysed(1) })

	second := plan("go on", slices.Concat(
		[]model.Step{model.Do(h.Read("c")), model.Do(model.Tool("prune", model.Args{"ids": []string{idIn(first.Last().Results()[1].Text)}})), model.Do(model.Tool("prune", nil))},
		[]model.Step{model.Func(func(*model.Request) model.Step {
			_ = host.Standalone(func(t host.T) { host.WaitFor(t, "the analysis", func() bool { return analysed(2) }) }) // checked below
			return model.Do(h.Glob("more"))
		})})...)
	if got := second.First().Results(); !isStub(got[0]) || isStub(got[1]) {
		t.Errorf("after the idle analysis: %.80v", got[:2])
	}
	if !strings.Contains(second.Main[1].NewestResults()[0].Text, "alongside your next call") {
		t.Error("the global nudge_freq brought no reminder")
	}
	if !isStub(second.Main[2].Results()[1]) || stubsIn(second.Last()) != 3 {
		t.Errorf("after prune with and without ids: %.120v", second.Last().Results())
	}

	// The answer is first read in the request that hides what it marked.
	if answer := second.Main[2].NewestResults()[0].Text; !strings.Contains(answer, "may be at once") {
		t.Errorf("prune answers %q", answer)
	}

	asked := h.Model.Requests(model.Other)
	if len(asked) != 2 || asked[0].Model != "small" || asked[0].Tokens > 1500 || len(asked[0].Tools) > 0 {
		t.Fatalf("%d side calls: %+v", len(asked), asked)
	}
	if sessions := s.Sessions(); len(sessions) != 1 {
		t.Errorf("sessions: %+v", sessions)
	}
	if last := second.Last(); last.Model != "claude-sonnet-4-5" || !slices.Equal(last.ToolNames(), first.First().ToolNames()) || !slices.Equal(last.System, first.First().System) {
		t.Error("the session's model, tools or prompt changed")
	}
	if kept, _ := os.ReadFile(filepath.Join(h.Project, ".opencode", "dcp.jsonc")); string(kept) != project {
		t.Errorf("dcp.jsonc was rewritten: %q", kept)
	}
}
