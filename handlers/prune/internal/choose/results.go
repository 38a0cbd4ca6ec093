package choose

import (
	"path"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

const (
	// recentSteps are never hidden, unless the model names them or their turn is over.
	recentSteps = 3
	// A result goes cold when it has not been used for a while. The chance that it
	// is needed again falls with that time, and what it costs to carry grows with
	// its size. So it is given idleTokenCalls divided by its tokens, and no fewer
	// than the recent steps. These ages are in calls.
	idleTokenCalls = 2000
	// Edits have to quote a file, so a read of one is given readFactor times as long
	// and readCalls more. Other output that shows a file, such as a diff, gets excerptCalls more.
	readFactor, readCalls, excerptCalls = 2, 10, 4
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
	cause, step = u.byAge(r, gain, patience)
	if patience.goesByTurns && u.view.Form(r).RestoredAt == 0 {
		step = min(step, u.doneWith(r)+patience.resultSteps)
	}
	return cause, step
}

func (u *Uses) byAge(r *normal.Result, gain int, patience patience) (cause string, step int) {
	its, used := u.of[r.Index], u.lastUse(r)
	earliest := used + recentSteps
	cause, idle := journal.CauseCold, max(idleTokenCalls/gain, recentSteps)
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
		idle = idle*readFactor + readCalls
		keptByWork := min(u.lastTouch(r), used+maxKeptAlive)
		keptByPlanning := min(u.firstChangeFrom(used), used+patience.planningSteps)
		used = max(used, keptByWork, keptByPlanning)
	case r.Literal:
		idle += excerptCalls
	}
	cold := u.after(used, idle*patience.factor, patience.turnCalls, recentSteps*patience.factor)
	return cause, max(cold, earliest) + patience.resultSteps
}

// doneWith returns the end of the turn that finished the work for which a result
// was fetched. The next turn often brings a new task, and its start is the best
// moment for a batch, so waiting for the result to age would miss it.
//
// A turn has finished with a result if it went on to change a file. One that only
// looked, to answer a question or to plan, prepares the next, so its results stay
// for that one too. A read stays while its file is wanted: the user's new message
// names it, or several turns have changed it.
func (u *Uses) doneWith(r *normal.Result) int {
	if slices.ContainsFunc(r.Reads, func(read normal.Read) bool { return u.reworked[read.File] }) {
		return never
	}
	used := u.lastUse(r)
	actedOn := u.firstChangeFrom(used + 1)
	if len(r.Reads) > 0 {
		used = max(used, min(u.lastTouch(r), used+maxKeptAlive))
	}
	for i, end := range u.turnsAfter(used) {
		isAskedFor := func(read normal.Read) bool { return strings.Contains(u.saidAfter[end], path.Base(read.File)) }
		if (i > 0 || actedOn < end) && !slices.ContainsFunc(r.Reads, isAskedFor) {
			return end
		}
	}
	return never
}

// IsCandidate reports whether a result with the given gain could go already.
func (u *Uses) IsCandidate(r *normal.Result, gain int) bool {
	_, since := u.expiry(r, gain, u.patience(Options{}))
	return since <= u.view.Steps || u.of[r.Index].named > 0
}
