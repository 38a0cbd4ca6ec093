package choose

import (
	"slices"

	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

const (
	// A step of a finished turn can fold when it is foldAge calls old.
	foldAge = 26
	// When the window fills, any step of pressedFoldAge goes, since the
	// alternative is a compaction.
	pressedFoldAge = 10
	// What a step wrote is the model's only sight of those lines, so the step stays
	// until the file has been left alone for writtenCalls, or maxWrittenAlive is over.
	writtenCalls, maxWrittenAlive = 10, 60
)

// foldableFrom returns the step from which a message can fold, leaving aside
// whether the step before it can carry its index.
func (u *Uses) foldableFrom(m *normal.Message, patience patience, options Options) int {
	mustStay := func(r *normal.Result) bool { return u.mustStay(r, options) }
	// The running turn stays while there is room: a model that loses sight of its
	// steps may do their work again.
	staysWithTurn := m.Step > u.view.StepBeforeLatestTurns(1) && !options.Pressed && !u.view.Stranded[m]
	followsStep := m.Index > 0 && u.view.Messages[m.Index-1].IsStep()
	if !options.Fold || staysWithTurn || !followsStep || !m.IsStep() || m.Opaque || u.isLatestWork(m) || slices.ContainsFunc(m.Results, mustStay) {
		return never
	}
	if u.view.Stranded[m] {
		return u.view.Steps
	}
	from := 0
	for _, r := range m.Results {
		if options.Pressed {
			from = max(from, u.lastUse(r)+pressedFoldAge)
		} else {
			from = max(from, u.after(u.lastUse(r), foldAge, patience.foldTurnCalls(), 0), u.heldUntil(r, patience))
		}
	}
	return from + patience.foldSteps
}

// isLatestWork reports whether a step is among the last that made calls, however much talk has followed.
func (u *Uses) isLatestWork(m *normal.Message) bool {
	return m.Step >= u.stepsWithCalls[max(len(u.stepsWithCalls)-recentSteps, 0)]
}

func (u *Uses) mustStay(r *normal.Result, options Options) bool {
	stillProtected := r.Protection == normal.Always || r.Protection == normal.UntilReplaced && u.of[r.Index].outdated == 0
	return stillProtected || u.holdsRules(r) || u.keeps(r, options)
}

// heldUntil returns the step up to which work on a file still needs a result, or zero.
func (u *Uses) heldUntil(r *normal.Result, usual patience) int {
	switch {
	case len(r.Changes) > 0 && r.Kind != normal.Running:
		return u.after(min(u.lastTouch(r), r.Message.Step+maxWrittenAlive), writtenCalls, usual.foldTurnCalls(), 0)
	case len(r.Reads) > 0 && u.view.Shows(r) && u.of[r.Index].outdated == 0:
		// A small read is given no longer than a large one, as it holds a whole step back.
		_, expires := u.byAge(r, idleTokenCalls, patience{factor: 1, planningSteps: usual.planningSteps, turnCalls: usual.turnCalls})
		return expires
	default:
		return 0
	}
}

// A Run is the steps of one gap, and the result that carries their index.
type Run struct {
	Carrier *normal.Result
	Steps   []*normal.Message
}

// Runs returns the gaps that there would be if the chosen steps folded too, apart
// from those that would stay as they are.
//
// An index needs a result to stand in, just before its gap. So the first step of
// a turn never folds, and nor does one that follows a result which takes no edit:
//
//	user  read  edit  test  task  read  edit  test  answer
//	      ^^^^  ~~~~~~~~~~        ^^^^  ~~~~~~~~~~
//	   carrier     gap   protected  carrier  gap
func Runs(view *render.View, chosen map[*normal.Message]Candidate) (runs []Run) {
	// last is the latest message that stays, and grown says that a step after it would fold.
	var last *normal.Message
	grown := false
	for m := range view.Unfolded {
		if _, isChosen := chosen[m]; isChosen && last != nil && carrierIn(view, last) != nil {
			grown = true
			continue
		}
		if grown {
			runs = append(runs, Run{carrierIn(view, last), view.Messages[last.Index+1 : m.Index]})
		}
		last, grown = m, false
	}
	return runs
}

func carrierIn(view *render.View, m *normal.Message) *normal.Result {
	if !m.IsStep() {
		return nil
	}
	// One that carries an index goes on doing so, even if an option now protects it.
	if last := m.Results[len(m.Results)-1]; last.Editable() || view.Form(last).Gap != nil {
		return last
	}
	return nil
}
