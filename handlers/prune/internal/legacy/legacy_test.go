package legacy

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

func made(tool, input, output string) handlers.Call {
	return handlers.Call{ID: "call", Tool: tool, Input: []byte(input), Output: output}
}

// keyOf is the release's name for a result.
func keyOf(call handlers.Call) string { return normal.Digest(call.ID, normal.ContentOf(call)) }

// resent migrates a step for each call, and returns the last result as it is sent, with ID for its id.
func resent(decisions Decisions, options Options, calls ...handlers.Call) string {
	nothing := func(string) bool { return false }
	setup := normal.Setup{RecallTool: "recall", PruneTool: "prune", ProxyTool: "mcp", ProtectsTool: nothing, ProtectsFile: nothing}
	var messages []handlers.Message
	for _, call := range calls {
		messages = append(messages, handlers.Message{Role: handlers.Assistant, Calls: []handlers.Call{call}})
	}
	records := journal.Of(Migrate(normal.Of(setup, messages), decisions, options)...)
	view := render.New(normal.New(setup))
	for _, message := range messages {
		m := view.Add(message)
		view.Enter(m, func(r *normal.Result) journal.Entry { return records.Entries[r.Former.Key] })
		for _, batch := range records.Batches(m.Former.Anchor) {
			view.Apply(batch)
		}
	}
	last := view.Last().Results[0]
	return strings.ReplaceAll(view.Text(last), last.Former.ID, "ID")
}

// Migrating borrows some of today's code. If one of these fails, that code has
// changed, and this package needs a copy of it as it was.
func TestResultsAreSentAsTheReleaseSentThem(t *testing.T) {
	const folder, rules = "/home/someone/work/a/long/way/down/", "\n<system-reminder>\nUse tabs.\n</system-reminder>"
	long := strings.Repeat("one more line\nand another one\n", 30)
	log, read := made("bash", `{"command":"cd x && make"}`, long), made("read", `{"filePath":"/src/a.go"}`, "8: a\n9: b\n10: c\n"+long+rules)
	broken := log
	broken.Failed = true
	hiding := func(call handlers.Call, anchor, cause string) Decisions {
		return Decisions{At: map[string]decision{keyOf(call) + anchor: {Hidden: map[string]string{keyOf(call): cause}}}}
	}
	for name, test := range map[string]struct {
		calls     []handlers.Call
		decisions Decisions
		options   Options
		want      string
	}{
		"a small result":   {calls: []handlers.Call{made("bash", `{}`, "ok")}, want: "ok"},
		"a large one":      {calls: []handlers.Call{log}, want: long + "#ID"},
		"unmarked noise":   {calls: []handlers.Call{made("bash", `{}`, "\x1b[1ma,1\rb,2\n")}, want: "b,2\n#ID"},
		"a run":            {calls: []handlers.Call{made("bash", `{}`, strings.Repeat("trying once again\n", 6))}, want: "trying once again\n[and the same line 5 more times]\n#ID"},
		"JSON":             {calls: []handlers.Call{made("tracker", `{}`, "{\n  \"a\": 1\n}")}, want: "{\"a\":1}\n#ID"},
		"a listing":        {calls: []handlers.Call{made("glob", `{}`, strings.Repeat(folder+"a\n", 12))}, want: "[… stands for " + folder[:len(folder)-1] + "]\n" + strings.Repeat("…/a\n", 12) + "#ID"},
		"a printed file":   {calls: []handlers.Call{made("bash", `{"command":"cat a"}`, "a\rb")}, want: "a\rb"},
		"all numbers":      {calls: []handlers.Call{read}, want: read.Output + "\n#ID"},
		"every tenth":      {calls: []handlers.Call{read}, options: Options{EveryTenth: true}, want: "8: a\nb\n10: c\n" + long + rules + "\n#ID"},
		"a repeat":         {calls: []handlers.Call{log, log}, want: "[Identical to the result above that ends with #ID]"},
		"immediate timing": {calls: []handlers.Call{log, log}, options: Options{Immediate: true}, want: long + "#ID"},
		"a missed request": {calls: []handlers.Call{log}, decisions: Decisions{Unedited: map[string]bool{keyOf(log): true}}, want: long},
		"a stub":           {calls: []handlers.Call{log}, decisions: hiding(log, "+0", "outdated"), want: "[Pruned: outdated bash cd x && make, 60 lines. To see it, recall #ID]"},
		"with its rules":   {calls: []handlers.Call{read}, decisions: hiding(read, "+0", "cold"), want: "[Pruned: read a.go, 63 lines. To see it, recall #ID]" + rules},
		"of an error":      {calls: []handlers.Call{broken}, decisions: hiding(broken, "+0", "errors"), want: "[Pruned: bash cd x && make, failed: one more line. To see it, recall #ID]"},
		"of a pointer":     {calls: []handlers.Call{log, log}, decisions: hiding(log, ".1+0", "cold"), want: "[Pruned: bash cd x && make, 60 lines. To see it, recall #ID]"},
		"an undone batch":  {calls: []handlers.Call{log}, decisions: hiding(log, "+2", "cold"), want: long + "#ID"},
		"a reminder": {
			calls: []handlers.Call{made("bash", `{}`, strings.Repeat(long, 40)), log}, options: Options{RemindEvery: 2},
			want: long + "[Done with earlier results? Pass their ids to prune alongside your next call, never as a step of its own.]\n#ID",
		},
	} {
		if got := resent(test.decisions, test.options, test.calls...); got != test.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func folderWith(t *testing.T, files map[string]string) journal.Folder {
	folder := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, strings.Replace(name, "SESSION", store.Key("session"), 1)), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return journal.Folder(folder)
}

func TestDecisionsAreReadFromWhatIsLeft(t *testing.T) {
	const (
		own, twin = "SESSION.0.root.json", "SESSION.0.root.json.copy"
		whole     = `{"version":1,"data":{"at":{"a+0":{"hidden":{"key":"cold"}}}}}`
		more      = `{"version":1,"data":{"at":{"a+0":{"hidden":{"other":"cold"}}}}}`
	)
	for name, test := range map[string]struct {
		files  map[string]string
		hidden int
		err    error
	}{
		"two parts":         {map[string]string{own: whole, "SESSION.1.root.json": more}, 2, nil},
		"only the twin":     {map[string]string{twin: whole}, 1, nil},
		"null":              {map[string]string{own: `{"version":1,"data":null}`, twin: whole}, 1, nil},
		"cut short":         {map[string]string{own: whole[:20], twin: whole}, 1, nil},
		"a fork's source":   {map[string]string{"source.0.root.json": whole, "stranger.0.other.json": more}, 1, nil},
		"one damaged part":  {map[string]string{own: whole[:20], "SESSION.1.root.json": more}, 1, store.ErrDamaged},
		"a format to come":  {map[string]string{own: `{"version":2}`, twin: whole}, 0, store.ErrNewer},
		"its own, and more": {map[string]string{own: whole, "fork.0.root.json": more}, 1, nil},
	} {
		decisions, found, err := Load(folderWith(t, test.files), "session", "root")
		if got := len(decisions.At["a+0"].Hidden); !found || got != test.hidden || !errors.Is(err, test.err) {
			t.Errorf("%s: %d are hidden, %v", name, got, err)
		}
	}
}

func TestAnArchiveServesItsSessionAndItsForks(t *testing.T) {
	folder := folderWith(t, map[string]string{
		"SESSION.a.results": `{"version":1,"data":{"1":{"text":"cut`, "SESSION.b.results": `{"version":1,"data":{"2":{"text":"two"}}}`, "SESSION.0.root.json": "",
	})
	for _, test := range []struct{ session, root, id, want string }{
		{"session", "", "2", "two"}, {"fork", "root", "2", "two"}, {"stranger", "other", "2", ""}, {"session", "", "1", ""},
	} {
		if got, found := Archived(folder, test.session, test.root, test.id); got.Text != test.want || found != (test.want != "") {
			t.Errorf("%+v: %q, %v", test, got.Text, found)
		}
	}
}

func FuzzAReadWithFewerNumbersKeepsEachLinesText(f *testing.F) {
	for _, seed := range []string{"1: a\n2: 3: b\n3: \n", "9: a\n\n<system-reminder>\n11: b", "99999999999999999999: a\n1: b\n2: c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		before, after := strings.Split(output, "\n"), strings.Split(withFewerNumbers(output), "\n")
		for i, line := range before {
			if _, text, _ := lineNumber(line); len(after) != len(before) || after[i] != line && after[i] != text {
				t.Fatalf("it became %q", after)
			}
		}
	})
}
