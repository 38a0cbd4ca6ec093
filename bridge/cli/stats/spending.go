// Package stats answers "what am I spending?". What was spent comes from OpenCode's
// own record of every session, as it does for a replay, and what was saved from
// Tare's ledger.
package stats

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// paceDays are the days that the rest of the month is taken to be like. Whole weeks
// even out the weekends.
const paceDays = 28

// deletedSessions stands for their models, which the ledger does not keep by session.
const deletedSessions = "deleted sessions"

// A Report has the ledger's figures, which cover what ran under Tare, and those of all sessions.
type Report struct {
	ledger.Stats
	All Spending `json:"all"`

	// Warming estimates the requests that OpenCode 2 makes to keep its cache warm, as if
	// today's setting had always held and it had never been closed. It is in no sum.
	Warming ledger.Tally `json:"warmingEstimate,omitzero"`

	// titles is by session.
	titles map[string]string
	// since is the first day that is counted, or "".
	since string
}

// Spending is what all sessions cost, with Tare or without.
type Spending struct {
	Total     ledger.Tally `json:"total"`
	ByDay     tallies      `json:"byDay"`
	ByProject tallies      `json:"byProject"`
	ByModel   tallies      `json:"byModel"`
	BySession tallies      `json:"bySession"`

	// The rest takes no notice of Filter.Since.
	Month Month `json:"month"`
	// BeforeTare and WithTare are different work, so the two only give a hint.
	BeforeTare Turns `json:"beforeTare"`
	WithTare   Turns `json:"withTare"`
}

type tallies map[string]ledger.Tally

func (t tallies) add(name string, more ledger.Tally) {
	if more != (ledger.Tally{}) {
		t[name] = t[name].Plus(more)
	}
}

func (t tallies) addAll(others tallies) {
	for name, more := range others {
		t.add(name, more)
	}
}

// A Month is the present one.
type Month struct {
	Start string       `json:"start"`
	SoFar ledger.Tally `json:"soFar"`
	// Forecast is the whole month, if the rest goes like the last PaceDays.
	Forecast ledger.Tally `json:"forecast"`
	PaceDays int          `json:"paceDays"`
}

// Turns counts the user's messages, and what was spent on them. Billed ones cost the
// Dollars, and Unpriced ones the Weighted tokens.
type Turns struct {
	Billed   int     `json:"billed"`
	Dollars  float64 `json:"dollars"`
	Unpriced int     `json:"unpriced"`
	Weighted int     `json:"weighted"`
}

func (t *Turns) add(turns int, spent ledger.Tally) {
	if spent.Dollars > 0 {
		t.Billed, t.Dollars = t.Billed+turns, t.Dollars+spent.Dollars
	}
	if spent.Weighted > 0 {
		t.Unpriced, t.Weighted = t.Unpriced+turns, t.Weighted+spent.Weighted
	}
}

// A query says what to report on.
type query struct {
	ledger.Filter
	now time.Time
}

// A sitting is one day of one session of the user's, its subagents included.
type sitting struct {
	date, session string
	// beforeTare sets apart what a session did earlier on the day that Tare was installed.
	beforeTare bool
}

// work is what a sitting used.
type work struct {
	project   string
	byModel   tallies
	spent     ledger.Tally
	warming   ledger.Tally
	turns     int
	underTare bool
}

// gather reads the host's sessions and the ledger. What cannot be read is left out,
// and named in the error.
func gather(place handlers.Place, query query) (Report, error) {
	days, err := ledger.Totals(place)
	if err != nil {
		err = fmt.Errorf("some days are left out: %w", err)
	}
	r := Report{Stats: ledger.Summarize(days, query.Filter), titles: map[string]string{}, since: query.Since}
	sittings, hostErr := r.readHost(place, query, days)
	r.All = Spending{ByDay: tallies{}, ByProject: tallies{}, ByModel: tallies{}, BySession: tallies{}}
	everyDay := tallies{}
	count := func(date, project string, spent ledger.Tally, byModel, bySession tallies) {
		if everyDay.add(date, spent); date < query.Since {
			return
		}
		r.All.Total = r.All.Total.Plus(spent)
		r.All.ByDay.add(date, spent)
		r.All.ByProject.add(project, spent)
		r.All.ByModel.addAll(byModel)
		r.All.BySession.addAll(bySession)
	}
	for _, day := range days {
		for project, totals := range day.Projects {
			if query.Covers(project) {
				spent, byModel, bySession := onlyInLedger(totals, r.titles)
				count(day.Date, project, spent, byModel, bySession)
			}
		}
	}
	for at, w := range sittings {
		if !query.Covers(w.project) {
			continue
		}
		count(at.date, w.project, w.spent, w.byModel, tallies{at.session: w.spent})
		if at.date >= query.Since {
			r.Warming = r.Warming.Plus(w.warming)
		}
		switch {
		case w.underTare:
			r.All.WithTare.add(w.turns, w.spent)
		case len(days) == 0 || at.date <= days[0].Date:
			r.All.BeforeTare.add(w.turns, w.spent)
		}
	}
	r.All.Month = monthOf(everyDay, query.now)
	for _, id := range dearest(r.All.BySession, r.BySession) {
		stored, _ := ledger.LoadSession(place, id) // a deleted one has only its id
		r.titles[id] = cmp.Or(r.titles[id], stored.Subject)
	}
	return r, errors.Join(err, hostErr)
}

// readHost adds up what OpenCode has recorded, and notes the title of each session that it has.
func (r *Report) readHost(place handlers.Place, query query, days []ledger.Day) (map[sitting]*work, error) {
	selection := sessions.Select(place, sessions.Query{Depth: sessions.UsageOnly})
	defer selection.Close()
	faults := slices.DeleteFunc(selection.Faults, func(err error) bool { return errors.Is(err, sessions.ErrNoHost) })
	entries := map[string]sessions.Entry{}
	for _, entry := range selection.Stored {
		entries[entry.ID] = entry
	}

	booked, counter, prices, sittings := bookedIn(days), sessions.Counter{}, weights{}, map[sitting]*work{}
	warming := warmingIn(place)
	for loaded := range selection.All() {
		if loaded.Err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", report.Plain(loaded.Name), loaded.Err))
			continue
		}
		session := loaded.Session
		root := rootOf(session.ID, entries)
		r.titles[session.ID] = session.Title
		project, hasLedger := booked.projects[root.ID]
		if !hasLedger {
			project = handlers.PlaceOf(root.Directory).Worktree
		}
		var since int64
		if len(days) > 0 && booked.sittings[sitting{date: days[0].Date, session: session.ID}] {
			since = firstTurnWithTare(place, session)
		}
		workAt := func(millis int64) *work {
			at := sitting{time.UnixMilli(millis).Format(time.DateOnly), root.ID, millis < since}
			if sittings[at] == nil {
				underTare := booked.sittings[at] || !at.beforeTare && booked.wholeDays[[2]string{at.date, project}]
				sittings[at] = &work{project: project, byModel: tallies{}, underTare: underTare}
			}
			return sittings[at]
		}

		own := counter.Own(session, hasLedger)
		for i, charge := range own {
			w, spent := workAt(charge.At), prices.tally(charge)
			w.spent = w.spent.Plus(spent)
			w.byModel.add(charge.Model.FullName(), spent)
			if session.Major == 2 && session.Parent == "" {
				w.warming = w.warming.Plus(prices.ofWarming(charge, pauseAfter(charge, own[i+1:], query.now), warming))
			}
		}
		for _, at := range session.Turns() {
			if isCopy := at < session.Created && (len(own) == 0 || own[0].At >= session.Created); session.Parent == "" && !isCopy {
				workAt(at).turns++
			}
		}
	}
	return sittings, errors.Join(faults...)
}

// firstTurnWithTare returns when the turn began in which Tare first served a session, or zero.
func firstTurnWithTare(place handlers.Place, session sessions.Session) (since int64) {
	records, _ := ledger.Records(place, session.ID) // without them, the whole day counts as with Tare
	for _, at := range session.Turns() {
		if len(records) > 0 && at <= records[0].At {
			since = at
		}
	}
	return since
}

// rootOf returns the user's session that a subagent's belongs to, as far as the host still has it.
func rootOf(id string, entries map[string]sessions.Entry) sessions.Entry {
	root := entries[id]
	for range len(entries) { // damaged storage may hold a circle
		parent, found := entries[root.Parent]
		if !found {
			break
		}
		root = parent
	}
	return root
}

// booked says what ran under Tare.
type booked struct {
	sittings map[sitting]bool
	// projects is by session. wholeDays holds each date and project of the first
	// release, which did not record sessions.
	projects  map[string]string
	wholeDays map[[2]string]bool
}

func bookedIn(days []ledger.Day) booked {
	b := booked{map[sitting]bool{}, map[string]string{}, map[[2]string]bool{}}
	for _, day := range days {
		date, _ := time.Parse(time.DateOnly, day.Date)
		for project, totals := range day.Projects {
			b.wholeDays[[2]string{day.Date, project}] = len(totals.Sessions) == 0
			for id := range totals.Sessions {
				b.projects[id] = project
				// The ledger's dates are those of the time zone that the user was in, so they can be a day out.
				for _, shift := range []int{-1, 0, 1} {
					b.sittings[sitting{date: date.AddDate(0, 0, shift).Format(time.DateOnly), session: id}] = true
				}
			}
		}
	}
	return b
}

// onlyInLedger returns what a project spent on a day that the host has no record
// of: Tare's own calls of a model, and the sessions that have been deleted since.
func onlyInLedger(totals ledger.ProjectTotals, stored map[string]string) (spent ledger.Tally, byModel, bySession tallies) {
	byModel, bySession = tallies{}, tallies{}
	anyLeft, deleted := false, ledger.Tally{}
	for id, account := range totals.Sessions {
		part := account.Spent
		if _, found := stored[id]; found {
			anyLeft, part = true, account.Analysis
		} else {
			deleted = deleted.Plus(part).Plus(times(account.Analysis, -1))
		}
		spent = spent.Plus(part)
		bySession.add(id, part)
	}
	for name, account := range totals.Models {
		if anyLeft {
			byModel.add(name, account.Analysis)
		} else {
			byModel.add(name, account.Spent)
		}
	}
	if anyLeft {
		byModel.add(deletedSessions, deleted)
	}
	return spent, byModel, bySession
}

// weights remembers those of each model.
type weights map[handlers.ModelRef]handlers.Price

func (w weights) of(model handlers.ModelRef) handlers.Price {
	if _, known := w[model]; !known {
		w[model] = cache.Weights(model, 1e6)
	}
	return w[model]
}

func (w weights) tally(charge sessions.Charge) ledger.Tally {
	spent := ledger.Tally{Requests: 1, Cost: ledger.Cost{Tokens: charge.Usage.Prompt() + charge.Usage.Output, Dollars: charge.Dollars}}
	if charge.Unlisted {
		spent.Requests = 0 // their number is not known
	}
	if charge.Dollars == 0 {
		spent.Weighted = round(cache.Bill(w.of(charge.Model), charge.Usage))
	}
	return spent
}

func monthOf(byDay tallies, now time.Time) Month {
	year, month, day := now.Date()
	// Days are counted in UTC, since some zones skip a midnight when the clocks change.
	start, paceStart := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC), time.Date(year, month, day+1-paceDays, 0, 0, 0, 0, time.UTC)
	m, today := Month{Start: start.Format(time.DateOnly)}, now.Format(time.DateOnly)
	var lately ledger.Tally
	first := today
	for date, spent := range byDay {
		if date >= m.Start && date <= today {
			m.SoFar = m.SoFar.Plus(spent)
		}
		if date >= paceStart.Format(time.DateOnly) && date <= today {
			lately = lately.Plus(spent)
		}
		first = min(first, date)
	}
	// Someone who began last week has no pace from before that.
	for m.PaceDays = paceDays; paceStart.Format(time.DateOnly) < first; paceStart = paceStart.AddDate(0, 0, 1) {
		m.PaceDays--
	}
	daysLeft := start.AddDate(0, 1, -1).Day() - day
	m.Forecast = m.SoFar.Plus(times(lately, float64(daysLeft)/float64(m.PaceDays)))
	return m
}

func times(t ledger.Tally, factor float64) ledger.Tally {
	of := func(count int) int { return round(float64(count) * factor) }
	return ledger.Tally{Requests: of(t.Requests), Cost: ledger.Cost{Tokens: of(t.Tokens), Dollars: t.Dollars * factor, Weighted: of(t.Weighted)}}
}

func round(count float64) int { return int(math.Round(count)) }

// Warms reports whether OpenCode 2 is set to keep its cache warm.
func Warms(place handlers.Place) bool { return warmingIn(place).Duration > 0 }

func warmingIn(place handlers.Place) route.Warming {
	return route.WarmingOf(route.ReadSettings(place, 2, "").Warming)
}

// pauseAfter returns the time from a charge to the next request among the later ones, or else to now.
func pauseAfter(charge sessions.Charge, later []sessions.Charge, now time.Time) time.Duration {
	if next := slices.IndexFunc(later, func(c sessions.Charge) bool { return !c.Unlisted }); next >= 0 {
		now = time.UnixMilli(later[next].At)
	}
	return now.Sub(time.UnixMilli(charge.At))
}

// ofWarming estimates the requests that kept a charge's prompt cached through the
// pause after it. OpenCode 2 stores nothing of them.
func (w weights) ofWarming(charge sessions.Charge, pause time.Duration, warming route.Warming) ledger.Tally {
	if warming.Duration == 0 || charge.Unlisted || pause <= warming.Interval {
		return ledger.Tally{}
	}
	one := sessions.Charge{Model: charge.Model, Usage: handlers.Usage{CacheRead: charge.Usage.Prompt()}}
	if whole := cache.Bill(w.of(charge.Model), charge.Usage); whole > 0 {
		one.Dollars = charge.Dollars * cache.Bill(w.of(charge.Model), one.Usage) / whole
	}
	return times(w.tally(one), float64((min(pause, warming.Duration)-1)/warming.Interval))
}
