package replay

import (
	"maps"
	"math"

	"github.com/opencode-tare/tare/handlers"
)

// Tare's request is billed as its difference from stock OpenCode's. A token that
// Tare leaves out saves the price that it had in the stock request: little if the
// provider found it in its cache, and much if not. Where Tare changes what it sent
// before, the rest of its request is lost from the cache, and that is charged.
//
// Say stock sends 50,000 tokens, 49,000 of them cached at a tenth of the price, and
// a batch hides 20,000 old ones. That saves 2,000. With a head of 3,000 that stays
// cached, the other 26,000 old tokens now cost in full, which is 23,400 more. The
// next request finds them cached again, and saves the 2,000 for nothing.

// The causes that are not an edit's.
const (
	causeHead    = "prompt and tools"
	causeRewrite = "cache rewrites"
	causeRecall  = "recalls"
	// causeCompaction is what a simulated stock OpenCode gains or loses by compacting.
	causeCompaction = "compactions"
)

// A head is the tokens of the system prompt and tools, without Tare and with it.
type head struct{ stock, tare int }

// heads holds, by major, those of an empty project, since no host records them.
// hostVersions holds the hosts that they were measured in.
var (
	heads        = map[int]head{1: {6600, 2070}, 2: {4700, 2400}}
	hostVersions = map[int]string{1: "1.19.5", 2: "2.2.5"}
)

// ownTools is about what the definitions of Tare's tools add to a stock head.
const ownTools = 250

// A reading is what a provider says of one request of stock OpenCode.
type reading struct {
	model handlers.ModelRef
	usage handlers.Usage
	// input and output are the dollars that it cost, and billed says that the host recorded them.
	input, output float64
	billed        bool
	// pause is the part of input that a pause caused, by outlasting the cache.
	pause float64
	// cachedRate and freshRate are the dollars for one more token.
	cachedRate, freshRate float64
	// head is the provider's count of the system prompt and tools.
	head int
	// scale is the provider's tokens for one of ours, and unseen those that the
	// history has beside it and that no edit is known to remove.
	scale, unseen float64
	// found is how much of the history's start was cached, in our tokens.
	found float64
	// breakpoints says that a change anywhere in the history loses all of it.
	breakpoints bool
}

// rate returns the dollars for a token of which the given share was cached.
func (r reading) rate(cachedShare float64) float64 {
	return cachedShare*r.cachedRate + (1-cachedShare)*r.freshRate
}

// A bill is one request, with and without Tare.
type bill struct {
	reading
	// withTare is what the provider reports for Tare's request.
	withTare handlers.Usage
	saved    map[string]Amount
	recalled bool
	// summary is the tokens of a compaction that only stock OpenCode makes first.
	summary int
	// sent and cached are the tokens of Tare's request so far.
	sent, cached float64
}

// unchanged is the bill of a request that Tare leaves as it is.
func unchanged(request reading) bill { return bill{reading: request, withTare: request.usage} }

func billOf(prompt *prompt, stock reading, bare head) bill {
	b := bill{reading: stock, saved: map[string]Amount{}, sent: float64(stock.usage.Prompt()), cached: float64(stock.usage.CacheRead)}

	// A head that is smaller than an empty project's has less to lose.
	headSaved := float64(bare.stock-bare.tare) * share(float64(stock.head), float64(bare.stock))
	headFound := share(b.cached, float64(stock.head))
	b.save(causeHead, headSaved, headSaved*headFound)
	b.saveCuts(prompt)

	historyCached := stock.found > 0 && prompt.intact > 0
	if prompt.intact < prompt.repeated {
		survives := headFound * (float64(stock.head) - headSaved)
		for i := 0; i < prompt.intact && !stock.breakpoints; i++ {
			block := &prompt.blocks[i]
			survives += b.foundOf(prompt, i) * (float64(block.size)*stock.scale + float64(block.stock)*stock.unseen)
		}
		if b.cached > survives {
			b.book(causeRewrite, 0, -(b.cached-survives)*(stock.freshRate-stock.cachedRate))
			b.cached, historyCached = survives, historyCached && !stock.breakpoints
		}
	}
	if carried := -float64(prompt.recalled) * stock.scale; historyCached {
		b.save(causeRecall, carried, carried)
	} else {
		b.save(causeRecall, carried, 0)
	}
	b.withTare = b.reported()
	return b
}

// foundOf returns the share of a block that stock OpenCode found in the cache.
func (r reading) foundOf(prompt *prompt, i int) float64 {
	if i >= prompt.repeated {
		return 0
	}
	return share(r.found-float64(prompt.blocks[i].start), float64(prompt.blocks[i].stock))
}

// saveCuts credits each cause with what its edits take off.
func (b *bill) saveCuts(prompt *prompt) {
	// What is not cached lies at the end, and is usually little.
	var cached map[string]cut
	if b.found > 0 {
		cached = maps.Clone(prompt.cuts)
		for i := len(prompt.blocks) - 1; i >= 0 && b.foundOf(prompt, i) < 1; i-- {
			block := &prompt.blocks[i]
			cached[block.edit.cause] = cached[block.edit.cause].plus(block.cut(), b.foundOf(prompt, i)-1)
		}
	}
	// Some providers drop hidden reasoning from later requests, so it counts only as far
	// as the request has unseen tokens.
	carried := share(b.unseen*float64(prompt.stockSize(len(prompt.blocks))), prompt.hidden)
	size := func(c cut) float64 { return c.tokens*b.scale + c.hidden*carried }
	for _, cause := range sortedKeys(prompt.cuts) {
		b.save(cause, size(prompt.cuts[cause]), size(cached[cause]))
	}
}

// save takes tokens off the request, of which so many were cached.
func (b *bill) save(cause string, count, cached float64) {
	count, cached = math.Round(count), math.Round(cached)
	b.sent, b.cached = b.sent-count, b.cached-cached
	b.book(cause, int(count), cached*b.cachedRate+(count-cached)*b.freshRate)
}

func (b *bill) book(cause string, count int, dollars float64) {
	if count != 0 || dollars != 0 {
		b.saved[cause] = b.saved[cause].plus(Amount{count, dollars})
	}
}

// reported splits Tare's request as the provider split the stock one.
func (b *bill) reported() handlers.Usage {
	usage := handlers.Usage{Output: b.usage.Output, CacheRead: int(math.Round(max(min(b.cached, b.sent), 0)))}
	if fresh := int(b.sent) - usage.CacheRead; b.usage.CacheWrite > 0 {
		usage.CacheWrite = fresh
	} else {
		usage.Input = fresh
	}
	return usage
}

// addRecall charges one more request, which brings back blocks of the given size.
func (b *bill) addRecall(size int) {
	if size == 0 {
		return
	}
	fetched := math.Round(float64(size) * b.scale)
	b.recalled = true
	b.book(causeRecall, -int(b.sent+fetched), -b.sent*b.cachedRate-fetched*b.freshRate)
}

// share returns part over whole, between 0 and 1.
func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(max(part/whole, 0), 1)
}
