package choose

import (
	"slices"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

const (
	// recentSteps are never hidden, unless the model names them.
	recentSteps = 3
	// A result goes cold when it has not been used for a while. The chance that it
	// is needed again falls with that time, and what it costs to carry grows with
	// its size. So it is given idleTokenSteps divided by its tokens, and no fewer
	// than the recent steps.
	idleTokenSteps = 2000
	// Edits have to quote a file, so a read of one is given readFactor times as long
	// and readSteps more. Other output that shows a file, such as a diff, gets excerptSteps more.
	readFactor, readSteps, excerptSteps = 2, 8, 4
	// Work on a file keeps its reads alive, but not for ever: a long file is
	// read in many parts, and the work moves on.
	maxKeptAlive = 40
	// stubTokens is about the size of a stub.
	stubTokens = 28
)

// Gain returns what hiding a result would save, or zero if it is not to be hidden.
func (u *Uses) Gain(r *normal.Result) int {
	form := u.view.Form(r)
	if !r.Editable() || !u.view.Shows(r) || form.Base != nil || form.Tokens < enter.MinTokens {
		return 0
	}
	gain := form.Tokens - stubTokens
	for _, addition := range r.Additions {
		gain -= tokens.Estimate(addition)
	}
	for _, dependent := range form.Dependents {
		if u.view.Shows(dependent) {
			gain += max(u.view.Form(dependent).Tokens-stubTokens, 0)
		}
	}
	return max(gain, 0)
}

// expiry returns why a result will be a candidate, and from which step.
func (u *Uses) expiry(r *normal.Result, gain int, patience patience) (cause string, step int) {
	its, used := u.of[r.Index], u.lastUse(r)
	earliest := used + recentSteps
	cause, idle := journal.CauseCold, max(idleTokenSteps/gain, recentSteps)
	switch {
	case u.view.Form(r).RestoredAt > 0:
		return journal.CauseCold, used + foldAge // the user wants it seen
	case its.released:
		return journal.CauseNamed, max(its.named, used+1) // a pointer in the same step is seen first
	case its.named > 0:
		return journal.CauseNamed, max(its.named, earliest)
	case its.outdated > 0:
		return journal.CauseOutdated, max(its.outdated, earliest)
	case r.Failed:
		return journal.CauseError, used + recentSteps*max(patience.factor, 1)
	case len(r.Media) > 0:
		cause = journal.CauseImage
	case len(r.Reads) > 0:
		idle = idle*readFactor + readSteps
		keptByWork := min(u.lastTouch(r), used+maxKeptAlive)
		keptByPlanning := min(u.firstChangeFrom(used), used+patience.planningSteps)
		used = max(used, keptByWork, keptByPlanning)
	case r.Literal:
		idle += excerptSteps
	}
	cold := u.after(used, idle*patience.factor, patience.turnSteps, recentSteps*patience.factor)
	return cause, max(cold, earliest) + patience.resultSteps
}

// after returns the step at which something that was used at the given one has
// been idle for long enough, where each new turn counts as turnWorth steps.
//
// A new turn may well continue the last, so it gets some steps of grace to show
// that. With used 5, idle 20, a turn at step 9 worth 10 and a grace of 3, the
// answer is 15. With a second turn at step 10 it is 13.
func (u *Uses) after(used, idle, turnWorth, grace int) int {
	step := used + idle
	later, _ := slices.BinarySearch(u.view.Turns, used)
	for i, turn := range u.view.Turns[later:] {
		if turn+grace >= step {
			break
		}
		step = max(turn+grace, used+idle-(i+1)*turnWorth)
	}
	return step
}

// IsCandidate reports whether a result with the given gain could go already.
func (u *Uses) IsCandidate(r *normal.Result, gain int) bool {
	_, since := u.expiry(r, gain, u.patience(Options{}))
	return since <= u.view.Steps || u.of[r.Index].named > 0
}
