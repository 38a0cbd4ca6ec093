// Package replay plays a recorded session through the pruning feature, request
// by request, and bills it with and without Tare under a simulated prompt cache.
package replay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/tokens"
)

// framing is the tokens that a provider puts around each part of a message.
const framing = 6

// The causes that are not an edit's.
const (
	causeHead    = "prompt and tools"
	causeRewrite = "cache rewrites"
	causeRecall  = "recalls"
)

// Setup says what to replay with.
type Setup struct {
	Feature handlers.Feature
	Options any
	// HeadSaving gives the slim prompt's handlers.Hooks.HeadSaving for a major. It
	// is nil if the prompt stays stock.
	HeadSaving func(major int) int
	// Provider is "claude", "gpt", "deepseek" or "uncached". Anything else goes by the session's model.
	Provider string
	// Price is the dollars for a million plain input tokens.
	Price float64
}

// An Amount is input tokens, and what they cost with the cache.
type Amount struct {
	Tokens  int     `json:"tokens"`
	Dollars float64 `json:"dollars"`
}

// An Outcome is one session's bill.
type Outcome struct {
	Session  string `json:"session"`
	Title    string `json:"title"`
	Provider string `json:"provider"`
	Requests int    `json:"requests"`
	// Recalls counts the requests after which the model would have needed one more.
	Recalls int    `json:"recalls"`
	Stock   Amount `json:"stock"`
	Tare    Amount `json:"tare"`
	// Ratio is Tare's bill over the stock one.
	Ratio float64 `json:"ratio"`
	// Saved adds up to the difference, by cause. What Tare adds is negative.
	Saved map[string]Amount `json:"saved"`
	// Context is the size of each request.
	Context struct {
		Stock []int `json:"stock"`
		Tare  []int `json:"tare"`
	} `json:"context"`
}

// A block is one part of a request. Sizes are in tokens.
type block struct {
	original, sent string
	stock, size    int
	cause          string
	recalled       bool
}

type player struct {
	setup      Setup
	provider   provider
	hooks      handlers.Hooks
	request    handlers.Request
	outcome    Outcome
	head       struct{ stock, tare int }
	headSaving int

	history []handlers.Message
	blocks  []block
	// results holds the index in blocks of each message's first result.
	results []int
	// sentMessages, sentBlocks and sentAt describe the previous request.
	sentMessages, sentBlocks int
	sentAt                   int64
}

// Play replays a session. It calls no model and stores nothing.
func Play(session Session, setup Setup) (Outcome, error) {
	if _, known := providers[setup.Provider]; !known {
		setup.Provider = providerOf(session)
	}
	hooks, err := setup.Feature.Start(offline(session), setup.Options)
	if err != nil {
		return Outcome{}, err
	}
	p := player{setup: setup, provider: providers[setup.Provider], hooks: hooks, head: heads[session.Major]}
	if setup.HeadSaving == nil {
		p.head.tare = p.head.stock + ownTools
	} else {
		p.headSaving = setup.HeadSaving(session.Major)
	}
	p.outcome = Outcome{Session: session.ID, Title: session.Title, Provider: setup.Provider, Saved: map[string]Amount{}}
	p.request = handlers.Request{Session: session.ID, Kind: handlers.Main, Model: p.provider.model(setup.Provider, session)}
	for _, tool := range hooks.Tools {
		p.request.Tools = append(p.request.Tools, tool.Name)
	}
	for _, message := range session.Messages {
		switch {
		case message.Summary:
			p.compact(message, session.tails[message.ID])
			continue
		case message.Role != handlers.Assistant:
		case message.Text == "" && message.Thinking == 0 && len(message.Calls) == 0:
			continue // aborted before the provider answered
		default:
			if err := p.answer(&message); err != nil {
				return Outcome{}, err
			}
		}
		p.add(message)
	}
	if p.outcome.Requests == 0 {
		return Outcome{}, errors.New("the session has no answer from a model, so there is nothing to replay")
	}
	p.outcome.Ratio = p.outcome.Tare.Dollars / p.outcome.Stock.Dollars
	return p.outcome, nil
}

func (p *player) add(message handlers.Message) {
	push := func(text string, extra int) {
		size := tokens.Count(text) + extra + framing
		p.blocks = append(p.blocks, block{original: text, sent: text, stock: size, size: size})
	}
	if message.Text != "" || message.Thinking > 0 {
		push(message.Text, message.Thinking/4)
	}
	p.history, p.results = append(p.history, message), append(p.results, len(p.blocks)+1)
	for _, call := range message.Calls {
		push(string(call.Input), 0)
		push(call.Output, len(call.Media)*tokens.Image)
	}
}

// compact starts the history anew from a summary, and the messages that it keeps.
func (p *player) compact(summary handlers.Message, tail string) {
	var kept []handlers.Message
	if at := slices.IndexFunc(p.history, func(m handlers.Message) bool { return m.ID == tail }); at >= 0 && tail != "" {
		kept = p.history[at:]
	}
	p.history, p.blocks, p.results, p.sentMessages, p.sentBlocks = nil, nil, nil, 0, 0
	for _, message := range append([]handlers.Message{summary}, kept...) {
		p.add(message)
	}
}

// edit runs the hook, and returns the index of the first block that differs from the last request.
func (p *player) edit() (int, error) {
	if p.hooks.History == nil {
		return p.sentBlocks, nil
	}
	edits, err := p.hooks.History(context.Background(), handlers.History{Request: p.request, Messages: p.history, Unchanged: p.sentMessages, HeadSaving: p.headSaving})
	same := p.sentBlocks
	for _, edit := range edits {
		at := p.results[edit.Message] + 2*edit.Call
		if b := &p.blocks[at]; b.sent != edit.Text {
			b.sent, b.cause, b.size, same = edit.Text, edit.Cause, tokens.Count(edit.Text)+framing, min(same, at)
			if !edit.DropMedia {
				b.size += len(p.history[edit.Message].Calls[edit.Call].Media) * tokens.Image
			}
		}
	}
	return same, err
}

// answer bills the request that a step answers, and gives the step its usage.
func (p *player) answer(step *handlers.Message) error {
	same, err := p.edit()
	if err != nil {
		return err
	}
	if same < p.sentBlocks && p.provider.breakpoints {
		same = 0
	}
	warm := p.outcome.Requests > 0 && time.Duration(step.Created-p.sentAt)*time.Millisecond <= p.provider.lifetime && p.provider.read < 1
	var stock, size, cached int
	// bill books one part of the request, which stock OpenCode and Tare may each find cached.
	bill := func(cause string, stockSize, ownSize int, stockHit, ownHit bool) {
		stockRate, ownRate := p.provider.rate(warm && stockHit), p.provider.rate(warm && ownHit)
		stock, size = stock+stockSize, size+ownSize
		if warm && ownHit {
			cached += ownSize
		}
		p.outcome.Stock.add(stockSize, p.dollars(stockSize, stockRate))
		p.outcome.Tare.add(ownSize, p.dollars(ownSize, ownRate))
		p.save(cause, stockSize-ownSize, p.dollars(stockSize-ownSize, stockRate))
		p.save(causeRewrite, 0, p.dollars(ownSize, stockRate-ownRate))
	}
	bill(causeHead, p.head.stock, p.head.tare, true, true)
	for i, b := range p.blocks {
		bill(b.cause, b.stock, b.size, i < p.sentBlocks, i < same)
		if b.recalled {
			bill(causeRecall, 0, b.stock, same > 0, same > 0)
		}
	}
	step.Model, step.Usage = p.request.Model.ModelRef, p.provider.usage(size, cached)
	p.outcome.Requests++
	p.outcome.Context.Stock, p.outcome.Context.Tare = append(p.outcome.Context.Stock, stock), append(p.outcome.Context.Tare, size)
	p.sentMessages, p.sentBlocks, p.sentAt = len(p.history), len(p.blocks), step.Created

	if recalled := recall(*step, p.blocks); recalled > 0 {
		dollars := p.dollars(size, p.provider.read) + p.dollars(recalled, p.provider.write)
		p.outcome.Recalls++
		p.outcome.Tare.add(size+recalled, dollars)
		p.save(causeRecall, -size-recalled, -dollars)
	}
	return nil
}

func (p *player) dollars(count int, rate float64) float64 {
	return float64(count) * rate * p.setup.Price / 1e6
}

func (p *player) save(cause string, count int, dollars float64) {
	if count != 0 || dollars != 0 {
		saved := p.outcome.Saved[cause]
		saved.add(count, dollars)
		p.outcome.Saved[cause] = saved
	}
}

func (a *Amount) add(count int, dollars float64) {
	a.Tokens, a.Dollars = a.Tokens+count, a.Dollars+dollars
}

// offline is an environment with no host, no folders and no background work.
func offline(session Session) handlers.Env {
	return handlers.Env{
		Place: handlers.Place{Directory: session.Directory, Worktree: session.Directory}, Major: session.Major, HostVersion: hostVersions[session.Major],
		Log: zerolog.Nop(), Report: handlers.Unreported, Go: func(func(context.Context)) {},
	}
}
