package stock

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers"
)

// pretend makes the captures the only recorded hosts, until the test ends.
func pretend(t testing.TB, captures ...Capture) {
	t.Helper()
	var all []record
	if err := json.Unmarshal(Fingerprints(captures), &all); err != nil {
		t.Fatal(err)
	}
	recorded := records
	records = func() []record { return all }
	t.Cleanup(func() { records = recorded })
}

const (
	prompt = "You help. You are brief.\n\n# Rules\n1. Read first.\n2. Test last.\n3. Keep the exceeds 10 lines or 20 bytes rule.\n"
	env    = "You are powered by the model named m.\nAbout here:\n<env>\n</env>"
	schema = `{"$schema":"s","type":"object","properties":{` +
		`"z":{"minimum":-9007199254740991,"type":"integer","maximum":9007199254740991,"description":"Long z"},` +
		`"description":{"type":"string","description":"Long d"},` +
		`"list":{"type":"array","items":{"properties":{"e":{"enum":["b","a"],"minimum":0,"description":"Long e"}}}}},"required":["z"]}`
)

func sampleHost(version string) Capture {
	return Capture{
		Version: version, Major: 1, Title: "Name it.", Prompts: map[string]string{"m": prompt + env},
		Tools: map[string]handlers.Definition{
			"run":  {Name: "run", Description: "Runs. Waits. Returns.\nAvailable subagents:\n- a: b", Schema: json.RawMessage(schema)},
			"look": {Name: "look", Description: "Looks."},
		},
	}
}

func TestOnlyKnownSentencesAreReplaced(t *testing.T) {
	pretend(t, sampleHost("1.0.0"))
	changed := func(from, to string) string { return strings.Replace(prompt, from, to, 1) }
	for name, c := range map[string]struct{ text, want string }{
		"unchanged":             {prompt, "SLIM\n"},
		"other run-time values": {changed("10 lines or 20", "7 lines or 123456"), "SLIM\n"},
		"text around it":        {"Ünï  \n" + prompt + "\n  after ", "Ünï  \nSLIM\n\n  after "},
		"a quotation before":    {"You help.\n# Rules\nMine.\n" + prompt, "You help.\n# Rules\nMine.\nSLIM\n"},
		"a second copy":         {prompt + prompt, "SLIM\n" + prompt},
		"a renumbered list":     {changed("2. Test", "2. New rule.\n   More.\n3. Test"), "SLIM\n2. New rule.\n   More.\n"},
		"a sentence gone":       {changed(" You are brief.", ""), "SLIM\n"},
		"a shared phrase":       {"You help. You are a pirate.\n# Rules\n1. Read first.", ""},
		"nothing":               {"", ""},
	} {
		got := ""
		if match, found := Find(1, Prompt, c.text); found {
			got = match.Replace("SLIM")
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if _, found := Find(2, Prompt, prompt); found {
		t.Error("one major's prompt was taken for the other's")
	}
	if !IsExactly(1, Prompt, prompt) || IsExactly(1, Prompt, prompt+"More.") || IsExactly(1, Prompt, changed("You help. ", "")) {
		t.Error("IsExactly overlooks a difference")
	}
}

func TestInsertedLinesAlwaysSurviveInOrder(t *testing.T) {
	pretend(t, sampleHost("1.0.0"))
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		lines := strings.Split(prompt, "\n")
		for i := range random.IntN(6) {
			lines = slices.Insert(lines, random.IntN(len(lines)+1), fmt.Sprintf("Foreign %d. Keep it.", i))
		}
		text := strings.Join(lines, "\n")
		match, found := Find(1, Prompt, text)
		want := slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "Foreign") })
		if !found || !slices.Equal(linesOf(match.Replace("")), want) {
			t.Fatalf("%q was not cut to %q", text, want)
		}
	}
}

func TestAPassingQuotationDoesNotEndThePrompt(t *testing.T) {
	quoted := "You are powered by the model named X.\n# Your Model\nis fine.\n"
	if PromptEnd(quoted) != -1 || PromptEnd(quoted+env) != len(quoted) {
		t.Errorf("got %d and %d", PromptEnd(quoted), PromptEnd(quoted+env))
	}
}

func TestSlimSchemaTouchesOnlyStockProse(t *testing.T) {
	pretend(t, sampleHost("1.0.0"))
	tool := handlers.Definition{Name: "run", Schema: json.RawMessage(strings.Replace(schema, "Long d", "A plugin's", 1))}
	got := SlimSchema(1, tool, map[string]string{"list.e": `<"é">`, "description": "unused"})
	want := `{"type":"object","properties":{"z":{"type":"integer"},"description":{"type":"string","description":"A plugin's"},` +
		`"list":{"type":"array","items":{"properties":{"e":{"enum":["b","a"],"minimum":0,"description":"<\"é\">"}}}}},"required":["z"]}`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
	if !Fits(1, tool) || Fits(1, handlers.Definition{Name: "run", Schema: json.RawMessage(strings.Replace(schema, `"e"`, `"f"`, 1))}) {
		t.Error("Fits does not follow the parameters' names")
	}
}

func TestCompareNamesEachKindOfDrift(t *testing.T) {
	old := sampleHost("1.9.0")
	old.Tools["ancient"] = handlers.Definition{Description: "Dropped long ago."}
	pretend(t, old, sampleHost("1.10.0"))
	if drifts := Compare(sampleHost("1.11.0")); len(drifts) > 0 {
		t.Errorf("an unchanged host has drifted: %v", drifts)
	}

	newer := sampleHost("1.11.0")
	newer.Title = "Something else."
	newer.Prompts["m"] = strings.Replace(prompt, "Test last", "Test often", 1) + env
	newer.Tools["run"] = handlers.Definition{Description: "Runs. Waits. Returns.", Schema: json.RawMessage(strings.Replace(schema, `"z"`, `"y"`, 1))}
	newer.Tools["fly"] = handlers.Definition{Description: "Flies."}
	delete(newer.Tools, "look")
	var got []string
	for _, drift := range Compare(newer) {
		got = append(got, fmt.Sprintf("%s: %.4s +%q -%q", drift.Subject, drift.Summary, drift.Added, drift.Removed))
	}
	want := []string{
		`title: not  +["Something else."] -[]`,
		`prompt m: rewo +["2. Test often."] -[]`,
		`tool fly: new; +["Flies."] -[]`,
		`tool run: has  +["y"] -["z"]`,
		`tool look: gone +[] -[]`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzFind(f *testing.F) {
	pretend(f, sampleHost("1.0.0"))
	for _, seed := range []string{"", "- ", "1. . ", "a\r\n\x00\xff. b", prompt} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, before string) {
		match, found := Find(1, Prompt, before+"\n"+prompt)
		if !found || !strings.Contains(match.Replace("SLIM"), "SLIM") {
			t.Errorf("the prompt was lost after %q", before)
		}
	})
}

func FuzzSlimSchema(f *testing.F) {
	pretend(f, sampleHost("1.0.0"))
	for _, seed := range []string{schema, "", "true", `{"properties":[1],"items":[{"description":{}}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		slim := SlimSchema(1, handlers.Definition{Name: "run", Schema: data}, nil)
		if json.Valid(data) && !json.Valid(slim) {
			t.Errorf("%s became %s", data, slim)
		}
	})
}

// The text is the size of the largest stock prompt, and is held against every recorded one.
func BenchmarkFindPrompt(b *testing.B) {
	var text strings.Builder
	for i := 0; text.Len() < 16_000; i++ {
		fmt.Fprintf(&text, "- This is rule number %d, which goes on for a while. It has a second sentence.\n", i)
	}
	for b.Loop() {
		Find(1, Prompt, text.String())
	}
}
