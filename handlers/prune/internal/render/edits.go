package render

import (
	"slices"
	"sort"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// Edits returns every edit of a request that carries the first count messages.
func (v *View) Edits(count int) []handlers.Edit {
	for ; v.edited < len(v.Messages); v.edited++ {
		v.edits = v.appendEdits(v.edits, v.Messages[v.edited])
	}
	end := sort.Search(len(v.edits), func(i int) bool { return v.edits[i].Message >= count })
	return slices.Clone(v.edits[:end])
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
