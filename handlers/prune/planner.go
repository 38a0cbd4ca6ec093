package prune

import "slices"

// A situation is all that the planner knows. Sizes are in tokens.
type situation struct {
	// candidates are in the order of the request.
	candidates []candidate
	cache      cache
	// cached is how much of the history the provider would read from its cache.
	cached int
	// size is that of the history, and window the room that it has, or zero.
	size, window int
	// budget is what Tare has saved in this session so far, in plain input tokens.
	budget float64
	// frozen says that a change now could make the provider refuse the request.
	frozen bool
}

// Why a batch goes, as the user reads it.
const (
	whyFree     = "there was no cache to lose"
	whyPays     = "the saving pays for the cache rewrite"
	whyPressure = "the context window was filling up"
	whyUrgent   = `timing is "immediate"`
)

const (
	// pressurePercent of the window is far enough below the hosts' own limits to
	// put off a compaction, which costs more and cannot be undone.
	pressurePercent = 75
	// reliefPercent of the window is the least that is worth a rewrite under pressure.
	reliefPercent = 8
	// minBatchPercent of the history keeps rewrites, which also slow a reply, rare.
	minBatchPercent = 10
	// stepsAhead is how many more requests any session is expected to make.
	stepsAhead = 5
)

func (s situation) pressed() bool { return s.window > 0 && s.size*100 >= s.window*pressurePercent }

// plan returns the candidates to hide now, and why.
func plan(s situation) (batch []candidate, why string) {
	switch {
	case s.frozen || len(s.candidates) == 0:
		return nil, ""
	case s.cached == 0:
		return s.candidates, whyFree
	case s.pressed() && gainOf(s.candidates)*100 >= s.window*reliefPercent:
		return s.candidates, whyPressure
	}
	paying := s.bestTail()
	urgent := slices.DeleteFunc(slices.Clone(s.candidates[:len(s.candidates)-len(paying)]), func(c candidate) bool { return !c.urgent })
	if len(urgent) > 0 {
		return append(urgent, paying...), whyUrgent
	}
	return paying, whyPays
}

// bestTail returns the candidates from some point on, if hiding them pays.
//
// Nobody knows how long a session will last. So candidates wait until carrying
// them has cost about as much as the rewrite would, which bounds the loss either
// way. And a rewrite never costs more than the budget, so that even a session
// that ends right after it has not lost money.
//
// A cache that matches any prefix keeps what precedes the first change, so there
// a late group can pay when the whole does not.
func (s situation) bestTail() []candidate {
	var best []candidate
	gain, rent, bestSurplus := 0, 0.0, 0.0
	for i, c := range slices.Backward(s.candidates) {
		gain += c.gain
		rent += float64(c.gain) * float64(c.waited+stepsAhead) * s.cache.read
		rewrite := float64(s.rewritten(c, gain)) * (s.cache.write - s.cache.read)
		affordable := rewrite-float64(gain)*s.cache.read <= s.budget
		if surplus := rent - rewrite; surplus > bestSurplus && affordable && gain*100 >= s.size*minBatchPercent {
			best, bestSurplus = s.candidates[i:], surplus
		}
	}
	return best
}

// rewritten returns the cached tokens that a batch loses, given its first candidate and its gain.
func (s situation) rewritten(first candidate, gain int) int {
	kept := first.offset
	if s.cache.breakpoints {
		kept = 0
	}
	return max(s.cached-kept-gain, 0)
}
