package ledger

import "cmp"

// An Account is what a session has used and saved over its whole life, its
// subagents included. The totals have one for each day and project.
type Account struct {
	// Saved is by feature, and net of what that feature cost.
	Saved    map[string]Cost `json:"saved"`
	Requests int             `json:"requests"`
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

// A Cost is tokens and what they cost. A saving is the Cost that stock OpenCode
// would have had beyond Tare's, and can be negative.
type Cost struct {
	Tokens  int     `json:"tokens"`
	Dollars float64 `json:"dollars"`
	// Weighted stands in for Dollars with the models that have no prices. It is their
	// tokens by their [cache.Weights], so the two never cover the same request.
	Weighted int `json:"weighted,omitempty"`
}

func (c Cost) plus(other Cost) Cost {
	return Cost{c.Tokens + other.Tokens, c.Dollars + other.Dollars, c.Weighted + other.Weighted}
}

func (c Cost) minus(other Cost) Cost {
	return Cost{c.Tokens - other.Tokens, c.Dollars - other.Dollars, c.Weighted - other.Weighted}
}

// loss is the saving of a request that stock OpenCode would not have made.
func (c Cost) loss() Cost { return Cost{}.minus(c) }

// A Tally is what a number of requests cost.
type Tally struct {
	Requests int `json:"requests"`
	Cost
}

// Plus returns both tallies together.
func (t Tally) Plus(other Tally) Tally { return Tally{t.Requests + other.Requests, t.plus(other.Cost)} }

// Add books another account into this one.
func (a *Account) Add(other Account) {
	if a.Saved == nil {
		a.Saved = map[string]Cost{}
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
func (a Account) Net() Cost {
	var net Cost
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
