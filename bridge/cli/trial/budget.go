package trial

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

// A Budget is the most that a trial may spend, over all its calls.
type Budget struct {
	Amount float64
	// Tokens says that Amount counts tokens even if the model has a price.
	Tokens bool
}

var budgetForm = pattern(`^(?:\$?(\d*\.?\d+)|(\d*\.?\d+) ?([km]?) ?(?:tokens)?)$`)

// UnmarshalText reads dollars such as 5 or $2.50, and tokens such as 500k, 2M or 80000tokens.
func (b *Budget) UnmarshalText(text []byte) error {
	*b = Budget{}
	if parts := budgetForm().FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text)))); parts != nil {
		amount, err := strconv.ParseFloat(parts[1]+parts[2], 64)
		if err == nil {
			*b = Budget{Amount: amount * map[string]float64{"": 1, "k": 1e3, "m": 1e6}[parts[3]], Tokens: parts[2] != ""}
		}
	}
	if b.Amount == 0 {
		return errors.New("give dollars above 0, such as 5 or 2.50, or tokens, such as 500k or 2M")
	}
	return nil
}

// on returns the budget as it applies to a model: one without a price can only be held to tokens.
func (b Budget) on(unpriced bool) Budget { return Budget{b.Amount, b.Tokens || unpriced} }

func (b Budget) reachedBy(spent Usage) bool {
	if b.Tokens {
		return float64(spent.Tokens()) >= b.Amount
	}
	return spent.Cost >= b.Amount
}

func (b Budget) String() string { return b.inUnit(Usage{Cost: b.Amount, Input: int(b.Amount)}) }

func (b Budget) inUnit(usage Usage) string {
	if b.Tokens {
		return report.Count(usage.Tokens()) + " tokens"
	}
	return report.Dollars(usage.Cost)
}

func (t *Trial) budget() Budget { return t.Budget.on(t.record.Unpriced) }

// book adds to what was spent, and saves that, so that no way of stopping forgets it.
func (t *Trial) book(usage Usage) error {
	if spent := t.record.Spent; spent.Tokens() == spent.Estimated {
		t.record.Unpriced = usage.Cost == 0
	}
	t.record.Spent.add(usage)
	return t.save()
}

func (r *record) bookUnderWay() {
	r.Spent.add(r.UnderWay)
	r.UnderWay = Usage{}
}

func (t *Trial) checkBudget() error {
	budget := t.budget()
	switch {
	case !budget.reachedBy(t.record.Spent):
		return nil
	case budget != t.Budget:
		cause := fmt.Sprintf("%s has no price, so the budget counts tokens, and its %s are spent", t.record.Model, budget)
		return advised{cause, "with a larger one, such as --budget 5M, " + t.howToGoOn()}
	default:
		return advised{fmt.Sprintf("the budget of %s is spent", budget), "with a larger one, " + t.howToGoOn()}
	}
}
