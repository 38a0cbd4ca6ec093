package prune

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
)

func TestWhatBecomesACandidate(t *testing.T) {
	first := readFrom("/a.go", "alpha", 11, 40)
	image := call("read", object{"filePath": "/a.png"}, "Image read successfully")
	image.Media = []handlers.Media{{Mime: "image/png", URL: "data:image/png;base64,AAAA"}}
	edit := call("edit", object{"filePath": "/a.go"}, "ok")
	for name, test := range map[string]struct {
		first, then handlers.Call
		want        string // in the stub, or "" if the result stays
	}{
		"a repeated call":      {shell("make", prose("old", 40)), call("bash", object{"description": "again", "command": "make"}, "ok"), "outdated bash make, 40 lines"},
		"a covered read":       {first, readFrom("/x/../a.go", "beta", 1, 60), "outdated read a.go, lines 11-50"},
		"an overwritten read":  {first, call("write", object{"filePath": "/a.go"}, "ok"), "outdated read a.go"},
		"an old error":         {failed(shell("make", "no rule\n"+prose("trace", 40))), edit, "failed: no rule"},
		"an old image":         {image, edit, "read a.png, 1 attached"},
		"a large, cold result": {shell("make", prose("log", 400)), edit, "bash make, 400 lines"},
		"a partly covered one": {first, readFrom("/a.go", "beta", 1, 30), ""},
		"an edited file":       {first, edit, ""},
		"a failed edit":        {first, failed(edit), ""},
		"a failed write":       {first, failed(call("write", object{"filePath": "/a.go"}, "ok")), ""},
		"a failed repeat":      {shell("make", prose("old", 15)), failed(shell("make", "ok")), ""},
	} {
		c := newChat(t, uncached)
		c.step(test.first)
		c.step(test.then)
		if isStub(c.idle(1)[0]) {
			t.Errorf("%s: a recent result is hidden", name)
		}
		got := c.idle(7)[0]
		if isStub(got) != (test.want != "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: the model gets %.100q", name, got)
		}
		if back := c.recall(idIn(got)); !strings.HasSuffix(back.Output, test.first.Output) || !slices.Equal(back.Media, test.first.Media) {
			t.Errorf("%s: recall gives %.100q", name, back.Output)
		}
	}
}

func TestRulesAttachedToAReadStayInItsStub(t *testing.T) {
	const rules = "\n<system-reminder>\nInstructions from: /sub/AGENTS.md\nUse tabs.\n</system-reminder>"
	c := newChat(t, uncached)
	attached := read("/sub/a.go", "alpha", 400)
	attached.Output += "\n" + rules
	c.step(attached)
	if got := c.idle(20)[0]; !isStub(got) || !strings.HasSuffix(got, rules) {
		t.Errorf("the model gets %.200q", got)
	}
}

// outdated returns a chat with one small candidate, which would never pay for a rewrite.
func outdated(t *testing.T, model handlers.Model, change ...func(*Options)) *chat {
	c := newChat(t, model, change...)
	c.step(shell("make", prose("old", 30)), call("task", object{}, prose("report", 2000)))
	c.step(shell("make", prose("new", 10)))
	c.idle(4)
	return c
}

func TestASmallBatchGoesOnlyWhenNoCacheIsLost(t *testing.T) {
	free := priced("plan", "claude-opus-4-5", handlers.Price{})
	for name, test := range map[string]struct {
		model handlers.Model
		then  func(*chat)
		want  string
	}{
		"warm":                 {claude, func(c *chat) { c.pause(4 * time.Minute) }, "sss"},
		"expired":              {claude, func(c *chat) { c.pause(6 * time.Minute) }, "hss"},
		"a longer-lived cache": {gpt, func(c *chat) { c.pause(6 * time.Minute) }, "sss"},
		"another model":        {claude, func(c *chat) { c.Model = gpt }, "hss"},
		"no cache":             {uncached, func(*chat) {}, "hss"},
		"zero prices, warm":    {free, func(*chat) {}, "sss"},
		"zero prices, expired": {free, func(c *chat) { c.pause(time.Hour) }, "hss"},
	} {
		c := outdated(t, test.model)
		c.finish()
		test.then(c)
		expectShape(t, name, c.say("go on"), test.want)
	}
}

func TestARewriteIsNotPaidFromAPromptThatWasNotSlimmed(t *testing.T) {
	stepsUntilABatch := func(headSaving int) (steps int) {
		c := newChat(t, claude)
		c.headSaving = headSaving
		c.step(shell("make", prose("log", 900)), call("task", object{}, prose("report", 1800)))
		for ; !isStub(c.sent[0]) && steps < 100; steps++ {
			c.idle(1)
		}
		return steps
	}
	if slim, stock := stepsUntilABatch(4000), stepsUntilABatch(0); slim >= stock {
		t.Errorf("the batch comes after %d steps with a slim prompt, and after %d without", slim, stock)
	}
}

// Similar plugins froze for half a minute, because each step went over every result again.
// That would cost ten times as much here; larger batches add a little.
func TestAStepDoesNotGoOverTheEarlierResultsAgain(t *testing.T) {
	allocations := func(steps int) float64 {
		c := newChat(t, claude, func(o *Options) { o.PruningSummary = "off" })
		next := func() {
			c.store(work(c.serial))
			c.edits()
		}
		for range steps {
			next()
		}
		return testing.AllocsPerRun(40, next)
	}
	if short, long := allocations(40), allocations(400); long > 3*short {
		t.Errorf("a step makes %.0f allocations after 40 results, and %.0f after 400", short, long)
	}
}

func TestAFullWindowIsRelievedButTheLatestStepsStay(t *testing.T) {
	small := claude
	small.Context, small.MaxOutput = 60000, 8000
	c := newChat(t, small)
	for i := range 7 {
		c.step(read(fmt.Sprint("/f", i), "alpha", 380))
	}
	expectShape(t, "near the limit", c.sent, "hhhhsss")
}

func TestBoundThinkingAllowsAChangeOnlyAtATurnsStartOnARouteThatDropsIt(t *testing.T) {
	for name, test := range map[string]struct {
		id, sdk, host string
		optIn         bool
		want          string
	}{
		"Anthropic's SDK": {"claude-opus-5-1", "@ai-sdk/anthropic", "1.19.5", false, "sss hss"},
		"an older host":   {"claude-opus-5-1", "@ai-sdk/anthropic", "1.15.13", false, "sss sss"},
		"a gateway":       {"anthropic/claude-6-sonnet", "@ai-sdk/openai-compatible", "1.19.5", false, "sss sss"},
		"opted in":        {"claude-sonnet-5.1", "@ai-sdk/openai-compatible", "1.19.5", true, "sss hss"},
		"not bound":       {"claude-opus-5-20260101", "@ai-sdk/openai-compatible", "1.19.5", false, "hss hss"},
	} {
		model := claude
		model.ID, model.APIID, model.SDK = test.id, test.id, test.sdk
		c := outdated(t, model, immediately, func(o *Options) { o.RewriteBoundThinking = test.optIn })
		c.env.HostVersion = test.host
		c.restart()
		inTurn := shape(c.say("typed while the agent works"))
		if got := inTurn + " " + shape(c.resume()); got != test.want {
			t.Errorf("%s: in the turn and at the next: %q, want %q", name, got, test.want)
		}
	}
}

func TestImmediateTimingKeepsTheNewestDuplicateAndObeysAtOnce(t *testing.T) {
	c := newChat(t, claude, immediately)
	c.step(read("/a", "alpha", 50), read("/b", "beta", 50))
	expectShape(t, "after a duplicate", c.step(read("/a", "alpha", 50)), "hss")
	expectShape(t, "after prune", c.step(c.run(pruneTool, object{"ids": []string{idIn(c.sent[1])}})), "hhss")
}

func TestPruningBacksOffWhenTheModelKeepsFetchingThingsBack(t *testing.T) {
	lifetime := func(fetch func(c *chat, hidden handlers.Call, id string) handlers.Call) (steps int) {
		c := newChat(t, uncached)
		for i := range 3 {
			made, at := shell(fmt.Sprint("make ", i), prose(fmt.Sprint("log", i), 400)), len(c.sent)
			c.step(made)
			for steps = 0; !isStub(c.sent[at]); steps++ {
				c.idle(1)
			}
			c.step(fetch(c, made, idIn(c.sent[at])))
		}
		return steps
	}
	calm := lifetime(func(*chat, handlers.Call, string) handlers.Call { return shell("true", "ok") })
	recalling := lifetime(func(c *chat, _ handlers.Call, id string) handlers.Call { return c.recall(id) })
	repeating := lifetime(func(_ *chat, hidden handlers.Call, _ string) handlers.Call { return hidden })
	if recalling < 3*calm || repeating < 3*calm {
		t.Errorf("a result lasts %d steps, %d after recalls and %d after repeats", calm, recalling, repeating)
	}
}

func TestEachSummaryLevel(t *testing.T) {
	for level, want := range map[string]string{"off": "", "minimal": "tokens.", "detailed": "no cache to lose.\nbash make (unused)"} {
		c := newChat(t, uncached, func(o *Options) { o.PruningSummary = level })
		c.step(shell("make", prose("log", 400)))
		c.idle(5)
		if got := strings.Join(c.shownToasts(), "|"); !strings.HasSuffix(got, want) || strings.HasPrefix(got, "Left out 1 old result, ") == (want == "") {
			t.Errorf("%s: %q", level, got)
		}
	}
}

func TestDamagedOrUnwritableFilesCostNoTurn(t *testing.T) {
	c := outdated(t, claude)
	c.resume()
	folder := string(journal.FolderIn(c.env.State))
	stored := journal.FolderIn(c.env.State).Find("", ".journal")[0]
	if err := os.WriteFile(stored, []byte(`{"version":1,"da`), 0o600); err != nil {
		t.Fatal(err)
	}
	c.restart()
	expectShape(t, "from the twin of a truncated file", c.idle(1), "hss")

	c.recorder.Wait()
	if err := os.RemoveAll(folder); err != nil || os.WriteFile(folder, nil, 0o600) != nil {
		t.Fatal("cannot block the folder")
	}
	c.restart()
	c.resume()
	c.unchanged, c.Kind = 0, handlers.Aside
	expectShape(t, "from memory", c.request(), "hss")
	if warnings := c.recorder.Reports().Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], folder) {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestFilesGoWithTheirSessionOrWithAge(t *testing.T) {
	c := outdated(t, claude)
	id := idIn(c.sent[0])
	c.compact(0)
	c.say("go on")
	fork, stored := c.fork(), journal.FolderIn(c.env.State)
	fork.say("and here")
	before := len(stored.Find("", ""))
	c.hooks.Events[handlers.Deleted](t.Context(), handlers.Event{Session: c.Session})
	if got := fork.recall(id); got.Failed || len(stored.Find("", "")) >= before {
		t.Errorf("after the source's deletion the fork recalls %.60q, with %d of %d files left", got.Output, len(stored.Find("", "")), before)
	}
	for _, path := range stored.Find("", "") {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-2*journal.KeepFor)); err != nil {
			t.Fatal(err)
		}
	}
	stored.Sweep()
	if left, _ := filepath.Glob(filepath.Join(string(stored), "*")); len(left) > 0 {
		t.Errorf("left: %q", left)
	}
}

func TestAShellReadOutdatesWhatItShowsAgain(t *testing.T) {
	earlier := readFrom("/src/a.go", "alpha", 11, 40)
	for command, want := range map[string]bool{
		"cat /src/a.go": true, "cd /src && sed -n '5,60p' a.go": true, "head -n 50 /src/a.go": true, "cat /src/b.go /src/a.go": true,
		"sed -n 20,60p /src/a.go": false, "head /src/a.go": false, "tail -n 90 /src/a.go": false, "cat /src/a.go | grep x": false,
		"cat /src/b.go": false, "cat /src/b.go /src/a.go | head -60": false, "sed -n 1,60p /src/b.go /src/a.go": false,
	} {
		c := newChat(t, claude, withoutFolding)
		c.step(earlier)
		c.step(shell(command, prose("beta", 60)))
		if stub := c.muchLater()[0]; strings.HasPrefix(stub, "[Pruned: outdated ") != want {
			t.Errorf("after %s: %q", command, stub)
		}
	}
	c := newChat(t, claude, withoutFolding)
	c.step(shell("sed -n 11,50p /src/a.go", prose("alpha", 40)))
	c.step(readFrom("/src/a.go", "beta", 1, 60))
	if stub := c.muchLater()[0]; !strings.HasPrefix(stub, "[Pruned: outdated ") {
		t.Errorf("a shell read that a read covers: %q", stub)
	}
}

func TestImmediateTimingHidesNothingUnseen(t *testing.T) {
	c := newChat(t, claude, immediately)
	expectShape(t, "the same call twice in a step", c.step(shell("make", prose("old", 40)), shell("make", prose("new", 40))), "ss")
	expectShape(t, "a step later", c.idle(1), "hs")
}

func TestABatchThatIsTakenBackStaysSoUntilTheRouteTakesBatchesAgain(t *testing.T) {
	c := outdated(t, claude)
	expectShape(t, "at first", c.resume(), "hss")
	if got := c.hooks.Refusable(c.Request); got != handlers.Batches {
		t.Errorf("the provider could refuse %q", got)
	}
	c.hooks.TakeBack(c.Request, handlers.Batches)
	c.without = handlers.Batches
	expectShape(t, "after the refusal", c.say("again"), "sss")
	c.restart()
	expectShape(t, "after a restart and a pause", c.resume(), "sss")
	c.without = 0
	expectShape(t, "after the refusal has expired", c.resume(), "hss")
	if c.resume(); c.hooks.Refusable(c.Request) != 0 {
		t.Error("a batch that has been answered could still be refused")
	}
}

func TestAModelThatAnOlderJournalNamesAsRefusingGetsNoMoreBatches(t *testing.T) {
	c := outdated(t, claude)
	expectShape(t, "at first", c.resume(), "hss")
	file, _ := c.folder().Open(c.Session)
	records, err := file.Read()
	if err == nil {
		err = file.Append(journal.Record{At: records[len(records)-1].At, RefusedBy: "anthropic/claude-sonnet-4-5"})
	}
	if err != nil {
		t.Fatal(err)
	}
	c.restart()
	expectShape(t, "after the refusal", c.say("again"), "sss")
	expectShape(t, "after a pause", c.resume(), "sss")
}
