package prune

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// What Tare sends beside a mask is shown in real hosts, in integration/guest. These
// tests are of what is slow to set up there, such as a session of a former release.

const secret = "s3cr3t"

// wordyStep makes a step that says enough to be worth folding.
func wordyStep(c *chat, made handlers.Call) []string {
	c.store(made)
	c.messages[len(c.messages)-1].Text = strings.Repeat("Let me see. ", 400)
	return c.request()
}

// loneSession has a secret in a stub, in an index and in a reshaped read.
func loneSession(t *testing.T) *chat {
	c := newChat(t, claude)
	c.step(shell("deploy --key "+secret, prose("log", 90)))
	wordyStep(c, shell("make", prose("build", 300)+"Error: "+secret+"\n"))
	c.muchLater()
	c.step(read("/new", secret, 50))
	if !strings.Contains(withoutIndex(c.sent[0]), secret) || !strings.Contains(indexIn(c.sent[0]), secret) {
		t.Fatalf("the stub and the index quote no secret: %q", c.sent[0])
	}
	return c
}

// formerSession is that under the former names, and the former id of the result that the index quotes.
func formerSession(t *testing.T) (*chat, string) {
	c := loneSession(t)
	before := c.sent
	file, _ := c.folder().Open(c.Session)
	records, err := file.Read()
	must(t, err)
	stored, err := json.Marshal(records)
	must(t, err)
	history := normal.Of(normal.Setup{}, c.messages)
	var names []string
	for _, m := range history.Messages {
		names = append(names, `"at":"`+m.Name, `"at":"`+m.Former.Anchor, `"last":"`+m.Name, `"last":"`+m.Former.Digest)
		for _, r := range m.Results {
			names = append(names, r.Key, r.Former.Key)
		}
	}
	records = nil
	must(t, json.Unmarshal([]byte(strings.NewReplacer(names...).Replace(string(stored))), &records))
	c.recorder.Wait()
	c.folder().Remove(c.Session)
	must(t, c.folder().New(c.Session, journal.Root(c.messages[0].Created)).Append(records...))
	c.restart()
	if !slices.Equal(c.request(), before) {
		t.Fatalf("under the former names it is sent as %.300q", c.sent)
	}
	return c, history.Results[1].Former.ID
}

func TestWhatAFormerReleaseQuotedIsWithdrawnBeforeALaterPlugin(t *testing.T) {
	c, id := formerSession(t)
	c.Neighbours = handlers.NeighboursUnsure
	if brief, err := c.hooks.Brief(t.Context(), c.Request); err != nil || strings.Contains(brief, secret) {
		t.Errorf("the brief is %q, %v", brief, err)
	}
	sent := c.say("go on")
	expectShape(t, "afterwards", sent, "hfs")
	if strings.Contains(sent[0], secret) || indexIn(sent[0]) == "" || sent[2] != c.messages[len(c.messages)-2].Calls[0].Output {
		t.Errorf("the model is sent %.400q", sent)
	}
	c.restart()
	if again := c.request(); !slices.Equal(again, sent) {
		t.Errorf("after a restart it is sent %.400q", again)
	}

	// A whole result goes through the other plugin's mask, and a part would get past it.
	if got := c.recall(id).Output; !strings.HasSuffix(got, "Error: "+secret+"\n") {
		t.Errorf("the former id recalls %.200q", got)
	}
	for _, args := range []object{{"id": id, "lines": "300-301"}, {"id": id, "pattern": "Error"}, {"pattern": "Error"}} {
		if got := c.run(recallTool, args).Output; strings.Contains(got, secret) || !strings.Contains(got, "another plugin") {
			t.Errorf("%v recalls %q", args, got)
		}
	}
}

func TestAQuotationStaysUnlessANewPluginChangesItsSource(t *testing.T) {
	c := loneSession(t)
	before := c.sent
	if c.Neighbours = handlers.NeighboursBefore; !slices.Equal(c.say("go on"), before) {
		t.Errorf("beside a plugin that changes nothing, the model is sent %.400q", c.sent)
	}
	c.restart()
	masked := slices.Clone(c.messages)
	for i := 1; i <= 2; i++ {
		made := masked[i].Calls[0]
		made.Input, made.Output = []byte(strings.ReplaceAll(string(made.Input), secret, "*")), strings.ReplaceAll(made.Output, secret, "*")
		masked[i].Calls = []handlers.Call{made}
	}
	c.unchanged = 0
	if first := c.editsOf(masked)[0].Text; !isStub(first) || !strings.Contains(indexIn(first), "Error: *") || strings.Contains(first, secret) {
		t.Errorf("beside a mask, the stub and the index are %q", first)
	}
}

func TestAMessageThatALaterPluginAlwaysDropsIsNeverShown(t *testing.T) {
	c := newChat(t, claude)
	c.Neighbours = handlers.NeighboursAfter
	c.idle(1)
	id := idIn(wordyStep(c, shell("make", prose(secret, 300)))[1])
	c.hooks.ReadBack(t.Context(), handlers.ReadBack{Session: c.Session, Neighbours: c.Neighbours, Messages: c.messages[:2], Dropped: []string{c.messages[2].ID}})
	sent := c.muchLater()
	expectShape(t, "later", sent, "sf")
	if !strings.Contains(sent[0], "(and other calls)") {
		t.Errorf("the index passes for complete: %q", sent[0])
	}
	for _, text := range []string{sent[0], c.recall(id).Output, c.recall(idsIn(sent[0])[0]).Output, c.search("item 7")} {
		if strings.Contains(text, secret) {
			t.Errorf("the model is sent %.300q", text)
		}
	}
}

func TestAMessageThatIsNotStoredChangesNoDecision(t *testing.T) {
	plain, beside := newChat(t, claude), newChat(t, claude)
	beside.Neighbours = handlers.NeighboursBefore
	for i := range 40 {
		made := read(fmt.Sprint("/", i%4), fmt.Sprint("version", i), 400)
		for _, c := range []*chat{plain, beside} {
			c.store(made)
			c.messages[i+1].Usage = handlers.Usage{} // or one would learn of misses that the other must not count
		}
		status := handlers.Message{ID: fmt.Sprint("status", i), Role: handlers.User, Created: beside.now, Text: fmt.Sprint(i, " jobs")}
		beside.unchanged = len(beside.messages) - 1
		if got, want := beside.editsOf(append(slices.Clip(beside.messages), status)), plain.edits(); !slices.Equal(got, want) {
			t.Fatalf("request %d is edited in another way:\n%.2000s", i, cmp.Diff(want, got))
		}
	}
	if !slices.ContainsFunc(plain.request(), isStub) {
		t.Error("there was no batch to compare")
	}
}

func TestAForkKeepsItsBatchesBesideAPluginThatOpensEachRequest(t *testing.T) {
	opened := func(c *chat) []handlers.Edit {
		c.pause(time.Second)
		c.unchanged = 0
		return c.editsOf(append([]handlers.Message{{ID: "opening", Role: handlers.User, Created: c.now}}, c.messages...))
	}
	c := newChat(t, claude, immediately)
	c.Neighbours = handlers.NeighboursBefore
	c.store(read("/a", "old", 400))
	opened(c)
	c.store(read("/a", "new", 400))
	opened(c)
	c.finish()
	want := opened(c)
	c.options.LineNumbers = "all" // so that only the journal gives the same edits
	if got := opened(c.fork()); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("the fork is edited in another way:\n%.1000s", cmp.Diff(want, got))
	}
}
