package guest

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

type object = map[string]any

// slimShop configures testdata/shop.js, once it is in the project.
var slimShop = object{"mcp": object{"shop": object{"type": "local", "command": []string{"node", "shop.js"}, "slim": true}}}

// bothOrders lists a plugin before Tare, and after it.
func bothOrders(version host.Version, plugin string) map[string]host.Options {
	return map[string]host.Options{
		"before Tare": {Version: version, Plugins: []string{plugin}},
		"after Tare":  {Version: version, PluginsAfter: []string{plugin}},
	}
}

// openProject ends the project's plugins with the test, or they would hear the events of all later ones.
func openProject(t *testing.T, stock *host.Server, options host.Options) (*host.Host, *host.Server) {
	h, server := stock.Beside(t, options)
	t.Cleanup(server.Restart) // nothing starts them again
	return h, server
}

func pluginSource(t *testing.T, name string) string {
	source, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

// manySkills returns enough skills to be worth hiding.
func manySkills() map[string]string {
	files := map[string]string{}
	for i := range 30 {
		files[fmt.Sprintf(".agents/skills/chore-%02d/SKILL.md", i)] = fmt.Sprintf(
			"---\nname: chore-%02d\ndescription: Explains at some length how this chore is done and what to check afterwards.\n---\nSweep.\n", i)
	}
	return files
}

func numberedLines(word string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%s %d holds some words of its own\n", word, i+1)
	}
	return text.String()
}

// uncached makes every batch pay, so that no test depends on when one is due.
var uncached = model.Prices{Input: 3, CacheRead: 3, CacheWrite: 3, Output: 15}

// laterWork returns steps during which all that came before them grows old.
func laterWork(h *host.Host, count int) (steps []model.Step) {
	for i := range count {
		steps = append(steps, model.Do(h.Glob(fmt.Sprint("nothing-", i))))
	}
	return steps
}

// manyCalls ages results as laterWork does, in a third of the steps. More calls in a step would not count.
func manyCalls(h *host.Host, count int) (steps []model.Step) {
	for group := range slices.Chunk(laterWork(h, count), 3) {
		var calls []model.Call
		for _, step := range group {
			calls = append(calls, step.Calls...)
		}
		steps = append(steps, model.Do(calls...))
	}
	return steps
}

// goOnUntil ages a session in a new turn, which ends once a request is as wanted, or after 45 calls.
func goOnUntil(h *host.Host, server *host.Server, session string, wanted func(*model.Request) bool) host.Turn {
	for _, step := range manyCalls(h, 45) {
		h.Model.Route(model.Asked("go on"), model.Func(func(r *model.Request) model.Step {
			if wanted(r) {
				return model.Say("done")
			}
			return step
		}))
	}
	return server.Run(session, "go on")
}

// firstSeen returns the results of the named calls, as they were when they were new.
func firstSeen(turn host.Turn) map[string]string {
	seen := map[string]string{}
	for _, request := range turn.Main {
		for _, result := range request.NewestResults() {
			if !strings.HasPrefix(result.CallID, "call_") {
				seen[result.CallID] = result.Text
			}
		}
	}
	return seen
}

// withID names a call, so that its result can be found whatever the order.
func withID(id string, call model.Call) model.Call {
	call.ID = id
	return call
}

func resultOf(request *model.Request, id string) string {
	for _, result := range request.Results() {
		if result.CallID == id {
			return result.Text
		}
	}
	return ""
}

func wantIn(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.600s", what, part, text)
		}
	}
}
