package batch

import (
	"slices"

	"github.com/opencode-tare/tare/handlers/prune/internal/index"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

// This file makes the batches that take something back: because the user orders it,
// or because another plugin may change it.

// Named returns the results that an id stands for: all of some steps, or one. A former
// id was shared by the twins that a provider makes by reusing call ids. What a
// compaction has taken lives on in the recalls of it.
func Named(view *render.View, id string) []*normal.Result {
	if r := view.ByID[id]; r != nil {
		return slices.DeleteFunc(slices.Clone(view.Results), func(other *normal.Result) bool { return other != r && other.Former.ID != id })
	}
	var results []*normal.Result
	for _, m := range view.StepsOf(id) {
		results = append(results, m.Results...)
	}
	if results == nil {
		return slices.DeleteFunc(slices.Clone(view.Results), func(r *normal.Result) bool { return r.Kind != normal.Recalling || r.IDs[0] != id })
	}
	return results
}

// Restoring returns the batch that brings those of the results back that the
// model does not see. A folded one brings its whole gap along.
func Restoring(view *render.View, results []*normal.Result) *journal.Batch {
	batch := &journal.Batch{}
	for _, r := range results {
		if gap := view.GapOf(r.Message); gap != nil && !slices.Contains(batch.Unfolded, gap.Carrier.Key) {
			batch.Unfolded = append(batch.Unfolded, gap.Carrier.Key)
		}
		if view.Form(r).Stub != nil {
			batch.Restored = append(batch.Restored, r.Key)
		}
	}
	return batch
}

// RestoringAll returns the batch after which the history is the host's own.
func RestoringAll(view *render.View) *journal.Batch {
	batch := &journal.Batch{}
	for _, r := range view.Results {
		form := view.Form(r)
		if form.Gap != nil {
			batch.Unfolded = append(batch.Unfolded, r.Key)
		}
		if form.Stub != nil || form.Patch != nil || form.CopyOf != "" {
			batch.Restored = append(batch.Restored, r.Key)
		}
	}
	return batch
}

// Doubts say what may show the model more than other plugins would let through.
type Doubts struct {
	// Quoting holds for a step that a plugin may change. A stub or an index that was
	// not checked against other plugins must not quote it.
	Quoting func(*normal.Message) bool
	// Reshaping holds for a step whose results a later plugin must be shown whole.
	Reshaping func(*normal.Message) bool
}

// About reports whether the gap's index is in doubt.
func (d Doubts) About(gap *render.Gap) bool {
	return !gap.Checked && slices.ContainsFunc(gap.Messages, d.Quoting)
}

// Withdrawing returns the batch that takes back all that is in doubt, or nil if
// nothing is. What is hidden stays so, in words that are made from sent.
func Withdrawing(view *render.View, doubts Doubts, sent func() *normal.History) *journal.Batch {
	batch := &journal.Batch{RecallTool: view.RecallTool, Hidden: map[string]journal.Stub{}}
	for _, r := range view.Results {
		form := view.Form(r)
		if view.GapOf(r.Message) != nil {
			continue
		}
		if form.Stub != nil && !form.StubChecked && doubts.Quoting(r.Message) {
			batch.Hidden[r.Key] = journal.Stub{Cause: form.Stub.Cause, Text: stubOf(r, sent(), form.Stub.Cause)}
		}
		if reshaped := form.Cause != "" && form.Cause != journal.CauseID; reshaped && form.Stub == nil && doubts.Reshaping(r.Message) {
			batch.Restored = append(batch.Restored, r.Key)
		}
		if gap := form.Gap; gap != nil && doubts.About(gap) {
			steps := sent().Counterparts(gap.Messages)
			batch.Folds = append(batch.Folds, journal.Fold{
				Carrier: r.Key, Steps: len(steps), Last: steps[len(steps)-1].Name, Index: index.Write(sent(), steps, leastNotesTokens),
			})
		}
	}
	if !batch.Changes() {
		return nil
	}
	return batch
}
