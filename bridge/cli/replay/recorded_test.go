package replay

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// unusual prices show that none is taken from a table.
var unusual = handlers.Price{Input: 4, Output: 11, CacheRead: 0.2, CacheWrite: 8}

// A fiction is a provider with a large head, which counts 1.4 tokens for each of
// ours. It keeps a cache for five minutes, and the user pauses before step 12.
type fiction struct {
	// hiddenReasoning is the output of each step that the record does not show.
	hiddenReasoning int
	// foldAt, unless zero, is the request from which steps 1 to 4 are left out.
	foldAt int
}

const fictionHead = 30000

func (f fiction) record() Session {
	session := Session{ID: "ses_a", Major: 1, Directory: "/p", Details: map[string]sessions.Detail{}}
	var sizes []int
	before, at := 0, int64(0)
	for i := range 20 {
		step := handlers.Message{ID: fmt.Sprint(i), Role: handlers.Assistant, Model: handlers.ModelRef{Provider: "p", ID: "claude"}}
		step.Calls = []handlers.Call{{Input: []byte("{}"), Output: strings.Repeat("some words ", 400+37*(i%5))}}
		step.Usage.Output = 10 + i%3 + f.hiddenReasoning
		size := fictionHead
		for j, old := range sizes {
			if f.foldAt == 0 || i < f.foldAt || j < 1 || j > 4 {
				size += old
			}
		}
		switch at += 1000; {
		case i == 12:
			at += time.Hour.Milliseconds()
			session.Messages = append(session.Messages, handlers.Message{ID: "back", Role: handlers.User, Created: at})
		case i > 0 && i == f.foldAt:
			step.Usage.CacheRead = fictionHead
		default:
			step.Usage.CacheRead = before
		}
		step.Created, step.Usage.CacheWrite, before = at, size-step.Usage.CacheRead, size
		sizes = append(sizes, step.Usage.Output+int(1.4*float64(tokens.Estimate(step.Calls[0].Output)+framing)))
		session.Messages, session.Details[step.ID] = append(session.Messages, step), sessions.Detail{Dollars: cache.Bill(unusual, step.Usage)}
	}
	return session
}

// feature folds as the fiction does. It adds no tools, and so leaves the head alone.
func (f fiction) feature() handlers.Feature {
	return handlers.Feature{Start: func(handlers.Env, any) (handlers.Hooks, error) {
		return handlers.Hooks{History: func(_ context.Context, history handlers.History) (edits []handlers.Edit, _ error) {
			for step := 1; step <= 4 && f.foldAt > 0 && len(history.Messages) >= f.foldAt; step++ {
				edits = append(edits, handlers.Edit{Message: step, Fold: true, Cause: "folded"})
			}
			return edits, nil
		}}, nil
	}}
}

func costOf(session Session) (total float64) {
	for _, detail := range session.Details {
		total += detail.Dollars
	}
	return total
}

func playRecorded(t *testing.T, run *Run, session Session, account ledger.Account) Outcome {
	t.Helper()
	got, err := run.PlayRecorded(session, account)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*math.Abs(want) }

// The replay sees only the stock record. This plays both sides, and compares.
func TestARecordedSavingIsTheDifferenceOfTheTwoBills(t *testing.T) {
	for _, f := range []fiction{{foldAt: 6}, {foldAt: 11}, {foldAt: 6, hiddenReasoning: 300}} {
		stock := fiction{hiddenReasoning: f.hiddenReasoning}.record()
		got := playRecorded(t, NewRun(Setup{Feature: f.feature(), Price: 3}), stock, ledger.Account{})
		saving, want := got.Saved["folded"].Dollars+got.Saved[causeRewrite].Dollars, costOf(stock)-costOf(f.record())
		if !near(got.Billed, costOf(stock), 1e-9) || !near(got.Whole.Stock.Dollars, got.Billed, 1e-9) || math.Abs(saving-want) > 0.005*got.Billed {
			t.Errorf("%+v: $%.4f saved of $%.4f, and it is $%.4f of $%.4f", f, saving, got.Billed, want, costOf(stock))
		}
	}
}

func TestPricesFollowFromTheRecordedCosts(t *testing.T) {
	got, priced := fitPrice(chargesOf(sessions.Session(fiction{hiddenReasoning: 300}.record())), providers["claude"].price(3))
	if !priced || !near(got.CacheRead, unusual.CacheRead, 0.02) || !near(got.CacheWrite, unusual.CacheWrite, 0.02) || !near(got.Output, unusual.Output, 0.05) {
		t.Errorf("the prices are %+v", got)
	}
}

func TestAnAssumedPriceIsNeverShownAsBilled(t *testing.T) {
	subscription := fiction{}.record()
	subscription.Details = nil
	for name, test := range map[string]struct {
		session Session
		ignore  bool
	}{"a subscription": {subscription, false}, "a price of the user's": {fiction{}.record(), true}} {
		got := playRecorded(t, NewRun(Setup{Feature: fiction{}.feature(), Price: 5, IgnoreCosts: test.ignore}), test.session, ledger.Account{})
		var screen strings.Builder
		Summarize([]Outcome{got}, 5).PrintOverview(&screen, false, "")
		if got.Billed != 0 || got.Spent.Dollars <= 0 || !strings.Contains(screen.String(), "* At an assumed $5") {
			t.Errorf("%s: $%g billed of $%g:\n%s", name, got.Billed, got.Spent.Dollars, &screen)
		}
	}
}

func TestEachRequestCountsOnce(t *testing.T) {
	session, run := fiction{}.record(), NewRun(Setup{Feature: fiction{}.feature(), Price: 3})
	// Tare was installed before the last five requests.
	account := ledger.Account{Requests: 5, Priced: true, Saved: map[string]ledger.Saving{"prune": {Tokens: 1000, Dollars: 0.5}}}
	got := playRecorded(t, run, session, account)
	if got.Saved[causeHead].Tokens != -15*ownTools || !near(got.Whole.Stock.Dollars, costOf(session)+0.5, 1e-9) || !near(got.Spent.Dollars, costOf(session), 1e-9) {
		t.Errorf("under Tare from mid-session: %+v", got)
	}

	fork := fiction{}.record()
	fork.Created = fork.Messages[len(fork.Messages)-3].Created
	if got := playRecorded(t, run, fork, ledger.Account{}); got.Requests != 3 {
		t.Errorf("after its source, a fork has %d requests", got.Requests)
	}
	if got := playRecorded(t, NewRun(run.setup), fork, ledger.Account{}); got.Requests != 20 {
		t.Errorf("without its source, a fork has %d requests", got.Requests)
	}
}

func TestAdviceNamesWhatCostsMost(t *testing.T) {
	uncached := fiction{}.record()
	for i := range uncached.Messages {
		step := &uncached.Messages[i]
		step.Model.ID, step.Usage = "plain", handlers.Usage{Input: step.Usage.Prompt()}
	}
	run := NewRun(Setup{Feature: fiction{}.feature(), Price: 3})
	playRecorded(t, run, fiction{}.record(), ledger.Account{})
	playRecorded(t, run, uncached, ledger.Account{})
	advice := strings.Join(run.Advice(func(string) []string { return []string{"github", "jira"} }), "\n")
	for _, want := range []string{`{"servers": ["github", "jira"]}`, "on 1 request.", "p/plain reported no cache hit in 20 requests"} {
		if !strings.Contains(advice, want) {
			t.Errorf("the advice lacks %q:\n%s", want, advice)
		}
	}
}

func TestTheOverviewFitsATerminalAndKeepsTextAsText(t *testing.T) {
	session := fiction{}.record()
	session.Title = "clear\x1b[2J\nthe screen"
	for i := range session.Messages {
		session.Messages[i].Model.ID = fmt.Sprintf("%s\x1b]0;%d\a", strings.Repeat("long-", 20), i%8)
	}
	summary := Summarize([]Outcome{playRecorded(t, NewRun(Setup{Feature: fiction{foldAt: 6}.feature(), Price: 3}), session, ledger.Account{})}, 3)
	summary.Advice = []string{"\x1b[31m" + strings.Repeat("a word ", 40)}
	var screen strings.Builder
	summary.PrintOverview(&screen, false, "")
	for line := range strings.Lines(screen.String()) {
		if len([]rune(line)) > 80 || strings.ContainsAny(line, "\x1b\a") {
			t.Errorf("%q", line)
		}
	}
}
