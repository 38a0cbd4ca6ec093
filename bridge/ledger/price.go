package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
)

// The stock request is never sent, so its bill is worked out from ours. Stock
// OpenCode only appends. Its request would have been read from the cache as far
// as ours was, plus whatever Tare had left out of that part.
//
// Say the last request had 30,000 tokens, 10,000 fewer than stock's. This one
// reads all 30,000 from the cache, and adds a result that Tare cut by 500. The
// saving is 10,000 tokens at the read price and 500 at the price of a fresh token.
//
// Had a batch rewritten the history instead, so that only a head of 2,000 was read,
// stock would still have found its whole last request. The saving is then the same
// sum for all that is now left out, less 28,000 times the gap between the two prices.

// price returns what each feature saved on a step, given the one before it.
func price(now, before step) map[string]Saving {
	if now.extraRequestOf != "" {
		extra := now.Usage
		extra.Output = before.Usage.Output // the call of our tool
		return map[string]Saving{now.extraRequestOf: {-tokensOf(extra), -now.terms.Cost(extra)}}
	}

	stock := newStockRequest(now)
	headHit, historyHit := cachedShares(now, before)
	if now.rewrittenBy != "" && wasWarm(now, before) {
		// Stock would have found all of its last request, and with it what ours lost.
		headHit, historyHit = 1, 1
		lostToRewrite := max(before.Usage.Prompt()-now.Usage.CacheRead, 0)
		stock.add(now.rewrittenBy, 0, float64(lostToRewrite))
	}
	for feature, tokens := range now.HeadSaved {
		stock.add(feature, tokens, headHit*float64(tokens))
	}
	for feature, tokens := range now.HistorySaved {
		cached := historyHit * float64(before.HistorySaved[feature])
		if before.Usage.Prompt() == 0 {
			// A fork, or a session from before Tare: take the cache as reported.
			cached = share(now.Usage.CacheRead, now.Usage.Prompt()) * float64(tokens)
		}
		stock.add(feature, tokens, cached)
	}
	stock.moveToTier(now.terms)
	return stock.saved
}

// cachedShares returns how much of its head, and of the history that it repeats,
// a step read from the cache.
func cachedShares(now, before step) (ofHead, ofHistory float64) {
	// Half of our count is a whole hit, since providers count otherwise and cache in blocks.
	ofHead = share(now.Usage.CacheRead, now.Head/2)
	if now.compacted || now.Messages <= before.Messages {
		return ofHead, 0 // the two histories share little
	}
	return ofHead, share(now.Usage.CacheRead-now.Head, before.Usage.Prompt()-now.Head)
}

// A stockRequest starts as ours, and has each feature's changes taken back.
type stockRequest struct {
	price       handlers.Price
	ours, usage handlers.Usage
	saved       map[string]Saving
}

func newStockRequest(now step) *stockRequest {
	return &stockRequest{price: now.terms.PriceAt(now.Usage.Prompt()), ours: now.Usage, usage: now.Usage, saved: map[string]Saving{}}
}

// add makes the request longer by tokens, and its cached part by cached. What
// that costs is the feature's saving.
func (s *stockRequest) add(feature string, tokens int, cached float64) {
	fresh := float64(tokens) - cached
	dollars := (cached*s.price.CacheRead + fresh*freshPrice(s.price, s.ours)) / 1e6
	s.saved[feature] = s.saved[feature].plus(Saving{tokens, dollars})

	read := int(math.Round(cached))
	s.usage.CacheRead += read
	if s.ours.CacheWrite > 0 {
		s.usage.CacheWrite += tokens - read
	} else {
		s.usage.Input += tokens - read
	}
}

// moveToTier prices the whole request anew if its size puts it in another tier
// than ours. The feature that saved most gets the difference.
func (s *stockRequest) moveToTier(terms cache.Terms) {
	if terms.PriceAt(s.usage.Prompt()) == s.price {
		return
	}
	largest := slices.MaxFunc(slices.Sorted(maps.Keys(s.saved)), func(a, b string) int {
		return cmp.Compare(s.saved[a].Tokens, s.saved[b].Tokens)
	})
	s.saved[largest] = s.saved[largest].plus(Saving{Dollars: terms.Cost(s.usage) - cache.Bill(s.price, s.usage)})
}

// wasWarm reports whether the previous request was still cached. In doubt it
// was, which charges Tare for the rewrite.
func wasWarm(now, before step) bool {
	caches := usesCache(before.Usage) || now.Usage.CacheRead > 0
	return caches && now.Model.ModelRef == before.Model.ModelRef && now.headChange == nil && !now.expired()
}

// freshPrice returns that of a million tokens that a request does not find cached.
func freshPrice(price handlers.Price, usage handlers.Usage) float64 {
	if usage.CacheWrite > 0 && price.CacheWrite > 0 {
		return price.CacheWrite
	}
	return price.Input
}

func tokensOf(usage handlers.Usage) int { return usage.Prompt() + usage.Output }

// share returns part over whole, held between 0 and 1.
func share(part, whole int) float64 {
	if part <= 0 || whole <= 0 {
		return 0
	}
	return min(float64(part)/float64(whole), 1)
}
