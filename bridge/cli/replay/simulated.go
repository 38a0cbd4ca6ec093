package replay

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// terms are how a simulated provider bills. Prices are multiples of plain input.
type terms struct {
	provider, modelID, sdk string
	read, write, output    float64
	lifetime               time.Duration
	// missRate is the share of requests that lose the cache for no visible reason.
	missRate float64
	// breakpoints says that a change anywhere in the history loses all of it.
	breakpoints bool
}

// gpt returns terms that look alike to Tare, which has only the usage to go by.
func gpt(lifetime time.Duration, missRate float64) terms {
	return terms{provider: "openai", modelID: "gpt-5.2", sdk: "@ai-sdk/openai", read: 0.1, write: 1, output: 8, lifetime: lifetime, missRate: missRate}
}

var providers = map[string]terms{
	"claude": {
		provider: "anthropic", modelID: "claude-sonnet-4-5", sdk: "@ai-sdk/anthropic",
		read: 0.1, write: 1.25, output: 5, lifetime: 5 * time.Minute, breakpoints: true,
	},
	"gpt":       gpt(10*time.Minute, 0),
	"gpt-24h":   gpt(24*time.Hour, 0),
	"gpt-leaky": gpt(10*time.Minute, 0.13),
	"deepseek":  {provider: "deepseek", modelID: "deepseek-v4", sdk: "@ai-sdk/openai-compatible", read: 0.03, write: 1, output: 2, lifetime: 6 * time.Hour},
	"uncached":  {provider: "gateway", modelID: "qwen3-coder", sdk: "@ai-sdk/openai-compatible", read: 1, write: 1, output: 4, lifetime: -1},
}

// providerOf goes by a model's id. Most providers bill like OpenAI.
func providerOf(modelID string) string {
	for _, name := range []string{"claude", "deepseek"} {
		if strings.Contains(strings.ToLower(modelID), name) {
			return name
		}
	}
	return "gpt"
}

// price lists the terms as a host would, given the price of plain input.
func (t terms) price(input float64) handlers.Price {
	price := handlers.Price{Input: input, Output: t.output * input}
	if t.read < 1 {
		price.CacheRead = t.read * input
	}
	if t.write > 1 {
		price.CacheWrite = t.write * input
	}
	return price
}

// A simulation is a provider that bills one session by fixed terms.
type simulation struct {
	terms
	name   string
	record handlers.Model
	head   int
	// lastAt is the time of the previous request, if there was one.
	lastAt  int64
	started bool
	// twin is stock OpenCode where its window fills, and lastOutput the previous answer.
	twin       ledger.Twin
	lastOutput int
}

func simulate(setup Setup, session sessions.Session) *simulation {
	recorded := lastModel(session)
	s := &simulation{name: setup.Provider, head: heads[session.Major].stock}
	if _, known := providers[s.name]; !known {
		s.name = providerOf(recorded)
	}
	s.terms = providers[s.name]
	s.record = handlers.Model{
		ModelRef: handlers.ModelRef{Provider: s.provider, ID: s.modelID}, APIID: s.modelID, SDK: s.sdk,
		Price: s.price(setup.Price), Context: 400_000, MaxOutput: 32_000,
	}
	if s.name == "claude" && providerOf(recorded) == s.name {
		s.record.APIID = recorded // its version says whether thinking limits when the history may change
	}
	return s
}

// lastModel returns the id of the model that made the last step.
func lastModel(session sessions.Session) string {
	for _, message := range slices.Backward(session.Messages) {
		if message.Model.ID != "" {
			return message.Model.ID
		}
	}
	return ""
}

func (s *simulation) model(handlers.Message) handlers.Model { return s.record }

func (s *simulation) answer(step handlers.Message, prompt *prompt, _ handlers.Cache) reading {
	perToken := s.record.Price.Input / 1e6
	r := reading{model: s.record.ModelRef, cachedRate: s.read * perToken, freshRate: s.write * perToken, head: s.head, scale: 1, breakpoints: s.breakpoints}
	if s.isWarm(step.Created) {
		found := prompt.stockSize(prompt.repeated)
		r.usage.CacheRead, r.found = s.head+found, float64(found)
	}
	fresh := s.head + prompt.stockSize(len(prompt.blocks)) - r.usage.CacheRead
	if s.write > 1 {
		r.usage.CacheWrite = fresh
	} else {
		r.usage.Input = fresh
	}
	r.usage.Output = prompt.written(step)
	r.input = s.inputCost(r.usage)
	r.output = float64(r.usage.Output) * s.output * perToken
	s.started, s.lastAt = true, step.Created
	return r
}

func (s *simulation) tokenScale() float64 { return 1 }

// compact corrects a bill for which stock OpenCode was taken to send the whole history.
// Where that would not fit the window, it has paid for a summary, and sends less.
func (s *simulation) compact(b *bill, p *player) {
	if p.prompt.repeated == 0 {
		s.twin = ledger.Twin{} // the record has a compaction here, which both sides share
	}
	can, round := p.env.Can(), ledger.Round{CompactAt: p.request.Route.CompactAt, Usage: b.usage, LastOutput: s.lastOutput, Unedited: b.usage.Prompt(), Head: s.head}
	round.Can, round.History = can, func() []ledger.Passage { return p.prompt.passages(can) }
	if b.usage.CacheRead > 0 {
		round.Found, round.HeadHit = b.usage.CacheRead+s.twin.Offset, 1
	}
	request, summary := s.twin.Follow(round)
	s.lastOutput = b.usage.Output

	// The summary's output is booked with the input, since Tare's side has none.
	input := s.inputCost(request) + s.inputCost(summary) + float64(summary.Output)*s.record.Price.Output/1e6
	b.summary = summary.Prompt() + summary.Output
	b.book(causeCompaction, request.Prompt()+b.summary-b.usage.Prompt(), input-b.input)
	b.usage, b.input = request, input
}

func (s *simulation) inputCost(usage handlers.Usage) float64 {
	return (float64(usage.CacheRead)*s.read + float64(usage.Input+usage.CacheWrite)*s.write) * s.record.Price.Input / 1e6
}

func (s *simulation) isWarm(now int64) bool {
	pause := time.Duration(max(now-s.lastAt, 0)) * time.Millisecond
	return s.started && pause <= s.lifetime && luckAt(now) >= s.missRate
}

// luckAt returns a number from 0 up to 1 that the time alone decides, so that every
// replay of a session loses the cache on the same requests.
func luckAt(millis int64) float64 {
	sum := sha256.Sum256([]byte(strconv.FormatInt(millis, 10)))
	return float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
}
