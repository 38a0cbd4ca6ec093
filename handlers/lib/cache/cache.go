// Package cache is the one model of the providers' prompt caches, which the
// planner, the ledger and replay share. It works in three layers:
//
//   - [Terms] is what can be known before any request: the provider's documented
//     behaviour, the host's price list, and the user's settings.
//   - [Learned] is what the usage that providers report has shown since, across
//     sessions. It can overrule a documented lifetime in either direction.
//   - A [Session] follows one conversation. It knows which requests were changed
//     on the way, whose misses say nothing of the provider, and learns from the rest.
package cache

import (
	"time"

	"github.com/opencode-tare/tare/handlers"
)

// ShortestLifetime is a pause that every provider's cache outlasts by default.
const ShortestLifetime = 5 * time.Minute

const day = 24 * time.Hour

// documented returns what a model's provider says of its cache. Where that is a
// range it takes the long end, since taking a warm cache for cold costs a rewrite.
func documented(model Listing) handlers.Cache {
	cache := handlers.Cache{Read: 0.1, Write: 1, Lifetime: time.Hour}
	switch gpt := model.version(gptVersion); {
	case model.isLocal():
		cache.Read = 0.02 // nothing is billed, but a prefix that must be read again takes long
	case model.isClaude():
		cache.Write, cache.Lifetime, cache.Breakpoints = 1.25, ShortestLifetime, true
	case model.mentions("deepseek"):
		cache.Read, cache.Lifetime = 0.03, 12*time.Hour
	case gpt.atLeast(5, 6):
		cache.Write, cache.Lifetime, cache.Breakpoints = 1.25, 30*time.Minute, true
	case gpt.atLeast(5, 0) && model.Provider == "openai" && model.Price.Input > 0:
		cache.Lifetime = day // OpenAI's own API, as opposed to a ChatGPT plan or a gateway
	}
	return cache
}

// withPrices corrects a cache by a price list, which may leave any figure out.
func withPrices(cache handlers.Cache, price handlers.Price) handlers.Cache {
	if price.Input <= 0 {
		return cache
	}
	if price.CacheRead > 0 {
		cache.Read = price.CacheRead / price.Input
	}
	if price.CacheWrite > price.Input {
		cache.Write, cache.Breakpoints = price.CacheWrite/price.Input, true
	}
	return cache
}
