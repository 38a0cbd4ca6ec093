package prune

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	raw, err := os.ReadFile(path)
	must(t, err, os.WriteFile(path, change(raw), 0o600))
}

func TestEveryCallLoadsTheSessionThatItNeeds(t *testing.T) {
	listing := strings.Repeat("/home/someone/work/project/src/a.go\n/home/someone/work/project/src/b.go\n", 9)
	for how, forget := range map[string]func(*plugin){"evicted": (*plugin).evict, "restarted": (*plugin).restart} {
		c := foldedChat(t)
		stub, index := withoutIndex(c.sent[0]), indexIn(c.sent[0])
		c.step(call("glob", object{}, listing))
		for name, works := range map[string]func() bool{
			"a result's id": func() bool { return c.recall(idIn(stub)).Output == prose("alpha", 60) },
			"an index's id": func() bool { return strings.Contains(c.recall(idsIn(index)[0]).Output, prose("note", 60)) },
			"a search":      func() bool { return strings.Contains(c.search("beta of item 7 "), "beta of item 7 ") },
			"prune": func() bool {
				return strings.HasPrefix(c.run(pruneTool, object{"ids": idsIn(stub)}).Output, "Already pruned")
			},
			"a stub's guard":    func() bool { return c.guard("write", object{"content": "a\n" + stub}) != nil },
			"an index's guard":  func() bool { return c.guard("edit", object{"newString": "a\n" + index}) != nil },
			"a listing's guard": func() bool { return c.guard("bash", object{"command": "touch …/c.go"}) != nil },
		} {
			if forget(c.plugin); !works() {
				t.Errorf("%s: %s fails", how, name)
			}
		}
	}
}

func TestEveryIDRecallsWhateverHappensAroundACompaction(t *testing.T) {
	for name, compact := range map[string]func(*chat) *chat{
		"forked at once":      func(c *chat) *chat { c.compact(0); return c.fork() },
		"the binary was down": func(c *chat) *chat { c.summarise(0); c.restart(); return c },
		"the disk was full":   func(c *chat) *chat { free := c.fillDisk(); c.compact(0); free(); c.restart(); return c },
		"compacted twice":     func(c *chat) *chat { c.compact(0); c.say("go on"); c.idle(2); c.compact(0); return c },
		"all files are lost": func(c *chat) *chat {
			c.compact(0)
			c.recorder.Wait()
			must(t, os.RemoveAll(string(c.folder())))
			c.restart()
			return c
		},
		"an earlier release's archive is cut short": func(c *chat) *chat {
			c.compact(0)
			must(t, os.WriteFile(filepath.Join(string(c.folder()), store.Key(c.Session)+".0.results"), []byte(`{"version":1,"data":{"1":{"text":"a`), 0o600))
			return c
		},
	} {
		for major := 1; major <= 2; major++ {
			c := foldedChat(t)
			c.env.Major = major
			c.restart()
			want := map[string]string{}
			for _, id := range idsIn(c.request()[0]) {
				want[id] = c.recall(id).Output
			}
			c = compact(c)
			c.say("go on")
			for id, text := range want {
				if got := c.recall(id); got.Failed || got.Output != text {
					t.Errorf("%s, on OpenCode %d: #%s recalls %.100q", name, major, id, got.Output)
				}
			}
		}
	}
}

// variedChat returns a chat with every kind of edit in its latest request, and a warm cache.
func variedChat(t *testing.T) *chat {
	c := foldedChat(t, func(o *Options) { o.NudgeFreq = 1 })
	file := prose("epsilon", 900)
	c.step(readOf("/b.go", file), shell("make", "\x1b[1m"+strings.Repeat("retrying the connection\n", 40)))
	c.step(readOf("/b.go", file), readOf("/b.go", "package b\n"+file))
	if shape(c.sent) != "hfffssps" || !isDifference(c.sent[7]) || !strings.Contains(c.sent[7], "alongside your next call") {
		t.Fatalf("the chat is %s, and ends with %q", shape(c.sent), c.sent[7])
	}
	return c
}

func expectSentAsBefore(t *testing.T, when string, c *chat) {
	t.Helper()
	before := c.sent
	for i, text := range c.say("go on")[:len(before)] {
		if text != before[i] {
			t.Errorf("%s: result %d changed from %.100q to %.100q", when, i, before[i], text)
		}
	}
}

func TestAChangedOptionChangesNothingThatWasSent(t *testing.T) {
	for name, change := range map[string]func(*Options){
		"lineNumbers":           func(o *Options) { o.LineNumbers = "all" },
		"fold":                  withoutFolding,
		"nudge_freq":            func(o *Options) { o.NudgeFreq = 0 },
		"onTool":                func(o *Options) { o.Strategies.OnTool = nil },
		"protectedTools":        func(o *Options) { o.ProtectedTools = []string{"*"} },
		"protectedFilePatterns": func(o *Options) { o.ProtectedFilePatterns = globs{"*.go"} },
		"protectedTurns":        func(o *Options) { o.ProtectedTurns = 500 },
	} {
		c := variedChat(t)
		change(c.options)
		c.restart()
		expectSentAsBefore(t, name, c)
	}
}

func TestAForkGoesOnFromItsSourceAndNotFromABusierRelative(t *testing.T) {
	c := foldedChat(t)
	relative := c.fork()
	relative.say("another way")
	file, _ := c.folder().Open(relative.Session)
	for i := range 5 {
		must(t, file.Append(journal.Record{Order: &journal.Order{Name: fmt.Sprint(i), Verb: journal.Pause}}))
	}
	c.step(read("/c.go", "zeta", 50))
	c.finish()
	expectSentAsBefore(t, "in the fork", c.fork())
}

func TestAForkSendsAsBeforeTheFirstResultsThatTheBinaryMissed(t *testing.T) {
	c := newChat(t, claude)
	missed := read("/a.go", "alpha", 50)
	c.store(missed)
	c.finish()
	if sent := c.fork().say("go on"); sent[0] != missed.Output {
		t.Errorf("the fork sends %q", sent[0])
	}
}

func TestAPinOfAFormerIDHoldsForEveryResultThatHadIt(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		c := newChat(t, claude, immediately)
		twin := shell("make", prose("log", 90))
		twin.ID = "call_0"
		c.step(twin)
		id := normal.Of(normal.Setup{}, c.messages).Results[0].Former.ID
		file, _ := c.folder().Open(c.Session)
		must(t, file.Append(journal.Record{Order: &journal.Order{Name: "1", Verb: journal.Pin, ID: id}}))
		c.idle(1)
		if c.step(twin); restarts {
			c.restart()
		}
		c.finish()
		c.say("go on")
		expectShape(t, fmt.Sprint("with a restart: ", restarts), c.muchLater(), "ss")
	}
}

func TestARequestThatTheBinaryMissedStaysAsItWentOutAfterAQuit(t *testing.T) {
	c := variedChat(t)
	missed := read("/c.go", "zeta", 50)
	c.store(missed)
	c.sent = append(c.sent, missed.Output)
	c.finish()
	c.restart()
	expectSentAsBefore(t, "after the quit", c)
}

func TestOneDamagedFileOfAJournalCostsNothing(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"deleted":         nil,
		"empty":           func([]byte) []byte { return nil },
		"null":            func([]byte) []byte { return []byte(`{"version":1,"data":null}`) },
		"3 bytes short":   func(raw []byte) []byte { return raw[:len(raw)-3] },
		"zeros":           func(raw []byte) []byte { return make([]byte, len(raw)) },
		"a changed digit": func(raw []byte) []byte { return bytes.Replace(raw, []byte("60 lines"), []byte("61 lines"), 1) },
	} {
		for _, suffix := range []string{"", ".copy"} {
			c := variedChat(t)
			c.recorder.Wait()
			if path := c.journalPath() + suffix; damage == nil {
				must(t, os.Remove(path))
			} else {
				rewrite(t, path, damage)
			}
			for range 2 { // the second time, more has been appended
				c.restart()
				expectSentAsBefore(t, name+suffix, c)
				c.step(read(fmt.Sprint("/f", c.serial), "eta", 20))
			}
			if warnings := c.recorder.Reports().Warnings; len(warnings) > 0 {
				t.Errorf("%s%s: %q", name, suffix, warnings)
			}
		}
	}
}

func expectOneWarning(t *testing.T, c *chat, parts ...string) {
	t.Helper()
	warnings := c.recorder.Reports().Warnings
	if len(warnings) != 1 || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(warnings[0], part) }) {
		t.Errorf("the warnings are %q, want one with %q", warnings, parts)
	}
}

func TestDamageToBothFilesCostsOnlyWhatIsDamaged(t *testing.T) {
	c := variedChat(t)
	before, path := c.sent, c.journalPath()
	for _, name := range []string{path, path + ".copy"} {
		rewrite(t, name, func(raw []byte) []byte { return raw[:len(raw)-3] })
	}
	c.finish()
	c.restart()
	if sent := c.say("go on"); !slices.Equal(sent[:6], before[:6]) || sent[6] != readOf("/b.go", prose("epsilon", 900)).Output {
		t.Errorf("the request went from %s to %s", shape(before), shape(sent))
	}
	expectOneWarning(t, c, path, "damaged")
}

func TestANewerJournalIsLeftAloneAndWhatItCannotTakeIsKept(t *testing.T) {
	c := foldedChat(t)
	path, newer := c.journalPath(), []byte("\n"+`{"version":99,"data":{}}`)
	must(t, os.WriteFile(path, newer, 0o600), os.WriteFile(path+".copy", newer, 0o600))
	c.restart()
	c.resume()
	c.step(read("/c.go", "zeta", 50))
	c.idle(1)
	c.evict()
	expectSentAsBefore(t, "after an eviction", c)
	if raw, _ := os.ReadFile(path); !bytes.Equal(raw, newer) {
		t.Errorf("the file became %q", raw)
	}
	expectOneWarning(t, c, path, "newer Tare", "Update Tare")
}

func TestAFullDiskCostsNothingOnceThereIsRoom(t *testing.T) {
	c := variedChat(t)
	free := c.fillDisk()
	c.step(read("/c.go", "zeta", 50))
	c.idle(1)
	c.evict()
	expectSentAsBefore(t, "after an eviction", c)
	free()
	c.idle(1)
	c.restart()
	expectSentAsBefore(t, "after a restart", c)
	expectOneWarning(t, c, string(c.folder()), "free space")
}

func TestTheJournalHoldsNoCopyOfWhatToolsReturned(t *testing.T) {
	const secret = "hunter2"
	c := newChat(t, claude)
	text := prose("start", 5) + prose(secret, 200) + prose("end", 5)
	image := call("read", object{"filePath": "/a.png"}, "Image read successfully")
	image.Media = []handlers.Media{{Mime: "image/png", URL: "data:image/png;base64," + secret}}
	for _, made := range []handlers.Call{
		readOf("/a.go", text), readOf("/a.go", text), readOf("/a.go", strings.Replace(text, "item 100", "item "+secret, 1)),
		shell("make", strings.ReplaceAll(text, "good", "\x1b[32mgood\x1b[0m")), image, readOf("/large", strings.Repeat(text, 12)),
		call("glob", object{}, "/\n"+strings.ReplaceAll(text, "the ", "/home/someone/work/project/")),
		call("tracker_list", object{}, "[\n"+strings.Repeat("  0,\n", 90)+strings.Repeat("  {\n    \"key\": \""+secret+"\"\n  },\n", 90)+"  0\n]"),
	} {
		c.step(made)
	}
	c.step(c.recall(idIn(c.sent[5])))
	output := 0
	for _, message := range c.messages {
		output += message.Bytes()
	}
	c.muchLater()
	c.compact(0)
	c.say("go on")
	for _, path := range c.folder().Find("", "") {
		if raw, _ := os.ReadFile(path); bytes.Contains(raw, []byte(secret)) || len(raw) > output/5 {
			t.Errorf("%s has %d bytes for %d of output, and the secret %d times", filepath.Base(path), len(raw), output, bytes.Count(raw, []byte(secret)))
		}
	}
}

func TestAForkFromTheFirstReleaseKeepsItsOwnDecisions(t *testing.T) {
	source := newChat(t, claude)
	source.store(shell("make", prose("shared", 60)))
	source.finish()
	fork := source.fork()
	fork.add(handlers.Message{Role: handlers.User, Text: "another way"})
	fork.store(shell("make test", prose("own", 60)))
	fork.finish()
	source.folder().Remove(source.Session)
	source.restart()

	own := normal.Of(normal.Setup{}, fork.messages).Results[1]
	key := normal.Digest(own.Call.ID, own.Content)
	name := store.Key(fork.Session) + ".0." + journal.Root(fork.messages[0].Created) + ".json"
	decisions := fmt.Sprintf(`{"version":1,"data":{"at":{"%s+0":{"hidden":{"%[1]s":"outdated"}}}}}`, key)
	must(t, os.WriteFile(filepath.Join(string(fork.folder()), name), []byte(decisions), 0o600))

	source.say("go on")
	if sent := fork.say("go on")[1]; !strings.HasPrefix(sent, "[Pruned: outdated ") {
		t.Errorf("the fork's own result is sent as %.60q", sent)
	}
}
