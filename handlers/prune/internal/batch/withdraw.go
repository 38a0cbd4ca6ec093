package batch

import (
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/index"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

// Withdrawing returns the batch that takes back what may show the model more than
// the other plugins let through, or nil if nothing does. That is a result which was
// reshaped before a later plugin came, and what a former release quoted from its
// own place among the plugins. What is hidden stays so, in words made from sent.
func Withdrawing(view *render.View, neighbours handlers.Neighbours, sent func() *normal.History) *journal.Batch {
	batch := &journal.Batch{RecallTool: view.RecallTool, Hidden: map[string]journal.Stub{}}
	for _, r := range view.Results {
		form := view.Form(r)
		if view.GapOf(r.Message) != nil {
			continue
		}
		if form.Stub != nil && form.FormerStub && neighbours.MayFollow() {
			batch.Hidden[r.Key] = journal.Stub{Cause: form.Stub.Cause, Text: stubOf(r, sent(), form.Stub.Cause)}
		}
		reshaped := form.Stub == nil && form.Cause != "" && form.Cause != journal.CauseID
		if reshaped && (neighbours == handlers.NeighboursAfter || neighbours.MayFollow() && form.FormerEntry) {
			batch.Restored = append(batch.Restored, r.Key)
		}
		if gap := form.Gap; gap != nil && MayShowMore(view, gap, neighbours) {
			steps := sent().Counterparts(gap.Messages)
			batch.Folds = append(batch.Folds, journal.Fold{
				Carrier: r.Key, Steps: len(steps), Last: steps[len(steps)-1].Name, Index: index.Write(sent(), steps, 0), Condensed: true,
			})
		}
	}
	if len(batch.Hidden)+len(batch.Restored)+len(batch.Folds) == 0 {
		return nil
	}
	return batch
}

// MayShowMore reports whether a former release wrote the gap's index from other text than goes out now.
func MayShowMore(view *render.View, gap *render.Gap, neighbours handlers.Neighbours) bool {
	if isFormer := gap.Fold.Carrier != gap.Carrier.Key; !isFormer || neighbours == handlers.NoNeighbours {
		return false
	}
	// A former entry is found only for the text that it was made for.
	hasChanged := func(r *normal.Result) bool { return !r.Fixed && !view.Form(r).FormerEntry }
	return neighbours.MayFollow() || slices.ContainsFunc(gap.Messages, func(m *normal.Message) bool {
		return slices.ContainsFunc(m.Results, hasChanged)
	})
}
