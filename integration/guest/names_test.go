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

func TestAPluginKeepsItsToolsAndTaresGiveWay(t *testing.T) {
	t.Parallel()
	for _, version := range []host.Version{host.V1, host.V2, host.V1Old} {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			h := host.New(t, host.Options{Version: version, Stock: true, Env: map[string]string{"TARE_BINARY": host.Binary(t)}})
			server := h.Serve()
			glob := server.Run("", "hello").First().Tool("glob")
			copied, _ := json.Marshal(object{"description": glob.Description, "schema": glob.Schema})
			squatter := strings.Replace(pluginSource(t, "squatter.js"), "GLOB", string(copied), 1)
			for name, options := range bothOrders(version, squatter) {
				t.Run(name, func(t *testing.T) {
					options.Tare = object{"prune": object{"timing": "immediate", "subagents": false}, "mcp": object{"ignorePlugins": "all"}, "tools": object{"grep": "The user's words for the host's grep."}}
					options.Config = slimShop
					project := server.Open(name, func(current *host.Options) { *current = options })
					files := manySkills()
					files["shop.js"] = pluginSource(t, "shop.js")
					host.WriteFiles(t, h.Project, files)
					if version.Major == 1 {
						checkFirstStart(t, h, project, name == "after Tare")
						project.Restart()
					}
					turn := playWithSquatter(h, project)
					checkSquattersTools(t, turn, glob)
					checkTaresTools(t, turn)
				})
			}
			if version == host.V1 {
				t.Run("a script in the tools folder", func(t *testing.T) { checkUsersOwnTool(t, h, server) })
			}
		})
	}
}

// checkUsersOwnTool needs no second start, since the file's name shows the clash.
func checkUsersOwnTool(t *testing.T, h *host.Host, server *host.Server) {
	files := map[string]string{".opencode/tools/recall.js": `export default { description: "My notes.", args: {}, execute: async () => "a note" }`}
	project := server.Open("own", func(current *host.Options) { *current = host.Options{Version: h.Version, Files: files} })
	host.WriteFiles(t, h.Project, files)
	turn := project.Run("", "go", model.Do(withID("note", model.Tool("recall", nil))))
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
	wantIn(t, "the log", h.Log(), "the same name as Tare's", "Restart OpenCode")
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
