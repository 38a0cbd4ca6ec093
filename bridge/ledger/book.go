package ledger

import (
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
)

const (
	// maxNesting bounds the walk from a subagent up to the user's session.
	maxNesting = 8
	// maxUnrecorded bounds the records that wait for a folder that refuses writes.
	maxUnrecorded = 1000
)

// bookStep prices an answered step against the one before it.
func (l *Ledger) bookStep(s *session, now step, stepID string) {
	before, usage := s.Last, now.Usage
	s.Last = now
	entry := Account{
		Saved: price(now, before), Requests: 1, Sent: usage.Prompt(), Cached: usage.CacheRead,
		Spent: Tally{1, tokensOf(usage), now.terms.Cost(usage)},
	}
	record := Record{
		At: now.At, Step: stepID, Messages: now.Messages, Model: nameOf(now.Model), Usage: usage,
		Dollars: entry.Spent.Dollars, Saved: entry.Net(), Rewrote: now.rewrittenBy != "", Miss: missOf(now, before),
	}
	if now.kind != handlers.Main {
		record.Kind = now.kind
	}
	if miss := record.Miss; miss != nil {
		s.LastMiss, entry.Misses = miss, map[Cause]Tally{miss.Cause: {1, miss.Tokens, miss.Dollars}}
		l.setup.Log.Debug().Str("session", s.ID).Str("cause", string(miss.Cause)).Int("tokens", miss.Tokens).Msg("missed the cache")
	}
	if s.Streak.extend(now, before, record.Miss) {
		l.warnOfNoHits(now, *record.Miss)
	}
	s.unrecorded = appendBounded(s.unrecorded, record, maxUnrecorded)
	l.book(s.ID, now.Model, entry)
}

// bookAnalysis charges a feature for a call that only Tare made.
func (l *Ledger) bookAnalysis(feature, id string, model handlers.Model, usage handlers.Usage) {
	spent := Tally{1, tokensOf(usage), cache.Bill(model.Price, usage)}
	loss := Saving{-spent.Tokens, -spent.Dollars}
	s := l.session(id)
	record := Record{At: time.Now().UnixMilli(), Kind: Analysis, Model: nameOf(model), Usage: usage, Dollars: spent.Dollars, Saved: loss}
	s.unrecorded = appendBounded(s.unrecorded, record, maxUnrecorded)
	l.book(id, model, Account{Saved: map[string]Saving{feature: loss}, Spent: spent, Analysis: spent})
}

// book adds an entry to a session, to those above it, and to the day's totals.
func (l *Ledger) book(id string, model handlers.Model, entry Account) {
	for feature, saving := range entry.Saved {
		l.setup.Log.Debug().Str("feature", feature).Str("session", id).Int("tokens", saving.Tokens).Float64("dollars", saving.Dollars).Msg("saved")
	}
	net := entry.Net()
	entry.Priced = model.Price.Input > 0
	entry.Stock = Tally{Requests: entry.Requests, Tokens: entry.Spent.Tokens + net.Tokens, Dollars: entry.Spent.Dollars + net.Dollars}

	root := id
	for depth := 0; id != "" && depth < maxNesting; depth++ {
		s := l.session(id)
		s.Add(entry)
		s.unwritten.Add(entry)
		l.changedSessions[id] = s
		root, id = id, s.Parent
	}

	date := time.Now().Format(time.DateOnly)
	total := l.unwritten[date]
	total.merge(projectTotals{Account: entry, Models: accounts{nameOf(model): entry}, Sessions: accounts{root: entry}})
	l.unwritten[date] = total
}

// Forget frees a deleted session. What it saved stays in the totals.
func (l *Ledger) Forget(id string) {
	l.update(func() {
		l.sessions.Delete(id)
		delete(l.changedSessions, id)
		removeSession(sessionPath(l.setup.Place, id))
	})
}
