// Package batch turns what the planner or the user decided into a record for the
// journal: the stubs and indexes, in the words in which they are sent from now on.
package batch

import (
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/choose"
	"github.com/opencode-tare/tare/handlers/prune/internal/index"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// The notes of all indexes share one budget, which the newest draw on first. So
// as a session grows its old indexes shrink to their changed files, and the total
// stays bounded.
const (
	allNotesTokens     = 2000
	oneIndexTokens     = 1200
	notesTokensPerStep = 30
	// leastNotesTokens leaves room for a failure and its reason in the shortest gap.
	leastNotesTokens = 100
)

// Of returns the batch that lets the candidates go. The first kept tokens of the
// request stay cached, so no index among them is touched. Sent is the view's history
// as the model got it, and all that stubs and indexes quote comes from there.
func Of(view *render.View, sent *normal.History, candidates []choose.Candidate, kept int) *journal.Batch {
	batch := &journal.Batch{RecallTool: view.RecallTool, Hidden: map[string]journal.Stub{}}
	chosen := map[*normal.Message]choose.Candidate{}
	for _, c := range candidates {
		if c.Step != nil {
			chosen[c.Step] = c
		}
	}
	runs := choose.Runs(view, chosen)
	folding := map[*normal.Message]bool{}
	for _, run := range runs {
		for _, m := range run.Steps {
			folding[m] = true
		}
	}

	hide := func(r *normal.Result, cause string) {
		if view.Shows(r) && !folding[r.Message] {
			batch.Hidden[r.Key] = journal.Stub{Cause: cause, Text: stubOf(r, sent, cause)}
		}
	}
	// A pointer or a difference never outlives its base.
	hideDependents := func(r *normal.Result, cause string) {
		for _, dependent := range view.Form(r).Dependents {
			hide(dependent, cause)
		}
	}
	for _, c := range candidates {
		if c.Result != nil {
			hide(c.Result, c.Cause)
			hideDependents(c.Result, c.Cause)
		} else if folding[c.Step] {
			for _, r := range c.Step.Results {
				hideDependents(r, journal.CauseCold)
			}
		}
	}
	batch.Folds = foldsOf(view, sent, runs, folding, kept)
	return batch
}

// foldsOf writes the indexes of the new runs, and condenses those of old gaps
// that have outlived their share of the budget.
func foldsOf(view *render.View, sent *normal.History, runs []choose.Run, folding map[*normal.Message]bool, kept int) []journal.Fold {
	if len(runs) == 0 {
		return nil
	}
	all := slices.Clone(runs)
	for _, gap := range view.Gaps() {
		if !folding[gap.Messages[0]] {
			all = append(all, choose.Run{Carrier: gap.Carrier, Steps: gap.Messages})
		}
	}
	slices.SortFunc(all, func(a, b choose.Run) int { return b.Carrier.Index - a.Carrier.Index })

	var folds []journal.Fold
	left, lastCached := allNotesTokens, lastMessageWithin(view, kept)
	for _, run := range all {
		budget := min(leastNotesTokens+notesTokensPerStep*len(run.Steps), oneIndexTokens, left)
		left -= budget
		if !folding[run.Steps[0]] {
			if budget > 0 || view.Form(run.Carrier).Gap.Condensed || run.Carrier.Message.Index <= lastCached {
				continue
			}
		}
		folds = append(folds, journal.Fold{
			Carrier: run.Carrier.Key, Steps: len(run.Steps), Last: run.Steps[len(run.Steps)-1].Name,
			Index: index.Write(sent, sent.Counterparts(run.Steps), budget), Condensed: budget == 0,
		})
	}
	return folds
}

// lastMessageWithin returns the index of the last message that starts within the first tokens of the request.
func lastMessageWithin(view *render.View, tokens int) int {
	last := -1
	for m := range view.Unfolded {
		if tokens <= 0 {
			break
		}
		last, tokens = m.Index, tokens-view.TokensOf(m)
	}
	return last
}

// stubOf returns what stands in for a hidden result, followed by its additions.
func stubOf(seen *normal.Result, sent *normal.History, cause string) string {
	const reasonLength = 80
	r := sent.ByKey[seen.Key]
	if r == nil {
		bare := texts.Facts{"Tool": seen.Tool, "ID": seen.ID, "Recall": sent.RecallTool, "First": 0, "Lines": texts.LineCount(seen.Output)}
		return strings.Join(append([]string{texts.Fill("stub", bare)}, seen.Additions...), "\n")
	}
	r.Keep(seen.Additions...)
	own := strings.TrimRight(r.Own(), "\n")
	facts := texts.Facts{
		"Tool": r.Name, "Subject": r.Subject, "ID": r.ID, "Recall": sent.RecallTool, "Outdated": cause == journal.CauseOutdated,
		"Ending": r.Outcome.String(), "Files": len(r.Media), "Lines": texts.LineCount(own), "First": r.Lines().First, "Last": r.Lines().Last,
	}
	if r.Numbered.First > 0 {
		facts["Lines"] = r.Numbered.Last - r.Numbered.First + 1
	}
	if r.Failed {
		facts["Reason"] = texts.FirstLine(own, reasonLength)
	}
	return strings.Join(append([]string{texts.Fill("stub", facts)}, r.Additions...), "\n")
}
