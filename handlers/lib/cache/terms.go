package cache

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
)

// Terms is what is known of a model on one host before any usage is reported.
type Terms struct {
	Model handlers.Model
	Route handlers.Route

	// tiers has the base price first, and then the dearer ones in order.
	tiers      []Tier
	documented handlers.Cache
	// keptWarm is the first part of each pause, during which the host renews the cache.
	keptWarm time.Duration
}

// TermsOf puts the provider's documentation, the price list and the settings together.
func TermsOf(model Listing, settings Settings) Terms {
	terms := Terms{Model: model.Model, documented: documented(model)}
	terms.Route = handlers.Route{
		CompactAt:     settings.compactAt(model.Model),
		BindsThinking: model.bindsThinking(),
		DropsThinking: model.dropsThinking(settings.Version, settings.Agent),
		Local:         model.isLocal(),
		OwnPrompt:     model.Provider == claudeAgent,
		// Copilot has billed by tokens since June 2026. The plans that still count
		// requests come without prices.
		PerRequest: strings.Contains(model.Provider, "copilot") && model.Price.Input == 0,
	}

	terms.tiers = append([]Tier{{Price: model.Price}}, model.Tiers...)
	slices.SortStableFunc(terms.tiers, func(a, b Tier) int { return cmp.Compare(a.Above, b.Above) })

	asked := cmp.Or(settings.Agent.lifetime(), model.Options.lifetime())
	terms.documented.Lifetime = cmp.Or(asked, terms.documented.Lifetime)
	if model.isClaude() && asked >= time.Hour {
		// The hosts list only the price of a five-minute write.
		const hourWrite = 2
		terms.documented.Write = hourWrite
		for i := range terms.tiers {
			terms.tiers[i].Price.CacheWrite = hourWrite * terms.tiers[i].Price.Input
		}
	}
	terms.keptWarm = settings.keptWarm(model, terms.documented.Lifetime)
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

// Cost returns the dollars that a request is billed.
func (t Terms) Cost(usage handlers.Usage) float64 { return Bill(t.PriceAt(usage.Prompt()), usage) }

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
func (t Terms) key() string {
	return t.Model.Provider + "/" + t.Model.ID + " " + t.documented.Lifetime.String()
}
