package sessions

import (
	"cmp"
	"slices"

	"github.com/opencode-tare/tare/handlers"
)

// A Charge is one request as the host billed it.
type Charge struct {
	At      int64
	Model   handlers.ModelRef
	Usage   handlers.Usage
	Dollars float64
	// Unlisted marks the sum of the requests that OpenCode 2 adds to a session's total
	// and lists nowhere: titles, and summaries that it prepared and did not use. It has
	// the time and the model of the session's last request.
	Unlisted bool
}

// ChargeOf returns the request that a step answers.
func (s Session) ChargeOf(step handlers.Message) Charge {
	return Charge{At: step.Created, Model: step.Model, Usage: step.Usage, Dollars: s.Details[step.ID].Dollars}
}

// Charges returns every request that was paid for, oldest first. Those that its
// Branches share with it are there once.
func (s Session) Charges() []Charge {
	charges := slices.Clone(s.Overhead)
	for _, message := range s.Messages {
		if !message.Summary && message.Usage.Prompt() > 0 {
			charges = append(charges, s.ChargeOf(message))
		}
	}
	for _, branch := range s.Branches {
		known := map[Charge]bool{}
		for _, charge := range charges {
			known[charge] = true
		}
		charges = append(charges, slices.DeleteFunc(branch.Charges(), func(charge Charge) bool { return known[charge] })...)
	}
	slices.SortStableFunc(charges, func(a, b Charge) int { return cmp.Compare(a.At, b.At) })
	return charges
}

// addUnlisted books what the host's total for the session has beyond its charges.
func (s *Session) addUnlisted(total Charge) {
	rest, left := total, &total.Usage
	for _, charge := range s.Charges() {
		if charge.At >= s.Created { // a fork's total leaves out what it copied
			left.Input, left.Output = left.Input-charge.Usage.Input, left.Output-charge.Usage.Output
			left.CacheRead, left.CacheWrite = left.CacheRead-charge.Usage.CacheRead, left.CacheWrite-charge.Usage.CacheWrite
			rest.At, rest.Model, rest.Dollars = charge.At, charge.Model, rest.Dollars-charge.Dollars
		}
	}
	if rest.At > 0 && min(left.Input, left.Output, left.CacheRead, left.CacheWrite) >= 0 && left.Prompt() > 0 {
		s.Overhead = append(s.Overhead, Charge{rest.At, rest.Model, *left, dollars(rest.Dollars).plausible(), true})
	}
}

// Turns returns the time of each message that the user sent, oldest first.
func (s Session) Turns() (times []int64) {
	for _, copied := range append([]Session{s}, s.Branches...) {
		for _, message := range copied.Messages {
			if copied.Details[message.ID].typed {
				times = append(times, message.Created)
			}
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

// A Counter has each request count once, though a fork or a second export repeats
// it. It holds the session that each was last seen in.
type Counter map[Charge]string

// Own returns the charges of a session that no earlier one has had. With
// newOnly, a fork has none of those that it copied, seen or not.
func (c Counter) Own(s Session, newOnly bool) []Charge {
	all := s.Charges()
	own := slices.DeleteFunc(slices.Clone(all), func(charge Charge) bool {
		source, seen := c[charge]
		return seen && source == s.ID || charge.At < s.Created && (seen || newOnly)
	})
	for _, charge := range all {
		c[charge] = s.ID
	}
	return own
}
