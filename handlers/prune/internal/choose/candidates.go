package choose

import (
	"cmp"
	"slices"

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

// A standing is where a message that is still sent stands with regard to folding.
type standing struct {
	// offset is the tokens before it, and left what would be left of it once its results are hidden.
	offset, left int
	foldable     bool
	// waited counts the steps since it became foldable.
	waited int
}

// Candidates lists what could go now, in the order of the request.
func (u *Uses) Candidates(options Options) []Candidate {
	var results []Candidate
	standings := make([]standing, len(u.view.Messages))
	patience, offset := u.patience(options), 0
	for at := 0; at < len(u.view.Messages); at++ {
		m := u.view.Messages[at]
		if gap := u.view.GapOf(m); gap != nil {
			at += len(gap.Messages) - 1
			continue
		}
		its := &standings[m.Index]
		its.offset, its.left = offset, u.view.TokensOf(m)
		within := offset + m.Tokens
		offset += its.left
		for _, r := range m.Results {
			if c, due := u.resultCandidate(r, patience, options); due {
				c.Offset = within
				results, its.left = append(results, c), its.left-c.Gain
			}
			within += u.view.Form(r).Tokens
		}
		if options.Fold {
			its.waited = u.view.Steps - u.foldableFrom(m, patience, options)
			its.foldable = its.waited >= 0
		}
	}
	all := append(u.stepCandidates(standings), results...)
	slices.SortStableFunc(all, func(a, b Candidate) int { return cmp.Compare(a.Offset, b.Offset) })
	return all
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

// stepCandidates returns the foldable steps that have a carrier and outweigh their index.
func (u *Uses) stepCandidates(standings []standing) []Candidate {
	var all []Candidate
	for _, run := range Runs(u.view, func(m *normal.Message) bool { return standings[m.Index].foldable }) {
		var steps []Candidate
		frame := indexTokens
		for _, m := range run.Steps {
			its := standings[m.Index]
			if !its.foldable {
				frame = 0 // the gap has an index already
				continue
			}
			offset := its.offset
			if gap := u.view.GapOf(u.view.Messages[m.Index-1]); gap != nil {
				offset -= gap.Tokens
			}
			steps = append(steps, Candidate{
				Step: m, Cause: journal.CauseFolded, Gain: max(its.left-indexStepTokens, 0), Offset: offset,
				Waited: its.waited, Urgent: u.view.Stranded[m],
			})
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
