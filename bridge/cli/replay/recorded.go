package replay

import (
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// A recording is the provider as the host recorded it: every usage and every cost
// of stock OpenCode is a fact. What the record lacks is worked out from it, namely
// the prices, the size of the system prompt and tools, and how the provider counts.
type recording struct {
	session sessions.Session
	models  map[handlers.ModelRef]recordedModel
	scale   float64
	// head is the first request without its history. It is zero until then.
	head int
	// lastPrompt and lastHistory are the previous request, as the provider counted
	// it and as we count its history.
	lastPrompt, lastHistory int
}

type recordedModel struct {
	// price follows from the recorded costs, and is zero if none is used. A request without one is valued at assumed.
	price, assumed handlers.Price
	// hits says that the cache was read at least once, and writes that the provider
	// reports what it stores.
	hits, writes bool
}

func newRecording(session sessions.Session, setup Setup) *recording {
	r := &recording{session: session, models: map[handlers.ModelRef]recordedModel{}, scale: scaleOf(session.Messages)}
	byModel := map[handlers.ModelRef][]sessions.Charge{}
	for _, charge := range session.Charges() {
		if !charge.Unlisted { // it may be another model's
			byModel[charge.Model] = append(byModel[charge.Model], charge)
		}
	}
	for ref, charges := range byModel {
		m := recordedModel{assumed: cache.Weights(ref, setup.Price)}
		for _, charge := range charges {
			m.hits, m.writes = m.hits || charge.Usage.CacheRead > 0, m.writes || charge.Usage.CacheWrite > 0
		}
		if !setup.IgnoreCosts {
			m.price = fitPrice(charges, m.assumed)
		}
		if !m.writes {
			m.price.CacheWrite = 0
		}
		r.models[ref] = m
	}
	return r
}

func (r *recording) tokenScale() float64 { return r.scale }

// scaleOf returns how many tokens the provider counts for one of ours. From one
// step to the next the prompt grows by the step's output and its results, so where
// the results are large, the rest of the growth is the provider's count of them.
func scaleOf(messages []handlers.Message) float64 {
	const largeResults, enoughSamples = 300, 3
	var samples []float64
	for i := 1; i < len(messages); i++ {
		step, next := messages[i-1], messages[i]
		results := 0
		for _, call := range step.Calls {
			results += tokens.Estimate(call.Output) + framing
		}
		growth := next.Usage.Prompt() - step.Usage.Prompt() - step.Usage.Output
		grew := step.Model == next.Model && step.Usage.Prompt() > 0 && growth > 0
		if grew && results >= max(largeResults, 2*step.Usage.Output) {
			samples = append(samples, float64(growth)/float64(results))
		}
	}
	if len(samples) < enoughSamples {
		return 1
	}
	slices.Sort(samples)
	return min(max(samples[len(samples)/2], 0.5), 2) // no tokenizer is further from ours
}

// model has no window, since the recorded compactions stay where they are. It has
// no price where the host had none.
func (r *recording) model(step handlers.Message) handlers.Model {
	return handlers.Model{ModelRef: step.Model, APIID: step.Model.ID, SDK: providers[providerOf(step.Model.ID)].sdk, Price: r.models[step.Model].price}
}

func (r *recording) answer(step handlers.Message, prompt *prompt, expected handlers.Cache) reading {
	read := r.read(r.session.ChargeOf(step))
	size, history := step.Usage.Prompt(), prompt.stockSize(len(prompt.blocks))
	if size == 0 {
		return read
	}
	if r.lastPrompt == 0 {
		r.head = max(size-int(r.scale*float64(history)), 0)
	}
	// The history cannot weigh more than the request has room for. It may weigh
	// less: reasoning that the host keeps encrypted, for one, is not counted here.
	read.head = min(r.head, size)
	perToken := float64(size-read.head) / float64(max(history, 1))
	read.scale = min(r.scale, perToken)
	read.unseen = perToken - read.scale
	read.found = share(float64(step.Usage.CacheRead-read.head), float64(r.lastPrompt-read.head)) * float64(r.lastHistory)
	read.breakpoints = expected.Breakpoints
	if prompt.repeated > 0 && expected.Idle > cache.ShortestLifetime {
		read.pause = float64(cache.Missed(min(r.lastPrompt, size), step.Usage)) * (read.freshRate - read.cachedRate)
	}
	r.lastPrompt, r.lastHistory = size, history
	return read
}

// read prices a charge, so that input and output add up to the recorded cost.
func (r *recording) read(charge sessions.Charge) reading {
	m := r.models[charge.Model]
	price, billed := m.assumed, m.price.Input > 0 && charge.Dollars > 0 && charge.Usage.Prompt() > 0
	if billed {
		price = m.price
	}
	whole, output := cache.Bill(price, charge.Usage), cache.Bill(price, handlers.Usage{Output: charge.Usage.Output})
	// The factor takes up what one price cannot, such as a dearer rate for a long prompt.
	factor := 1.0
	if billed {
		factor = charge.Dollars / whole
	}
	read := reading{
		model: charge.Model, usage: charge.Usage, input: (whole - output) * factor, output: output * factor, billed: billed,
		freshRate: price.Input * factor / 1e6, cachedRate: price.CacheRead * factor / 1e6,
	}
	if m.writes {
		read.freshRate = price.CacheWrite * factor / 1e6
	}
	if !m.hits {
		read.cachedRate = read.freshRate
	}
	return read
}
