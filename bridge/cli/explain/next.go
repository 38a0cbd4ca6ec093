package explain

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// largeSession is the context, in tokens, from which going on with a cold cache costs
// enough to think about: about ten cents at the usual prices.
const largeSession = 25_000

// An outlook is what the session's next message will meet.
type outlook struct {
	// warmFor is how long the cache should still last. It is zero once it has expired.
	warmFor time.Duration
	// goingOn and afresh are the input costs of the next request in this session and in a
	// new one, in words. They are empty unless the cache has expired on a large session.
	goingOn, afresh string
}

// outlook returns false if the model has no cache, or the session no request yet. It
// calls load only for a large session whose cache has expired.
func (w Window) outlook(load func() (*Session, error)) (outlook, bool) {
	stored, _ := ledger.LoadSession(w.Place, w.Session) // without it no cache is known
	next, cache := stored.Next()
	switch {
	case cache.Absent():
		return outlook{}, false
	case cache.Warm:
		return outlook{warmFor: max(cache.Lifetime-cache.Idle, time.Second)}, true
	}
	records, _ := ledger.Records(w.Place, w.Session) // without them the size is not known
	records = slices.DeleteFunc(records, func(r ledger.Record) bool { return r.Kind == ledger.Analysis })
	if len(records) == 0 || records[len(records)-1].Usage.Prompt() < largeSession {
		return outlook{}, true
	}
	s, err := load()
	if err != nil {
		return outlook{}, true
	}
	whole, head := s.journal.NextSize(cache)
	return outlook{goingOn: coldCost(whole, next.Model, cache), afresh: coldCost(head, next.Model, cache)}, true
}

// coldCost prices a request of which nothing is cached: in money, or else in tokens.
func coldCost(tokens int, model handlers.Model, cache handlers.Cache) string {
	if model.Price.Input == 0 {
		return shortCount(tokens) + " tokens"
	}
	return report.Cents(float64(tokens) * cache.Write * model.Price.Input / 1e6)
}

// left writes the time that the cache has left, and says how soon those words will change.
func (o outlook) left() (words string, changesIn time.Duration) {
	unit, name := time.Minute, "min"
	if o.warmFor > 2*time.Hour {
		unit, name = time.Hour, "h"
	}
	count := math.Ceil(float64(o.warmFor) / float64(unit))
	return fmt.Sprintf("%.0f %s", count, name), o.warmFor - time.Duration(count-1)*unit
}

func (o outlook) sentence() string {
	switch left, _ := o.left(); {
	case o.warmFor > 0:
		return "The provider's cache should stay warm for another " + left + ". Until then, going on is cheap."
	case o.goingOn == "":
		return "The provider's cache has expired, so your next message pays for the whole context once more."
	default:
		return fmt.Sprintf("The provider's cache has expired. Your next message will cost about %s before the answer, "+
			"after Tare has left out what it can. In a new session it would cost about %s.", o.goingOn, o.afresh)
	}
}
