package skills

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

var drinks = []handlers.Skill{
	{Name: "tea", Description: "Brewing\nleaves."},
	{Name: "coffee", Description: "Brewing beans."},
	{Name: "cocoa, hot"},
	{Name: "toffee", Description: "Boiling sugar.", Manual: true},
	{Name: "mcp-kettle", Description: "A server."},
}

func denying(permission, pattern string) handlers.Request {
	request := build
	request.Rules = handlers.Rules{{Permission: permission, Pattern: pattern, Action: handlers.Deny}}
	return request
}

func TestTools(t *testing.T) {
	f := newFixture(t, "2.2.5", drinks...)
	f.start()
	f.env.Topics.Set("mcp-kettle", func(rules handlers.Rules) []string {
		if rules.Hide("kettle_descale") {
			return nil
		}
		return []string{"descale: remove limescale"}
	})
	renamed, otherLoader := build, build
	renamed.Renamed, otherLoader.Foreign = map[string]string{searchTool: "tare_skillsearch"}, []string{loadTool}
	const noMatch, noQuery = "No skill matches.", `error: Give "query"`
	for _, c := range []struct {
		request          handlers.Request
		tool, args, want string
	}{
		{build, searchTool, `{"query":"brew"}`, "coffee\ntea"},
		{build, searchTool, `{"query":["brew","-beans"]}`, "tea"},
		{build, searchTool, `{"query":"[\"leaves\", \"sugar\"]"}`, "tea"},
		{build, searchTool, `{"query":"cocoa"}`, `"cocoa, hot"`},
		{build, searchTool, `{"query":"limescale"}`, "mcp-kettle"},
		{denying("kettle_*", "*"), searchTool, `{"query":"limescale"}`, noMatch + "…"},
		{denying("skill", "cof*"), searchTool, `{"query":"*"}`, `"cocoa, hot"` + "\nmcp-kettle\ntea"},
		{denying("skill", "*"), searchTool, `{"query":"*"}`, "This agent has no skills."},
		{build, searchTool, `{"query":" "}`, noQuery + "…"},
		{build, searchTool, `{"query":7}`, noQuery + "…"},
		{build, searchTool, `null`, noQuery + "…"},
		{build, searchTool, `{"query":"` + strings.Repeat("a", maxArgument) + `"}`, `error: "query" is longer than the limit…`},
		{build, infoTool, `{"names":"tea, coffee"}`, "tea: Brewing leaves.\ncoffee: Brewing beans."},
		{build, infoTool, `{"names":["cocoa, hot","toffee"]}`, `"cocoa, hot": (no description)` + "\ntoffee: Boiling sugar."},
		{build, infoTool, `{"names":"tea, \"cocoa, hot\""}`, "tea: Brewing leaves.\n" + `"cocoa, hot": (no description)`},
		{renamed, searchTool, `{}`, `error: Give "query" as a string, and not empty. tare_skillsearch with…`},
		{otherLoader, searchTool, `{"query":"leaves"}`, "tea\n(The skill tool may have more skills…"},
		{otherLoader, infoTool, `{"names":"ropes"}`, `No skill that is described here is named "ropes"…`},
		{build, infoTool, `{"names":["cofee"]}`, `No skill is named "cofee". Nearest: coffee`},
		{denying("skill", "coffee"), infoTool, `{"names":["coffee"]}`, `No skill is named "coffee". Search by topic, or go on without one.`},
	} {
		got := f.call(c.request, c.tool, c.args)
		if start, open := strings.CutSuffix(c.want, "…"); got != c.want && (!open || !strings.HasPrefix(got, start)) {
			t.Errorf("%s %.60s: got %q, want %q", c.tool, c.args, got, c.want)
		}
	}
}

func TestResultsFitWhatTheHostPassesOn(t *testing.T) {
	f := newFixture(t, "1.19.5", invent(4000)...)
	f.start()
	if ranked := f.call(build, searchTool, `{"query":"code"}`); strings.Count(ranked, "\n") != maxRanked-1 {
		t.Errorf("a ranked search gave:\n%s", ranked)
	}
	if listed := f.call(build, searchTool, `{"query":"*"}`); len(listed) > 50_000 || !strings.HasSuffix(listed, "\n(2500 more: narrow the query)") {
		t.Errorf("a listing of %d bytes ends in %q", len(listed), listed[len(listed)-50:])
	}
}

func TestALargeCollectionIsListedBeforeItsFirstSearch(t *testing.T) {
	for count, wantEarly := range map[int]int{30: 0, 1000: 1} {
		f, listings := newFixture(t, "1.19.5", invent(count)...), 0
		f.services["skills"] = func(json.RawMessage) (any, error) { listings++; return f.skills, nil }
		f.start()
		f.system(build, []string{catalogOf(1, f.skills)})
		f.recorder.Wait()
		early := listings
		if got := f.call(build, searchTool, `{"query":"bababa-bababa"}`); early != wantEarly || listings != 1 || !strings.HasPrefix(got, "bababa-bababa") {
			t.Errorf("%d skills were listed %d times before the search and %d in all, which found %.40q", count, early, listings, got)
		}
	}
}

func TestToolsStayWithinTheirTokenBudget(t *testing.T) {
	f := newFixture(t, "1.19.5")
	f.start()
	wire, err := json.Marshal(f.Tools)
	if size := tokens.Count(string(wire)); err != nil || size > 90 {
		t.Errorf("%d tokens, %v: %s", size, err, wire)
	}
}

func TestGuardRefusesOnlyWhatItIsSureOf(t *testing.T) {
	f := newFixture(t, "1.19.5", drinks...)
	f.start()
	guard := func(name string) error {
		return f.Guards[loadTool](t.Context(), handlers.Invocation{Request: build, Args: fmt.Appendf(nil, `{"name":%q}`, name)})
	}
	if guard("mate") == nil {
		t.Error("an unknown skill passed")
	}
	f.skills = append(slices.Clone(drinks), handlers.Skill{Name: "mate"})
	if err := guard("mate"); err != nil {
		t.Errorf("a skill added since the last listing: %v", err)
	}
	f.services["skills"] = func(json.RawMessage) (any, error) { return nil, errors.New("busy") }
	if err := guard("rooibos"); err != nil {
		t.Errorf("with no list from the host: %v", err)
	}
}

func TestFilterTouchesOnlyTheHostsOwnWords(t *testing.T) {
	f := newFixture(t, "2.2.5", handlers.Skill{Name: "tea", Path: "/global/tea/SKILL.md"})
	write(t, "---\ndescription: Leaves.\n---\nCosts $1.", f.env.Directory, "team", "tea", skillFile)
	f.start("team")
	filter := func(name, output string, failed bool) string {
		call := handlers.Invocation{Request: build, Args: fmt.Appendf(nil, `{"id":%q}`, name), Failed: failed}
		text, err := f.Filters[loadTool](t.Context(), call, output)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	const global = "<skill_content name=\"tea\">\nBoil.\nBase directory for this skill: /global/tea\n<skill_files>\n</skill_files>\n</skill_content>"
	got := filter("tea", "[Before]\n"+global+"\n[After]", false)
	if !strings.HasPrefix(got, "[Before]\n<skill_content") || !strings.HasSuffix(got, "</skill_content>\n[After]") || !strings.Contains(got, "Costs $1.") {
		t.Errorf("the project's skill came as:\n%s", got)
	}
	if got := filter("tee", "[Before]\n"+hostFailure+"tee\n[After]", true); !strings.HasPrefix(got, "[Before]\nNo skill") || !strings.HasSuffix(got, "Nearest: tea\n[After]") {
		t.Errorf("a wrong name got %q", got)
	}
	for _, c := range []struct {
		name, output string
		failed       bool
	}{{"tea", "A plugin's own tea.", false}, {"ropes", "Its ropes are frayed.", true}, {"tea", hostFailure + "tea", true}} {
		if got := filter(c.name, c.output, c.failed); got != c.output {
			t.Errorf("%q became %q", c.output, got)
		}
	}
}

func TestTheResultSaysWhichRivalTheHostLoaded(t *testing.T) {
	for _, version := range []string{"1.15.13", "1.19.5"} {
		f := newFixture(t, version)
		path := write(t, "---\nname: tea\ndescription: Leaves.\n---\nSteep.", f.env.Directory, "l'équipe #1", "tea", skillFile)
		f.skills = []handlers.Skill{{Name: "tea", Path: path}}
		f.start("l'équipe #1")
		base := (&feature{env: f.env}).baseOf
		for loaded, want := range map[string]string{path: "Boil.", filepath.Join(f.env.Home, "tea", skillFile): "Steep."} {
			output := "<skill_content name=\"tea\">\nBoil.\nBase directory for this skill: " + base(loaded) + "\n<skill_files>\n</skill_files>\n</skill_content>"
			call := handlers.Invocation{Request: build, Args: []byte(`{"name":"tea"}`)}
			if got, err := f.Filters[loadTool](t.Context(), call, output); err != nil || !strings.Contains(got, want) {
				t.Errorf("%s loaded %s, and the result lacks %q: %v\n%s", version, loaded, want, err, got)
			}
		}
	}
}

func TestEveryArgumentHasOnePlainType(t *testing.T) {
	t.Setenv(polyfillVariable, "on")
	f := newFixture(t, "1.19.5")
	f.start()
	for _, tool := range f.Tools {
		var schema struct {
			Properties map[string]struct{ Type string }
		}
		if err := json.Unmarshal(tool.Schema, &schema); err != nil || len(schema.Properties) == 0 {
			t.Errorf("%s: %v in %s", tool.Name, err, tool.Schema)
		}
		for name, property := range schema.Properties {
			if property.Type == "" {
				t.Errorf("%s.%s has no type", tool.Name, name)
			}
		}
	}
}

func TestPolyfillIsChosenByVersionOrVariable(t *testing.T) {
	for _, c := range []struct {
		version, variable string
		want, warns       bool
	}{
		{"1.0.180", "", true, false},
		{"1.0.180", "off", false, false},
		{"1.15.13", "", false, false},
		{"1-unknown", "", false, false},
		{"2.2.5", " ON ", true, false},
		{"1.19.5", "maybe", false, true},
	} {
		t.Setenv(polyfillVariable, c.variable)
		f := newFixture(t, c.version)
		f.start()
		got := slices.ContainsFunc(f.Tools, func(tool handlers.Tool) bool { return tool.Name == loadTool })
		if warnings := f.recorder.Reports().Warnings; got != c.want || (len(warnings) > 0) != c.warns {
			t.Errorf("%+v: polyfill %v, warnings %v", c, got, warnings)
		}
	}
}

func TestPolyfillServesAHostWithoutSkillsAndAsksFirst(t *testing.T) {
	f := newFixture(t, "1.0.180")
	f.services["skills"] = func(json.RawMessage) (any, error) { return nil, errors.New("no such route") }
	write(t, "---\nname: tea\n---\nSteep.", f.env.Directory, ".opencode", "skills", "tea", skillFile)
	f.start()
	var refusal error
	f.services["permit"] = func(json.RawMessage) (any, error) { return nil, refusal }
	if got := f.call(build, loadTool, `{"name":"tea"}`); !strings.Contains(got, "\nSteep.\n") {
		t.Errorf("loaded %q", got)
	}
	refusal = errors.New("rejected")
	if got := f.call(build, loadTool, `{"name":"tea"}`); got != "error: rejected" {
		t.Errorf("after a refusal: %q", got)
	}
}

// thousands starts the feature with 1,000 skills, ten of which are servers of 100 tools.
func thousands(b *testing.B) (*fixture, string) {
	skills := invent(2000)
	f := newFixture(b, "1.19.5", skills[:1000]...)
	for server := range 10 {
		var tools []string
		for _, tool := range skills[1000+100*server:][:100] {
			tools = append(tools, tool.Name+": "+tool.Description)
		}
		f.env.Topics.Set(skills[server].Name, func(handlers.Rules) []string { return tools })
	}
	f.start()
	return f, fmt.Sprintf(`{"query":"how do I %s with a typo in serconbaa -deployre"}`, skills[500].Description[:110])
}

func BenchmarkSearch1000SkillsAnd1000Tools(b *testing.B) {
	f, args := thousands(b)
	request := denying("skill", "secret-*")
	request.Rules = slices.Repeat(request.Rules, 30)
	f.call(request, searchTool, args)
	for b.Loop() {
		f.call(request, searchTool, args)
	}
}

// A session's first search follows its first request, during which the index is built.
func BenchmarkFirstSearch1000SkillsAnd1000Tools(b *testing.B) {
	f, args := thousands(b)
	stock := []string{catalogOf(1, f.skills)}
	for b.Loop() {
		b.StopTimer()
		f.start()
		f.system(build, stock)
		f.recorder.Wait()
		b.StartTimer()
		f.call(build, searchTool, args)
	}
}

// After a restart of the binary, a search may have to list the skills and build the index itself.
func BenchmarkUnpreparedSearch1000SkillsAnd1000Tools(b *testing.B) {
	f, args := thousands(b)
	for b.Loop() {
		f.start()
		f.call(build, searchTool, args)
	}
}
