package guest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// Each tool is called twice, and testdata/rules.js wraps the first result. The
// rules must be in every request, though all that the tools said goes.
func checkAdditionsStay(t *testing.T, stock *host.Server, options host.Options) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, numberedLines("page"+r.URL.Path, 200))
	}))
	t.Cleanup(site.Close)
	options.Files, options.Config, options.Prices = filesToWorkOn(t), slimShop, &uncached
	options.Tare = object{"mcp": object{"ignorePlugins": "all"}}
	if listedFirst := len(options.Plugins) > 0; listedFirst {
		options.Plugins = []string{strings.Replace(options.Plugins[0], "marked = []", `marked = ["memos", "webfetch"]`, 1)}
	}
	h, server := openProject(t, stock, options)
	wrapped, plain := useEachTool(h, site.URL, "wrapped"), useEachTool(h, site.URL, "plain")
	// A turn's first step never folds, and the others say enough to be worth folding.
	steps := []model.Step{model.Do(model.Tool("mcp-status", nil))}
	for _, call := range wrapped {
		steps = append(steps, model.Step{Text: numberedLines("plan", 50), Calls: []model.Call{call}})
	}
	turn := server.Run("", "work on it", append(steps, model.Step{Text: numberedLines("plan", 400), Calls: plain})...)
	server.Restart()
	plainHasFolded := func(r *model.Request) bool { return resultOf(r, "plain_read") == "" }
	restarted := goOnUntil(h, server, turn.Session, plainHasFolded)

	for i, call := range wrapped {
		checkRulesStay(t, call.ID, slices.Concat(turn.Main[i+2:], restarted.Main))
	}
	seen := firstSeen(turn)
	wantIn(t, "the new read", seen["wrapped_read"], "\nwrapped 45 holds")
	wantIn(t, "the new listing", seen["wrapped_glob"], "\n./wrapped/a-file-with-a-long-name-")
	wantIn(t, "the new output", seen["wrapped_shell"], "\ncheck 45 has", "colour codes removed")
	for _, tool := range []string{"read", "shell", "grep", "glob", "webfetch", "memos"} {
		if sent := resultOf(restarted.Last(), "wrapped_"+tool); !strings.HasPrefix(sent, "[Pruned: ") || strings.Contains(sent, " 45 h") {
			t.Errorf("what %s itself said was never pruned:\n%.300s", tool, sent)
		}
	}
	if !plainHasFolded(restarted.Last()) {
		t.Error("the step without rules never folded, so something in it was taken for one")
	}
}

func filesToWorkOn(t *testing.T) map[string]string {
	files := map[string]string{
		"shop.js": pluginSource(t, "shop.js"),
		"fail.js": `for (let i = 1; i < 300; i++) console.log("\x1b[31mcheck\x1b[0m", i, "has failed:", process.argv[2]); process.exitCode = 1`,
	}
	for _, round := range []string{"wrapped", "plain"} {
		files[round+"/long.txt"], files[round+"/old.txt"] = numberedLines(round, 900), "alpha\n"
		files[round+"/a.txt"], files[round+"/b.txt"] = numberedLines(round+"-needle", 60), numberedLines(round+"-needle", 60)
		for i := range 110 { // more than the hosts list
			files[fmt.Sprintf("%s/a-file-with-a-long-name-%d.md", round, i)] = ""
		}
	}
	return files
}

// useEachTool returns calls that are named after the round and the tool.
func useEachTool(h *host.Host, site, round string) []model.Call {
	return []model.Call{
		withID(round+"_read", h.Read(round+"/long.txt")),
		withID(round+"_shell", h.Shell("node fail.js "+round)),
		withID(round+"_grep", h.Grep(round+"-needle")),
		withID(round+"_glob", h.Glob(round+"/*.md")),
		withID(round+"_write", h.Write(round+"/new.txt", "alpha\n")),
		withID(round+"_edit", h.Edit(round+"/old.txt", "alpha", "beta")),
		withID(round+"_mcp", model.Tool("mcp", model.Args{"server": "shop", "tool": "stock_level"})),
		withID(round+"_webfetch", model.Tool("webfetch", model.Args{"url": site + "/" + round, "format": "text"})),
		withID(round+"_memos", model.Tool("memos", model.Args{"topic": round})),
	}
}

func checkRulesStay(t *testing.T, id string, requests []*model.Request) {
	t.Helper()
	_, tool, _ := strings.Cut(id, "_")
	for _, request := range requests {
		sent := resultOf(request, id)
		if strings.Count(sent, "before "+tool+".") != 1 || strings.Count(sent, "after "+tool+".") != 1 {
			t.Errorf("among %d results, that of %s does not hold each rule once:\n%.600s", len(request.Results()), tool, sent)
			return
		}
	}
}
