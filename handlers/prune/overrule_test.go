package prune

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
)

var warmCache = handlers.Cache{Read: 0.1, Write: 1.25, Breakpoints: true, Warm: true}

func (c *chat) inspect() *Inspector { return Inspect(c.env.Place, c.options, c.Request, c.messages, 0) }

// order gives one as a command does, and returns what was foreseen.
func (c *chat) order(verb Verb, id string) Forecast {
	in := c.inspect()
	forecast := in.Now().Foresee(Order{verb, id}, warmCache)
	if err := in.Give(Order{verb, id}); err != nil {
		c.t.Fatal(err)
	}
	return forecast
}

// pausedWithOldWork returns a session in which much is waiting, and nothing has gone.
func pausedWithOldWork(t *testing.T, model handlers.Model) *chat {
	c := newChat(t, model)
	c.order(Pause, "")
	for _, name := range []string{"alpha", "beta"} {
		c.step(shell("show "+name, prose(name, 400)))
	}
	c.muchLater()
	c.idle(2)
	c.finish()
	return c
}

func TestTheNextRequestOnAColdCacheIsForeseenWithItsBatch(t *testing.T) {
	c := newChat(t, claude)
	c.step(shell("show alpha", prose("alpha", 400)))
	c.idle(2)
	c.finish()
	cold := warmCache
	cold.Warm = false
	in := c.inspect()
	before := in.Now().Size
	whole, head := in.NextSize(cold)

	c.pause(48 * time.Hour)
	c.say("")
	c.finish()
	const answerTokens = 20
	if after := c.inspect().Now().Size; whole-head > before/2 || max(whole-head-after, after-whole+head) > answerTokens {
		t.Errorf("a history of %d tokens was foreseen as %d, and became %d", before, whole-head, after)
	}
}

func TestEachOrderDoesWhatWasForeseen(t *testing.T) {
	c := pausedWithOldWork(t, claude)
	sees := func(name string) bool { return strings.Contains(strings.Join(c.sent, "\n"), name+" of item 300") }
	first := func() string { return c.inspect().Now().Items()[0].ID }
	const answerTokens = 20
	none := func() string { return "" }

	for _, step := range []struct {
		verb    Verb
		id      func() string
		changes bool
		seen    string
	}{
		{Pause, none, false, "alpha beta"},
		{PruneNow, none, true, ""},
		{PruneNow, none, false, ""},
		{Pin, first, true, "alpha"},
		{Restore, first, true, "alpha beta"},
		{Unpin, first, false, "alpha beta"},
	} {
		before, id := c.inspect().Now(), step.id()
		forecast := c.order(step.verb, id)
		c.say("")
		c.finish()
		after := c.inspect().Now()
		seen := slices.DeleteFunc([]string{"alpha", "beta"}, func(name string) bool { return !sees(name) })
		if forecast.Changes != step.changes || strings.Join(seen, " ") != step.seen {
			t.Errorf("%s: foreseen %+v, and the model sees %q", step.verb, forecast, seen)
		}
		if off := after.Size - before.Size - forecast.Growth; off < 0 || off > answerTokens {
			t.Errorf("%s: the history went from %d to %d, and a growth of %d was foreseen", step.verb, before.Size, after.Size, forecast.Growth)
		}
		if (forecast.Rewritten > 0) != step.changes {
			t.Errorf("%s: %d tokens are said to be rewritten", step.verb, forecast.Rewritten)
		}
	}
}

func TestRestoringEverythingSendsTheHostsHistoryUntilPruningResumes(t *testing.T) {
	c := newChat(t, claude)
	c.step(shell("show alpha", prose("alpha", 400)))
	c.step(shell("show alpha", prose("alpha", 400)))
	c.muchLater()
	if len(c.inspect().Now().Items()) == 0 {
		t.Fatal("nothing is hidden")
	}
	c.order(RestoreAll, "")
	c.step(shell("show beta", prose("beta", 400)))
	c.restart()
	if c.muchLater(); len(c.edits()) > 0 {
		t.Errorf("%d results are still changed", len(c.edits()))
	}
	c.order(Resume, "")
	c.request()
	if c.muchLater(); len(c.inspect().Now().Items()) == 0 {
		t.Error("pruning has not resumed")
	}
}

func TestALaterOrderTakesBackOneThatIsWaiting(t *testing.T) {
	c := pausedWithOldWork(t, claude)
	before := c.request()
	c.order(PruneNow, "")
	if waiting := c.inspect().Waiting(); !slices.Equal(waiting, []Order{{Verb: PruneNow}}) {
		t.Errorf("waiting: %v", waiting)
	}
	c.order(Pause, "")
	if !slices.Equal(c.request(), before) || c.inspect().Now().Why != "" {
		t.Error("the pause has not held the batch back")
	}
}

func TestAnOrderIsForeseenToWaitForBoundThinking(t *testing.T) {
	c := pausedWithOldWork(t, claude)
	for route, want := range map[handlers.Route][2]bool{
		{}:                    {false, false},
		{BindsThinking: true}: {true, true},
		{BindsThinking: true, DropsThinking: true}: {true, false},
	} {
		c.Route = route
		if got := c.inspect().Now().Foresee(Order{Verb: PruneNow}, warmCache); [2]bool{got.AwaitsTurn, got.Barred} != want {
			t.Errorf("%+v: %+v", route, got)
		}
	}
}

func TestTheLatestOrderHoldsAfterAnUndo(t *testing.T) {
	c := pausedWithOldWork(t, claude)
	for _, verb := range []Verb{PruneNow, RestoreAll} {
		c.order(verb, "")
		c.say("one")
		c.finish()
		c.say("two")
		c.finish()
	}
	expect := func(when string) {
		if !strings.Contains(strings.Join(c.say("again"), "\n"), "alpha of item 300") {
			t.Errorf("%s, the restored result is hidden", when)
		}
	}
	for range 3 {
		c.undo()
	}
	expect("with the restore's batch undone")
	c.undo()
	c.undo()
	c.restart()
	expect("with both batches undone")
	c.finish()
	c.compact(0)
	c.say("go on")
	if batches := c.inspect().shown.journal.Batches(c.inspect().shown.view.Last().Anchor); len(batches) > 0 {
		t.Errorf("a compaction has orders carried out again: %+v", batches[0])
	}
}

func TestAPinOutlivesACompaction(t *testing.T) {
	c := newChat(t, claude)
	id := idIn(c.step(shell("show alpha", prose("alpha", 400)))[0])
	c.finish()
	c.order(Pin, id)
	c.say("go on")
	c.finish()
	if brief, _ := c.hooks.Brief(t.Context(), c.Request); !strings.Contains(brief, "recall #"+id) {
		t.Errorf("the summariser is told %q", brief)
	}
	c.compact(0)
	c.say("go on")
	c.step(shell("true", "fine"))
	c.restart()
	if sent := c.step(shell("date", "today")); !strings.Contains(sent[0], prose("alpha", 400)) || sent[1] != "today" {
		t.Fatalf("the results after the compaction are %q", sent)
	}
	if sent := strings.Join(c.muchLater(), "\n"); !strings.Contains(sent, prose("alpha", 400)) {
		t.Errorf("the pinned result has not stayed:\n%s", sent)
	}

	c.finish()
	c.compact(0)
	c.Rules = handlers.Rules{{Permission: "*", Pattern: "*", Action: handlers.Deny}, {Permission: "recall *", Pattern: "*", Action: handlers.Allow}}
	c.say("go on")
	if sent := c.step(shell("true", "fine"))[0]; strings.Contains(sent, "alpha") || !strings.Contains(sent, "recall #"+id) {
		t.Errorf("an agent that may not open what was compacted gets %.200q", sent)
	}
	c.Rules = nil
	c.step(c.recall(id))
	if sent := strings.Join(c.muchLater(), "\n"); !strings.Contains(sent, prose("alpha", 400)) {
		t.Errorf("the recalled result has not stayed:\n%s", sent)
	}
}
