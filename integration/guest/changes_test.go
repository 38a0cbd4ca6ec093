package guest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

func checkPruningGoesOn(t *testing.T, stock *host.Server, options host.Options) {
	options.Files = map[string]string{"twice.txt": numberedLines("twice", 200)}
	for _, name := range []string{"a", "b", "c"} {
		options.Files[name] = numberedLines(name, 5) + "# a comment\n" + numberedLines(name+"-later", 900)
	}
	h, server := openProject(t, stock, options)
	h.Model.Route(model.OfKind(model.Other), model.Say("[]"))
	first := server.Run("", "mend the till", slices.Concat([]model.Step{
		model.Do(h.Glob("first")),
		model.Do(h.Read("twice.txt")),
		model.Do(withID("again", h.Read("twice.txt"))),
		model.Do(withID("gappy", h.Read("a")), h.Read("b"), h.Read("c")),
	}, laterWork(h, 3), []model.Step{model.Do(model.Tool("prune", nil))})...)
	host.WriteFiles(t, h.Project, map[string]string{"shorten": ""})
	second := server.Run(first.Session, "go on", append([]model.Step{model.Do(h.Write("a", "new\n"))}, manyCalls(h, 30)...)...)

	wantIn(t, "the repeat of a read that is left out", resultOf(second.First(), "again"), "twice 100 holds")
	if last := string(second.Last().Body); strings.Contains(last, "a-later 500 holds") {
		t.Errorf("a read with lines missing was never pruned:\n%.300s", resultOf(second.Last(), "gappy"))
	}
	if count := rewritesIn(second.Main); count == 0 || count > 2 {
		t.Errorf("%d of %d requests changed old results", count, len(second.Main))
	}
	checkTheTaskIsTheUsers(t, h, first.Session)
	if h.Version.Major == 1 {
		checkNoEndIsReported(t, h)
	}
}

// rewritesIn counts the requests that send a result of the one before in another way.
func rewritesIn(requests []*model.Request) (count int) {
	for i, request := range requests[1:] {
		if slices.ContainsFunc(requests[i].Results(), func(was model.Result) bool { return resultOf(request, was.CallID) != was.Text }) {
			count++
		}
	}
	return count
}

func checkTheTaskIsTheUsers(t *testing.T, h *host.Host, session string) {
	t.Helper()
	host.WaitFor(t, "the analysis", func() bool { return len(h.Model.Requests(model.Other)) > 0 })
	prompt := string(h.Model.Requests(model.Other)[0].Body)
	if !strings.Contains(prompt, "user: mend the till") || strings.Contains(prompt, "user: Status") {
		t.Errorf("the analysis is told of another task:\n%s", prompt)
	}
	var account []byte
	host.WaitFor(t, "the session's account", func() bool {
		account, _ = os.ReadFile(filepath.Join(published.Place(h).State, "sessions", store.Key(session)+".json"))
		return len(account) > 0
	})
	wantIn(t, "the session's account", string(account), `"mend the till"`)
}

// checkNoEndIsReported wants the session of the analysis to be seen as a child, beside the two turns.
func checkNoEndIsReported(t *testing.T, h *host.Host) {
	t.Helper()
	var idle []byte
	host.WaitFor(t, "three idle sessions", func() bool {
		idle, _ = os.ReadFile(filepath.Join(h.Project, "idle"))
		return strings.Count(string(idle), "\n") >= 3
	})
	if !strings.Contains(string(idle), "child") || strings.Contains(string(idle), "unknown") {
		t.Errorf("it saw these sessions end:\n%s", idle)
	}
}
