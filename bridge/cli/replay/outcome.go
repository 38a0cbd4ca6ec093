package replay

import (
	"maps"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// An Amount is tokens, and what they cost with the cache.
type Amount struct {
	Tokens  int     `json:"tokens"`
	Dollars float64 `json:"dollars"`
}

func (a Amount) plus(other Amount) Amount {
	return Amount{a.Tokens + other.Tokens, a.Dollars + other.Dollars}
}

func (a Amount) minus(other Amount) Amount {
	return Amount{a.Tokens - other.Tokens, a.Dollars - other.Dollars}
}

// A Whole is a bill that includes the output.
type Whole struct {
	Stock Amount `json:"stock"`
	Tare  Amount `json:"tare"`
	// Ratio is Tare's bill over the stock one.
	Ratio float64 `json:"ratio"`
}

func (w Whole) plus(other Whole) Whole {
	sum := Whole{Stock: w.Stock.plus(other.Stock), Tare: w.Tare.plus(other.Tare)}
	sum.Ratio = ratioOf(sum.Stock, sum.Tare)
	return sum
}

func ratioOf(stock, tare Amount) float64 {
	if stock.Dollars <= 0 {
		return 1
	}
	return tare.Dollars / stock.Dollars
}

// A Part is a bill in one kind of dollars, billed or assumed.
type Part struct {
	Whole
	Spent Amount            `json:"spent"`
	Saved map[string]Amount `json:"saved"`
}

func (p *Part) add(other Part) {
	if other.Stock == (Amount{}) && len(other.Saved) == 0 {
		return // an empty part stays out of the JSON
	}
	p.Whole, p.Spent = p.plus(other.Whole), p.Spent.plus(other.Spent)
	if p.Saved == nil {
		p.Saved = map[string]Amount{}
	}
	addAll(p.Saved, other.Saved)
}

func addAll(total, more map[string]Amount) {
	for cause, amount := range more {
		total[cause] = total[cause].plus(amount)
	}
}

// An Outcome is one session's bill.
type Outcome struct {
	Session  string `json:"session"`
	Title    string `json:"title"`
	Provider string `json:"provider"`
	Requests int    `json:"requests"`
	// Recalls counts the requests after which the model would have needed one more.
	Recalls int `json:"recalls"`
	// Stock and Tare are the input, and Ratio is Tare's bill for it over the stock one.
	Stock Amount  `json:"stock"`
	Tare  Amount  `json:"tare"`
	Ratio float64 `json:"ratio"`
	Whole Whole   `json:"whole"`
	// Source says where the usage comes from: "simulated", "recorded", or "ledger"
	// for a recorded session that ran under Tare.
	Source string `json:"source"`
	// Spent is the whole bill as the session ran, and Billed the dollars of it that
	// the host recorded. The rest is at an assumed price.
	Spent  Amount  `json:"spent"`
	Billed float64 `json:"billed"`
	// AtCost and AtPrice divide Whole, Spent and Saved: into the requests whose cost the
	// host recorded, and those that are valued at an assumed price.
	AtCost  Part `json:"atCost,omitzero"`
	AtPrice Part `json:"atPrice,omitzero"`
	// Models splits Whole by provider/model.
	Models map[string]ModelBill `json:"models"`
	// Saved adds up to the difference, by cause. What Tare adds is negative.
	Saved map[string]Amount `json:"saved"`
	// Context is the size of each request. One that ran under Tare has its real
	// size on both sides, here and in Cost.
	Context struct {
		Stock []int `json:"stock"`
		Tare  []int `json:"tare"`
	} `json:"context"`
	// Cost is the dollars of each request, with its output and its recall.
	Cost struct {
		Stock []float64 `json:"stock"`
		Tare  []float64 `json:"tare"`
	} `json:"cost"`
}

// The sources of an Outcome.
const (
	sourceSimulated = "simulated"
	sourceRecorded  = "recorded"
	sourceLedger    = "ledger"
)

// A ModelBill is one model's part of a bill.
type ModelBill struct {
	Whole
	Requests int `json:"requests"`
	// Priced says that the host recorded costs, so that no price was assumed.
	Priced bool `json:"priced"`
	// atCost and atPrice divide Whole, as they do an Outcome's.
	atCost, atPrice Whole
}

func (m ModelBill) with(other ModelBill) ModelBill {
	return ModelBill{m.plus(other.Whole), m.Requests + other.Requests, m.Priced || other.Priced, m.atCost.plus(other.atCost), m.atPrice.plus(other.atPrice)}
}

func newOutcome(session sessions.Session, provider, source string) Outcome {
	return Outcome{
		Session: session.ID, Title: session.Title, Provider: provider, Source: source,
		Saved: map[string]Amount{}, Models: map[string]ModelBill{},
	}
}

// book adds a main request.
func (o *Outcome) book(b bill) {
	whole := o.add(b)
	o.Requests++
	if b.recalled {
		o.Recalls++
	}
	model := o.Models[nameOf(b.model)]
	model.Requests++
	o.Models[nameOf(b.model)] = model
	o.Context.Stock, o.Context.Tare = append(o.Context.Stock, b.usage.Prompt()), append(o.Context.Tare, b.withTare.Prompt())
	o.Cost.Stock, o.Cost.Tare = append(o.Cost.Stock, whole.Stock.Dollars), append(o.Cost.Tare, whole.Tare.Dollars)
}

// add takes the tokens and money of any request into the totals, and returns them.
func (o *Outcome) add(b bill) Whole {
	stock := Amount{b.usage.Prompt() + b.summary, b.input}
	tare := stock
	for _, cause := range sortedKeys(b.saved) {
		tare = tare.minus(b.saved[cause])
	}
	output := Amount{b.usage.Output, b.output}
	whole := Whole{Stock: stock.plus(output), Tare: tare.plus(output)}
	o.addPart(Part{whole, whole.Stock, b.saved}, Whole{Stock: stock, Tare: tare}, b.billed)
	o.addToModel(nameOf(b.model), whole, b.billed)
	return whole
}

func (o *Outcome) addPart(part Part, input Whole, billed bool) {
	o.Stock, o.Tare, o.Whole, o.Spent = o.Stock.plus(input.Stock), o.Tare.plus(input.Tare), o.Whole.plus(part.Whole), o.Spent.plus(part.Spent)
	o.Ratio = ratioOf(o.Stock, o.Tare)
	addAll(o.Saved, part.Saved)
	if billed {
		o.AtCost.add(part)
		o.Billed = o.AtCost.Spent.Dollars
	} else {
		o.AtPrice.add(part)
	}
}

func (o *Outcome) addToModel(name string, whole Whole, billed bool) {
	more := ModelBill{Whole: whole, atPrice: whole}
	if billed {
		more = ModelBill{Whole: whole, Priced: true, atCost: whole}
	}
	o.Models[name] = o.Models[name].with(more)
}

func atCost(m ModelBill) Whole  { return m.atCost }
func atPrice(m ModelBill) Whole { return m.atPrice }

func nameOf(model handlers.ModelRef) string { return model.Provider + "/" + model.ID }

// sortedKeys gives sums one order, so that every run rounds them alike.
func sortedKeys[V any](values map[string]V) []string { return slices.Sorted(maps.Keys(values)) }

// A Summary is the report on several sessions. Its totals mean what an Outcome's do.
type Summary struct {
	// Price is the dollars for a million plain input tokens, wherever one is assumed.
	Price    float64   `json:"price"`
	Sessions []Outcome `json:"sessions"`
	Stock    Amount    `json:"stock"`
	Tare     Amount    `json:"tare"`
	// MeanRatio counts each session once, whatever its size.
	MeanRatio float64              `json:"meanRatio"`
	Whole     Whole                `json:"whole"`
	Spent     Amount               `json:"spent"`
	Billed    float64              `json:"billed"`
	AtCost    Part                 `json:"atCost,omitzero"`
	AtPrice   Part                 `json:"atPrice,omitzero"`
	Models    map[string]ModelBill `json:"models"`
	Saved     map[string]Amount    `json:"saved"`
	// Advice is set by Run.Advise, as is serversMayPay: that MCP servers may be a large cost.
	Advice        []string `json:"advice,omitempty"`
	serversMayPay bool
}

// Summarize adds up outcomes.
func Summarize(outcomes []Outcome, price float64) Summary {
	s := Summary{Price: price, Sessions: append([]Outcome{}, outcomes...), Models: map[string]ModelBill{}, Saved: map[string]Amount{}}
	for _, o := range outcomes {
		s.Stock, s.Tare, s.Whole = s.Stock.plus(o.Stock), s.Tare.plus(o.Tare), s.Whole.plus(o.Whole)
		s.Spent, s.Billed = s.Spent.plus(o.Spent), s.Billed+o.Billed
		s.MeanRatio += o.Ratio / float64(len(outcomes))
		for name, model := range o.Models {
			s.Models[name] = s.Models[name].with(model)
		}
		addAll(s.Saved, o.Saved)
		s.AtCost.add(o.AtCost)
		s.AtPrice.add(o.AtPrice)
	}
	return s
}
