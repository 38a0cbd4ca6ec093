package choose

import (
	"math"
	"slices"
)

// Ages are counted in calls, because a model that makes three in a step has moved
// on as far as one that takes three steps. An answer counts as one call. What is
// returned is always a step, which is when a request can act on it.

const (
	// mostCallsPerStep keeps one wide step, such as twenty reads, from making all before it old.
	mostCallsPerStep = 3
	// never is the step from which something can go that must stay, or whose time has not come.
	never = math.MaxInt / 2
)

// tick moves the clock on by one of the assistant's messages.
func (u *Uses) tick(calls int) {
	u.callsUpTo = append(u.callsUpTo, u.callsUpTo[len(u.callsUpTo)-1]+min(max(calls, 1), mostCallsPerStep))
}

// callsAfter returns the step by which so many calls had followed the given one.
func (u *Uses) callsAfter(step, calls int) int {
	if calls <= 0 {
		return step
	}
	reached, _ := slices.BinarySearch(u.callsUpTo, u.callsUpTo[step]+calls)
	if reached == len(u.callsUpTo) {
		return never
	}
	return reached
}

// after returns the step at which something that was used at the given one has
// been idle for long enough, where each new turn counts as turnWorth calls.
//
// A new turn may well continue the last, so it gets some calls of grace to show
// that. With one call a step, used 5, idle 20, a turn at step 9 worth 10 and a
// grace of 3, the answer is 15. With a second turn at step 10 it is 13.
func (u *Uses) after(used, idle, turnWorth, grace int) int {
	step := u.callsAfter(used, idle)
	for i, turn := range u.turnsAfter(used) {
		graceEnds := u.callsAfter(turn, grace)
		if graceEnds >= step {
			break
		}
		step = max(graceEnds, u.callsAfter(used, idle-(i+1)*turnWorth))
	}
	return step
}

// turnsAfter returns the last steps of the turns that have ended since the given step.
func (u *Uses) turnsAfter(step int) []int {
	later, _ := slices.BinarySearch(u.view.Turns, step)
	return u.view.Turns[later:]
}
