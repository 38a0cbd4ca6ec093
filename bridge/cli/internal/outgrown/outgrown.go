// Package outgrown finds the sessions that fit their model's window only with Tare,
// and has OpenCode compact them while Tare is still there.
package outgrown

import (
	"errors"
	"fmt"
	"slices"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

const (
	// summaryTokens is about as long as the hosts' summaries get.
	summaryTokens = 2000
	titleWidth    = 50
)

// A Session is one that has outgrown its window.
type Session struct {
	ledger.Outgrown
	Title, Directory string
}

// Find returns those that the host still has, and has not compacted since.
func Find(place handlers.Place) (found []Session) {
	for _, outgrown := range ledger.OutgrownSessions(place) {
		stored, err := sessions.Load(place, outgrown.ID)
		switch {
		case errors.Is(err, sessions.ErrNotFound), errors.Is(err, sessions.ErrNoHost):
		case err != nil: // in doubt the user is told
			found = append(found, Session{Outgrown: outgrown, Directory: outgrown.Project})
		case !isCompactedSince(stored, outgrown.At):
			found = append(found, Session{outgrown, stored.Title, stored.Directory})
		}
	}
	return found
}

func isCompactedSince(stored sessions.Session, at int64) bool {
	return slices.ContainsFunc(stored.Messages, func(m handlers.Message) bool { return m.Summary && m.Created >= at })
}

// String names the session, and gives its size.
func (s Session) String() string {
	return fmt.Sprintf("%q (%s, in %s) holds about %s tokens, and its model takes %s",
		report.Clip(s.Title, titleWidth), s.ID, s.Directory, report.Count(s.Unedited), report.Count(s.Window))
}

// Cost says what compacting the sessions would take, with a cache that has gone cold.
func Cost(list []Session) string {
	sent, dollars, unpriced := 0, 0.0, 0
	for _, s := range list {
		sent += s.Sent
		dollars += cache.Bill(s.Model.Price, handlers.Usage{CacheWrite: s.Sent, Output: summaryTokens})
		if s.Model.Price.Input == 0 {
			unpriced++
		}
	}
	cost := fmt.Sprintf("%s, with up to about %s tokens", report.Some(len(list), "model call"), report.Count(sent))
	switch {
	case unpriced == len(list):
		return cost + ", for which OpenCode lists no price"
	case unpriced > 0:
		return fmt.Sprintf("%s and %s, besides %s with no listed price", cost, report.Dollars(dollars), report.Some(unpriced, "call"))
	}
	return cost + " and " + report.Dollars(dollars)
}
