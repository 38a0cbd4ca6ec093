package ledger

import (
	"time"

	"github.com/opencode-tare/tare/handlers"
)

// shortestCacheLife is how long every provider keeps a cached prefix.
const shortestCacheLife = 5 * time.Minute

// A step is one request and what Tare changed in it. Sizes are in tokens.
type step struct {
	Model handlers.Model `json:"model"`
	// At is when the request was made, in Unix milliseconds.
	At    int64          `json:"at"`
	Usage handlers.Usage `json:"usage"`
	// Head is the size of the tools and the system prompt, as sent.
	Head int `json:"head"`
	// HeadSaved and HistorySaved are by feature: how much longer stock OpenCode
	// would have made that part.
	HeadSaved    map[string]int `json:"headSaved"`
	HistorySaved map[string]int `json:"historySaved"`
	// Messages and Hidden count the history's messages and its hidden results.
	Messages int `json:"messages"`
	Hidden   int `json:"hidden"`

	// rewrittenBy is the feature that changed what the previous request sent.
	rewrittenBy string
	// causedBy is the feature whose tools were all that the previous step called,
	// so that stock OpenCode would not have made this request at all.
	causedBy string
	// follows is the id of the last step in the history.
	follows string
}

// price returns what each feature saved on a step, given the one before it.
//
// Stock OpenCode only appends, so its request would have been read from the
// cache as far as ours was, plus whatever Tare had left out of that part. Where
// Tare rewrote history, stock would have kept the whole previous request cached.
func price(now, before step) map[string]Saving {
	read, fresh := rates(now.Model.Price, now.Usage)
	if now.causedBy != "" {
		extra := now.Usage
		extra.Output = before.Usage.Output // the call of our tool
		return map[string]Saving{now.causedBy: cost(now.Model.Price, extra)}
	}

	saved := map[string]Saving{}
	credit := func(feature string, tokens int, cached float64) {
		saved[feature] = saved[feature].plus(Saving{tokens, cached*read + (float64(tokens)-cached)*fresh})
	}
	headShare := share(now.Usage.CacheRead, now.Head/2) // providers count differently, and cache in blocks
	historyShare := share(now.Usage.CacheRead-now.Head, before.Usage.Prompt()-now.Head)
	if now.Messages <= before.Messages {
		historyShare = 0 // compacted or undone: the two histories share little
	}
	if now.rewrittenBy != "" && wasWarm(now, before) {
		headShare, historyShare = 1, 1
		lost := max(before.Usage.Prompt()-now.Usage.CacheRead, 0)
		saved[now.rewrittenBy] = Saving{Dollars: -float64(lost) * (fresh - read)}
	}
	for feature, tokens := range now.HeadSaved {
		credit(feature, tokens, headShare*float64(tokens))
	}
	for feature, tokens := range now.HistorySaved {
		if before.Usage.Prompt() == 0 {
			// A fork, or a session from before Tare: take the cache as reported.
			credit(feature, tokens, share(now.Usage.CacheRead, now.Usage.Prompt())*float64(tokens))
		} else {
			credit(feature, tokens, historyShare*float64(before.HistorySaved[feature]))
		}
	}
	return saved
}

// wasWarm reports whether the previous request was still cached. In doubt it
// was, which charges Tare for the rewrite.
func wasWarm(now, before step) bool {
	caches := before.Usage.CacheRead+before.Usage.CacheWrite > 0
	soon := time.Duration(now.At-before.At)*time.Millisecond < shortestCacheLife
	return now.Model.ModelRef == before.Model.ModelRef && (now.Usage.CacheRead > 0 || caches && soon)
}

// rates returns the dollars for one more token read from the cache, and for one
// that is not.
func rates(listed handlers.Price, usage handlers.Usage) (read, fresh float64) {
	fresh = listed.Input
	if usage.CacheWrite > 0 && listed.CacheWrite > 0 {
		fresh = listed.CacheWrite
	}
	return listed.CacheRead / 1e6, fresh / 1e6
}

// cost returns a request that only Tare made, as a negative saving.
func cost(listed handlers.Price, usage handlers.Usage) Saving {
	read, fresh := rates(listed, usage)
	dollars := (float64(usage.Input)*listed.Input+float64(usage.Output)*listed.Output)/1e6 +
		float64(usage.CacheRead)*read + float64(usage.CacheWrite)*fresh
	return Saving{Tokens: -usage.Prompt() - usage.Output, Dollars: -dollars}
}

func share(part, whole int) float64 {
	if part <= 0 || whole <= 0 {
		return 0
	}
	return min(float64(part)/float64(whole), 1)
}

func (s Saving) plus(other Saving) Saving {
	return Saving{s.Tokens + other.Tokens, s.Dollars + other.Dollars}
}

// Add books another account into this one.
func (a *Account) Add(other Account) {
	if a.Saved == nil {
		a.Saved = map[string]Saving{}
	}
	for feature, saving := range other.Saved {
		a.Saved[feature] = a.Saved[feature].plus(saving)
	}
	a.Requests += other.Requests
	a.Sent += other.Sent
	a.Cached += other.Cached
	a.Priced = a.Priced || other.Priced
}

// Net returns the saving of all features together.
func (a Account) Net() Saving {
	var net Saving
	for _, saving := range a.Saved {
		net = net.plus(saving)
	}
	return net
}
