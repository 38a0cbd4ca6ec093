package render

import (
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// Apply carries out a batch on the results and steps that the history still has.
//
// That may not be all that it was made for. If the host has cleared the result that
// carried an index, the steps stay, and a pointer among them can find its base
// gone. So it is here, and not when a batch is made, that no pointer is left to dangle.
func (v *View) Apply(batch *journal.Batch) {
	var gone []*normal.Result
	for _, key := range batch.Unfolded {
		if r := v.ByKey[key]; r != nil && v.Form(r).Gap != nil {
			v.bringBack(v.Form(r).Gap)
		}
	}
	for _, key := range batch.Restored {
		if r := v.ByKey[key]; r != nil {
			v.restore(r)
		}
	}
	for key, stub := range batch.Hidden {
		if r := v.ByKey[key]; r != nil && !r.Fixed {
			stub.Text = v.renamed(stub.Text, batch)
			v.reshape(r, func(form *Form) { form.Stub, form.StubChecked = &stub, batch.Checked })
			gone = append(gone, r)
		}
	}
	for _, fold := range batch.Folds {
		fold.Index = v.renamed(fold.Index, batch)
		for _, m := range v.fold(fold, batch.Checked) {
			gone = append(gone, m.Results...)
		}
	}
	for _, base := range gone {
		for _, dependent := range v.Form(base).Dependents {
			if v.Shows(dependent) {
				v.standAlone(dependent)
			}
		}
	}
	v.Rewritten += batch.Rewritten
}

// renamed follows the recall tool, if another plugin has taken its name since.
// The list of tools has changed then, so no cache is left to keep.
func (v *View) renamed(text string, batch *journal.Batch) string {
	if batch.RecallTool == "" || batch.RecallTool == v.RecallTool {
		return text
	}
	for _, after := range []string{" #", " with a pattern"} {
		text = strings.ReplaceAll(text, " "+batch.RecallTool+after, " "+v.RecallTool+after)
	}
	return text
}

func (v *View) restore(r *normal.Result) {
	v.reshape(r, func(form *Form) {
		form.Entry, form.Stub, form.Base, form.RestoredAt = journal.Entry{}, nil, nil, v.Steps
	})
	// It no longer ends with the id that its dependents name.
	for _, dependent := range v.Form(r).Dependents {
		v.standAlone(dependent)
	}
	v.Form(r).Dependents = nil
}

// standAlone gives a pointer or a difference its own content back.
func (v *View) standAlone(r *normal.Result) {
	v.reshape(r, func(form *Form) { form.Entry, form.Base = journal.Entry{}, nil })
}

// reshape changes a result's form, and keeps the size in step.
func (v *View) reshape(r *normal.Result, change func(*Form)) {
	form := v.Form(r)
	before := form.Tokens
	change(form)
	form.text, form.Tokens = "", r.Tokens-form.Saved
	if form.Stub != nil {
		form.Tokens = tokens.Estimate(form.Stub.Text)
	}
	v.resize(r.Message, form.Tokens-before)
}

// fold returns the steps that it has left out. A fold names its steps by their
// count after the carrier, and takes in any earlier gap among them:
//
//	before   A+index [B C] D E F     carrier A, 2 steps
//	after    A+index [B C D E] F     carrier A, 4 steps, and a new index
//
// No step goes without its index. So if the carrier is gone the steps stay, and
// are marked as stranded for the next batch to fold again.
func (v *View) fold(fold journal.Fold, checked bool) []*normal.Message {
	carrier := v.ByKey[fold.Carrier]
	steps := v.stepsOf(fold, carrier)
	canCarry := carrier != nil && !carrier.Fixed && v.GapOf(carrier.Message) == nil
	if !canCarry || len(steps) < fold.Steps {
		for _, m := range steps {
			v.Stranded[m] = v.GapOf(m) == nil
		}
		return nil
	}
	gap := &Gap{Fold: fold, Carrier: carrier, Messages: steps, Tokens: tokens.Estimate(fold.Index), Checked: checked}
	for _, m := range steps {
		if earlier := v.GapOf(m); earlier != nil {
			v.unfold(earlier)
		}
	}
	for _, m := range steps {
		v.gaps[m.Index] = gap
		v.Size -= v.TokensOf(m)
		delete(v.Stranded, m)
		for _, r := range m.Results {
			v.Form(r).text = ""
		}
	}
	v.Form(carrier).Gap, v.Form(carrier).text = gap, ""
	v.resize(carrier.Message, gap.Tokens)
	return steps
}

// stepsOf finds the steps of a fold, or without its carrier as many as are left.
func (v *View) stepsOf(fold journal.Fold, carrier *normal.Result) []*normal.Message {
	isLast := func(m *normal.Message) bool { return m.Name == fold.Last || m.Former.Digest == fold.Last }
	var last int
	if carrier != nil {
		last = carrier.Message.Index + fold.Steps
	} else {
		last = slices.IndexFunc(v.Messages, isLast)
	}
	if last < 0 || last >= len(v.Messages) || !isLast(v.Messages[last]) {
		return nil
	}
	first := last + 1
	for first > 0 && last-first+1 < fold.Steps && v.Messages[first-1].IsStep() {
		first--
	}
	return v.Messages[first : last+1]
}

func (v *View) unfold(gap *Gap) {
	for _, m := range gap.Messages {
		v.gaps[m.Index] = nil
		v.Size += v.TokensOf(m)
	}
	v.Form(gap.Carrier).Gap, v.Form(gap.Carrier).text = nil, ""
	v.resize(gap.Carrier.Message, -gap.Tokens)
}

// bringBack unfolds a gap for good.
func (v *View) bringBack(gap *Gap) {
	v.unfold(gap)
	for _, m := range gap.Messages {
		for _, r := range m.Results {
			v.Form(r).RestoredAt = v.Steps
			if base := v.Form(r).Base; base != nil && !v.Shows(base) {
				v.standAlone(r)
			}
		}
	}
}
