package batch

import (
	"slices"

	"github.com/opencode-tare/tare/handlers/prune/internal/index"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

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
	if len(batch.Hidden)+len(batch.Restored)+len(batch.Folds) == 0 {
		return nil
	}
	return batch
}
