package system

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers/opencode/stock"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/seeds"
)

type object = map[string]any

// families has a model for each stock prompt. They are not the ids that were recorded.
var families = []string{
	"claude-opus-4-6", "gpt-4o", "gpt-5.4", "gpt-5.3-codex", "gpt-6-astra-mini", "gemini-2.5-flash", "kimi-k2.5", "muse-spark", "trinity-large", "qwen3-coder",
}

// firstRequests starts a session with each model, and returns their first requests.
func firstRequests(server *host.Server, models []string) map[string]*model.Request {
	requests := map[string]*model.Request{}
	for _, id := range models {
		requests[id] = server.Start(host.Prompt{Text: "hello", Model: id}).Wait().First()
	}
	return requests
}

// stockProject is the name of the project without Tare, which sits beside the one with it.
const stockProject = "project-without-tare"

// withoutTare returns the first requests of another project on the same server.
func withoutTare(t *testing.T, h *host.Host, server *host.Server, models []string) map[string]*model.Request {
	project := h.Project
	stock := server.Open(stockProject, func(o *host.Options) { o.Stock = true })
	if rules := readFile(project, "AGENTS.md"); rules != "" {
		host.WriteFiles(t, h.Project, map[string]string{"AGENTS.md": rules})
	}
	h.Project = project
	h.Configure(func(o *host.Options) { o.Stock = false })
	return firstRequests(stock, models)
}

func defaultPrompt(major int) string {
	const inOrder = "They run in order, and a failed edit stops later commands, so send edits with their tests."
	return strings.TrimSpace(strings.Replace(seeds.Default(seeds.PromptName(major, seeds.DefaultPrompt)), "${callOrder}", inOrder, 1))
}

func TestEveryStockTextIsSlimmed(t *testing.T) {
	t.Parallel()
	for _, version := range []host.Version{host.V1, host.V2, host.V1Old} {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			env := map[string]string{"OPENCODE_ENABLE_EXA": "1", "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": "45000"}
			for _, flag := range []string{"LSP_TOOL", "PLAN_MODE", "BACKGROUND_SUBAGENTS", "SCOUT"} {
				env["OPENCODE_EXPERIMENTAL_"+flag] = "1"
			}
			config := object{"permission": "allow", "experimental": object{"todo": true}}
			if version == host.V1 {
				config["tool_output"] = object{"max_lines": 777, "max_bytes": 33333}
			}
			h := host.New(t, host.Options{
				Version: version, Models: families, Env: env, Config: config,
				Tare: object{"skills": object{"enabled": false}, "prune": object{"enabled": false}},
				Files: map[string]string{
					"AGENTS.md": "Use tabs.\n", "unused.txt": "x\n", "old.txt": "line above the change\nunchanged line\nremoved line\n",
				},
			})
			models := families
			if version == host.V1Old { // its prompts are among those of the newer host, and its tools come in two sets
				models = []string{families[0], "gpt-5.4"}
			}
			server := h.Serve()
			before, after := withoutTare(t, h, server, models), firstRequests(server, models)
			for _, id := range models {
				comparePrompts(t, version.Major, before[id], after[id])
				compareTools(t, version.Major, before[id], after[id])
			}
			checkDisabledSkillsLeaveTheCatalog(t, after[families[0]])
			checkRuntimeValues(t, version, before[families[0]], after[families[0]])
			checkPatchExample(t, h, server)
			if version.Major == 2 {
				checkCodeMode(t, server, before[families[0]])
			}
		})
	}
}

func comparePrompts(t *testing.T, major int, before, after *model.Request) {
	t.Helper()
	// Some providers refuse a second system message.
	if len(after.System) > len(before.System) {
		t.Errorf("%s: %d system messages grew to %d", after.Model, len(before.System), len(after.System))
	}
	was, is := strings.ReplaceAll(before.SystemText(), stockProject, "project"), after.SystemText()
	rest, found := strings.CutPrefix(is[:stock.PromptEnd(is)], defaultPrompt(major))
	var wantRest string
	if _, section, has := strings.Cut(was, "# Delegation\n\n"); has {
		rule, _, _ := strings.Cut(section, "\n")
		wantRest = "# Delegation\n\n" + rule
	}
	if !found || strings.TrimSpace(rest) != wantRest {
		t.Errorf("%s: the prompt is\n%s", after.Model, is)
	}
	// From the skills on, nothing is ours but OpenCode 2's closing hint.
	from := map[int]string{1: "You are powered by the model named", 2: "Skills provide"}[major]
	tail := is[strings.Index(is, from):]
	if !strings.Contains(tail, "Use tabs.") || !strings.Contains(tail, "</env>") || !strings.Contains(was, tail) {
		t.Errorf("%s: the environment or the instructions changed:\n%s", after.Model, tail)
	}
}

var (
	placeholder = regexp.MustCompile(`\$\{\w+\}|\{\{\w+\}\}`)
	camelCase   = regexp.MustCompile(`\b[a-z]+[A-Z]\w+`)
)

func compareTools(t *testing.T, major int, before, after *model.Request) {
	t.Helper()
	if !slices.Equal(before.ToolNames(), after.ToolNames()) {
		t.Fatalf("%s: tools %v became %v", after.Model, before.ToolNames(), after.ToolNames())
	}
	if left := placeholder.Find(after.Body); left != nil {
		t.Errorf("%s: %s reached the model", after.Model, left)
	}
	for _, tool := range after.Tools {
		was := before.Tool(tool.Name)
		own, listed := stock.CutListing(tool.Description)
		if _, want := stock.CutListing(was.Description); listed != want {
			t.Errorf("%s: its list became %q", tool.Name, listed)
		}
		pieces := placeholder.Split(strings.TrimSpace(seeds.Default(seeds.ToolName(major, tool.Name))), -1)
		for i := range pieces {
			pieces[i] = regexp.QuoteMeta(pieces[i])
		}
		if !regexp.MustCompile(`^` + strings.Join(pieces, ".+") + `\s*$`).MatchString(own) {
			t.Errorf("%s: %s is described as\n%s", after.Model, tool.Name, own)
		}
		for _, name := range camelCase.FindAllString(own, -1) {
			if name != "allSettled" && !strings.Contains(string(tool.Schema), `"`+name+`"`) {
				t.Errorf("%s names %s, which it does not take", tool.Name, name)
			}
		}
		if diff := cmp.Diff(shape(t, was.Schema), shape(t, tool.Schema)); diff != "" {
			t.Errorf("%s: the parameters changed:\n%s", tool.Name, diff)
		}
		if len(was.Schema) > 200 && len(tool.Schema) >= len(was.Schema) {
			t.Errorf("%s: the schema is no shorter: %s", tool.Name, tool.Schema)
		}
	}
}

// shape returns a schema without its prose and its bounds of 2^53.
func shape(t *testing.T, schema json.RawMessage) (value any) {
	t.Helper()
	if err := json.Unmarshal(schema, &value); err != nil {
		t.Fatal(err)
	}
	var strip func(any)
	strip = func(value any) {
		list, _ := value.([]any)
		node, _ := value.(object)
		for key, inner := range node {
			_, isText := inner.(string)
			if key == "$schema" || key == "description" && isText || inner == float64(1<<53-1) || inner == float64(1-1<<53) {
				delete(node, key)
			}
			list = append(list, inner)
		}
		for _, inner := range list {
			strip(inner)
		}
	}
	strip(value)
	return value
}

func checkDisabledSkillsLeaveTheCatalog(t *testing.T, request *model.Request) {
	t.Helper()
	system, body := request.SystemText(), string(request.Body)
	hasCatalog := strings.Contains(system, "<available_skills>") && strings.Contains(system, "<description>")
	if !hasCatalog || strings.Contains(body, "skillsearch") || strings.Contains(body, "skillinfo") {
		t.Errorf("with skills disabled, the tools are %v and the prompt is:\n%s", request.ToolNames(), system)
	}
}

func checkRuntimeValues(t *testing.T, version host.Version, before, after *model.Request) {
	t.Helper()
	shell := map[int]string{1: "bash", 2: "shell"}[version.Major]
	for _, name := range []string{shell, "websearch"} {
		was, is := before.Tool(name), after.Tool(name)
		values := stock.Values(was.Description + string(was.Schema))
		if len(values) == 0 {
			t.Errorf("no run-time value was found in %s", name)
		}
		for key, value := range values {
			if !strings.Contains(is.Description+string(is.Schema), value) {
				t.Errorf("%s lost its %s, %s", name, key, value)
			}
		}
	}
	if tool := after.Tool(shell); version == host.V1 &&
		(!strings.Contains(tool.Description, "777 lines or 33333 bytes") || !strings.Contains(string(tool.Schema), "45000")) {
		t.Errorf("the user's limits are not in %+v", tool)
	}
}

// checkPatchExample has the model copy the example out of the text that it is sent.
func checkPatchExample(t *testing.T, h *host.Host, server *host.Server) {
	t.Helper()
	name := map[int]string{1: "apply_patch", 2: "patch"}[h.Version.Major]
	copyExample := model.Func(func(r *model.Request) model.Step {
		example := regexp.MustCompile(`(?s)\*\*\* Begin Patch.*\*\*\* End Patch`).FindString(r.Tool(name).Description)
		return model.Do(model.Tool(name, model.Args{"patchText": example}))
	})
	turn := server.Start(host.Prompt{Text: "patch", Model: "gpt-5.4"}, copyExample).Wait()
	for file, want := range map[string]string{
		"new.txt": "every line starts with a plus\n", "renamed.txt": "line above the change\nunchanged line\nadded line\n", "old.txt": "", "unused.txt": "",
	} {
		if got := readFile(h.Project, file); got != want {
			t.Errorf("%s holds %q after: %s", file, got, turn.Last().NewestResults()[0].Text)
		}
	}
	if !turn.Last().Extends(turn.First()) {
		t.Error("the second step does not start with the first, so it misses the cache")
	}
}

// checkCodeMode follows the slim catalog's own advice for each tool of the stock one.
func checkCodeMode(t *testing.T, server *host.Server, before *model.Request) {
	t.Helper()
	var names []string
	var calls []model.Call
	for _, match := range regexp.MustCompile(`- tools\.opencode\.(\w+)\(`).FindAllStringSubmatch(before.SystemText(), -1) {
		names = append(names, match[1])
		calls = append(calls, model.Tool("execute", model.Args{"code": `return search({query: "` + match[1] + `"})`}))
	}
	rename := model.Tool("execute", model.Args{"code": `return await tools.opencode.session_rename({title: "Renamed"})`})
	turn := server.Run("", "look around", model.Do(calls...), model.Do(rename))
	system := turn.First().SystemText()
	if len(names) == 0 || strings.Contains(system, "Promise<") || strings.Count(system, "session_move") != 1 {
		t.Errorf("the catalog of %v is not cut down:\n%s", names, system)
	}
	for i, name := range names {
		if found := turn.Main[1].NewestResults()[i].Text; !strings.Contains(system, "tools.opencode."+name) || !strings.Contains(found, "tools.opencode."+name+"(") {
			t.Errorf("%s is not listed, or its signature is not in %s", name, found)
		}
	}
	if !slices.ContainsFunc(server.Sessions(), func(s host.Session) bool { return s.Title == "Renamed" }) {
		t.Errorf("the call failed: %s", turn.Last().NewestResults()[0].Text)
	}
}
