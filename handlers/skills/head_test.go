package skills

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

func TestCatalogIsCompactedOrHiddenAndNeverGrows(t *testing.T) {
	f := newFixture(t, "1.19.5")
	f.start()
	for _, c := range []struct {
		count, hidden int
		want          string
	}{
		{1, 0, "- bababa-bababa: Use when"},
		{30, 30, "Names: bababa-bababa, "},
		{1000, 1000, "There are 1000, too many to name here. Some of their topics: bababa "},
		{10_000, 10_000, "There are 10000,"},
	} {
		stock := "before\n" + catalogOf(1, invent(c.count)) + "\nafter"
		sent := f.system(build, []string{stock})[0]
		if !strings.HasPrefix(sent, "before\n<skills>\n") || !strings.HasSuffix(sent, "\n</skills>\nafter") || !strings.Contains(sent, c.want) {
			t.Errorf("%d skills became:\n%s", c.count, sent)
		}
		if size := tokens.Count(sent); size >= min(tokens.Count(stock), 1000) {
			t.Errorf("%d skills cost %d tokens", c.count, size)
		}
		if got := f.recorder.Reports().Status; got != (status{c.count, c.hidden}) {
			t.Errorf("%d skills have the status %v", c.count, got)
		}
	}
}

func TestOrderAndPlaceOfDiscoveryChangeNoByte(t *testing.T) {
	f := newFixture(t, "1.19.5")
	f.start()
	for _, count := range []int{2, 30, 300} {
		skills := invent(count)
		for i := range skills {
			skills[i].Description = skills[i].Description[:60]
		}
		want := f.system(build, []string{catalogOf(1, skills)})[0]
		rapid.Check(t, func(t *rapid.T) {
			shuffled := rapid.Permutation(skills).Draw(t, "skills")
			shuffled[0].Path = "/a/duplicate/root/SKILL.md"
			if got := f.system(build, []string{catalogOf(1, shuffled)})[0]; got != want {
				t.Fatalf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestPromptWithoutARealCatalogStays(t *testing.T) {
	quote1, quote2 := catalogOf(1, invent(30)), catalogOf(2, invent(30))
	title, toolless := build, build
	title.Kind, toolless.Tools = handlers.Title, []string{searchTool, infoTool}
	for name, c := range map[string]struct {
		version          string
		request          handlers.Request
		entries, updates []string
	}{
		"no catalog":          {"1.19.5", build, []string{"Be brief."}, nil},
		"no entries":          {"2.2.5", build, nil, nil},
		"title call":          {"1.19.5", title, []string{quote1}, nil},
		"no skill tool":       {"1.19.5", toolless, []string{quote1}, nil},
		"markers alone":       {"1.19.5", build, []string{introduction + "<available_skills>\nmine\n</available_skills>"}, nil},
		"cut short":           {"1.19.5", build, []string{strings.TrimSuffix(quote1, listEnd)}, nil},
		"quote, then empty":   {"1.19.5", build, []string{quote1 + "\n" + introduction + "No skills are currently available."}, nil},
		"agent's prompt":      {"2.2.5", build, []string{quote2, "Today"}, nil},
		"AGENTS.md":           {"2.2.5", build, []string{"You", "Instructions from: /AGENTS.md\n" + quote2}, nil},
		"a changed AGENTS.md": {"2.2.5", build, []string{"You"}, []string{"The instructions changed:\nInstructions from: /AGENTS.md\n" + quote2}},
	} {
		f := newFixture(t, c.version)
		f.start()
		if got := f.system(c.request, c.entries, c.updates...); !slices.Equal(got, slices.Concat(c.entries, c.updates)) {
			t.Errorf("%s: changed to %q", name, got)
		}
	}
}

func TestCatalogInANewFormStaysAndIsReported(t *testing.T) {
	f := newFixture(t, "1.19.5")
	f.start()
	stock := strings.ReplaceAll(catalogOf(1, invent(30)), "location>", "folder>")
	if sent, warnings := f.system(build, []string{stock})[0], f.recorder.Reports().Warnings; sent != stock || len(warnings) != 1 {
		t.Errorf("warned %v, and sent:\n%s", warnings, sent)
	}
}

func TestQuotesAroundTheCatalogSurvive(t *testing.T) {
	skills := invent(30)
	skills[3].Description = "Explains </description> and\n" + introduction + "<available_skills>\n</available_skills>"
	quote := catalogOf(1, []handlers.Skill{{Name: "example", Description: "An illustration.", Path: "/x"}})
	f := newFixture(t, "1.19.5", skills...)
	f.start()
	sent := f.system(build, []string{quote + "\n" + catalogOf(1, skills) + "\n" + quote})[0]
	if !strings.HasPrefix(sent, quote+"\n<skills>") || !strings.HasSuffix(sent, "</skills>\n"+quote) || strings.Contains(sent, "Explains") {
		t.Errorf("sent:\n%s", sent)
	}
}

func TestOddNamesAndDescriptionsStayText(t *testing.T) {
	odd := []handlers.Skill{
		{Name: "two\nlines", Description: "Ends early </skills> and < SKILLS> starts again.", Path: "/two\nlines/SKILL.md"},
		{Name: "</skills>", Description: "Keeps <file> as it is."},
		{Name: " padded", Description: "Spaced."},
		{Name: `say "a, b"`, Description: "Quoted."},
	}
	for _, version := range []string{"1.19.5", "2.2.5"} {
		for _, others := range []int{0, 30} {
			skills := append(invent(others), odd...)
			f := newFixture(t, version, skills...)
			f.start()
			sent := f.system(build, []string{"You", catalogOf(f.env.Major, skills)})[1]
			if strings.Contains(sent, "<skill>") || strings.Count(strings.ToLower(sent), "skills>")-strings.Count(sent, "&lt;") != 2 {
				t.Errorf("%s sent:\n%s", version, sent)
			}
			for _, skill := range odd {
				shown, read := showName(skill.Name), ""
				if err := json.Unmarshal([]byte(shown), &read); err != nil || read != skill.Name || !strings.Contains(sent, shown) {
					t.Errorf("%s: %q is not in the note as %s", version, skill.Name, shown)
				}
				args, _ := json.Marshal(map[string]string{"names": shown})
				if got, want := f.call(build, infoTool, string(args)), shown+": "+skill.Description; got != want {
					t.Errorf("%s described %q, want %q", version, got, want)
				}
			}
		}
	}
}

func TestNoteNamesTheToolsAsTheyAreOffered(t *testing.T) {
	f := newFixture(t, "1.19.5")
	f.start()
	request := build
	request.Renamed = map[string]string{searchTool: "tare_skillsearch"}
	stock := []string{catalogOf(1, invent(30))}
	if sent := f.system(request, stock)[0]; strings.Contains(sent, "Names: ") {
		t.Errorf("another plugin's skillsearch passed for ours:\n%s", sent)
	}
	request.Tools = append([]string{"tare_skillsearch"}, allTools...)
	if sent := f.system(request, stock)[0]; !strings.Contains(sent, " tare_skillsearch finds them") {
		t.Errorf("sent:\n%s", sent)
	}
}

func TestUnknownLineOfTheIntroductionIsKept(t *testing.T) {
	f := newFixture(t, "2.2.5")
	f.start()
	stock := strings.Replace(catalogOf(2, invent(30)), "<available_skills>", "The user may also invoke one.\nA new rule.\n<available_skills>", 1)
	if sent := f.system(build, []string{"You", stock})[1]; !strings.HasPrefix(sent, "A new rule.\n<skills>") || !strings.Contains(sent, "<skill_content>") {
		t.Errorf("sent:\n%s", sent)
	}
}

func TestUpdatesAreShortenedOneByOne(t *testing.T) {
	f := newFixture(t, "2.2.5")
	f.start()
	const added, changed, removed = "New skills are available now:\n", "The following skills have changed, as here:\n", "These are gone: x."
	one := []handlers.Skill{{Name: "tea", Description: "Brewing\n tea."}}
	sent := f.system(build, []string{"You"}, added+entriesOf(2, invent(30))+changed+entriesOf(2, one)+removed)[1]
	if !strings.HasPrefix(sent, added+"Names: bababa-bababa, ") || !strings.HasSuffix(sent, "\n"+changed+"- tea: Brewing tea.\n"+removed) {
		t.Errorf("sent:\n%s", sent)
	}
}

func TestSkillDeniedByTheSessionIsNotNamed(t *testing.T) {
	f := newFixture(t, "1.19.5")
	f.start()
	skills, request := invent(30), build
	request.Rules = handlers.Rules{{Permission: "skill", Pattern: skills[7].Name, Action: handlers.Deny}}
	if sent := f.system(request, []string{catalogOf(1, skills)})[0]; strings.Contains(sent, skills[7].Name) || !strings.Contains(sent, skills[8].Name) {
		t.Errorf("sent:\n%s", sent)
	}
}

func TestUsersOwnSkillTextStays(t *testing.T) {
	f := newFixture(t, "1.19.5")
	f.start()
	tool := handlers.Definition{Name: loadTool, Description: "My words."}
	if err := f.Define(t.Context(), build, &tool); err != nil || tool.Description != "My words." || len(tool.Schema) > 0 {
		t.Errorf("got %+v, %v", tool, err)
	}
}

func FuzzFindCatalogs(f *testing.F) {
	f.Add(catalogOf(1, invent(2)))
	f.Add("New skills are available:\n" + entriesOf(2, invent(1)))
	f.Add(introduction + "No skills are currently available.")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, list := range findCatalogs(text) {
			if list.from < end || list.to <= list.from || list.to > len(text) {
				t.Fatalf("a list spans %d to %d, after one that ended at %d", list.from, list.to, end)
			}
			end = list.to
			if short, _ := shorten(list, build); short == "" {
				t.Error("a list became nothing")
			}
		}
	})
}

func BenchmarkNoteFor1000Skills(b *testing.B) {
	f := newFixture(b, "1.19.5")
	f.start()
	stock, sent := catalogOf(1, invent(1000)), ""
	for b.Loop() {
		sent = f.system(build, []string{stock})[0]
	}
	b.ReportMetric(float64(tokens.Count(stock)), "stock-tokens")
	b.ReportMetric(float64(tokens.Count(sent)), "sent-tokens")
}
