package cache

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

const (
	head   = 5000
	growth = 3000
	quick  = 10 * time.Second
)

// A chat is a session with a provider whose true lifetime the model cannot see.
// Other sessions keep the head warm.
type chat struct {
	*Session
	terms    Terms
	lifetime time.Duration
	history  handlers.History
	edits    []handlers.Edit
	now      int64
	size     int
}

func newChat(t testing.TB, learned *Learned, model string, lifetime time.Duration) *chat {
	c := &chat{Session: learned.Follow(), terms: TermsOf(listing(t, model), first), lifetime: lifetime, now: 1e12, size: head}
	c.history.Kind = handlers.Main
	c.steps(3, quick)
	return c
}

func (c *chat) add(message handlers.Message) {
	message.ID, message.Created = fmt.Sprint(c.now, message.Role), c.now
	c.history.Messages = append(c.history.Messages, message)
}

// step makes a request after a pause. read replaces what the provider would read.
func (c *chat) step(pause time.Duration, read ...int) handlers.Cache {
	c.now += pause.Milliseconds()
	c.add(handlers.Message{Role: handlers.User})
	expected := c.Expect(c.terms, c.history)
	c.Sent(c.history, c.edits)
	c.history.Unchanged = len(c.history.Messages)

	found := c.size
	if len(read) > 0 {
		found = read[0]
	} else if pause > c.lifetime {
		found = head
	}
	c.size += growth
	c.add(handlers.Message{Role: handlers.Assistant, Model: c.terms.Model.ModelRef, Usage: handlers.Usage{CacheRead: found, Input: c.size - found}})
	return expected
}

func (c *chat) steps(count int, pause time.Duration, read ...int) {
	for range count {
		c.step(pause, read...)
	}
}

func TestALifetimeIsLearnedWithinAFewPauses(t *testing.T) {
	pauses := []time.Duration{12 * time.Minute, 40 * time.Minute, 25 * time.Minute, 14 * time.Minute}
	for _, c := range []struct {
		model        string
		pauses       int
		actual, want time.Duration
	}{
		{gpt, 1, 10 * time.Minute, day},
		{gpt, 2, 10 * time.Minute, 10 * time.Minute},
		{gpt, 4, day, day},
		{claude, 1, time.Hour, time.Hour},
		{claude, 4, 5 * time.Minute, 5 * time.Minute},
		{`"id":"gemini-3"` + priced, 2, 10 * time.Minute, 10 * time.Minute},
	} {
		chat := newChat(t, &Learned{}, c.model, c.actual)
		for _, pause := range pauses[:c.pauses] {
			chat.step(pause)
		}
		if got := chat.step(20 * time.Minute); got.Lifetime != c.want || got.Warm != (c.want > got.Idle) || got.Idle != 20*time.Minute {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestAProviderThatChangesIsFollowed(t *testing.T) {
	c := newChat(t, &Learned{}, gpt, 10*time.Minute)
	c.steps(30, 3*time.Hour)
	c.lifetime = day
	c.steps(maxPauses/2, 3*time.Hour)
	if got := c.step(3 * time.Hour); !got.Warm {
		t.Errorf("%+v", got)
	}
}

func TestStrayMissesSetTheRateAndLeaveTheLifetime(t *testing.T) {
	c, luck := newChat(t, &Learned{}, gpt, day), rand.New(rand.NewPCG(1, 2))
	for i := range 600 {
		pause := quick
		if i%20 == 19 {
			pause = time.Hour + time.Minute
		}
		if luck.Float64() < 0.13 {
			c.step(pause, 0)
		} else {
			c.step(pause)
		}
	}
	if got := c.step(quick); math.Abs(got.MissRate-0.13) > 0.04 || got.Lifetime != day {
		t.Errorf("%+v", got)
	}
}

func TestAMissAfterAChangeIsNotTheProviders(t *testing.T) {
	for name, change := range map[string]func(*chat){
		"nothing": func(*chat) {},
		"batch":   func(c *chat) { c.edits = append(c.edits, handlers.Edit{Message: len(c.edits), Text: "stub"}) },
		"fold":    func(c *chat) { c.edits = append(c.edits, handlers.Edit{Message: len(c.edits), Fold: true}) },
		"head":    func(c *chat) { c.HeadChanged() },
		"another plugin": func(c *chat) {
			c.history.Messages[0].Text += "x"
			c.history.Unchanged = 0
		},
		"compaction": func(c *chat) {
			c.history.Messages, c.history.Unchanged = nil, 0
			c.add(handlers.Message{Role: handlers.Assistant, Summary: true})
		},
		"model": func(c *chat) { c.history.Messages[len(c.history.Messages)-1].Model.ID = "other" },
	} {
		c := newChat(t, &Learned{}, gpt, day)
		for _, pause := range []time.Duration{quick, 20 * time.Minute, quick, 20 * time.Minute, 20 * time.Minute, 20 * time.Minute} {
			c.steps(2, quick)
			change(c)
			c.step(pause, 0)
		}
		got, blamed := c.step(quick), name == "nothing"
		if (got.MissRate > 0) != blamed || (got.Lifetime < day) != blamed {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestUsageThatArrivesLateAndAHistorySentAgainCountOnce(t *testing.T) {
	c := newChat(t, &Learned{}, gpt, day)
	c.step(quick, 0)
	at := len(c.history.Messages) - 1
	usage := c.history.Messages[at].Usage
	c.history.Messages[at].Usage = handlers.Usage{}
	c.step(quick)
	c.history.Messages[at].Usage, c.history.Unchanged = usage, 0
	if got := c.step(quick).MissRate; math.Abs(got-1.0/(4+assumedHits)) > 0.001 {
		t.Errorf("miss rate %v after one miss in four", got)
	}
}

func TestACacheThatNeverHitsIsAbsentUnlessItIsFree(t *testing.T) {
	for model, requests := range map[string]int{`"price":{"input":1}`: unreadForUnlisted, gpt: unreadForAbsent, `"id":"plan"`: 0} {
		c := &chat{Session: new(Learned).Follow(), terms: TermsOf(listing(t, model), first), size: head}
		c.history.Kind = handlers.Main
		absentAfter := 0
		for i := range 20 {
			if got := c.step(quick, 0); got.Absent() && absentAfter == 0 {
				absentAfter = i - 1 // the first request had nothing to read
			} else if got.MissRate > 0 {
				t.Errorf("%s: %+v", model, got)
			}
		}
		c.step(quick)
		if absentAfter != requests || c.step(quick).Absent() {
			t.Errorf("%s: absent after %d requests, want %d and until the first hit", model, absentAfter, requests)
		}
	}
}

func TestAResumedHistoryShowsItsPausesOnce(t *testing.T) {
	earlier, learned := newChat(t, &Learned{}, claude, time.Hour), &Learned{}
	earlier.step(20 * time.Minute)
	for range 3 {
		if got := learned.Follow().Expect(earlier.terms, earlier.history); got.Lifetime != time.Hour {
			t.Errorf("%+v", got)
		}
	}
	if pauses := learned.models.of(earlier.terms.key()).Pauses; len(pauses) != 1 {
		t.Errorf("pauses: %+v", pauses)
	}
}

func TestProcessesPoolWhatTheyLearn(t *testing.T) {
	place := handlerstest.Place(t)
	one, other := Load(place), Load(place)
	for i, learned := range []*Learned{one, other} {
		c := newChat(t, learned, gpt, 10*time.Minute)
		c.step(time.Duration(12+i) * time.Minute)
		c.step(quick)
	}
	one.Save()
	other.Save()
	lifetime := func() time.Duration {
		return Load(place).Follow().Expect(TermsOf(listing(t, gpt), first), handlers.History{}).Lifetime
	}
	if got := lifetime(); got != 10*time.Minute {
		t.Errorf("lifetime %v after one miss in each of two processes", got)
	}
	for _, damaged := range []string{`{"version":1,"da`, `{"version":1,"data":null}`, `{"version":1,"data":{"openai/gpt-5.2 24h0m0s":null}}`} {
		if err := os.WriteFile(one.path, []byte(damaged), 0o600); err != nil || lifetime() != day {
			t.Errorf("%s: lifetime %v, %v", damaged, lifetime(), err)
		}
	}
}

// BenchmarkStep is a request of a session with 3,000 steps, each of them edited.
func BenchmarkStep(b *testing.B) {
	c := newChat(b, &Learned{}, gpt, day)
	for i := range 3000 {
		c.edits = append(c.edits, handlers.Edit{Message: i, Text: "stub"})
		c.step(time.Duration(i%400) * time.Second)
	}
	for b.Loop() {
		c.Expect(c.terms, c.history)
		c.Sent(c.history, c.edits)
	}
}
