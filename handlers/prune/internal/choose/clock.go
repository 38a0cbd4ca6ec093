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

// A patience is how much longer than usual things stay in view. It follows the
// signs that the model will come back for them, since a recall costs a request:
//
//   - It has just had to recall something.
//   - The session is long, and long sessions return to files from far back. There,
//     ten more steps in view are also a small share of what is saved.
//   - Batches are frequent. Where they are rare, what is due waits for the next one
//     in any case, often for tens of steps.
type patience struct {
	// factor multiplies the time for which a result may lie idle.
	factor int
	// resultSteps and foldSteps are added to the age at which results and steps go.
	resultSteps, foldSteps int
	// planningSteps is how long a read waits, without ageing, for the first edit.
	// A model often reads all that it needs before it changes anything.
	planningSteps int
	// turnCalls is how many idle calls a new turn counts as.
	turnCalls int
	// goesByTurns lets a result go as soon as a turn is done with it. That risks a
	// recall, so it needs batches to be rare, and no recall of late.
	goesByTurns bool
}

const (
	// Each recall within recallMemory steps adds one to the factor, and
	// foldStepsPerRecall to the age of a fold.
	recallMemory, maxRecallsCounted, foldStepsPerRecall = 40, 7, 5
	// From rarePayback on, few batches pay in mid-turn.
	rarePayback = 6
)

// A ramp is a number of steps that grows at a rate from some point on, up to a limit.
type ramp struct{ from, rate, most float64 }

func (r ramp) at(x float64) int { return int(min(max(x-r.from, 0)*r.rate, r.most)) }

var (
	// These go by the session's steps.
	forLength   = ramp{from: 80, rate: 0.1, most: 20}
	forPlanning = ramp{from: 10, rate: 0.25, most: 15}
	// A new turn often brings a new task. It counts for more the longer a batch takes
	// to pay, because the pause before it may be the last chance of a free one for long.
	forTurn = ramp{from: 2, rate: 3, most: 20}
)

func (u *Uses) patience(options Options) patience {
	if options.Pressed {
		return patience{} // the alternative is a compaction, which loses far more
	}
	since, _ := slices.BinarySearch(u.stepsWithRecalls, u.view.Steps-recallMemory)
	recalls := min(len(slices.Compact(slices.Clone(u.stepsWithRecalls[since:]))), maxRecallsCounted)
	steps := float64(u.view.Steps)
	extra := forLength.at(steps)
	return patience{
		factor:        1 + recalls,
		resultSteps:   extra / 2,
		foldSteps:     extra + recalls*foldStepsPerRecall,
		planningSteps: forPlanning.at(steps),
		turnCalls:     forTurn.at(options.Payback),
		goesByTurns:   recalls == 0 && options.Payback >= rarePayback,
	}
}

// foldTurnCalls is what a new turn adds to the age of a step. It is less than for
// a result, since a fold takes more away.
func (p patience) foldTurnCalls() int { return p.turnCalls * 2 / 5 }
