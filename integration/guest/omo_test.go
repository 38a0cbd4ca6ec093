//go:build omo

package guest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

const (
	omoPackage = "oh-my-opencode@4.19.4"
	// offline turns off all that would reach the network or start a daemon.
	// Loading the playwright skill fetches its MCP server.
	offline = `{"[opencode]": {
		"telemetry": false, "auto_update": false,
		"disabled_mcps": ["websearch", "context7", "grep_app", "lsp", "codegraph"],
		"disabled_hooks": ["auto-update-checker", "codegraph-bootstrap", "ast-grep-sg-provision", "comment-checker", "session-notification"],
		"disabled_skills": ["playwright"],
		"model_capabilities": {"enabled": false, "auto_refresh_on_start": false},
		"codegraph": {"enabled": false, "auto_provision": false, "telemetry": false},
		"tui": {"sidebar": {"enabled": false}}
	}}`
	rule = "Indent with three spaces."
)

func TestNeighbourOhMyOpenCodeWorksAsItDoesAlone(t *testing.T) {
	plugin := fmt.Sprintf("export { default } from %q;", installed(t, omoPackage, "dist/index.js"))
	h, server := serveOffline(t, host.Options{Stock: true, Plugins: []string{plugin}})
	alone := useEverything(h, server)
	server.Stop()
	seen := firstSeen(alone)
	for id, want := range map[string]string{"read": rule, "skill_git-master": "## Skill: git-master", "overwrite": "already exists", "task": "There are two."} {
		wantIn(t, "alone, the result of "+id, seen[id], want)
	}

	eachOrder(t, host.V1, plugin, func(t *testing.T, options host.Options) {
		h, server := serveOffline(t, options)
		beside := useEverything(h, server)
		compareHeads(t, alone.First(), beside.First())
		compareResults(t, seen, firstSeen(beside))
		wantIn(t, "the read", firstSeen(beside)["read"], rule)
		t.Logf("the first request has %d tokens against %d", beside.First().Tokens, alone.First().Tokens)
		checkTaresFeatures(t, h, server)
	})
}

func projectFiles() map[string]string {
	files := manySkills()
	files["src/long.js"], files["src/note.txt"] = numberedLines("// line", 900), "alpha\n"
	files[".claude/rules/style.md"] = "---\nglobs: [\"**/*.js\"]\n---\n" + rule + "\n"
	return files
}

// serveOffline uses `serve`, since the plugin probes the address that the host
// reports, and only there is that the host's own.
func serveOffline(t *testing.T, options host.Options) (*host.Host, *host.Server) {
	options.Files = projectFiles()
	options.HomeFiles = map[string]string{".omo/omo.jsonc": offline}
	options.Env = map[string]string{"OMO_DISABLE_POSTHOG": "1", "OMO_SEND_ANONYMOUS_TELEMETRY": "0"}
	h := host.New(t, options)
	t.Cleanup(func() {
		if refused := h.Refused(); len(refused) > 0 {
			t.Errorf("the session tried to reach %v", refused)
		}
	})
	return h, h.Serve()
}

var listedSkill = regexp.MustCompile(`<name>/?([^<]+)</name>`)

// useEverything loads every skill and command that the plugin lists, uses its
// tools and the host's, meets one of its guards and delegates a task.
func useEverything(h *host.Host, server *host.Server) host.Turn {
	h.Model.Route(model.Asked("count the files"), model.Say("There are two."))
	return server.Run("", "tidy the project",
		model.Do(withID("read", h.Read("src/long.js"))),
		model.Func(func(r *model.Request) (step model.Step) {
			for _, match := range listedSkill.FindAllStringSubmatch(r.Tool("skill").Description, -1) {
				step.Calls = append(step.Calls, withID("skill_"+match[1], h.Skill(match[1])))
			}
			return step
		}),
		model.Do(withID("chore", h.Skill("chore-07")), withID("unknown", h.Skill("no-such-skill"))),
		model.Do(withID("grep", h.Grep("alpha")), withID("glob", h.Glob("src/*.txt")), withID("shell", h.Shell("echo beta"))),
		model.Do(withID("overwrite", h.Write("src/note.txt", "gamma\n"))),
		model.Do(withID("task", model.Tool("task", model.Args{
			"subagent_type": "explore", "description": "Count", "prompt": "count the files", "run_in_background": false, "load_skills": []string{},
		}))),
		model.Do(withID("edit", h.Edit("src/long.js", "// line 1 holds", "// line one holds"))),
	)
}

// checkTaresFeatures adds skills and a slim server in another project, and works
// there until the first results are pruned.
func checkTaresFeatures(t *testing.T, h *host.Host, server *host.Server) {
	server = server.Open("with-options", func(o *host.Options) {
		o.Config, o.Prices, o.Tare = slimShop, &uncached, object{
			"skills": object{"basePaths": []string{"team"}},
			"mcp":    object{"ignorePlugins": "all"}, // in one order it comes first
		}
	})
	files := projectFiles()
	files["shop.js"] = pluginSource(t, "shop.js")
	files["team/sailing/SKILL.md"] = "---\nname: sailing\ndescription: Knots and tacking.\n---\nReef early.\n"
	host.WriteFiles(t, h.Project, files)
	turn := server.Run("", "carry on", append([]model.Step{
		model.Do(withID("read", h.Read("src/long.js")), withID("shop", model.Tool("mcp", model.Args{"server": "shop", "tool": "stock_level"}))),
		model.Do(withID("search", model.Tool("skillsearch", model.Args{"query": "knots"})),
			withID("sailing", h.Skill("sailing")), withID("shop_skill", h.Skill("mcp-shop"))),
	}, laterWork(h, 40)...)...)

	seen := firstSeen(turn)
	for id, want := range map[string]string{"search": "sailing", "sailing": "Reef early.", "shop_skill": "stock_level", "shop": "Twelve left."} {
		wantIn(t, "the result of "+id, seen[id], want)
	}
	if body := string(turn.Last().Body); !strings.Contains(body, rule) || strings.Contains(body, "line 450 holds") {
		t.Errorf("its rule must stay and the read must go, which in the end is:\n%.300s", resultOf(turn.Last(), "read"))
	}
}

var varying = regexp.MustCompile(`tare-test-\d+|ses_\w+|127\.0\.0\.1:\d+|in \d+m?s|\d\d:\d\d:\d\d`)

func steady(text string) string { return strings.TrimSpace(varying.ReplaceAllString(text, "…")) }

// compareHeads wants its agent's prompt and its tools word for word.
func compareHeads(t *testing.T, was, is *model.Request) {
	prompt, _, _ := strings.Cut(was.SystemText(), "You are powered by the model named")
	if !strings.HasPrefix(steady(is.SystemText()), steady(prompt)) {
		t.Errorf("its prompt changed:\n%s", cmp.Diff(steady(was.SystemText()), steady(is.SystemText())))
	}
	hostsOwn := []string{"bash", "read", "edit", "write", "webfetch", "question"}
	for _, tool := range was.Tools {
		other := is.Tool(tool.Name)
		switch {
		case other == nil:
			t.Errorf("%s is gone", tool.Name)
		case slices.Contains(hostsOwn, tool.Name):
			if len(other.Description) >= len(tool.Description) {
				t.Errorf("the host's %s is not slimmed", tool.Name)
			}
		case tool.Name == "todowrite": // the host's, with the plugin's description
			if other.Description != tool.Description {
				t.Errorf("its description of todowrite became %q", other.Description)
			}
		default:
			a, _ := json.Marshal(tool)
			b, _ := json.Marshal(other)
			if diff := cmp.Diff(steady(string(a)), steady(string(b))); diff != "" {
				t.Errorf("its %s changed:\n%s", tool.Name, diff)
			}
		}
	}
}

func compareResults(t *testing.T, was, is map[string]string) {
	for _, id := range slices.Sorted(maps.Keys(was)) {
		if id == "read" { // Tare may shorten its line numbers
			wantIn(t, "the read", is[id], "line 900 holds")
		} else if !strings.HasPrefix(steady(is[id]), steady(was[id])) { // an id or a reminder to prune may follow
			t.Errorf("the result of %s differs:\n%.1500s", id, cmp.Diff(was[id], is[id]))
		}
	}
}
