package ledger

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// Each step adds 10,000 tokens, of which an excerpt keeps 500. Tare sends none of them twice.
func TestTheTwinCompactsAsEachMajorDoes(t *testing.T) {
	for major, want := range map[int]string{
		1: "5 15 25 35 45 55 (summary of 3) 16 26 36 46 56 (summary of 3) 16",
		2: "5 15 25 35 45 (summary of 55) 6 16 26 36 46 (summary of 56) 6 16",
	} {
		var twin Twin
		var history []Passage
		var got []string
		for i := range 12 {
			request, summary := twin.Follow(Round{
				Can: handlers.CapabilitiesOf(major), CompactAt: 50_000, Usage: handlers.Usage{Input: 5000}, Unedited: 5000 + 10_000*i, Head: 5000,
				History: func() []Passage { return history },
			})
			if summary.Output > 0 {
				got = append(got, fmt.Sprintf("(summary of %d)", summary.Prompt()/1000))
			}
			got, history = append(got, fmt.Sprint(request.Prompt()/1000)), append(history, Passage{Tokens: 10_000, Excerpt: 500})
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("OpenCode %d: %s", major, got)
		}
	}
}

func TestATwinThatStartsLateOrIsUndoneStaysInItsWindow(t *testing.T) {
	var twin Twin
	for _, unedited := range []int{420_000, 30_000, 31_000} {
		request, summary := twin.Follow(Round{CompactAt: 50_000, Usage: handlers.Usage{Input: 20_000}, Unedited: unedited, Head: 5000})
		if size := request.Prompt(); size < 5000 || size > 50_000 || summary.Output > 0 {
			t.Errorf("%d unedited: a request of %d, and a summary of %+v", unedited, size, summary)
		}
	}
}

// summarise has OpenCode 2 ask for a summary. The answer comes after so many more steps.
func (c *chat) summarise(steps int) {
	request := c.request
	request.Kind, request.Messages = handlers.Compaction, slices.Clone(request.Messages)
	c.book("s").Requested(request)
	for range steps {
		c.step(c.prompt)
	}
	c.book("s").Answered("", handlers.Usage{CacheRead: c.prompt, Output: 100})
}

func TestACompactionIsALossOnlyIfTheTwinHasRoom(t *testing.T) {
	for name, test := range map[string]struct {
		compactAt, offset int
		loss              bool
	}{
		"both are full":       {21_000, 0, false},
		"the user asked":      {100_000, -10_000, false},
		"only Tare's is full": {21_000, -10_000, true},
	} {
		c := newChat(t)
		c.book("s").update(func() { c.book("s").stored.Twin = Twin{Size: c.prompt + test.offset, Offset: test.offset} })
		c.request.Route.CompactAt = test.compactAt
		c.step(c.prompt)
		c.restart()
		c.summarise(0)
		records := c.records(t)
		if last := records[len(records)-1]; last.Kind != handlers.Compaction || (last.Saved.Dollars == -last.Dollars) != test.loss {
			t.Errorf("%s: %+v", name, last)
		}
	}
}

func TestASummaryThatIsWrittenInTheBackgroundIsBooked(t *testing.T) {
	c := newChat(t)
	c.summarise(2)
	if records := c.records(t); len(records) != 5 || records[4].Kind != handlers.Compaction {
		t.Errorf("%+v", records)
	}
}

func TestAModelWithoutPricesIsBookedInWeightedTokensAndNoDollars(t *testing.T) {
	f := open(handlerstest.Place(t))
	defer f.Close()
	plan := mainRequest("s")
	plan.Model.Price = handlers.Price{}
	f.play(plan)
	f.play(mainRequest("s"))
	got, saved := f.published(t).Sessions["s"], tokens.Count(long)
	if got.Spent.Weighted != 100 || got.Net().Weighted != saved || math.Abs(got.Stock.Dollars-float64(100+saved)*3/1e6) > 1e-12 {
		t.Errorf("%+v", got.Account)
	}
}
