package stats

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

const tables = `
CREATE TABLE session (id PRIMARY KEY, parent_id, title, directory, time_created, time_updated);
CREATE TABLE session_v2 (id PRIMARY KEY, parent_id, title, directory, time_created, time_updated);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, session_id, data);
CREATE TABLE session_message (id, session_id, type, seq, data);
CREATE INDEX messages ON message (session_id, time_created, id);
CREATE INDEX entries ON session_message (session_id, seq);`

// A home has OpenCode's storage and Tare's.
type home struct {
	testing.TB
	place handlers.Place
	*sql.Tx
	// result is that of each step. OpenCode 2 keeps it in the row that has the usage.
	result string
}

func newHome(t testing.TB) *home {
	t.Setenv("OPENCODE_DB", "")
	h := &home{TB: t, place: handlers.Place{HostData: t.TempDir(), State: t.TempDir(), HostConfig: t.TempDir(), Directory: t.TempDir()}}
	db, err := sql.Open("sqlite", filepath.Join(h.place.HostData, "opencode.db"))
	if err == nil {
		h.Tx, err = db.Begin()
	}
	h.check(err)
	t.Cleanup(func() { _ = db.Close() })
	h.exec(tables)
	return h
}

func (h *home) check(err error) {
	if err != nil {
		h.Fatal(err)
	}
}

func (h *home) exec(statement string, values ...any) {
	_, err := h.Exec(statement, values...)
	h.check(err)
}

type session struct {
	id, parent, title, directory, model string
	major, turns, steps                 int
	// cost is that of each step, which reads 9,000 tokens from the cache beside 500 of input and 100 of output.
	cost           float64
	began, created time.Time
}

func day(month time.Month, day int) time.Time {
	return time.Date(2026, month, day, 12, 0, 0, 0, time.Local)
}

func (h *home) add(s session) {
	at, provider := s.began.UnixMilli(), map[bool]string{true: "anthropic", false: "openai"}[s.cost > 0]
	h.exec(`INSERT INTO `+[]string{1: "session", 2: "session_v2"}[s.major]+` VALUES (?, ?, ?, ?, ?, ?)`, s.id, s.parent, s.title, s.directory, max(at, s.created.UnixMilli()), at)
	for i := range s.turns * (s.steps + 1) {
		role, rest := "user", ""
		if at += 1000; i%(s.steps+1) > 0 {
			role, rest = "assistant", fmt.Sprintf(`,"providerID":%q,"modelID":%q,"model":{"providerID":%[1]q,"id":%[2]q},"cost":%g,
				"tokens":{"input":500,"output":100,"reasoning":0,"cache":{"read":9000,"write":0}}`, provider, s.model, s.cost)
		}
		if s.major == 1 {
			h.exec(`INSERT INTO message VALUES (?, ?, ?, ?)`, i, s.id, at, fmt.Sprintf(`{"role":%q,"time":{"created":%d}%s}`, role, at, rest))
		} else {
			h.exec(`INSERT INTO session_message VALUES (?, ?, ?, ?, ?)`, i, s.id, role, i,
				fmt.Sprintf(`{"time":{"created":%d},"content":[{"type":"tool","state":{"content":[{"type":"text","text":%q}]}}]%s}`, at, h.result, rest))
		}
	}
}

// book writes a day of the ledger, with a project, a model and a session for each account.
func (h *home) book(date string, accounts map[[3]string]ledger.Account) {
	projects := map[string]ledger.ProjectTotals{}
	for names, account := range accounts {
		projects[names[0]] = ledger.ProjectTotals{Account: account, Models: map[string]ledger.Account{names[1]: account}, Sessions: map[string]ledger.Account{names[2]: account}}
	}
	h.check(store.Save(filepath.Join(h.place.State, "totals", date+".json"), 1, projects))
}

func (h *home) gather(filter ledger.Filter) Report {
	_ = h.Commit() // only the first time
	got, err := gather(h.place, query{filter, day(time.April, 10)})
	h.check(err)
	return got
}

func account(spent ledger.Tally, saved map[string]ledger.Cost) ledger.Account {
	a := ledger.Account{Saved: saved, Requests: spent.Requests, Sent: 9500 * spent.Requests, Cached: 9000 * spent.Requests, Priced: spent.Dollars > 0, Spent: spent}
	a.Stock = spent.Plus(ledger.Tally{Cost: a.Net()})
	return a
}

const shop, notes = "/home/somebody/projects/with/a/long\x1b[2Jpath/to/the/shop", "/家/ノート"

// used is a home in which Tare was installed on the 8th of April.
func used(t *testing.T) *home {
	h := newHome(t)
	const claude = "claude-sonnet-4-5"
	h.add(session{id: "ses_march", title: "Fix\x1b[2J the cart", directory: shop, model: claude, major: 1, turns: 10, steps: 4, cost: 0.5, began: day(time.March, 30)})
	h.add(session{id: "ses_helper", parent: "ses_march", directory: shop, model: claude, major: 1, turns: 1, steps: 8, cost: 0.5, began: day(time.March, 30).Add(time.Hour)})
	h.add(session{id: "ses_fork", title: "Fix the cart (fork)", directory: shop, model: claude, major: 1, turns: 12, steps: 4, cost: 0.5, began: day(time.March, 30), created: day(time.March, 30).Add(50500 * time.Millisecond)})
	h.add(session{id: "ses_april", title: "買い物かごの合計を直して、テストも書いてください", directory: shop, model: claude, major: 2, turns: 5, steps: 4, cost: 0.25, began: day(time.April, 8)})
	h.add(session{id: "ses_plan", title: "Notes", directory: notes, model: "gpt-5.2", major: 2, turns: 2, steps: 5, began: day(time.April, 8)})

	billed := account(ledger.Tally{Requests: 20, Cost: ledger.Cost{Tokens: 192_000, Dollars: 5.02}}, map[string]ledger.Cost{"prune": {Tokens: -6000, Dollars: -0.05}, "system": {Tokens: 90_000, Dollars: 1.3}, "skills": {Tokens: 40, Dollars: 0.0001}})
	billed.Analysis = ledger.Tally{Requests: 2, Cost: ledger.Cost{Tokens: 900, Dollars: 0.02}}
	billed.Misses = map[ledger.Cause]ledger.Tally{ledger.ByBatch: {Requests: 3, Cost: ledger.Cost{Tokens: 5000, Dollars: 0.1}}, ledger.ByPause: {Requests: 1, Cost: ledger.Cost{Tokens: 2000, Dollars: 0.4}}}
	plan := account(ledger.Tally{Requests: 10, Cost: ledger.Cost{Tokens: 96_000, Weighted: 22_000}}, map[string]ledger.Cost{"system": {Tokens: 24_000, Weighted: 5500}})
	h.book("2026-04-08", map[[3]string]ledger.Account{{shop, "anthropic/" + claude, "ses_april"}: billed, {notes, "openai/gpt-5.2", "ses_plan"}: plan})
	h.book("2026-04-09", map[[3]string]ledger.Account{{shop, "anthropic/" + claude, "ses_deleted"}: account(ledger.Tally{Requests: 1, Cost: ledger.Cost{Tokens: 9600, Dollars: 3}}, nil)})
	return h
}

func TestEverySessionCountsOnceWithTareOrWithout(t *testing.T) {
	got := used(t).gather(ledger.Filter{}).All
	for name, figure := range map[string][2]float64{
		"in all":                        {got.Total.Dollars, 20 + 4 + 4 + 5 + 0.02 + 3},
		"a session with its subagent":   {got.BySession["ses_march"].Dollars, 24},
		"a fork without what it copied": {got.BySession["ses_fork"].Dollars, 4},
		"weighted tokens":               {float64(got.Total.Weighted), 10 * (500 + 0.1*9000 + 8*100)},
		"this month":                    {got.Month.SoFar.Dollars, 8.02},
		"the whole month":               {got.Month.Forecast.Dollars, 8.02 + 20*36.02/12},
		"a turn before":                 {got.BeforeTare.Dollars / float64(got.BeforeTare.Billed), 28.0 / 12},
		"a turn since":                  {got.WithTare.Dollars / float64(got.WithTare.Billed), 1},
	} {
		if !(math.Abs(figure[0]-figure[1]) < 1e-9) {
			t.Errorf("%s: %g, want %g", name, figure[0], figure[1])
		}
	}
}

func TestScreens(t *testing.T) {
	screen := func(name string, r Report) {
		page := report.NewPage(false, 80)
		r.write(page)
		handlerstest.Golden(t, name, page.String())
		for line := range strings.Lines(page.String()) {
			if report.Width(line) > 80 || strings.Contains(line, "\x1b") {
				t.Errorf("%s: %q", name, line)
			}
		}
		if _, err := json.Marshal(r); err != nil {
			t.Error(err)
		}
	}
	h := used(t)
	screen("both", h.gather(ledger.Filter{}))
	screen("billed", h.gather(ledger.Filter{Project: shop, Since: "2026-04-01"}))
	screen("subscription", h.gather(ledger.Filter{Project: notes}))
	screen("nothing", h.gather(ledger.Filter{Project: "/elsewhere"}))

	h.check(os.RemoveAll(filepath.Join(h.place.State, "totals")))
	handlerstest.WriteFiles(t, h.place.HostConfig, map[string]string{"opencode.json": `{"warming": true}`})
	screen("before-tare", h.gather(ledger.Filter{Project: shop}))
}

func TestWarmingIsEstimatedFromThePausesAndTheSetting(t *testing.T) {
	h := newHome(t)
	h.add(session{id: "ses_warm", directory: shop, model: "claude", major: 2, turns: 1, steps: 1, cost: 0.01, began: day(time.April, 1)})
	h.check(h.Commit())
	for setting, requests := range map[string]int{`false`: 0, `true`: 7, `{"interval": "10 minutes"}`: 2} {
		handlerstest.WriteFiles(t, h.place.HostConfig, map[string]string{"opencode.json": `{"warming": ` + setting + `}`})
		got := h.gather(ledger.Filter{})
		if got.Warming.Requests != requests || (got.Warming.Dollars > 0) != (requests > 0) || got.All.Total.Requests != 1 {
			t.Errorf("with %s, warming is %+v and the total %+v", setting, got.Warming, got.All.Total)
		}
	}
}

// BenchmarkAThousandSessions has 50 steps in each, with a result of 4 KB.
func BenchmarkAThousandSessions(b *testing.B) {
	for major := 1; major <= 2; major++ {
		b.Run(fmt.Sprint("OpenCode ", major), func(b *testing.B) {
			h := newHome(b)
			h.result = strings.Repeat("a line of a file that the model read\n", 110)
			for i := range 1000 {
				h.add(session{id: fmt.Sprint("ses_", i), directory: shop, model: "claude", major: major, turns: 5, steps: 10, cost: 0.01, began: day(time.April, -i%90)})
			}
			h.check(h.Commit())
			for b.Loop() {
				if got := h.gather(ledger.Filter{}); got.All.Total.Requests != 50_000 {
					b.Fatal(got.All.Total)
				}
			}
		})
	}
}

func TestTurnsFromEarlierOnTheDayOfInstallingAreBeforeTare(t *testing.T) {
	h := newHome(t)
	began := day(time.April, 2)
	h.add(session{id: "ses_a", directory: "/shop", model: "claude", major: 1, turns: 3, steps: 2, cost: 1, began: began})
	h.book("2026-04-02", map[[3]string]ledger.Account{{"/shop", "anthropic/claude", "ses_a"}: {Requests: 2}})
	thirdTurn := fmt.Appendf(nil, `{"at": %d}`, began.Add(7500*time.Millisecond).UnixMilli())
	h.check(store.WriteFile(filepath.Join(h.place.State, "sessions", store.Key("ses_a")+".requests-1"), thirdTurn, 0o600))
	h.check(h.Commit())
	if got := h.gather(ledger.Filter{}).All; got.BeforeTare != (Turns{Billed: 2, Dollars: 4}) || got.WithTare != (Turns{Billed: 1, Dollars: 2}) {
		t.Errorf("before %+v, with %+v", got.BeforeTare, got.WithTare)
	}
}

func TestTurnsBookedInAnotherTimeZoneRanWithTare(t *testing.T) {
	for _, date := range []string{"2026-04-01", "2026-04-03"} {
		h := newHome(t)
		h.add(session{id: "ses_a", directory: "/shop", model: "claude", major: 1, turns: 3, steps: 2, cost: 1, began: day(time.April, 2)})
		h.book(date, map[[3]string]ledger.Account{{"/shop", "anthropic/claude", "ses_a"}: {Requests: 6}})
		if got := h.gather(ledger.Filter{}).All; got.BeforeTare != (Turns{}) || got.WithTare != (Turns{Billed: 3, Dollars: 6}) {
			t.Errorf("booked on %s: before %+v, with %+v", date, got.BeforeTare, got.WithTare)
		}
	}
}

func TestAMonthGoesByTheCalendarWhateverTheClocksDo(t *testing.T) {
	santiago, err := time.LoadLocation("America/Santiago") // whose 6th of September 2026 has no midnight
	if err != nil {
		t.Fatal(err)
	}
	for today, daysLeft := range map[string]float64{"2026-09-06": 24, "2026-09-20": 10, "2026-10-03": 28, "2026-12-31": 0, "2027-01-01": 30, "2028-02-28": 1} {
		now, _ := time.ParseInLocation(time.DateTime, today+" 23:30:00", santiago)
		got := monthOf(tallies{today: {Cost: ledger.Cost{Dollars: 1}}}, now)
		if got.Start != today[:8]+"01" || got.PaceDays != 1 || got.Forecast.Dollars != 1+daysLeft {
			t.Errorf("on %s: %+v", today, got)
		}
	}
}
