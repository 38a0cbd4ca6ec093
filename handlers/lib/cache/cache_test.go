package cache

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/route"
)

var (
	first  = route.Settings{Can: handlers.CapabilitiesOf(1), Version: "1.19.5"}
	second = route.Settings{Can: handlers.CapabilitiesOf(2), Version: "2.2.5"}
)

// listing decodes the fields of a model as the loader sends them.
func listing(t testing.TB, fields string) (model route.Listing) {
	if err := json.Unmarshal([]byte("{"+fields+"}"), &model); err != nil {
		t.Fatal(err)
	}
	return model
}

const (
	priced = `,"price":{"input":2,"output":10,"cacheRead":0.2}`
	gpt    = `"provider":"openai","id":"gpt-5.2"` + priced
	claude = `"provider":"anthropic","id":"claude-sonnet-4-5","price":{"input":4,"output":20,"cacheRead":0.4,"cacheWrite":5}`
)

func TestACacheStartsFromTheDocumentationAndTheSettings(t *testing.T) {
	prefix := func(read float64, lifetime time.Duration) handlers.Cache {
		return handlers.Cache{Read: read, Write: 1, Lifetime: lifetime}
	}
	breakpoints := func(write float64, lifetime time.Duration) handlers.Cache {
		return handlers.Cache{Read: 0.1, Write: write, Lifetime: lifetime, Breakpoints: true}
	}
	for fields, want := range map[string]handlers.Cache{
		gpt: prefix(0.1, day),
		gpt + `,"options":{"promptCacheRetention":"in_memory"}`:                         prefix(0.1, 10*time.Minute),
		gpt + `,"options":{"thinking":true,"cache":7}`:                                  prefix(0.1, day),
		`"provider":"openai","id":"gpt-5.2"`:                                            prefix(0.1, time.Hour), // a ChatGPT plan
		`"provider":"azure","id":"gpt-5.2","options":{"cache":{"ttl":"24h"}}`:           prefix(0.1, day),
		`"provider":"openai","id":"gpt-5.6-luna"` + priced:                              breakpoints(1.25, 30*time.Minute),
		`"provider":"openai","id":"gpt-6"`:                                              breakpoints(1, 30*time.Minute), // a ChatGPT plan
		`"provider":"openai","id":"gpt-6.2-sol"`:                                        {Read: 0.05, Write: 1, Lifetime: 30 * time.Minute, Breakpoints: true},
		`"provider":"openai","id":"gpt-5.6","options":{"cache":{"ttl":"12h"}}` + priced: breakpoints(2.5, 12*time.Hour),
		`"id":"gpt-6","options":{"promptCacheOptions":{"ttl":"12h"}}` + priced:          breakpoints(2.5, 12*time.Hour),
		`"provider":"moonshotai","id":"kimi-k3"` + priced:                               prefix(0.1, 5*time.Minute),
		`"id":"kimi-k3.1-pro","options":{"cache":{"ttl":"1h"}}` + priced:                {Read: 0.1, Write: 2, Lifetime: time.Hour},
		`"provider":"kimi-code-plan-global","id":"k3"`:                                  prefix(0.1, 5*time.Minute),
		`"provider":"moonshotai","id":"kimi-k2.7-code"` + priced:                        prefix(0.1, time.Hour),
		`"provider":"zai-coding-plan","id":"glm-5.3"`:                                   prefix(0.25, time.Hour),
		`"provider":"zai","id":"glm-5.3"` + priced:                                      prefix(0.1, time.Hour),
		`"id":"qwen3.8-27b-fable","family":"qwen"` + priced:                             prefix(0.1, time.Hour),
		`"provider":"azure","id":"gpt-6"`:                                               breakpoints(1.25, 30*time.Minute),
		`"provider":"azure","id":"gpt-35-turbo"`:                                        prefix(0.1, time.Hour),
		claude:                                                                          breakpoints(1.25, 5*time.Minute),
		claude + `,"options":{"cache":{"ttl":"1h"}}`:                                    breakpoints(2, time.Hour),
		claude + `,"options":{"cacheControl":{"ttl":"1h"}}`:                             breakpoints(2, time.Hour),
		claude + `,"options":{"cache":{"warming":true}}`:                                breakpoints(1.25, 35*time.Minute),
		claude + `,"options":{"cache":{"warming":{"duration":"2 hours"}}}`:              breakpoints(1.25, 125*time.Minute),
		claude + `,"options":{"cache":{"warming":{"interval":"9 minutes"}}}`:            breakpoints(1.25, 5*time.Minute),
		`"provider":"claude-agent","id":"opus[1m]"`:                                     breakpoints(1.25, 5*time.Minute),
		`"provider":"github-copilot","id":"claude-opus-4.6"` + priced:                   breakpoints(1.25, 5*time.Minute),
		`"provider":"deepseek","id":"deepseek-v4"`:                                      prefix(0.03, 12*time.Hour),
		`"provider":"ollama","id":"deepseek-r1:14b","server":"127.0.0.1"`:               prefix(0.02, time.Hour),
		`"provider":"proxy","id":"fast","name":"Claude Haiku","server":"10.0.0.2"`:      breakpoints(1.25, 5*time.Minute),
	} {
		terms := TermsOf(listing(t, fields), second)
		if got := new(Learned).Follow().Expect(terms, handlers.History{}); got != want {
			t.Errorf("%s:\n got %+v\nwant %+v", fields, got, want)
		}
	}
}

func TestAModelWithoutPricesIsWeightedByItsFamily(t *testing.T) {
	for id, want := range map[string]handlers.Price{
		"claude-opus-4-6": {Input: 100, Output: 500, CacheRead: 10, CacheWrite: 125},
		"deepseek-v4":     {Input: 100, Output: 200, CacheRead: 3, CacheWrite: 100},
		"gpt-5.2":         {Input: 100, Output: 800, CacheRead: 10, CacheWrite: 100},
	} {
		if got := Weights(handlers.ModelRef{Provider: "plan", ID: id}, 100); got != want {
			t.Errorf("%s: %+v", id, got)
		}
	}
}

func TestAWholeRequestIsPricedAtItsTier(t *testing.T) {
	terms := TermsOf(listing(t, gpt+`,"tiers":[{"above":500000,"price":{"input":8}},{"above":200000,"price":{"input":4,"output":15,"cacheRead":0.4}}]`), first)
	for usage, want := range map[handlers.Usage]float64{
		{Input: 100_000, CacheRead: 100_000, Output: 1000}: 0.2 + 0.02 + 0.01,
		{Input: 100_000, CacheRead: 150_000, Output: 1000}: 0.4 + 0.06 + 0.015,
		{CacheWrite: 1_000_000}:                            8,
	} {
		if got := Bill(terms.PriceAt(usage.Prompt()), usage); math.Abs(got-want) > 1e-9 {
			t.Errorf("%+v costs %v, want %v", usage, got, want)
		}
	}
}
