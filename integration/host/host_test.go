package host_test

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

const markingPlugin = `export default {
	id: "marker",
	server: async () => ({ "experimental.chat.system.transform": async (_, output) => { output.system.push("MARKED") } }),
	setup: (ctx) => { ctx.session.hook("context", (event) => { event.system.push({ type: "text", text: "MARKED" }) }) },
}`

func TestRunPlaysAScriptInEveryHost(t *testing.T) {
	t.Parallel()
	for _, version := range []host.Version{host.V1, host.V2, host.V1Old} {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			h := host.New(t, host.Options{Version: version, Stock: true, Plugins: []string{markingPlugin}, Files: map[string]string{"a.txt": "alpha\n"}})
			h.Model.Route(model.Asked("count the files"), model.Do(h.Glob("*.txt")), model.Say("there are two"))
			turn := h.Run("look around",
				model.Do(h.Read("a.txt"), h.Grep("alpha")),
				model.Do(h.Write("b.txt", "beta\n")),
				model.Do(h.Edit("b.txt", "beta", "gamma")),
				model.Do(h.Shell("git grep --untracked gamma")),
				model.Do(h.Subagent("general", "count the files")),
			)

			results := turn.Last().Results()
			for i, want := range map[int]string{0: "alpha", 1: "a.txt", 4: "b.txt:gamma", 5: "there are two"} {
				if !strings.Contains(results[i].Text, want) {
					t.Errorf("the result of %s lacks %q: %s", results[i].Tool, want, results[i].Text)
				}
			}
			first := turn.First()
			if strings.TrimSpace(first.Prompt()) != "look around" || !strings.Contains(first.SystemText(), "MARKED") || first.Tool("read") == nil {
				t.Errorf("first request: prompt %q, tools %v, system\n%s", first.Prompt(), first.ToolNames(), first.SystemText())
			}
			if turn.Session == "" || first.Session != turn.Session {
				t.Errorf("the host named session %q and the request %q (%v)", turn.Session, first.Session, first.Header)
			}
			if !turn.Last().Extends(first) || turn.Last().Usage.CacheRead < first.Tokens {
				t.Errorf("the last request did not reuse the first: %+v", turn.Last().Usage)
			}
			if len(h.Model.Requests(model.Title)) != 1 {
				t.Errorf("%d title requests, want 1", len(h.Model.Requests(model.Title)))
			}
			if refused := h.Refused(); len(refused) > 0 {
				t.Errorf("the host tried to reach %v", refused)
			}
		})
	}
}
