package ledger

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// A chat is one session, whose every request brings its whole history.
type chat struct {
	*fixture
	request Request
	head    SentHead
	prompt  int
}

func newChat(t *testing.T) *chat {
	c := &chat{fixture: open(handlerstest.Place(t)), prompt: 20_000}
	t.Cleanup(func() { c.Close() })
	c.request = Request{Request: mainRequest("s"), Editor: "prune", Messages: []handlers.Message{{ID: "u", Text: "fix\nthe cart"}}}
	c.request.Cache.Lifetime = time.Hour
	c.head = SentHead{"s", []string{"Be brief.\nToday is Monday."}, []handlers.Definition{{Name: "read", Description: "Reads."}}}
	c.step(0)
	c.step(c.prompt)
	return c
}

// send makes a request, and adds its answer to the history.
func (c *chat) send(read int) handlers.Message {
	request, head := c.request, c.head
	request.Messages, head.Tools = slices.Clone(request.Messages), slices.Clone(head.Tools)
	c.book("s").Requested(request)
	c.book("s").HeadSent(head)
	c.prompt += 300
	answer := handlers.Message{
		ID: fmt.Sprint("a", c.prompt), Role: handlers.Assistant, Usage: handlers.Usage{CacheRead: read, CacheWrite: c.prompt - read, Output: 10},
		Calls: []handlers.Call{{Tool: "read", Input: json.RawMessage(`{}`), Output: long}},
	}
	c.request.Messages = append(c.request.Messages, answer)
	return answer
}

func (c *chat) step(read int) {
	answer := c.send(read)
	c.book("s").Answered(answer.ID, answer.Usage)
}

func (c *chat) restart() {
	c.Close()
	c.fixture = open(c.place)
}

func (c *chat) records(t *testing.T) []Record {
	c.Wait()
	records, err := Records(c.place, "s")
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestEachMissGetsItsCauseAlsoAcrossARestart(t *testing.T) {
	hide := func(c *chat) {
		c.request.Edits = []Edit{{Edit: handlers.Edit{Message: 1, Hidden: true}, Removed: long}}
	}
	for _, test := range []struct {
		want   string
		change func(*chat)
	}{
		{"provider: ", func(*chat) {}},
		{"pause: of 20m0s", func(c *chat) { c.request.Cache.Idle = 20 * time.Minute }},
		{"pause: of 2h0m0s", func(c *chat) { c.request.Cache.Idle = 2 * time.Hour; hide(c) }},
		{"batch: ", hide},
		{"batch: ", func(c *chat) { c.request.Folded = []int{1} }},
		{"batch: ", func(c *chat) { hide(c); c.book("s").Requested(c.request) }}, // the first try failed
		{"model: from p/m to p/other", func(c *chat) { c.request.Model.ID = "other" }},
		{"compaction: ", func(c *chat) { c.request.Messages = []handlers.Message{{ID: "sum", Summary: true, Text: long}} }},
		{"history: by an undo, OpenCode or another plugin", func(c *chat) { c.request.Messages[0].Text += "!" }},
		{"system: line 2 is now: Today is [2JTuesday.", func(c *chat) { c.head.System = []string{"Be brief.\nToday is\x1b[2JTuesday."} }},
		{"system: line 4 is now: Memo", func(c *chat) { c.head.System = []string{c.head.System[0], "\nMemo"} }},
		{"system: it now ends at line 1", func(c *chat) { c.head.System = []string{"Be brief."} }},
		{"tools: read, line 1 is now: Reads a file.", func(c *chat) { c.head.Tools[0].Description = "Reads a file." }},
		{"tools: read has other parameters", func(c *chat) { c.head.Tools[0].Schema = json.RawMessage(`{}`) }},
		{"tools: read is gone", func(c *chat) { c.head.Tools = nil }},
		{"tools: memo is new", func(c *chat) { c.head.Tools = append(c.head.Tools, handlers.Definition{Name: "memo"}) }},
	} {
		c := newChat(t)
		c.restart()
		test.change(c)
		c.step(0)
		records := c.records(t)
		miss := records[len(records)-1].Miss
		if len(records) != 3 || records[0].Miss != nil || records[1].Miss != nil || miss == nil {
			t.Fatalf("%s: %+v", test.want, records)
		}
		if got := fmt.Sprint(miss.Cause, ": ", miss.Detail); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
		if want := 20_600 * (3.75 - 0.3) / 1e6; math.Abs(miss.Dollars/want-1) > 0.001 {
			t.Errorf("%s cost %v, want %v", test.want, miss.Dollars, want)
		}
		if status := c.published(t).Sessions["s"]; *status.LastMiss != *miss || total(t, c.place, Filter{}).Total.Misses[miss.Cause].Requests != 1 {
			t.Errorf("%s: status %+v", test.want, status)
		}
	}
}

func TestAFoldedStepIsSavedWholeUntilItComesBack(t *testing.T) {
	c := newChat(t)
	c.request.Folded = []int{1}
	c.step(0)
	context := c.published(t).Sessions["s"].Context
	c.request.Folded = nil
	c.step(0)
	records, whole := c.records(t), tokens.Count("read{}")+tokens.Count(long)+2*framing
	if records[2].Saved.Tokens != whole || records[3].Saved.Tokens != 0 || !records[3].Rewrote {
		t.Errorf("a step has %d tokens: %+v", whole, records)
	}
	if context.FoldedSteps != 1 || context.Hidden != (Amount{1, whole}) || len(context.Largest) != 1 {
		t.Errorf("context: %+v", context)
	}
}

func TestUsageIsBookedOnceFromTheHistoryOrALateEvent(t *testing.T) {
	c := newChat(t)
	c.send(c.prompt)
	late := c.send(c.prompt)
	last := c.send(c.prompt)
	c.book("s").Answered(late.ID, late.Usage)
	if records := c.records(t); len(records) != 4 || records[3].Step != late.ID || records[3].Usage != late.Usage {
		t.Fatalf("%+v", records)
	}
	c.book("s").Answered(last.ID, last.Usage)
	spent := 0.0
	for _, record := range c.records(t) {
		spent += record.Dollars
	}
	if got := total(t, c.place, Filter{}); got.Requests != 5 || math.Abs(got.BySession["s"].Spent.Dollars-spent) > 1e-7 || got.ByModel["p/m"].Requests != 5 {
		t.Errorf("%+v", got)
	}
}

func TestTheContextAddsUpToWhatTheProviderReported(t *testing.T) {
	for _, reported := range []int{14_458, 401} {
		c := newChat(t)
		c.prompt = reported - 300
		c.step(0)
		got := c.published(t).Sessions["s"].Context
		if got.Reported != reported || got.counted()+got.Other != reported || got.Other < 0 || got.Results["read"] < 300 {
			t.Errorf("%d reported: %+v", reported, got)
		}
	}
}

func TestRecordsOutliveDamageAndGoWithTheirSession(t *testing.T) {
	c := newChat(t)
	c.Wait()
	info, _ := os.Stat(recordsPath(c.place, "s"))
	if err := os.Truncate(recordsPath(c.place, "s"), info.Size()-3); err != nil {
		t.Fatal(err)
	}
	c.For("prune").Charge("s", sonnet, handlers.Usage{Input: 1000})
	if records := c.records(t); len(records) != 2 || records[1].Kind != Analysis || records[1].Dollars != 0.003 {
		t.Errorf("%+v", records)
	}
	if got, err := LoadSession(c.place, "s"); err != nil || got.Subject != "fix the cart" || got.Analysis != (Tally{1, Cost{1000, 0.003, 0}}) {
		t.Errorf("%+v, %v", got, err)
	}
	c.Forget("s")
	c.Wait()
	if left, _ := filepath.Glob(filepath.Join(sessionsFolder(c.place), "*")); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestAModelThatNeverHitsGetsOneWarning(t *testing.T) {
	c := newChat(t)
	missOften := func() []string {
		for i := range 2 * missesBeforeWarning {
			c.head.System = []string{fmt.Sprint("It is ", i, " o'clock.")}
			c.step(0)
		}
		return c.published(t).Warnings
	}
	if warnings := missOften(); len(warnings) > 0 {
		t.Errorf("after a hit: %q", warnings)
	}
	c.request.Model.ID = "other"
	if missOften(); len(c.shown) != 1 || !strings.Contains(c.shown[0], "p/other should cache") || !strings.Contains(c.shown[0], "line 1 is now: It is 5 o'clock") {
		t.Errorf("shown: %q", c.shown)
	}
	c.restart()
	if listed := missOften(); len(listed) != 1 || len(c.shown) != 0 {
		t.Errorf("after a restart: listed %q, shown %q", listed, c.shown)
	}
}

func TestThePromptsSizeIsThatOfTheHeadAsItWasSent(t *testing.T) {
	c := newChat(t)
	// The features are asked again, and the head that leaves stays the same.
	c.book("s").Prompted(c.request.Request, nil)
	c.book("s").Requested(c.request)
	c.book("s").Answered("next", handlers.Usage{CacheRead: c.prompt})
	if got := c.published(t).Sessions["s"]; got.Requests != 3 || got.Context.System != tokens.Estimate(c.head.System[0]) {
		t.Errorf("%+v", got)
	}
}
