package explain

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/prune"
)

// hostile would colour, rename and reorder a terminal, and is wider than it has letters.
const hostile = "深い\x1b[31m\x1b]2;x\x07\u009b2J\u202e\r"

const tables = `
CREATE TABLE session (id, parent_id, title, directory, time_created, time_updated);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, session_id, data);`

// A desk is a user's machine, with OpenCode 1's storage on it.
type desk struct {
	t   *testing.T
	env handlers.Env
	db  *sql.DB
}

func newDesk(t *testing.T) *desk {
	t.Setenv("OPENCODE_DB", "")
	env, recorder := handlerstest.Env(t, handlerstest.Services{"toast": func(json.RawMessage) (any, error) { return struct{}{}, nil }})
	t.Cleanup(recorder.Wait)
	d := &desk{t: t, env: env}
	d.check(os.MkdirAll(env.HostData, 0o700))
	var err error
	d.db, err = sql.Open("sqlite", d.file())
	d.check(err)
	d.db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = d.db.Close() })
	d.exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;" + tables)
	return d
}

func (d *desk) file() string { return filepath.Join(d.env.HostData, "opencode.db") }

func (d *desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) exec(query string, args ...any) {
	d.t.Helper()
	_, err := d.db.Exec(query, args...)
	d.check(err)
}

type object = map[string]any

// work stores a session that is old enough to be pruned, and has the feature make its requests.
func (d *desk) work(id string) {
	d.exec("INSERT INTO session VALUES (?, NULL, ?, ?, 1, 1)", id, "Title "+hostile, d.env.Directory)
	count := 0
	add := func(role string, part object) {
		count++
		name := fmt.Sprintf("%s-%03d", id, count)
		info, _ := json.Marshal(object{"role": role, "time": object{"created": count * 1000}, "cost": 0.01, "tokens": object{"input": 5000}})
		data, _ := json.Marshal(part)
		d.exec("INSERT INTO message VALUES (?, ?, ?, ?)", name, id, count, info)
		d.exec("INSERT INTO part VALUES (?, ?, ?, ?)", name, name, id, data)
	}
	add("user", object{"type": "text", "text": "look " + strings.Repeat(hostile, 40)})
	for i := range 7 {
		state := object{"status": "completed", "input": object{"command": fmt.Sprint("show ", i, strings.Repeat(hostile, 20))}, "output": strings.Repeat(fmt.Sprint("row ", i, hostile, "\n"), 400)}
		add("assistant", object{"type": "tool", "tool": "bash", "callID": fmt.Sprint("call", i), "state": state})
	}
	for range 37 {
		add("assistant", object{"type": "text", "text": "done " + hostile})
		add("user", object{"type": "text", "text": "and?"})
	}

	stored, err := fromHost(d.env.Place, id)
	d.check(err)
	hooks, err := prune.Feature.Start(d.env, prune.Feature.Options())
	d.check(err)
	for request := range stored.Requests() {
		_, err := hooks.History(d.t.Context(), handlers.History{
			Request: handlers.Request{Session: id, Kind: handlers.Main, Tools: []string{"recall"}}, Messages: request.History,
		})
		d.check(err)
	}
}

var account = ledger.Account{
	Saved:    map[string]ledger.Cost{"prune": {Tokens: -1200, Dollars: -0.25}, "system": {Tokens: 48_400, Dollars: 0.0512}, "title": {}},
	Requests: 4, Sent: 20_000, Cached: 15_000, Priced: true,
}

func (d *desk) ask(question Question) Screen {
	if question.Status.Sessions == nil {
		question.Status.Sessions = map[string]ledger.SessionStatus{question.Session: {Account: account}}
	}
	return Window{Question: question, Place: d.env.Place}.Answer()
}

func textOf(screen Screen) string {
	var text strings.Builder
	for _, line := range screen.Lines {
		for _, span := range line {
			text.WriteString(span[1])
		}
		text.WriteString("\n")
	}
	return text.String()
}

// expect passes over where lines are broken.
func expect(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(text), " ")) {
			t.Errorf("no %s in:\n%s", pattern, text)
		}
	}
}

func TestEveryScreenFitsAndHoldsOnlyText(t *testing.T) {
	d := newDesk(t)
	d.work("ses_a")
	for _, width := range []int{72, 110} {
		seen, waiting := map[string]bool{}, []string{"", "help", "open " + hostile, "pin " + hostile}
		for ; len(waiting) > 0; waiting = waiting[1:] {
			words := waiting[0]
			// A pause needs no yes, and would change the other screens.
			if seen[words] || words == "stats" || words == "pause" || strings.HasPrefix(words, "request ") && words != "request 44" {
				continue
			}
			seen[words] = true
			screen := d.ask(Question{Words: words, Session: "ses_a", Width: width})
			for line := range strings.Lines(textOf(screen)) {
				line = strings.TrimSuffix(line, "\n")
				isQuoted := strings.HasPrefix(line, "  ") && (strings.HasPrefix(words, "open") || strings.HasPrefix(words, "request"))
				if line != report.Plain(line) || !isQuoted && report.Width(line) > width {
					t.Errorf("/tare %q at %d columns has the line %q", words, width, line)
				}
			}
			for _, choice := range screen.Choices {
				if waiting = append(waiting, choice.Words); choice.Label != report.Plain(choice.Label) {
					t.Errorf("/tare %q offers %q", words, choice.Label)
				}
			}
		}
		expect(t, fmt.Sprint(seen), "hidden", "context", `open \d+`, `restore \d+`, `pin \d+`, "explain", "request 44", "prune")
	}
}

func TestAnOrderThatRewritesTheCacheWaitsForAYes(t *testing.T) {
	d := newDesk(t)
	d.work("ses_a")
	tare := func(words string, confirmed bool) string {
		return textOf(d.ask(Question{Words: words, Confirmed: confirmed, Session: "ses_a"}))
	}
	if asked := tare("Restore  all", false); strings.Contains(asked+tare("", false), "Done") {
		t.Errorf("the order was given unasked:\n%s", asked)
	}
	id := d.ask(Question{Words: "hidden", Session: "ses_a"}).Choices[0].Words[len("open "):]
	tare("restore "+id, true)
	expect(t, tare("", false), " "+id+" returning")
	expect(t, tare("open "+id, false), "comes back with the next request")
	expect(t, tare("restore", true), "✓ Done")
	expect(t, tare("", false), "Pruning is paused", "not happened yet: .*restore everything")
	expect(t, textOf(d.ask(Question{Part: "panel", Session: "ses_a"})), "Pruning paused")
	expect(t, tare("restore", false), "asked for that already")
	expect(t, tare("off", false), "paused already")
	expect(t, tare("pin", false), "Pin needs the id")
	expect(t, tare("off 12", false), "takes no id")
	expect(t, tare("pin 123", false), `has the id "123"`)
	expect(t, tare("request 99", false), "no request 99: the session has 44 requests")
	expect(t, tare("request 44", false), "no record of this request", `It cost \$0.0100`, "gets, changed by Tare")

	d.check(os.MkdirAll(d.env.HostConfig, 0o700))
	d.check(os.WriteFile(filepath.Join(d.env.HostConfig, "opencode.json"), []byte(`{"plugin": [["opencode-tare", {"prune": {"enabled": false}}]]}`), 0o600))
	expect(t, tare("", false), "Pruning is disabled in the options")
	expect(t, tare("on", false), "nothing to overrule")
}

func TestWhatCannotBeReadIsNamedAndTheRestShows(t *testing.T) {
	d := newDesk(t)
	explained := func(name string) string {
		session, err := Window{Question{Session: name}, d.env.Place}.load()
		if err != nil {
			return err.Error()
		}
		page := report.NewPage(false, 80)
		session.Timeline(page)
		return page.String()
	}
	front := func(id string) string { return textOf(d.ask(Question{Session: id})) }

	expect(t, explained(""), "OpenCode has no session in ")
	expect(t, explained("ses_other"), "ses_other: OpenCode has no session with that id")
	expect(t, explained("nothing.json"), "no such file")

	d.work("ses_a")
	d.exec("INSERT INTO session VALUES ('ses_empty', NULL, '', '/p', 1, 1), ('ses_damaged', NULL, '', '/p', 1, 1)")
	d.exec(`INSERT INTO message VALUES ('m', 'ses_damaged', 1, '{"role": "us')`)
	expect(t, explained("ses_empty"), "No model has answered")
	expect(t, explained("ses_damaged"), "ses_damaged: its message m is damaged")
	expect(t, front("ses_damaged"), "cannot be listed.*m is damaged", `cost about \$0\.20 more with Tare`)
	expect(t, explained(""), "Tare left these out, because", "Hidden from the model: about")

	journals, _ := filepath.Glob(filepath.Join(d.env.State, "prune", "*"))
	for _, path := range journals {
		d.check(os.WriteFile(path, []byte("{broken"), 0o600))
	}
	expect(t, explained("ses_a"), `! What was hidden may show as sent: .*journal`, `44 \d\d:\d\d 5,000`)

	d.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM part;")
	expect(t, front("ses_a"), "another program has locked it", `cost about \$0\.20 more with Tare`)

	d.check(d.db.Close())
	d.check(os.Remove(d.file()))
	expect(t, explained(""), "OpenCode has stored no sessions in ")
	expect(t, front("ses_a"), "OpenCode has stored no sessions", `cost about \$0\.20 more with Tare`)
}

func TestThePanelShowsALossAsALossAndExplainsDisabled(t *testing.T) {
	d := newDesk(t)
	status := ledger.Status{Tare: "1.2.3", Model: "mock/sonnet", Slimmed: []string{"bash", "read"}, Warnings: []string{"bad"}}
	d.check(json.Unmarshal([]byte(`{"skills": {"hidden": 97}, "update": {"latest": "2.0.0", "available": true}, "mcp": {"servers": [
		{"name": "github", "state": "error"}, {"name": "odd", "state": "handed back"}, {"name": "docs", "state": "pending"}]}}`), &status.Features))
	screen := d.ask(Question{Part: "panel", Status: status})
	handlerstest.Golden(t, "panel", textOf(screen))
	if net := screen.Lines[1]; net[1][0] != "success" || net[2][0] != "error" {
		t.Errorf("the net saving is drawn as %q", net)
	}
	for count, want := range map[int]string{0: "0", 999: "999", -1049: "-1.05k", 999_900: "1M", 2_340_000_000: "2.34B"} {
		if got := shortCount(count); got != want {
			t.Errorf("%d is written %s", count, got)
		}
	}
}

// The smallest usual terminal has 24 rows, and the host's dialog takes four of them.
func TestTheFrontStartsWithTheAnswerAndFitsASmallWindow(t *testing.T) {
	d := newDesk(t)
	d.work("ses_a")
	saving := account
	saving.Saved = map[string]ledger.Cost{"prune": {Tokens: 71_000, Dollars: 0.25}, "system": {Tokens: 48_400, Dollars: 0.0512}, "skills": {Tokens: -400, Dollars: -0.001}}
	saving.Spent, saving.Stock = ledger.Tally{Requests: 4, Cost: ledger.Cost{Dollars: 0.7}}, ledger.Tally{Requests: 4, Cost: ledger.Cost{Dollars: 1}}
	miss := &ledger.Miss{At: time.Date(2026, 1, 5, 9, 30, 0, 0, time.Local).UnixMilli(), Cause: ledger.ByPause, Detail: "of 7m0s", Cost: ledger.Cost{Tokens: 9000, Dollars: 0.03}}
	status := ledger.Status{Tare: "1.2.3", Host: "1.19.5", Model: "mock/sonnet", Sessions: map[string]ledger.SessionStatus{"ses_a": {Account: saving, LastMiss: miss}}}
	screen := d.ask(Question{Session: "ses_a", Status: status, Width: 80})
	handlerstest.Golden(t, "front", textOf(screen))
	if len(screen.Lines) > 20 {
		t.Errorf("it has %d lines", len(screen.Lines))
	}
}

// book stores the session's last request as the ledger does.
func (d *desk) book(id string, ago time.Duration, prompt int, price float64) {
	model := handlers.Model{Price: handlers.Price{Input: price}}
	cache := handlers.Cache{Read: 0.1, Write: 1.25, Lifetime: 5 * time.Minute}
	last := object{"at": time.Now().Add(-ago).UnixMilli(), "model": model, "conditions": ledger.Conditions{Cache: cache}}
	path := filepath.Join(d.env.State, "sessions", store.Key(id))
	d.check(store.Save(path+".json", 1, object{"last": last}))
	d.check(os.WriteFile(path+".requests-1", fmt.Appendf(nil, `{"at": 1, "usage": {"input": %d}}`+"\n", prompt), 0o600))
}

func TestThePanelSaysWhatTheNextMessageWillCost(t *testing.T) {
	d := newDesk(t)
	d.work("ses_a")
	panel := func() Screen { return d.ask(Question{Part: "panel", Session: "ses_a"}) }

	d.book("ses_a", -time.Hour, 90_000, 3) // a request of the future stays warm however slow the test is
	if warm := panel(); !regexp.MustCompile(`Cache stays warm for +6\d min`).MatchString(textOf(warm)) || warm.GoodFor <= 0 || warm.GoodFor > 60_001 {
		t.Errorf("good for %d ms:\n%s", warm.GoodFor, textOf(warm))
	}
	d.book("ses_a", time.Hour, 9000, 3)
	if small := textOf(panel()); !strings.Contains(small, "The cache has expired") || strings.Contains(small, "next message") {
		t.Errorf("a small session is worth no price:\n%s", small)
	}
	d.book("ses_a", time.Hour, 90_000, 3)
	expect(t, textOf(panel()), `has expired next message, about \$0\.\d\d in a new session <?\$0\.\d\d`)
	expect(t, textOf(d.ask(Question{Session: "ses_a"})), `will cost about \$0\.\d\d before the answer`)
	d.book("ses_a", time.Hour, 90_000, 0)
	expect(t, textOf(panel()), `next message, about [\d.]+k tokens`)
}

func TestRequestsFromBeforeTareShowAsTheyWere(t *testing.T) {
	d := newDesk(t)
	d.work("ses_a")
	record := `{"at": 1, "step": "ses_a-081", "usage": {"input": 5000}}`
	d.check(store.WriteFile(filepath.Join(d.env.State, "sessions", store.Key("ses_a")+".requests-1"), []byte(record), 0o600))
	if early := textOf(d.ask(Question{Words: "request 5", Session: "ses_a"})); !strings.Contains(early, "made before Tare") || strings.Contains(early, "changed by Tare") {
		t.Errorf("request 5 shows as:\n%.600s", early)
	}
	expect(t, textOf(d.ask(Question{Words: "request 44", Session: "ses_a"})), "changed by Tare")
}

func TestADearRequestHasItsReasonWithoutTheLedgerToo(t *testing.T) {
	before := Request{Number: 1, Usage: handlers.Usage{Input: 20_000}, Answer: "read big.go"}
	for want, r := range map[string]Request{
		"9,000 new tokens that no cache could hold yet. It came after the step: read big.go": {Usage: handlers.Usage{CacheRead: 20_000, Input: 9000}},
		"20,000 tokens that were sent before missed the cache, after a pause of 10m":         {At: 600_000, Usage: handlers.Usage{Input: 20_100}},
		"first with Tare, whose shorter request was in no cache yet: 4,000":                  {isFirstWithTare: true, Usage: handlers.Usage{Input: 4000}},
		"^4,000 tokens that were sent before .* no reason that Tare could see":               {isBooked: true, Usage: handlers.Usage{Input: 4000}},
		"9,000 new tokens .* Besides, 1,500 tokens missed":                                   {Miss: &ledger.Miss{Cost: ledger.Cost{Tokens: 1500}}, Usage: handlers.Usage{Input: 29_000}},
		"OpenCode stores no cause":     {Usage: handlers.Usage{Input: 20_100}},
		"reply was long: 8,000 tokens": {Usage: handlers.Usage{CacheRead: 20_000, Input: 100, Output: 8000}},
	} {
		expect(t, whyDear(r, before), want)
	}
	expect(t, whyDear(before, Request{}), "It was the first, so 20,000")
}

func TestAPlanWithoutPricesGetsTokensAndNoSavingOfZeroDollars(t *testing.T) {
	d, plan := newDesk(t), account
	plan.Priced = false
	for _, part := range []string{"panel", "dialog"} {
		text := textOf(d.ask(Question{Part: part, Status: ledger.Status{Sessions: map[string]ledger.SessionStatus{"": {Account: plan}}}}))
		if expect(t, text, `saved (\(est\.\)|about) 47[.,]2`); strings.Contains(text, "$") {
			t.Errorf("the %s speaks of money:\n%s", part, text)
		}
	}
}

func TestTheContextAddsUpHoweverManyToolsThereAre(t *testing.T) {
	context := ledger.Context{System: 1000, Tools: 2000, Rest: 2500, Other: 500, Reported: 10_000, Results: map[string]int{}}
	for i := range 40 {
		context.Results[fmt.Sprint("a_server_with_a_long_name_", i)] = 100
	}
	context.Largest = []ledger.Result{{Tool: "read", Subject: "/p/" + strings.Repeat("深い/", 30) + "end.js", Tokens: 100}}
	page := report.NewPage(false, 80)
	writeContext(page, context, "/p")
	expect(t, page.String(), "request: 10,000 tokens", "other results 3,500 35% █{24} ", `Not seen by Tare \* 500 5%`, `read 100 .*深い.*….*end\.js`)
}

func TestAChartKeepsASpikeAmongManyRequests(t *testing.T) {
	requests := make([]column, 1000)
	for i := range requests {
		requests[i] = column{1, 2}
	}
	requests[500] = column{4, 4}
	page := &report.Page{Width: axisWidth + 10}
	writeChart(page, requests, 4, func(value float64) string { return fmt.Sprint(value) })
	want := `        4 ┤     █
          │     █
          │░░░░░█░░░░
          │██████████
   request 1     1000
`
	if diff := cmp.Diff(want, page.String()); diff != "" {
		t.Error(diff)
	}
}

func TestTheLastMissHasItsCostAndCause(t *testing.T) {
	for want, miss := range map[string]ledger.Miss{
		`9,000 tokens missed the cache, which cost \$0.25, because of a pause of 7m0s\.`: {Cause: ledger.ByPause, Detail: "of 7m0s", Cost: ledger.Cost{Tokens: 9000, Dollars: 0.25}},
		`900 tokens missed the cache, because of a changed system prompt: It is 10:42`:   {Cause: ledger.BySystem, Detail: "It is 10:42", Cost: ledger.Cost{Tokens: 900}},
	} {
		page := report.NewPage(false, 80)
		writeLastMiss(page, &miss)
		expect(t, page.String(), want)
	}
}

func TestAnOrderIsPricedByTheCacheThatItWillMeet(t *testing.T) {
	warm := handlers.Cache{Read: 0.1, Write: 1.25, Warm: true}
	forecast := prune.Forecast{Changes: true, Growth: -20_000, Size: 30_000, Rewritten: 25_000, FirstCost: 21_000, LaterCost: -2000}
	for _, c := range []struct {
		cache handlers.Cache
		price float64
		want  string
	}{
		{warm, 3, `from about 50,000 to 30,000 tokens. About 25,000 .* \$0.0630 more, and each after it \$0.0060 less. That pays after about 11 more`},
		{warm, 0, "21,000 uncached tokens' worth more"},
		{handlers.Cache{Read: 0.1, Write: 1.25}, 3, "it has expired anyway"},
		{handlers.Cache{Read: 1, Write: 1}, 3, "the model has no cache"},
		{handlers.Cache{}, 0, "cannot be priced"},
	} {
		page, s := report.NewPage(false, 80), Session{cache: c.cache}
		s.next.Model.Price.Input = c.price
		s.price(page, forecast)
		expect(t, page.String(), c.want)
	}
}

func TestEachColourOfAPageHasItsTone(t *testing.T) {
	p := report.NewPage(true, 80)
	p.Line("%s", "most\t"+p.Bold("m")+p.Dim("b")+p.Dim("")+" "+p.Good("c")+p.Warn("d")+p.Bad("e")+"1m")
	want := [][][2]string{{{"text", "most    "}, {"heading", "m"}, {"muted", "b"}, {"text", " "}, {"success", "c"}, {"warning", "d"}, {"error", "e"}, {"text", "1m"}}}
	if diff := cmp.Diff(want, linesOf(p)); diff != "" {
		t.Error(diff)
	}
}
