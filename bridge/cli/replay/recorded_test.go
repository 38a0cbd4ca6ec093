package replay

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/report"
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

func (f fiction) record() sessions.Session {
	session := sessions.Session{Entry: sessions.Entry{ID: "ses_a", Major: 1, Directory: "/p"}, Details: map[string]sessions.Detail{}}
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
func (f fiction) feature() func(handlers.Env) (handlers.Hooks, error) {
	return func(handlers.Env) (handlers.Hooks, error) {
		return handlers.Hooks{History: func(_ context.Context, history handlers.History) (edits []handlers.Edit, _ error) {
			for step := 1; step <= 4 && f.foldAt > 0 && len(history.Messages) >= f.foldAt; step++ {
				edits = append(edits, handlers.Edit{Message: step, Fold: true, Cause: "folded"})
			}
			return edits, nil
		}}, nil
	}
}

func costOf(session sessions.Session) (total float64) {
	for _, detail := range session.Details {
		total += detail.Dollars
	}
	return total
}

func playRecorded(t *testing.T, run *Run, session sessions.Session, account ledger.Account) Outcome {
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
		got := playRecorded(t, NewRun(Setup{Start: f.feature(), Price: 3}), stock, ledger.Account{})
		saving, want := got.Saved["folded"].Dollars+got.Saved[causeRewrite].Dollars, costOf(stock)-costOf(f.record())
		if !near(got.Billed, costOf(stock), 1e-9) || !near(got.Whole.Stock.Dollars, got.Billed, 1e-9) || math.Abs(saving-want) > 0.005*got.Billed {
			t.Errorf("%+v: $%.4f saved of $%.4f, and it is $%.4f of $%.4f", f, saving, got.Billed, want, costOf(stock))
		}
	}
}

func TestPricesFollowFromTheRecordedCosts(t *testing.T) {
	got := fitPrice(fiction{hiddenReasoning: 300}.record().Charges(), providers["claude"].price(3))
	if !near(got.CacheRead, unusual.CacheRead, 0.02) || !near(got.CacheWrite, unusual.CacheWrite, 0.02) || !near(got.Output, unusual.Output, 0.05) {
		t.Errorf("the prices are %+v", got)
	}
}

func TestAnAssumedPriceIsNeverShownAsBilled(t *testing.T) {
	subscription := fiction{}.record()
	subscription.Details = nil
	for name, test := range map[string]struct {
		session sessions.Session
		ignore  bool
	}{"a subscription": {subscription, false}, "a price of the user's": {fiction{}.record(), true}} {
		got := playRecorded(t, NewRun(Setup{Start: fiction{}.feature(), Price: 5, IgnoreCosts: test.ignore}), test.session, ledger.Account{})
		screen := overview(Summarize([]Outcome{got}, 5), Situation{PriceGiven: test.ignore})
		if got.Billed != 0 || got.Spent.Dollars <= 0 || regexp.MustCompile(`\$[\d,]+\.\d\d[^*]`).MatchString(screen) {
			t.Errorf("%s: $%g billed of $%g:\n%s", name, got.Billed, got.Spent.Dollars, screen)
		}
	}
}

func TestEachRequestCountsOnce(t *testing.T) {
	session, run := fiction{}.record(), NewRun(Setup{Start: fiction{}.feature(), Price: 3})
	// Tare was installed before the last five requests.
	account := ledger.Account{Requests: 5, Priced: true, Saved: map[string]ledger.Cost{"prune": {Tokens: 1000, Dollars: 0.5}}}
	got := playRecorded(t, run, session, account)
	if got.Saved[causeHead].Tokens != -15*ownTools || !near(got.Whole.Stock.Dollars, costOf(session)+0.5, 1e-9) || !near(got.Spent.Dollars, costOf(session), 1e-9) {
		t.Errorf("under Tare from mid-session: %+v", got)
	}

	fork := fiction{}.record()
	fork.ID, fork.Created = "ses_fork", fork.Messages[len(fork.Messages)-3].Created
	if got := playRecorded(t, run, fork, ledger.Account{}); got.Requests != 3 {
		t.Errorf("after its source, a fork has %d requests", got.Requests)
	}
	if got := playRecorded(t, NewRun(run.setup), fork, ledger.Account{}); got.Requests != 20 {
		t.Errorf("without its source, a fork has %d requests", got.Requests)
	}
}

func TestAdviceNamesWhatCostsMost(t *testing.T) {
	uncached := fiction{}.record()
	uncached.ID = "ses_b"
	for i := range uncached.Messages {
		step := &uncached.Messages[i]
		step.Model.ID, step.Usage = "plain", handlers.Usage{Input: step.Usage.Prompt()}
	}
	run := NewRun(Setup{Start: fiction{}.feature(), Price: 3})
	playRecorded(t, run, fiction{}.record(), ledger.Account{})
	playRecorded(t, run, uncached, ledger.Account{})
	var summary Summary
	run.Advise(&summary, func(string, int) []string { return []string{"github", "jira"} })
	advice := strings.Join(summary.Advice, "\n")
	for _, want := range []string{"(github, jira)", "on 1 request.", "p/plain reported no cache hit in 20 requests"} {
		if !strings.Contains(advice, want) {
			t.Errorf("the advice lacks %q:\n%s", want, advice)
		}
	}
}

func TestNoServerIsBlamedWhereCodeModeShortensThem(t *testing.T) {
	session, run := fiction{}.record(), NewRun(Setup{Start: fiction{}.feature(), Price: 3})
	session.Major = 2
	summary := Summarize([]Outcome{playRecorded(t, run, session, ledger.Account{})}, 3)
	run.Advise(&summary, func(_ string, major int) []string { return map[int][]string{1: {"github"}}[major] })
	if screen := overview(summary, Situation{Installed: true}); strings.Contains(screen, "MCP") || !strings.Contains(screen, "AGENTS.md") {
		t.Error(screen)
	}
}

func TestASessionThatWentOnInBothMajorsIsBilledForBoth(t *testing.T) {
	session, other := fiction{}.record(), fiction{}.record()
	want := costOf(session)
	for i := len(other.Messages) - 3; i < len(other.Messages); i++ {
		other.Messages[i].Created++
		want += other.Details[other.Messages[i].ID].Dollars
	}
	session.Branches = []sessions.Session{other}
	if got := playRecorded(t, NewRun(Setup{Start: fiction{}.feature(), Price: 3}), session, ledger.Account{}); got.Requests != 23 || !near(got.Billed, want, 1e-9) {
		t.Errorf("%d requests for $%g, want 23 for $%g", got.Requests, got.Billed, want)
	}
}

func overview(summary Summary, at Situation) string {
	page := report.NewPage(false, 80)
	summary.WriteOverview(page, at)
	return page.String()
}

func TestScreens(t *testing.T) {
	keep := func(name, screen string) {
		handlerstest.Golden(t, name, screen)
		for line := range strings.Lines(screen) {
			if report.Width(line) > 80 || strings.ContainsAny(line, "\x1b\a") {
				t.Errorf("%s: %q", name, line)
			}
		}
	}
	setup := Setup{Start: fiction{foldAt: 6}.feature(), Price: 3, SlimHead: true}
	session := fiction{}.record()
	session.Title = "買い物かごを\x1b[2J\n直す"
	run := NewRun(setup)
	one := Summarize([]Outcome{playRecorded(t, run, session, ledger.Account{})}, 3)
	run.Advise(&one, func(string, int) []string { return []string{"git\x1b[31mhub"} })
	keep("one-session", overview(one, Situation{}))

	plan := fiction{}.record()
	plan.ID, plan.Details = "ses_plan", nil
	for i := range plan.Messages {
		plan.Messages[i].Model.ID = fmt.Sprintf("%s\x1b]0;%d\a", strings.Repeat("長い-", 20), i%8)
	}
	booked := ledger.Account{Requests: 20, Saved: map[string]ledger.Cost{"system": {Tokens: 90_000, Weighted: 20_000}}}
	both := Summarize([]Outcome{one.Sessions[0], playRecorded(t, run, plan, booked)}, 3)
	if both.AtCost.Spent.Dollars != one.Billed || !near(both.AtPrice.Stock.Dollars-both.AtPrice.Tare.Dollars, 0.06, 1e-9) {
		t.Errorf("billed: %+v, assumed: %+v", both.AtCost, both.AtPrice)
	}
	keep("billed-and-subscription", overview(both, Situation{Period: "of the last 30 days", Installed: true, Warms: true, OptionsGiven: true}))

	simulated, _ := NewRun(setup).Play(session)
	page := report.NewPage(false, 80)
	Summarize([]Outcome{simulated}, 3).WriteSimulation(page, Situation{})
	keep("simulated", page.String())
}
