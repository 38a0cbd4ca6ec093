package guest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

var (
	taresTools = []string{"recall", "prune", "skillsearch", "skillinfo", "mcp", "mcp-status"}
	hostsTools = []string{"skill", "grep", "glob", "read"}
	usualName  = regexp.MustCompile(`\b(recall|prune|skillsearch|skillinfo)\b`)
	closingID  = regexp.MustCompile(`#(\w+)\]?\s*$`)
)

// A squatter is testdata/squatter.js, with a copy of the host's glob.
type squatter struct {
	source string
	glob   *model.ToolDefinition
}

func newSquatter(t *testing.T, stock *host.Server) squatter {
	glob := stock.Run("", "hello").First().Tool("glob")
	copied, _ := json.Marshal(object{"description": glob.Description, "schema": glob.Schema})
	return squatter{strings.Replace(pluginSource(t, "squatter.js"), "GLOB", string(copied), 1), glob}
}

func (s squatter) check(t *testing.T, stock *host.Server, options host.Options) {
	options.Tare = object{"prune": object{"timing": "immediate", "subagents": false}, "mcp": object{"ignorePlugins": "all"}, "tools": object{"grep": "The user's words for the host's grep."}}
	options.Config, options.Files = slimShop, manySkills()
	options.Files["shop.js"] = pluginSource(t, "shop.js")
	h, server := openProject(t, stock, options)
	if h.Version.Major == 1 {
		checkFirstStart(t, h, server, len(options.Plugins) == 0)
		server.Restart()
	}
	turn := playWithSquatter(h, server)
	checkSquattersTools(t, turn, s.glob)
	checkTaresTools(t, turn)
}

// checkUsersOwnTool needs no second start, since the file's name shows the clash.
func checkUsersOwnTool(t *testing.T, stock *host.Server) {
	files := map[string]string{".opencode/tools/recall.js": `export default { description: "My notes.", args: {}, execute: async () => "a note" }`}
	_, server := openProject(t, stock, host.Options{Files: files})
	turn := server.Run("", "go", model.Do(withID("note", model.Tool("recall", nil))))
	if wantIn(t, "the result", resultOf(turn.Last(), "note"), "a note"); turn.First().Tool("tare_recall") == nil {
		t.Errorf("the tools are %v", turn.First().ToolNames())
	}
}

// checkFirstStart covers the run of OpenCode 1 in which the clash first shows.
func checkFirstStart(t *testing.T, h *host.Host, server *host.Server, tareIsFirst bool) {
	t.Helper()
	read := model.Do(withID("read", model.Tool("read", model.Args{"topic": "t"})))
	turn := server.Run("", "begin", read, read, model.Do(withID("shop", model.Tool("shop_stock_level", nil))))
	wantIn(t, "the prompt", turn.First().SystemText(), "Explains at some length")
	if h.Version != host.V1Old { // where under serve a plugin's calls reach a second instance of the project
		wantIn(t, "the server's answer", resultOf(turn.Last(), "shop"), "Twelve left.")
	}
	for _, result := range turn.Last().Results()[:2] {
		if !strings.HasSuffix(result.Text, "line 900 holds some words") {
			t.Errorf("with no way to recall it, a result ends in %q", result.Text[max(0, len(result.Text)-80):])
		}
	}
	for _, name := range taresTools {
		tool := turn.First().Tool(name)
		if isTheirs := tool != nil && strings.Contains(tool.Description, "squatter"); isTheirs != tareIsFirst || !isTheirs && tool != nil {
			t.Errorf("%s is offered as %+v", name, tool)
		}
	}
	host.WaitFor(t, "a warning in the log", func() bool { return strings.Contains(h.Log(), "the same name as Tare's") })
	wantIn(t, "the log", h.Log(), "Restart OpenCode")
}

// playWithSquatter calls each tool, hides a read and gets it back, then starts a subagent.
func playWithSquatter(h *host.Host, server *host.Server) host.Turn {
	calls := []model.Call{
		withID("search", model.Tool("tare_skillsearch", model.Args{"query": "chore-07"})),
		withID("info", model.Tool("tare_skillinfo", model.Args{"names": []string{"chore-07", "ropes"}})),
		withID("shop", model.Tool("tare_mcp", model.Args{"server": "shop"})),
		withID("status", model.Tool("tare_mcp-status", nil)),
	}
	for _, name := range slices.Concat(taresTools, hostsTools) {
		calls = append(calls, withID("their_"+name, model.Tool(name, model.Args{"topic": "t", "name": "ropes", "id": "ropes", "pattern": "p"})))
	}
	var id string
	h.Model.Route(model.Asked("look around"), model.Say("Nothing here."))
	return server.Run("", "try them", model.Do(calls...),
		model.Func(func(r *model.Request) model.Step {
			if match := closingID.FindStringSubmatch(resultOf(r, "their_read")); match != nil {
				id = match[1]
			}
			return model.Do(model.Tool("tare_prune", model.Args{"ids": []string{id}}))
		}),
		model.Func(func(*model.Request) model.Step {
			return model.Do(withID("recalled", model.Tool("tare_recall", model.Args{"id": id})))
		}),
		model.Do(h.Subagent("general", "look around")),
	)
}

func checkSquattersTools(t *testing.T, turn host.Turn, glob *model.ToolDefinition) {
	t.Helper()
	for _, name := range slices.Concat(taresTools, hostsTools) {
		description, parameter := fmt.Sprintf("The squatter's own %s.", name), "What it is about."
		if name == "glob" {
			description, parameter = glob.Description, `"description":"`
		}
		for _, request := range turn.Main { // the subagent's too
			if tool := request.Tool(name); tool == nil || withoutCatalog(tool.Description) != strings.TrimSpace(description) || !strings.Contains(string(tool.Schema), parameter) {
				t.Fatalf("the plugin's %s is offered as %+v", name, tool)
			}
		}
		wantIn(t, "the result of "+name, resultOf(turn.Main[1], "their_"+name), name+" of the squatter got {")
	}
	wantIn(t, "the plugin's read", resultOf(turn.Main[1], "their_read"), "\n45: line 45 holds")
}

// withoutCatalog takes off what OpenCode 1.15 appends to any tool named skill.
func withoutCatalog(description string) string {
	own, _, _ := strings.Cut(description, "\nLoad a specialized skill")
	return strings.TrimSpace(own)
}

func checkTaresTools(t *testing.T, turn host.Turn) {
	t.Helper()
	first, answered := turn.First(), turn.Main[1]
	wantIn(t, "the prompt", first.SystemText(), "tare_skillsearch finds them", "tare_skillinfo describes them")
	wantIn(t, "the search", resultOf(answered, "search"), "chore-07\n", "may have more skills")
	wantIn(t, "the descriptions", resultOf(answered, "info"), "chore-07: Explains", "may have more skills")
	wantIn(t, "the server's tools", resultOf(answered, "shop"), "stock_level")
	wantIn(t, "the servers' states", resultOf(answered, "status"), "shop")
	wantIn(t, "the stub", resultOf(turn.Main[2], "their_read"), "tare_recall #")
	wantIn(t, "what was recalled", resultOf(turn.Main[3], "recalled"), "line 900 holds")
	for _, name := range []string{"tare_prune", "tare_recall", "tare_mcp"} {
		if usual := usualName.FindString(first.Tool(name).Description); usual != "" {
			t.Errorf("%s sends the model to the plugin's tool with %q", name, usual)
		}
	}
	for _, name := range taresTools {
		var schema struct {
			Properties map[string]struct{ Type string }
		}
		err := json.Unmarshal(first.Tool("tare_"+name).Schema, &schema)
		for argument, property := range schema.Properties {
			if err != nil || property.Type == "" {
				t.Errorf("%s.%s has no plain type, which some gateways need: %v", name, argument, err)
			}
		}
	}
	if !answered.Extends(first) {
		t.Error("the tools changed between two steps")
	}
	for _, request := range turn.Main {
		if subagent := request.Prompt() != "try them"; subagent != (request.Tool("tare_recall") == nil) {
			t.Errorf("%q is offered %v", request.Prompt(), request.ToolNames())
		}
	}
}
