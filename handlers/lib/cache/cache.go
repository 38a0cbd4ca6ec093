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
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/route"
)

// ShortestLifetime is a pause that every provider's cache outlasts by default.
const ShortestLifetime = 5 * time.Minute

const day = 24 * time.Hour

// Terms is what is known of a model on one host before any usage is reported.
type Terms struct {
	Model handlers.Model
	Route handlers.Route

	// tiers has the base price first, and then the dearer ones in order.
	tiers      []route.Tier
	documented handlers.Cache
	// keptWarm is the first part of each pause, during which the host renews the cache.
	keptWarm time.Duration
}

// TermsOf puts the provider's documentation, the price list and the settings together.
func TermsOf(model route.Listing, settings route.Settings) Terms {
	terms := Terms{Model: model.Model, Route: route.Of(model, settings)}
	terms.tiers = append([]route.Tier{{Price: model.Price}}, model.Tiers...)
	slices.SortStableFunc(terms.tiers, func(a, b route.Tier) int { return cmp.Compare(a.Above, b.Above) })

	var dearWrite bool
	terms.documented, dearWrite = documented(model, cmp.Or(settings.Agent.Lifetime(), model.Options.Lifetime()))
	if dearWrite {
		for i := range terms.tiers {
			terms.tiers[i].Price.CacheWrite = terms.documented.Write * terms.tiers[i].Price.Input
		}
	}
	terms.keptWarm = settings.KeptWarm(model, terms.documented.Lifetime)
	return terms
}

// PriceAt returns the price of a request whose prompt has the given size.
func (t Terms) PriceAt(prompt int) handlers.Price {
	price := t.Model.Price
	for _, tier := range t.tiers {
		if tier.Above == 0 || prompt > tier.Above {
			price = tier.Price
		}
	}
	return price
}

// Weights returns what each kind of token counts for with a model that has no prices,
// as under a subscription, if a token of plain input counts for the given amount.
func Weights(model handlers.ModelRef, input float64) handlers.Price {
	cache, _ := documented(route.Listing{Model: handlers.Model{ModelRef: model}}, 0)
	// No plan says what output counts for, so that goes by the family's price list.
	output := 8.0
	if id := strings.ToLower(model.ID); strings.Contains(id, "claude") {
		output = 5
	} else if strings.Contains(id, "deepseek") {
		output = 2
	}
	return handlers.Price{Input: input, Output: output * input, CacheRead: cache.Read * input, CacheWrite: cache.Write * input}
}

// Bill returns the dollars for usage at one price. Where no price is listed for
// writing to the cache, that costs what plain input does.
func Bill(price handlers.Price, usage handlers.Usage) float64 {
	return (float64(usage.Input)*price.Input + float64(usage.Output)*price.Output +
		float64(usage.CacheRead)*price.CacheRead + float64(usage.CacheWrite)*cmp.Or(price.CacheWrite, price.Input)) / 1e6
}

// ShouldCache reports whether the price list promises a cheaper cache.
func (t Terms) ShouldCache() bool {
	price := t.Model.Price
	return price.CacheRead > 0 && price.CacheRead < price.Input
}

// key names the terms among what is learned. A new lifetime in the settings starts afresh.
func (t Terms) key() string { return t.Model.FullName() + " " + t.documented.Lifetime.String() }

// documented returns what a model's provider says of its cache, given the lifetime
// that the user asks for, or zero. Where the provider gives a range it takes the
// long end, since taking a warm cache for cold costs a rewrite. The lifetimes of
// DeepSeek, GLM, local and unknown models are guesses on that side. OpenAI keeps the
// cache for only minutes under zero data retention, which [Learned] finds out.
//
// The price lists know only a write of the usual lifetime, so dearWrite says
// whether the one that was asked for costs more.
func documented(model route.Listing, asked time.Duration) (cache handlers.Cache, dearWrite bool) {
	cache = handlers.Cache{Read: 0.1, Write: 1, Lifetime: time.Hour}
	var longLifetime time.Duration
	var longWrite float64
	gpt, isPlan := model.GPT(), model.Price.Input == 0
	switch {
	case model.IsLocal():
		cache.Read = 0.02 // nothing is billed, but a prefix that must be read again takes long
	case model.IsClaude():
		cache.Write, cache.Lifetime, cache.Breakpoints = 1.25, ShortestLifetime, true
		longLifetime, longWrite = time.Hour, 2
	case model.Mentions("deepseek"):
		cache.Read, cache.Lifetime = 0.03, 12*time.Hour
	case model.Kimi().AtLeast(3, 0):
		cache.Lifetime = ShortestLifetime
		longLifetime, longWrite = time.Hour, 2
	case model.Mentions("glm") && isPlan:
		cache.Read = 0.25
	case gpt.AtLeast(5, 6):
		cache.Write, cache.Lifetime, cache.Breakpoints = 1.25, 30*time.Minute, true
		longLifetime, longWrite = 12*time.Hour, 2.5
		if gpt.AtLeast(6, 1) {
			cache.Read = 0.05
		}
		if model.Provider == "openai" && isPlan {
			cache.Write, longWrite = 1, 0 // a ChatGPT plan's credits know no write
		}
	case gpt.AtLeast(5, 0) && model.Provider == "openai" && !isPlan:
		cache.Lifetime = day // OpenAI's own API, as opposed to a ChatGPT plan or a gateway
	}
	cache.Lifetime = cmp.Or(asked, cache.Lifetime)
	if dearWrite = longWrite > 0 && asked == longLifetime; dearWrite {
		cache.Write = longWrite
	}
	return cache, dearWrite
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
		// A price for writing tells of breakpoints, unless a long lifetime explains it.
		cache.Breakpoints = cache.Breakpoints || cache.Write == 1
		cache.Write = price.CacheWrite / price.Input
	}
	return cache
}
