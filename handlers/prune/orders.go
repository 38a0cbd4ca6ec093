package prune

import (
	"slices"

	"github.com/opencode-tare/tare/handlers/prune/internal/batch"
	"github.com/opencode-tare/tare/handlers/prune/internal/choose"
	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/plan"
)

// This file carries out the user's orders, which another process has put in the journal.

// pinnedResults returns those that the user has pinned, and those that they refer to.
func (s *session) pinnedResults() map[*normal.Result]bool {
	view, pinned := s.view, map[*normal.Result]bool{}
	for _, id := range s.journal.Pinned() {
		named := batch.Named(view, id)
		if len(named) == 0 {
			named = slices.DeleteFunc(slices.Clone(view.Results), func(r *normal.Result) bool { return !view.Form(r).NamesPins })
		}
		for _, r := range named {
			pinned[r] = true
			if base := view.Form(r).Base; base != nil && view.Shows(base) {
				pinned[base] = true
			}
		}
	}
	return pinned
}

// lostPins returns the pins that a compaction has taken, unless an earlier result holds
// them. Only a result has room for Tare's words, so the first new one takes them.
func (s *session) lostPins(r *normal.Result) []enter.Pin {
	pins := s.journal.Pinned()
	if len(pins) == 0 {
		return nil
	}
	compacted := compactionTime(messagesOf(s.view.History))
	namesThem := func(earlier *normal.Result) bool {
		return s.view.Form(earlier).NamesPins && earlier.Message.Created > compacted
	}
	if compacted == 0 || slices.ContainsFunc(s.view.Results[:r.Index], namesThem) {
		return nil
	}
	var lost []enter.Pin
	for _, id := range pins {
		if len(batch.Named(s.view, id)) == 0 {
			lost = append(lost, enter.Pin{ID: id, Text: s.textOfPin(id)})
		}
	}
	return lost
}

// textOfPin returns what a recall would, or "" if the model has to make that call:
// the item has an image or several pages, or the agent may not open it.
func (s *session) textOfPin(id string) string {
	if isConfined(s.request) {
		return ""
	}
	stored, err := s.transcript()
	if err != nil {
		return ""
	}
	document, err := s.open(normal.Of(s.view.Setup, stored.All), id, true)
	if text, fits := document.Whole(); err == nil && fits && len(document.Media) == 0 {
		return text
	}
	return ""
}

// missingPins returns the pinned results that the model does not see. An undo can
// take back the batch that restored them.
func (s *session) missingPins() (missing []*normal.Result) {
	for r := range s.pinned {
		if !r.Fixed && !s.view.Shows(r) {
			missing = append(missing, r)
		}
	}
	slices.SortFunc(missing, func(a, b *normal.Result) int { return a.Index - b.Index })
	return missing
}

func (s *session) hasOrders() bool { return len(s.journal.Waiting()) > 0 || len(s.missingPins()) > 0 }

// obey makes one batch of the waiting orders, and returns the candidates that go in it.
func (s *session) obey(situation plan.Situation) (going []choose.Candidate) {
	wanted, last := s.missingPins(), ""
	for _, order := range s.journal.Waiting() {
		if last = order.Name; order.Verb == journal.Restore {
			wanted = append(wanted, batch.Named(s.view, order.ID)...)
		}
	}
	made := batch.Restoring(s.view, wanted)
	switch sweepOf(s.journal.Waiting()) {
	case journal.RestoreAll:
		made = batch.RestoringAll(s.view)
	case journal.PruneNow:
		// What comes back changes what could go, so it comes first, as it does in Apply.
		s.view.Apply(made)
		situation.Candidates = s.situation(0).Candidates
		if going = situation.Candidates; len(going) > 0 {
			pruning := s.batchOf(going, situation)
			pruning.Unfolded, pruning.Restored = made.Unfolded, made.Restored
			made = pruning
		}
	default:
	}
	made.Obeyed, made.ObeyedAt = last, s.view.Last().Created
	s.make(made, plan.WhyOrdered)
	return going
}

// sweepOf returns what waiting orders do to the whole history, or "". Of "restore
// everything" and "prune now" the later holds. Resuming takes the first back, and
// pausing the second.
func sweepOf(waiting []journal.Order) (sweep journal.Verb) {
	for _, order := range waiting {
		switch {
		case order.Verb == journal.RestoreAll, order.Verb == journal.PruneNow:
			sweep = order.Verb
		case order.Verb == journal.Resume && sweep == journal.RestoreAll, order.Verb == journal.Pause && sweep == journal.PruneNow:
			sweep = ""
		}
	}
	return sweep
}
