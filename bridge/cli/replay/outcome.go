package replay

import (
	"maps"
	"slices"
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
	// models splits Whole by provider/model.
	models map[string]Whole
}

func (p *Part) add(other Part) {
	if other.Stock == (Amount{}) && len(other.Saved) == 0 {
		return // an empty part stays out of the JSON
	}
	p.Whole, p.Spent = p.plus(other.Whole), p.Spent.plus(other.Spent)
	addAll(&p.Saved, other.Saved)
	addAll(&p.models, other.models)
}

type summable[T any] interface{ plus(T) T }

func addAll[T summable[T]](total *map[string]T, more map[string]T) {
	if *total == nil {
		*total = map[string]T{}
	}
	for name, amount := range more {
		(*total)[name] = (*total)[name].plus(amount)
	}
}

// Totals are the bill of one session, or of several.
type Totals struct {
	// Stock and Tare are the input.
	Stock Amount `json:"stock"`
	Tare  Amount `json:"tare"`
	Whole Whole  `json:"whole"`
	// Spent is the whole bill as it ran, and Billed the dollars of it that the host
	// recorded. The rest is at an assumed price.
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
}

func (t *Totals) part(billed bool) *Part {
	if billed {
		return &t.AtCost
	}
	return &t.AtPrice
}

func (t *Totals) merge(other Totals) {
	t.Stock, t.Tare, t.Whole, t.Spent = t.Stock.plus(other.Stock), t.Tare.plus(other.Tare), t.Whole.plus(other.Whole), t.Spent.plus(other.Spent)
	t.AtCost.add(other.AtCost)
	t.AtPrice.add(other.AtPrice)
	t.Billed = t.AtCost.Spent.Dollars
	addAll(&t.Models, other.Models)
	addAll(&t.Saved, other.Saved)
}

// An Outcome is one session's bill.
type Outcome struct {
	Session  string `json:"session"`
	Title    string `json:"title"`
	Provider string `json:"provider"`
	// Source says where the usage comes from: "simulated", "recorded", or "ledger"
	// for a recorded session that ran under Tare.
	Source   string `json:"source"`
	Requests int    `json:"requests"`
	// Recalls counts the requests after which the model would have needed one more.
	Recalls int `json:"recalls"`
	// Ratio is Tare's bill for the input over the stock one.
	Ratio float64 `json:"ratio"`
	Totals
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
}

func (m ModelBill) plus(other ModelBill) ModelBill {
	return ModelBill{m.Whole.plus(other.Whole), m.Requests + other.Requests, m.Priced || other.Priced}
}

// book adds a main request.
func (o *Outcome) book(b bill) {
	whole := o.add(b)
	o.Requests++
	if b.recalled {
		o.Recalls++
	}
	addAll(&o.Models, map[string]ModelBill{b.model.FullName(): {Requests: 1}})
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
	o.addPart(Part{whole, whole.Stock, b.saved, map[string]Whole{b.model.FullName(): whole}}, Whole{Stock: stock, Tare: tare}, b.billed)
	return whole
}

// addPart takes a bill in one kind of dollars, and how much of it is input.
func (o *Outcome) addPart(part Part, input Whole, billed bool) {
	more := Totals{Stock: input.Stock, Tare: input.Tare, Whole: part.Whole, Spent: part.Spent, Saved: part.Saved, Models: map[string]ModelBill{}}
	*more.part(billed) = part
	for name, whole := range part.models {
		more.Models[name] = ModelBill{Whole: whole, Priced: billed}
	}
	o.merge(more)
	o.Ratio = ratioOf(o.Stock, o.Tare)
}

// sortedKeys gives sums one order, so that every run rounds them alike.
func sortedKeys[V any](values map[string]V) []string { return slices.Sorted(maps.Keys(values)) }

// A Summary is the report on several sessions.
type Summary struct {
	// Price is the dollars for a million plain input tokens, wherever one is assumed.
	Price    float64   `json:"price"`
	Sessions []Outcome `json:"sessions"`
	// MeanRatio counts each session once, whatever its size.
	MeanRatio float64 `json:"meanRatio"`
	Totals
	// Advice is set by Run.Advise, as is serversMayPay: that MCP servers may be a large cost.
	Advice        []string `json:"advice,omitempty"`
	serversMayPay bool
}

// Summarize adds up outcomes.
func Summarize(outcomes []Outcome, price float64) Summary {
	s := Summary{Price: price, Sessions: append([]Outcome{}, outcomes...), Totals: Totals{Models: map[string]ModelBill{}, Saved: map[string]Amount{}}}
	for _, o := range outcomes {
		s.merge(o.Totals)
		s.MeanRatio += o.Ratio / float64(len(outcomes))
	}
	return s
}
