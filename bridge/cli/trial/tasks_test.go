package trial

import (
	"reflect"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

func TestTasksTakeWhatTheFileShares(t *testing.T) {
	got, err := parseTasks(`{"setup": "make", "check": "make test", "tasks": [
		{"prompt": "one"}, // a comment
		{"name": "two", "prompts": ["a", "b"], "setup": "", "check": "true", "revision": "v1"},
		{"check": "", "prompts": ["a", {"prompt": "b", "check": "c", "tests": {"revision": "v2", "files": "./a_test.go"}}]},
	]}`)
	want := []Task{
		{Name: "task 1", Turns: []Turn{{Prompt: "one"}}, Setup: "make", Check: Check{Command: "make test"}},
		{Name: "two", Turns: []Turn{{Prompt: "a"}, {Prompt: "b"}}, Check: Check{Command: "true"}, Revision: "v1", revisionLine: 3},
		{Name: "task 3", Setup: "make", Turns: []Turn{{Prompt: "a"}, {"b", Check{"c", Tests{Revision: "v2", Files: []string{"a_test.go"}, line: 4}}}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABadTaskFileNamesTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                       `line 1: there must be a list of "tasks"`,
		"{\n\"tasks\": {}}":      `line 2: there must be a list of "tasks"`,
		"[\n{\"prompt\": oops}]": "line 2, column 12: this value needs quotes",
		`[{"prompt": "p", "check": "c", "tests": ["a"]}]`:                         `line 1: "tests" must name a commit and its files`,
		`[{"prompt": {"prompt": "p", "tests": {"revision": "v", "files": "a"}}}]`: `line 1: this turn needs a "check"`,
		`[{"prompt": [{"prompt": "p", "chek": "c"}]}]`:                            `line 1: "chek" is not a key here; did you mean "check"?`,
		"[\n\"fix it\"]":                                "line 2: a task must be an object",
		"[\n{\"check\": \"c\"}]":                        `line 2: this task needs a "prompt"`,
		"[\n{\"prompt\": \"p\", \"check\": \" \"}]":     `line 2: this task needs a "check"`,
		"[{\"prompt\": \"p\",\n\"chekc\": \"c\"}]":      `line 2: "chekc" is not a key here; did you mean "check"?`,
		"[{\"prompt\": [\"p\",\n3], \"check\": \"c\"}]": "line 2: a prompt must be a text",
		"[{\"prompt\": \"p\",\n\"check\": [\"make\"]}]": `line 2: "check" must be a text`,
		"[{\"prompt\": \"p\",\n\"prompts\": [\"q\"]}]":  `line 2: "prompt" is given twice`,
		"{\"check\": \"c\", \"tasks\": [{\"name\": \"a\", \"prompt\": \"p\"},\n{\"name\": \"a\", \"prompt\": \"q\"}]}": `line 2: an earlier task is also named "a"`,
	} {
		if _, err := parseTasks(text); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q gave %v, want only %s", text, err, want)
		}
	}
}

func TestTheExampleFitsTheProject(t *testing.T) {
	project := t.TempDir()
	handlerstest.WriteFiles(t, project, map[string]string{"Cargo.toml": ""})
	tasks, err := parseTasks(exampleFor(project))
	if err != nil || tasks[0].Setup != "cargo fetch" || !strings.HasSuffix(tasks[0].Check.Command, "cargo test") {
		t.Errorf("got %+v, %v", tasks, err)
	}
}

func TestBudgets(t *testing.T) {
	for text, want := range map[string]Budget{
		"5": {5, false}, "$2.50": {2.5, false}, ".5": {0.5, false},
		"500k": {5e5, true}, "1.5M": {1.5e6, true}, "80000 tokens": {8e4, true},
		"0": {}, "-1": {}, "NaN": {}, "1,000": {}, "$5k": {}, "": {},
	} {
		var got Budget
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == Budget{}) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func FuzzTasks(f *testing.F) {
	f.Add(example)
	f.Add(`{"revision": null, "tasks": [[], {"prompt": [[]]}]} // end`)
	f.Fuzz(func(t *testing.T, text string) {
		if tasks, err := parseTasks(text); err == nil && len(tasks) == 0 {
			t.Error("a file with no task was accepted")
		}
	})
}
