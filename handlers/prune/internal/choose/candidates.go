package choose

import (
	"cmp"
	"slices"

	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// Options say how eagerly to choose.
type Options struct {
	// Fold lets whole steps go.
	Fold bool
	// Immediate makes duplicates and named results urgent.
	Immediate bool
	// Pressed says that the window is filling, so that all but the latest is a candidate.
	Pressed bool
	// Payback is low where batches are frequent, and zero where nothing is cached.
	Payback float64
	// Nothing after the step KeepAfter is a candidate, and nothing that is Pinned.
	KeepAfter int
	Pinned    map[*normal.Result]bool
}

// keeps goes by the last use, since a pointer in a protected turn needs its base.
func (u *Uses) keeps(r *normal.Result, options Options) bool {
	return u.lastUse(r) > options.KeepAfter || options.Pinned[r] || r == u.commitList
}

// A Candidate is a result that could be hidden now, or else a step that could fold.
type Candidate struct {
	Result *normal.Result
	Step   *normal.Message
	Cause  string
	// Gain is the tokens that its going saves. That of a step is on top of the
	// gains of its results. Offset is the tokens before the first that would change.
	Gain, Offset int
	// Waited counts the requests that have carried it since it became a candidate.
	Waited int
	// Urgent ones go without waiting for a batch that pays.
	Urgent bool
}

// GainOf sums the gains.
func GainOf(candidates []Candidate) (gain int) {
	for _, c := range candidates {
		gain += c.Gain
	}
	return gain
}

const (
	// An index takes about this much for its frame, and for each step.
	indexTokens, indexStepTokens = 60, 20
	// minFoldPercent of the history keeps a model with no cache, where any batch
	// is free, from having its indexes written anew at every step.
	minFoldPercent = 3
)

// Candidates lists what could go now, in the order of the request.
func (u *Uses) Candidates(options Options) []Candidate {
	var results []Candidate
	steps := map[*normal.Message]Candidate{}
	patience, offset := u.patience(options), 0
	for m := range u.view.Unfolded {
		own := u.candidatesIn(m, offset, patience, options)
		results = append(results, own...)
		if waited := u.view.Steps - u.foldableFrom(m, patience, options); waited >= 0 {
			gain := max(u.view.TokensOf(m)-GainOf(own)-indexStepTokens, 0)
			steps[m] = Candidate{Step: m, Cause: journal.CauseFolded, Gain: gain, Offset: offset, Waited: waited, Urgent: u.view.Stranded[m]}
		}
		offset += u.view.TokensOf(m)
	}
	all := append(u.worthFolding(steps), results...)
	slices.SortStableFunc(all, func(a, b Candidate) int { return cmp.Compare(a.Offset, b.Offset) })
	return all
}

// candidatesIn returns those among the results of a message that starts at the offset.
func (u *Uses) candidatesIn(m *normal.Message, offset int, patience patience, options Options) (found []Candidate) {
	if u.view.TokensOf(m)-m.Tokens < enter.MinTokens {
		return nil // as for most of a long session, where only stubs are left
	}
	offset += m.Tokens
	for _, r := range m.Results {
		if c, due := u.resultCandidate(r, patience, options); due {
			c.Offset = offset
			found = append(found, c)
		}
		offset += u.view.Form(r).Tokens
	}
	return found
}

func (u *Uses) resultCandidate(r *normal.Result, patience patience, options Options) (c Candidate, due bool) {
	gain := u.Gain(r)
	if gain == 0 || u.keeps(r, options) {
		return Candidate{}, false
	}
	cause, since := u.expiry(r, gain, patience)
	due = since <= u.view.Steps
	seen := r.Message.Step < u.view.Steps
	urgent := options.Immediate && seen && (u.of[r.Index].repeated || cause == journal.CauseNamed && due)
	return Candidate{Result: r, Cause: cause, Gain: gain, Waited: max(u.view.Steps-since, 0), Urgent: urgent}, due || urgent
}

// worthFolding returns those of the foldable steps that have a carrier and outweigh their index.
func (u *Uses) worthFolding(foldable map[*normal.Message]Candidate) []Candidate {
	var all []Candidate
	for _, run := range Runs(u.view, foldable) {
		var steps []Candidate
		frame := indexTokens
		for _, m := range run.Steps {
			if u.view.GapOf(m) != nil {
				frame = 0 // the gap has an index already
				continue
			}
			c := foldable[m]
			if gap := u.view.GapOf(u.view.Messages[m.Index-1]); gap != nil {
				c.Offset -= gap.Tokens
			}
			steps = append(steps, c)
		}
		if GainOf(steps) > 2*frame {
			all = append(all, steps...)
		}
	}
	if GainOf(all)*100 < u.view.Size*minFoldPercent && !slices.ContainsFunc(all, func(c Candidate) bool { return c.Urgent }) {
		return nil
	}
	return all
}
