// Package render is the last stage of the history path. It turns a history and
// its journal into what the model sees, and that into edits.
//
// It decides nothing and reads no option. Given the same history and the same
// records it gives the same bytes, in any later release.
package render

import (
	"cmp"
	"slices"
	"sort"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// A View is a history as the model sees it. It grows with the history: Enter takes
// each message, and Apply the batches at that message's anchor.
type View struct {
	*normal.History
	Totals
	// Size is the tokens that are sent.
	Size int
	// Stranded holds the steps that were folded and have come back, because the
	// host took away the result that carried their index.
	Stranded map[*normal.Message]bool

	forms []Form // by Result.Index
	gaps  []*Gap // by Message.Index
	sizes []int  // the same
	// edits are those of the last request, and still hold for the first edited messages.
	edits  []handlers.Edit
	edited int
}

// Totals are the tokens of a session so far.
type Totals struct {
	// Stock is the history as the host would send it now, and SavedOnEntry what entry
	// edits took of it, which was never written to the cache.
	Stock, SavedOnEntry int
	// StockOverRequests sums Stock over all earlier requests, and SavedOverRequests
	// what was not sent of it.
	StockOverRequests, SavedOverRequests int
	// Rewritten is the cached tokens that batches have cost.
	Rewritten int
}

// A Form is what has become of one result.
type Form struct {
	journal.Entry
	// Stub is set while the result is hidden.
	Stub *journal.Stub
	// Gap is the one whose index follows the result.
	Gap *Gap
	// Tokens is the size as sent, without an index.
	Tokens int
	// Base is the result that this pointer or difference refers to, and
	// Dependents are those that refer to this one.
	Base       *normal.Result
	Dependents []*normal.Result
	// RestoredAt is the step at which the user had it brought back, or zero.
	RestoredAt int
	// StubChecked is Checked of the batch that made Stub.
	StubChecked bool

	// text remembers what Text returned.
	text string
}

// A Gap is a run of steps that is left out.
type Gap struct {
	journal.Fold
	Carrier  *normal.Result
	Messages []*normal.Message
	// Tokens is the size of the index.
	Tokens int
	// Checked is that of the batch that made it.
	Checked bool
}

// New returns the view of a history that is still empty.
func New(history *normal.History) *View {
	return &View{History: history, Stranded: map[*normal.Message]bool{}}
}

// Form returns what has become of a result. The caller must not change it.
func (v *View) Form(r *normal.Result) *Form { return &v.forms[r.Index] }

// GapOf returns the gap that a message is folded into, or nil.
func (v *View) GapOf(m *normal.Message) *Gap { return v.gaps[m.Index] }

// Shows reports whether the model sees the result, or a pointer in its place.
func (v *View) Shows(r *normal.Result) bool {
	return !r.Fixed && v.Form(r).Stub == nil && v.GapOf(r.Message) == nil
}

// Gaps lists the gaps in order.
func (v *View) Gaps() []*Gap {
	return slices.DeleteFunc(slices.Compact(slices.Clone(v.gaps)), func(gap *Gap) bool { return gap == nil })
}

// Unfolded yields the messages that are sent, in order.
func (v *View) Unfolded(yield func(*normal.Message) bool) {
	for i := 0; i < len(v.gaps); i++ {
		if gap := v.gaps[i]; gap != nil {
			i = gap.Messages[len(gap.Messages)-1].Index
		} else if !yield(v.Messages[i]) {
			return
		}
	}
}

// TokensOf returns the size of a message when it is sent, with any index that it carries.
func (v *View) TokensOf(m *normal.Message) int { return v.sizes[m.Index] }

// resize notes any change to a message, or to the gap after it.
func (v *View) resize(m *normal.Message, by int) {
	v.edited = min(v.edited, m.Index)
	if v.sizes[m.Index] += by; v.GapOf(m) == nil {
		v.Size += by
	}
}

// Enter takes in the history's newest message. It asks entryOf for each result
// in turn, so that one result can refer to the one before it.
func (v *View) Enter(m *normal.Message, entryOf func(*normal.Result) journal.Entry) {
	if m.Index > 0 && v.Messages[m.Index-1].Step < m.Step {
		v.StockOverRequests += v.Stock
		v.SavedOverRequests += v.Stock - v.Size
	}
	v.gaps, v.sizes = append(v.gaps, nil), append(v.sizes, 0)
	v.Stock += m.Tokens
	v.resize(m, m.Tokens)
	for _, r := range m.Results {
		entry := entryOf(r)
		r.Keep(entry.Foreign...)
		if !v.canShow(r, entry) {
			entry = journal.Entry{}
		}
		form := Form{Entry: entry, Tokens: r.Tokens - entry.Saved, Base: v.ByKey[entry.RefersTo]}
		if form.Base != nil {
			v.Form(form.Base).Dependents = append(v.Form(form.Base).Dependents, r)
		}
		v.forms = append(v.forms, form)
		v.Stock, v.SavedOnEntry = v.Stock+r.Tokens, v.SavedOnEntry+entry.Saved
		v.resize(m, form.Tokens)
	}
}

// canShow fails for an entry that was made for another text, or leans on a result
// which has since been changed, cleared or compacted away. The result then goes
// out as the host has it.
func (v *View) canShow(r *normal.Result, entry journal.Entry) bool {
	if base := v.ByKey[entry.RefersTo]; entry.RefersTo != "" {
		if base == nil || base.Index >= r.Index || !v.Shows(base) || !v.Form(base).Tagged {
			return false
		}
	}
	source := v.sourceOf(r, entry)
	if r.Fixed || source == nil || source.Fixed || v.HasChanged(r, entry) {
		return false
	}
	return entry.Patch.Fits(len(source.Output))
}

// Stamp returns an entry with a note of the texts that it is made for.
func (v *View) Stamp(r *normal.Result, entry journal.Entry) journal.Entry {
	if entry.Patch != nil {
		entry.Of = r.Content
	}
	if other := v.ByKey[cmp.Or(entry.RefersTo, entry.CopyOf)]; other != nil {
		entry.OtherOf = other.Content
	}
	return entry
}

// HasChanged reports whether a text that an entry was made for is another by now,
// because a plugin has had its turn before Tare.
func (v *View) HasChanged(r *normal.Result, entry journal.Entry) bool {
	other := v.ByKey[cmp.Or(entry.RefersTo, entry.CopyOf)]
	return entry.Of != "" && (r.Content != entry.Of || other != nil && !other.Fixed && other.Content != entry.OtherOf)
}

func (v *View) sourceOf(r *normal.Result, entry journal.Entry) *normal.Result {
	if entry.CopyOf != "" {
		return v.ByKey[entry.CopyOf]
	}
	return r
}

// Edits returns every edit of a request that carries the first count messages. What
// it has returned never changes, and so is copied only when an earlier message has.
func (v *View) Edits(count int) []handlers.Edit {
	before := func(message int) []handlers.Edit {
		return v.edits[:sort.Search(len(v.edits), func(i int) bool { return v.edits[i].Message >= message })]
	}
	if valid := before(v.edited); len(valid) < len(v.edits) {
		v.edits = slices.Clip(valid)
	}
	for ; v.edited < count; v.edited++ {
		v.edits = v.appendEdits(v.edits, v.Messages[v.edited])
	}
	return slices.Clip(before(count))
}

func (v *View) appendEdits(edits []handlers.Edit, m *normal.Message) []handlers.Edit {
	if v.GapOf(m) != nil {
		return append(edits, handlers.Edit{Message: m.Index, Fold: true, Cause: journal.CauseFolded})
	}
	for _, r := range m.Results {
		form := v.Form(r)
		edit := handlers.Edit{Message: m.Index, Call: r.Place, Cause: form.Cause, DropMedia: form.DropMedia}
		switch {
		case form.Stub != nil:
			edit.Cause, edit.Hidden, edit.DropMedia = form.Stub.Cause, true, len(r.Media) > 0
		case form.Gap != nil:
			edit.Cause = journal.CauseFolded
		case form.Patch == nil && form.CopyOf == "":
			continue
		}
		edit.Text = v.Text(r)
		edits = append(edits, edit)
	}
	return edits
}

// Text returns what the model is sent for a result.
func (v *View) Text(r *normal.Result) string {
	form := v.Form(r)
	if form.text != "" {
		return form.text
	}
	if form.Stub != nil {
		form.text = form.Stub.Text
	} else {
		form.text = form.Patch.Apply(v.sourceOf(r, form.Entry).Output)
	}
	if form.Gap != nil {
		form.text += "\n\n" + form.Gap.Index
	}
	return form.text
}
