package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
)

// The twin's request is never sent, so what it finds in the cache is worked out from
// ours. Between compactions stock OpenCode only appends. Its request would have been
// read from the cache as far as ours was, plus whatever it had more in that part.
//
// Say the last request had 30,000 tokens, 10,000 fewer than the twin's. This one
// reads all 30,000 from the cache, and adds a result that Tare cut by 500. The
// saving is 10,000 tokens at the read price and 500 at the price of a fresh token.
//
// Had a batch rewritten the history instead, so that only a head of 2,000 was read,
// the twin would still have found its whole last request. The saving is then the same
// sum for all that is now left out, less 28,000 times the gap between the two prices.

// savedOn returns what each feature saved on a step, and moves the twin on.
func savedOn(now, before step, carried history, twin *Twin, can handlers.Capabilities) map[string]Cost {
	prices := tariffOf(now.terms)
	switch {
	case now.extraRequestOf != "":
		extra := now.Usage
		extra.Output = before.Usage.Output // the call of our tool
		return map[string]Cost{now.extraRequestOf: prices.cost(extra).loss()}
	case !isMain(now):
		return savedOnSummary(now, before, carried, twin, can)
	case now.Usage.Prompt() == 0 && twin.Offset != 0:
		return nil // there is no size to go by
	case now.compacted && !twin.Apart:
		*twin = Twin{}
	}
	return shareOut(now, before, roundOf(now, before, carried, *twin, can), twin)
}

// savedOnSummary prices a compaction of the real session. One that the twin does not need is a loss.
func savedOnSummary(now, before step, carried history, twin *Twin, can handlers.Capabilities) map[string]Cost {
	last := before.Usage.Prompt()
	reached := last + before.Usage.Output
	if can.CompactInPlace {
		reached = max(reached, now.Usage.Prompt()-instructionTokens)
	}
	if !twin.Shares(reached, reached-last, before.Conditions.Route.CompactAt) {
		twin.Apart, twin.Grown = true, reached-last
		return map[string]Cost{cmp.Or(now.editor, largest(before.HeadSaved)): tariffOf(now.terms).cost(now.Usage).loss()}
	}
	if !can.CompactInPlace {
		return nil // either summariser gets an excerpt
	}
	round, ending := roundOf(now, before, carried, *twin, can), *twin
	round.CompactAt = math.MaxInt // this is its compaction
	return shareOut(now, before, round, &ending)
}

func roundOf(now, before step, carried history, twin Twin, can handlers.Capabilities) Round {
	_, sent := carried.size()
	read, headSaved := now.Usage.CacheRead, sum(now.HeadSaved)
	r := Round{
		Can: can, CompactAt: now.Conditions.Route.CompactAt, Usage: now.Usage, LastOutput: before.Usage.Output,
		Unedited: now.unedited(), Head: now.Head + headSaved, Unseen: now.Usage.Prompt() - now.Head - sent,
		Recounted: now.rewrote && !now.alteredByOthers, Appended: now.appended,
		// Half of our count is a whole hit, since providers count otherwise and cache in blocks.
		HeadHit: share(read, now.Head/2),
		History: func() []Passage { return carried.passages(can) },
	}
	// In doubt the twin's last request was still cached, which charges Tare for a rewrite.
	warm := (usesCache(before.Usage) || read > 0) && now.Model.ModelRef == before.Model.ModelRef && !now.expired()
	var more float64 // of the history
	switch {
	case twin.Size > 0 && warm && (twin.Apart || now.rewrote && now.headChange == nil):
		r.Found, r.HeadHit = twin.Size, 1
		return r
	case twin.Size == 0 || now.Messages <= before.Messages:
		// There is no last request that this one repeats, so the cache is taken as reported.
		more = share(read-now.Head, now.Usage.Prompt()-now.Head) * float64(sum(now.HistorySaved)+twin.Offset)
	default:
		more = share(read-now.Head, before.Usage.Prompt()-now.Head) * float64(twin.Size-before.Usage.Prompt()-sum(before.HeadSaved))
	}
	r.Found = read + int(math.Round(r.HeadHit*float64(headSaved)+more))
	return r
}

// shareOut divides the difference of the two bills. A feature gets what its own tokens
// would have cost, and the one that edits the history gets the rest: what its edits
// save, what they lose of the cache, and what the twin's compactions change.
func shareOut(now, before step, round Round, twin *Twin) map[string]Cost {
	prices := tariffOf(now.terms)
	request, summary := twin.Follow(round)
	rest := prices.cost(request).plus(prices.cost(summary)).minus(prices.cost(now.Usage))

	saved, price := map[string]Cost{}, prices.at(now.Usage.Prompt())
	give := func(feature string, tokens int, cached float64) {
		part := prices.inUnit(tokens, (cached*price.CacheRead+(float64(tokens)-cached)*freshPrice(price, now.Usage))/1e6)
		saved[feature], rest = saved[feature].plus(part), rest.minus(part)
	}
	for feature, tokens := range now.HeadSaved {
		give(feature, tokens, round.HeadHit*float64(tokens))
	}
	historyHit := share(round.Found-round.Head, before.Usage.Prompt()-now.Head)
	for feature, tokens := range now.HistorySaved {
		if feature != now.editor {
			give(feature, tokens, historyHit*float64(before.HistorySaved[feature]))
		}
	}
	if last := cmp.Or(now.editor, largest(now.HeadSaved)); last != "" {
		saved[last] = saved[last].plus(rest)
	}
	return saved
}

// largest names the feature that saves most, or is "".
func largest(saved map[string]int) string {
	if len(saved) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(saved)), func(a, b string) int { return cmp.Compare(saved[a], saved[b]) })
}

// savedOnTitle prices a title call, for which the host reports no usage. It is never cached.
func savedOnTitle(model handlers.Model, tokens map[string]int) map[string]Cost {
	saved, prices := map[string]Cost{}, tariffOf(cache.Terms{Model: model})
	for feature, count := range tokens {
		saved[feature] = prices.inUnit(count, float64(count)*prices.at(0).Input/1e6)
	}
	return saved
}

// A tariff prices usage in dollars or, for a model that has no prices, in weighted tokens.
type tariff struct {
	terms cache.Terms
	// weights is set in the second case, for a million tokens as a price is.
	weights handlers.Price
}

func tariffOf(terms cache.Terms) tariff {
	if terms.Model.Price.Input > 0 {
		return tariff{terms: terms}
	}
	return tariff{weights: cache.Weights(terms.Model.ModelRef, 1e6)}
}

func (t tariff) at(prompt int) handlers.Price { return cmp.Or(t.weights, t.terms.PriceAt(prompt)) }

// inUnit takes a cost in the tariff's own unit.
func (t tariff) inUnit(tokens int, cost float64) Cost {
	if t.weights.Input > 0 {
		return Cost{Tokens: tokens, Weighted: int(math.Round(cost))}
	}
	return Cost{Tokens: tokens, Dollars: cost}
}

// cost returns that of one request.
func (t tariff) cost(usage handlers.Usage) Cost {
	return t.inUnit(usage.Prompt()+usage.Output, cache.Bill(t.at(usage.Prompt()), usage))
}

// freshPrice returns that of a million tokens that a request does not find cached.
func freshPrice(price handlers.Price, usage handlers.Usage) float64 {
	if usage.CacheWrite > 0 && price.CacheWrite > 0 {
		return price.CacheWrite
	}
	return price.Input
}

// share returns part over whole, held between 0 and 1.
func share(part, whole int) float64 {
	if part <= 0 || whole <= 0 {
		return 0
	}
	return min(float64(part)/float64(whole), 1)
}
