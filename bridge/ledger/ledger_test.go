package ledger

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/recent"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

var sonnet = handlers.Model{ModelRef: handlers.ModelRef{Provider: "p", ID: "m"}, Price: handlers.Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75}}

// The ledger sees only Tare's side. This plays both, and compares.
func TestSavingsAreTheDifferenceOfTheTwoBills(t *testing.T) {
	dearer := route.Tier{Above: 20_000, Price: handlers.Price{Input: 6, Output: 22.5, CacheRead: 0.6, CacheWrite: 7.5}}
	terms := cache.TermsOf(route.Listing{Model: sonnet, Tiers: []route.Tier{dearer}}, route.Settings{})
	cost := func(usage handlers.Usage) float64 { return cache.Bill(terms.PriceAt(usage.Prompt()), usage) }
	type outcome struct{ booked, difference Cost }
	sessions := rapid.Custom(func(t *rapid.T) outcome {
		const head, headSaved = 2000, 5000
		var before step
		var twin Twin
		var booked Account
		var history, hidden, stockBefore, tokens int
		var difference float64
		for i := range rapid.IntRange(1, 30).Draw(t, "steps") {
			now := step{Model: sonnet, terms: terms, kind: handlers.Main, editor: "prune", Head: head, extent: extent{Messages: i + 1}, HeadSaved: map[string]int{"system": headSaved}}
			ours, theirs := before.Usage.Prompt(), stockBefore
			if batch := rapid.IntRange(-4*(history-hidden), history-hidden).Draw(t, "batch"); batch > 0 {
				hidden, ours, now.rewrote = hidden+batch, head, true
			}
			if rapid.IntRange(0, 9).Draw(t, "pause") == 9 {
				now.Conditions.Cache.Idle, ours, theirs = time.Hour, 0, 0
			}
			history += rapid.IntRange(10, 5000).Draw(t, "growth")
			stock := head + headSaved + history
			now.HistorySaved = map[string]int{"prune": hidden}
			now.Usage = handlers.Usage{CacheRead: ours, CacheWrite: head + history - hidden - ours}
			difference += cost(handlers.Usage{CacheRead: theirs, CacheWrite: stock - theirs}) - cost(now.Usage)
			tokens += stock - now.Usage.Prompt()
			booked.Add(Account{Saved: savedOn(now, before, nil, &twin, handlers.Capabilities{})})
			before, stockBefore = now, stock
		}
		return outcome{booked.Net(), Cost{Tokens: tokens, Dollars: difference}}
	})
	for seed := range 200 {
		if got := sessions.Example(seed); got.booked.Tokens != got.difference.Tokens || math.Abs(got.booked.Dollars-got.difference.Dollars) > 1e-9 {
			t.Errorf("seed %d: booked %+v, but the bills differ by %+v", seed, got.booked, got.difference)
		}
	}
}

type fixture struct {
	*Ledger
	place  handlers.Place
	shown  []string
	played int
	books  *recent.Map[*Book]
}

func (f *fixture) book(id string) *Book { return f.books.Use(id, func() *Book { return f.Book(id) }) }

func open(place handlers.Place) *fixture {
	f := &fixture{place: place, books: recent.New[*Book](8)}
	f.Ledger = Open(Setup{
		Place: place, Major: 2, Log: zerolog.Nop(), BookOf: f.book,
		Withheld: func(handlers.Request) map[string]int { return map[string]int{} },
		Show:     func(warning string) { f.shown = append(f.shown, warning) },
	})
	return f
}

var long = strings.Repeat("many words here ", 100)

func mainRequest(session string) handlers.Request {
	return handlers.Request{Session: session, Kind: handlers.Main, Model: sonnet}
}

// play books one request whose prompt was shorter by long.
func (f *fixture) play(request handlers.Request) {
	f.book(request.Session).Prompted(request, []Change{{Feature: "system", Before: long}})
	f.book(request.Session).Requested(Request{Request: request, Messages: []handlers.Message{{ID: "u"}}})
	f.played++
	f.book(request.Session).Answered(strconv.Itoa(f.played), handlers.Usage{Input: 100})
}

func (f *fixture) published(t *testing.T) Status {
	f.work.Add(f.writeStatus)
	f.Wait()
	running := Running(f.place)
	if len(running) != 1 {
		t.Fatalf("%d processes are running", len(running))
	}
	return running[0]
}

func total(t *testing.T, place handlers.Place, filter Filter) Stats {
	days, err := Totals(place)
	if err != nil {
		t.Fatal(err)
	}
	return Summarize(days, filter)
}

func TestAStepThatOnlyCallsTareIsChargedInFull(t *testing.T) {
	f := open(handlerstest.Place(t))
	defer f.Close()
	f.Added("prune", []handlers.Tool{{Name: "recall"}}, nil)
	f.book("s").Requested(Request{Request: mainRequest("s"), Messages: []handlers.Message{{ID: "u"}}})
	// OpenCode 2 can make the second request before it reports the first.
	f.book("s").Requested(Request{Request: mainRequest("s"), Keep: 1, Messages: []handlers.Message{
		{ID: "a1", Role: handlers.Assistant, Calls: []handlers.Call{{Tool: "recall", Input: json.RawMessage(`{"id":"x"}`), Output: long}}},
	}})
	f.book("s").Answered("a1", handlers.Usage{Input: 1000, Output: 20})
	f.book("s").Answered("a2", handlers.Usage{CacheRead: 1000, Input: 300, Output: 999})
	got := f.published(t).Sessions["s"]
	if want := -(1000*0.3 + 300*3 + 20*15) / 1e6; got.Saved["prune"].Tokens != -1320 || math.Abs(got.Net().Dollars-want) > 1e-12 || got.Requests != 2 {
		t.Errorf("account = %+v", got.Account)
	}
	if largest := got.Context.Largest; len(largest) != 1 || largest[0].Subject != "x" {
		t.Errorf("largest = %+v", largest)
	}
}

func TestAccountsSurviveRestartsAndDamageAndStayApart(t *testing.T) {
	place := handlerstest.Place(t)
	elsewhere := place
	elsewhere.Directory, elsewhere.Worktree = "/other", "/other"
	one := tokens.Count(long)

	first := open(place)
	first.play(mainRequest("s"))
	first.Close()
	if running := Running(place); len(running) != 0 {
		t.Errorf("still running: %+v", running)
	}
	files, _ := filepath.Glob(filepath.Join(place.State, "*", "*.json"))
	for _, file := range files {
		if err := os.Truncate(file, 20); err != nil {
			t.Fatal(err)
		}
	}

	second, other := open(place), open(elsewhere)
	child := mainRequest("child")
	child.Parent = "s"
	second.play(child)
	other.play(mainRequest("t"))
	if got := second.published(t).Sessions; got["s"].Net().Tokens != 2*one || got["child"].Net().Tokens != one || len(got) != 2 {
		t.Errorf("sessions = %+v", got)
	}
	second.Close()
	other.Close()
	if all, here := total(t, place, Filter{}), total(t, place, Filter{Project: place.Worktree}); all.TokensSaved != 3*one || here.TokensSaved != 2*one {
		t.Errorf("saved %d in all and %d here, with %d a request", all.TokensSaved, here.TokensSaved, one)
	}
	if later := total(t, place, Filter{Since: "9999-01-01"}); later.Requests != 0 {
		t.Errorf("%d requests in the future", later.Requests)
	}
}

func TestTotalsWaitForAFolderThatRefusesWrites(t *testing.T) {
	place := handlerstest.Place(t)
	if err := store.WriteFile(totalsFolder(place), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	f := open(place)
	f.play(mainRequest("s"))
	f.play(mainRequest("s"))
	f.Wait()
	if len(f.shown) != 1 || !strings.Contains(f.shown[0], "cannot be recorded") {
		t.Errorf("warnings: %q", f.shown)
	}
	if err := os.Remove(totalsFolder(place)); err != nil {
		t.Fatal(err)
	}
	f.Close()
	if got := total(t, place, Filter{}); got.Requests != 2 {
		t.Errorf("%d requests", got.Requests)
	}
}

func TestADeadProcessesStatusIsIgnoredAndRemoved(t *testing.T) {
	place := handlerstest.Place(t)
	dead := statusPath(place, math.MaxInt32-3)
	if err := store.Save(dead, statusVersion, Status{}); err != nil {
		t.Fatal(err)
	}
	if running := Running(place); len(running) != 0 {
		t.Errorf("running: %+v", running)
	}
	open(place).Close()
	if _, err := os.Stat(dead); err == nil {
		t.Error("the file is still there")
	}
}
