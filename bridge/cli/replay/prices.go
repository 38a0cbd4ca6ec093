package replay

import (
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// A host records what a request cost, and not the prices behind that. They follow
// from several requests, since each gives one equation:
//
//	cost = input·a + output·b + cache reads·c + cache writes·d
//
// The search starts from what is usual for the model's family. A price that the
// requests leave open, as a single one leaves three, stays near that.

// kinds are the four kinds of token, in the order of the equation.
type kinds [4]float64

// sweeps is ample for prices to settle to a tenth of a percent.
const sweeps = 2000

// fitPrice returns the prices that best explain the charges that have a cost, or zero if none has.
func fitPrice(charges []sessions.Charge, usual handlers.Price) handlers.Price {
	start := kinds{usual.Input, usual.Output, usual.CacheRead, usual.CacheWrite}
	// A row is the share of one charge that each kind would explain at the usual price.
	var rows []kinds
	var explained float64
	for _, charge := range charges {
		used := charge.Usage
		if charge.Dollars <= 0 || used.Prompt() == 0 {
			continue
		}
		row := kinds{float64(used.Input), float64(used.Output), float64(used.CacheRead), float64(used.CacheWrite)}
		for kind := range row {
			row[kind] *= start[kind] / 1e6 / charge.Dollars
			explained += row[kind]
		}
		rows = append(rows, row)
	}
	if explained == 0 {
		return handlers.Price{}
	}
	level := float64(len(rows)) / explained
	factors := leastSquares(rows, kinds{level, level, level, level})
	return handlers.Price{
		Input: start[0] * factors[0], Output: start[1] * factors[1], CacheRead: start[2] * factors[2], CacheWrite: start[3] * factors[3],
	}
}

// leastSquares improves one factor at a time, until each row times the factors
// adds up to as near 1 as it can. No factor falls to zero, which a host would
// take for a price that is not listed.
func leastSquares(rows []kinds, factors kinds) kinds {
	var products [4]kinds
	var sums kinds
	for _, row := range rows {
		for i := range row {
			sums[i] += row[i]
			for j := range row {
				products[i][j] += row[i] * row[j]
			}
		}
	}
	least := factors[0] / 100
	for range sweeps {
		for i := range factors {
			if products[i][i] == 0 {
				continue // no request had this kind of token
			}
			left := sums[i]
			for j := range factors {
				left -= products[i][j] * factors[j]
			}
			factors[i] = max(factors[i]+left/products[i][i], least)
		}
	}
	return factors
}
