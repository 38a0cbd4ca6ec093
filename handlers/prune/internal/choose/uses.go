// Package choose is the select stage of the history path. It works out, from what
// the model does, which results and steps it no longer needs. Whether letting
// them go pays now is the planner's question.
package choose

import (
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

// Uses is what the calls so far say about each result. It grows with the view.
// All times are steps.
type Uses struct {
	view *render.View
	of   []use // by Result.Index
	// callsUpTo is the clock: by step, the calls so far.
	callsUpTo []int
	// saidAfter holds what the user wrote after a step.
	saidAfter map[int]string
	// touched holds when each file was last named in a call, and changed when it was last changed.
	touched, changed map[string]int
	// reworked holds the files that more than one turn has changed.
	reworked map[string]bool
	// stepsWithCalls leaves out the answers, and stepsWithChanges are those at which a file was changed.
	stepsWithCalls, stepsWithChanges []int
	// reads holds, by file, the reads that nothing has outdated yet.
	reads map[string][]*normal.Result
	// bySignature and byContent hold the newest result of each.
	bySignature, byContent map[string]*normal.Result
	todoList               *normal.Result
	// hasReport says that a subagent has reported, and commitList is the newest
	// short list of commits since.
	hasReport  bool
	commitList *normal.Result
	// newestWith holds, by its text, the last result to which a rule was added.
	newestWith map[string]*normal.Result
	// stepsWithRecalls are those at which the model fetched something hidden.
	stepsWithRecalls []int
}

type use struct {
	// used is the last step that showed a need for the result.
	used int
	// outdated and named are the steps since which that holds, or zero.
	outdated, named int
	// released says that the model itself named it, and not an analysis.
	released bool
	// repeated says that the very same call was made again.
	repeated bool
	// uncovered holds the parts of files that no later read has shown.
	uncovered []normal.Read
}

// NewUses returns the uses of a view that is still empty.
func NewUses(view *render.View) *Uses {
	return &Uses{
		view: view, callsUpTo: []int{0}, saidAfter: map[int]string{},
		touched: map[string]int{}, changed: map[string]int{}, reworked: map[string]bool{}, reads: map[string][]*normal.Result{},
		bySignature: map[string]*normal.Result{}, byContent: map[string]*normal.Result{}, newestWith: map[string]*normal.Result{},
	}
}

// Note takes in the view's newest message.
func (u *Uses) Note(m *normal.Message) {
	if m.Role == handlers.Assistant {
		u.tick(len(m.Results))
	} else {
		u.saidAfter[m.Step] += m.Text
	}
	if m.IsStep() {
		u.stepsWithCalls = append(u.stepsWithCalls, m.Step)
	}
	for _, r := range m.Results {
		u.of = append(u.of, use{used: m.Step})
		for _, addition := range r.Additions {
			u.newestWith[addition] = r
		}
		switch r.Kind {
		case normal.Recalling:
			u.noteRecall(r)
		case normal.Pruning:
			u.notePrune(r)
		case normal.Listing:
			u.noteTodoList(r)
		default:
			u.noteWork(r)
		}
	}
}

func (u *Uses) noteRecall(r *normal.Result) {
	if target := u.view.ByID[r.IDs[0]]; target != nil && target.Index < r.Index && !u.view.Shows(target) {
		u.stepsWithRecalls = append(u.stepsWithRecalls, u.view.Steps)
	}
}

// notePrune reads a call of the prune tool. The history holds it, so it needs no record.
func (u *Uses) notePrune(call *normal.Result) {
	u.outdate(call) // its answer says nothing that a later step needs
	if call.Failed {
		return
	}
	for _, id := range call.IDs {
		if r := u.view.ByID[id]; r != nil && r.Message != call.Message && !u.of[r.Index].released {
			u.of[r.Index].named, u.of[r.Index].released = u.view.Steps, true
		}
	}
}

// Name marks the results that an analysis chose.
func (u *Uses) Name(keys []string) {
	for _, key := range keys {
		if r := u.view.ByKey[key]; r != nil && u.of[r.Index].named == 0 {
			u.of[r.Index].named = u.view.Steps
		}
	}
}

func (u *Uses) noteTodoList(r *normal.Result) {
	if r.Failed {
		u.outdate(r)
		return
	}
	if u.todoList != nil {
		u.outdate(u.todoList)
	}
	u.todoList = r
}

func (u *Uses) noteWork(r *normal.Result) {
	for _, file := range r.Files {
		u.touched[file] = u.view.Steps
	}
	if earlier := u.byContent[r.Content]; earlier != nil && u.wasHiddenTooSoon(earlier) {
		u.stepsWithRecalls = append(u.stepsWithRecalls, u.view.Steps)
	}
	// A pointer or a difference keeps its base alive, and stands or falls with it.
	shown := r
	if base := u.view.Form(r).Base; base != nil {
		shown = base
		u.of[base.Index] = use{used: u.view.Steps}
	}
	u.byContent[r.Content] = shown
	if r.Failed {
		return // it changed nothing, and replaces nothing
	}
	u.noteReportOrCommits(r, shown)
	if r.Kind != normal.Editing && r.Kind != normal.Writing {
		if earlier := u.bySignature[r.Signature]; earlier != nil && earlier != shown {
			u.of[earlier.Index].repeated = true
			u.outdate(earlier)
		}
		u.bySignature[r.Signature] = shown
	}
	for _, change := range r.Changes {
		u.stepsWithChanges = append(u.stepsWithChanges, u.view.Steps)
		if last := u.changed[change.File]; last > 0 && len(u.turnsAfter(last)) > 0 {
			u.reworked[change.File] = true
		}
		u.changed[change.File] = u.view.Steps
		if change.Verb != normal.Edited {
			u.cover(change.File, nil, func(normal.Span) bool { return true })
		}
	}
	for _, read := range r.Reads {
		u.cover(read.File, shown, read.Covers)
		u.reads[read.File] = append(u.reads[read.File], shown)
	}
	u.of[shown.Index].uncovered = slices.Clone(r.Reads)
}

// noteReportOrCommits finds the list of commits that must stay in view. A subagent's
// report always does, and without the commits that overtook it a model takes what
// it found for the present state.
func (u *Uses) noteReportOrCommits(r, shown *normal.Result) {
	const mostTokens = 600
	u.hasReport = u.hasReport || r.Name == "task" || r.Name == "subagent"
	if u.hasReport && r.Command.Looks && strings.Contains(r.Command.Point, "git log") && r.Tokens <= mostTokens {
		u.commitList = shown
	}
}

func (u *Uses) wasHiddenTooSoon(r *normal.Result) bool {
	stub := u.view.Form(r).Stub
	return stub != nil && stub.Cause != journal.CauseOutdated
}

// cover outdates the reads of a file that have nothing left to show.
func (u *Uses) cover(file string, except *normal.Result, covers func(normal.Span) bool) {
	u.reads[file] = slices.DeleteFunc(u.reads[file], func(earlier *normal.Result) bool {
		if earlier == except {
			return true
		}
		its := &u.of[earlier.Index]
		its.uncovered = slices.DeleteFunc(its.uncovered, func(read normal.Read) bool { return read.File == file && covers(read.Span) })
		if len(its.uncovered) == 0 {
			u.outdate(earlier)
		}
		return its.outdated > 0 || !u.view.Shows(earlier)
	})
}

func (u *Uses) outdate(r *normal.Result) {
	if its := &u.of[r.Index]; its.outdated == 0 {
		its.outdated = u.view.Steps
	}
}

// holdsRules reports whether the result has the newest copy of some rule. That is
// the one to keep, since a host clears and compacts the oldest first.
func (u *Uses) holdsRules(r *normal.Result) bool {
	return slices.ContainsFunc(r.Additions, func(addition string) bool { return u.newestWith[addition] == r })
}

// lastUse returns the last step that needed the result itself.
func (u *Uses) lastUse(r *normal.Result) int {
	return max(u.of[r.Index].used, u.view.Form(r).RestoredAt)
}

// lastTouch returns the last step that named one of the result's files.
func (u *Uses) lastTouch(r *normal.Result) (step int) {
	for _, file := range r.Files {
		step = max(step, u.touched[file])
	}
	return step
}

// firstChangeFrom returns the first step from the given one on that changed a file, or else the present.
func (u *Uses) firstChangeFrom(step int) int {
	if next, _ := slices.BinarySearch(u.stepsWithChanges, step); next < len(u.stepsWithChanges) {
		return u.stepsWithChanges[next]
	}
	return u.view.Steps
}
