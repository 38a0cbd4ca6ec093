package ledger

import "cmp"

// An Account is what a session has used and saved over its whole life, its
// subagents included. The totals have one for each day and project.
type Account struct {
	// Saved is by feature, and net of what that feature cost.
	Saved    map[string]Saving `json:"saved"`
	Requests int               `json:"requests"`
	// Sent is the prompt tokens that providers reported, and Cached the part of
	// them that was read from a cache.
	Sent   int `json:"sent"`
	Cached int `json:"cached"`
	// Priced says that the host listed prices, so that Dollars means something.
	Priced bool `json:"priced"`

	// Spent is the whole bill, output and analysis included, and Stock what it
	// would have been without Tare. The first release recorded neither, so they
	// may cover fewer requests than Saved does.
	Spent Tally `json:"spent,omitzero"`
	Stock Tally `json:"stock,omitzero"`
	// Analysis is the part of Spent that went on Tare's own calls of a model.
	Analysis Tally `json:"analysis,omitzero"`
	// Misses is the part of Spent that a warm cache would have saved.
	Misses map[Cause]Tally `json:"misses,omitempty"`
}

var featureLabels = map[string]string{
	"system": "shorter prompt and tools",
	"prune":  "old results left out",
	"skills": "skills on demand",
	"mcp":    "MCP tools on demand",
	"title":  "shorter title requests",
	"steps":  "advice for fewer steps",
}

// FeatureLabel says what a key of Account.Saved stands for, to someone who has not read the manual.
func FeatureLabel(feature string) string { return cmp.Or(featureLabels[feature], feature) }

// A Saving is the difference from stock OpenCode. It can be negative.
type Saving struct {
	Tokens  int     `json:"tokens"`
	Dollars float64 `json:"dollars"`
	// Weighted stands in for Dollars with the models that have no prices. It is their
	// tokens by their [cache.Weights], so the two never cover the same request.
	Weighted int `json:"weighted,omitempty"`
}

// A Tally is what a number of requests cost, in the units of a Saving.
type Tally struct {
	Requests int     `json:"requests"`
	Tokens   int     `json:"tokens"`
	Dollars  float64 `json:"dollars"`
	Weighted int     `json:"weighted,omitempty"`
}

func (s Saving) plus(other Saving) Saving {
	return Saving{s.Tokens + other.Tokens, s.Dollars + other.Dollars, s.Weighted + other.Weighted}
}

func (s Saving) minus(other Saving) Saving {
	return Saving{s.Tokens - other.Tokens, s.Dollars - other.Dollars, s.Weighted - other.Weighted}
}

// Plus returns both tallies together.
func (t Tally) Plus(other Tally) Tally {
	return Tally{t.Requests + other.Requests, t.Tokens + other.Tokens, t.Dollars + other.Dollars, t.Weighted + other.Weighted}
}

// With returns what the same requests would have cost without a saving.
func (t Tally) With(saved Saving) Tally {
	return t.Plus(Tally{0, saved.Tokens, saved.Dollars, saved.Weighted})
}

// over returns what is saved by paying the other tally in place of this one.
func (t Tally) over(other Tally) Saving { return other.loss().minus(t.loss()) }

// loss is the saving of requests that stock OpenCode would not have made.
func (t Tally) loss() Saving { return Saving{}.minus(Saving{t.Tokens, t.Dollars, t.Weighted}) }

// Add books another account into this one.
func (a *Account) Add(other Account) {
	if a.Saved == nil {
		a.Saved = map[string]Saving{}
	}
	for feature, saving := range other.Saved {
		a.Saved[feature] = a.Saved[feature].plus(saving)
	}
	for cause, missed := range other.Misses {
		if a.Misses == nil {
			a.Misses = map[Cause]Tally{}
		}
		a.Misses[cause] = a.Misses[cause].Plus(missed)
	}
	a.Requests += other.Requests
	a.Sent += other.Sent
	a.Cached += other.Cached
	a.Priced = a.Priced || other.Priced
	a.Spent, a.Stock, a.Analysis = a.Spent.Plus(other.Spent), a.Stock.Plus(other.Stock), a.Analysis.Plus(other.Analysis)
}

// Net returns the saving of all features together.
func (a Account) Net() Saving {
	var net Saving
	for _, saving := range a.Saved {
		net = net.plus(saving)
	}
	return net
}

// Share returns the part of stock OpenCode's whole bill that was saved: in money
// where there are prices, and else in tokens, weighted unless an earlier release booked them.
func (a Account) Share() (share float64, known bool) {
	switch {
	case a.Spent.Requests == 0:
	case a.Stock.Dollars > 0:
		return 1 - a.Spent.Dollars/a.Stock.Dollars, true
	case a.Stock.Weighted > 0:
		return 1 - float64(a.Spent.Weighted)/float64(a.Stock.Weighted), true
	case a.Stock.Tokens > 0:
		return 1 - float64(a.Spent.Tokens)/float64(a.Stock.Tokens), true
	}
	return 0, false
}

// accounts is by project, model or session.
type accounts map[string]Account

func (all *accounts) add(name string, entry Account) {
	if *all == nil {
		*all = accounts{}
	}
	total := (*all)[name]
	total.Add(entry)
	(*all)[name] = total
}

func (all *accounts) merge(others map[string]Account) {
	for name, account := range others {
		all.add(name, account)
	}
}
