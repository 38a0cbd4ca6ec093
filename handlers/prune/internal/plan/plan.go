// Package plan says whether letting the candidates go pays now.
//
// Changing what was sent makes the provider process the rest again, at ten or more
// times the cached price. Nobody knows how long a session will last, so the choice
// is that between renting and buying: candidates wait until carrying them has
// cost twice what the rewrite would, which bounds the loss either way.
//
// For example, 20,000 of 100,000 cached tokens could go. A read costs 0.1 and a
// write 1.25, so carrying them costs 2,000 a request, and writing the other 80,000
// again costs 92,000 more than reading them. They go after some 92 requests, or at
// once if a pause has emptied the cache. At the start of a turn, the requests that
// the turn is going to make count as well.
package plan

import (
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/choose"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

// A Situation is all that the planner knows. Sizes are in tokens.
type Situation struct {
	// Candidates are in the order of the request.
	Candidates []choose.Candidate
	Cache      handlers.Cache
	// Cached is how much of the history the provider would read from its cache.
	Cached int
	// Size is that of the history, and Window the room that it has, or zero.
	Size, Window int
	// Budget is what a rewrite may cost at most, in plain input tokens.
	Budget float64
	// Requests counts those so far, and AtTurnStart says that this one opens a turn.
	Requests    int
	AtTurnStart bool
}

// Why a batch goes, as the user reads it.
const (
	WhyFree     = "there was no cache to lose"
	WhyPays     = "the saving outweighs the cache that it loses"
	WhyPressure = "the context window was filling up"
	WhyUrgent   = `timing is "immediate"`
	WhyStranded = "OpenCode removed the list that stood for some old steps"
	WhyOrdered  = "you asked for it"
)

const (
	// pressurePercent of the window is far enough below the hosts' own limits to
	// put off a compaction, which costs more and cannot be undone.
	pressurePercent = 75
	// reliefPercent of the window is the least that is worth a rewrite under pressure.
	reliefPercent = 8
	// minBatchPercent of the history keeps rewrites, which also slow a reply, rare.
	minBatchPercent = 10
	// waitFactor is how many times the rewrite the carrying must have cost. It is over
	// one because the next pause, or the session's end, may make the rewrite needless.
	waitFactor = 2
	// turnRequests is about how many requests a turn takes.
	turnRequests = 10
)

// Pressed reports whether the window is filling.
func (s Situation) Pressed() bool { return s.Window > 0 && s.Size*100 >= s.Window*pressurePercent }

// Batch returns the candidates that go now, and why.
func (s Situation) Batch() (batch []choose.Candidate, why string) {
	switch {
	case len(s.Candidates) == 0:
		return nil, ""
	case s.Cached == 0:
		return s.Candidates, WhyFree
	case s.Pressed() && choose.GainOf(s.Candidates)*100 >= s.Window*reliefPercent:
		return s.Candidates, WhyPressure
	}
	paying := s.bestTail()
	earlier := s.Candidates[:len(s.Candidates)-len(paying)]
	urgent := slices.DeleteFunc(slices.Clone(earlier), func(c choose.Candidate) bool { return !c.Urgent })
	switch {
	case len(urgent) == 0:
		return paying, WhyPays
	case urgent[0].Step != nil:
		return append(urgent, paying...), WhyStranded
	default:
		return append(urgent, paying...), WhyUrgent
	}
}

// bestTail returns the candidates from some point on, if their going pays. A cache
// that matches any prefix keeps what precedes the first change, so there a late
// group can pay when the whole does not.
func (s Situation) bestTail() []choose.Candidate {
	var best []choose.Candidate
	gain, carryCost, bestSurplus := 0, 0.0, 0.0
	for i, c := range slices.Backward(s.Candidates) {
		gain += c.Gain
		carryCost += float64(c.Gain) * float64(s.requestsCharged(c)) * s.CarryPrice()
		rewriteCost := s.RewriteCost(s.Rewritten(c.Offset, gain))
		if surplus := carryCost - waitFactor*rewriteCost; surplus > bestSurplus && s.worthMaking(gain, rewriteCost) {
			best, bestSurplus = s.Candidates[i:], surplus
		}
	}
	return best
}

// requestsCharged returns for how many requests a candidate's carrying counts
// towards a batch. Those of a turn that has only just begun are as good as certain.
// So are those after a call of prune, and since the model has asked, what it
// named goes at break-even.
func (s Situation) requestsCharged(c choose.Candidate) int {
	ahead := min(s.Requests, turnRequests)
	switch {
	case c.Cause == journal.CauseNamed:
		return waitFactor * (c.Waited + ahead)
	case s.AtTurnStart:
		return c.Waited + ahead
	default:
		return c.Waited
	}
}

func (s Situation) worthMaking(gain int, rewriteCost float64) bool {
	affordable := rewriteCost-float64(gain)*s.CarryPrice() <= s.Budget
	return affordable && gain*100 >= s.Size*minBatchPercent
}

// Payback returns for how many requests a token can be carried at the price of rewriting it.
func (s Situation) Payback() float64 { return s.RewriteCost(1) / s.CarryPrice() }

// CarryPrice is what a request pays for an old token, the provider's own misses included.
func (s Situation) CarryPrice() float64 {
	return s.Cache.Read + s.Cache.MissRate*(s.Cache.Write-s.Cache.Read)
}

// RewriteCost is what losing cached tokens adds to a request, in plain input tokens.
func (s Situation) RewriteCost(lost int) float64 {
	return float64(lost) * (s.Cache.Write - s.CarryPrice())
}

// Kept returns how much of the history stays cached if it changes at an offset.
func (s Situation) Kept(offset int) int {
	if s.Cache.Breakpoints {
		return 0
	}
	return min(offset, s.Cached)
}

// Rewritten returns the cached tokens that a batch loses, given where it starts and its gain.
func (s Situation) Rewritten(offset, gain int) int { return max(s.Cached-s.Kept(offset)-gain, 0) }

// stakePercent of a session's bill may be staked on a batch when less than that has
// been saved. Without it, a session that saves nothing else could never make its first.
const stakePercent = 5

// BudgetOf holds the rewrites of a session to what Tare has saved in it, so that
// it has lost no money even if it ends right after a batch. What the slim head saves
// in each request may be risked too.
func (s Situation) BudgetOf(t render.Totals, headSaving int) float64 {
	price := func(written, carried int) float64 {
		return float64(written)*s.Cache.Write + float64(carried)*s.CarryPrice()
	}
	stake := price(t.Stock, t.StockOverRequests) * stakePercent / 100
	saved := price(t.SavedOnEntry+headSaving, t.SavedOverRequests+headSaving*s.Requests)
	return max(saved, stake) - s.RewriteCost(t.Rewritten)
}
