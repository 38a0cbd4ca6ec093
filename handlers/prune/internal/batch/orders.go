package batch

import (
	"slices"

	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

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
