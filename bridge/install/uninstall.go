package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Uninstall plans to remove Tare's entries from the scope and to put back the
// plugins that it replaced. The copy goes when no other known config lists it.
func (s Scope) Uninstall() (*Plan, error) {
	c, err := s.read()
	if err != nil {
		return nil, err
	}
	past, err := loadRecords(s.Place)
	if err != nil {
		return nil, err
	}
	plan := &Plan{place: s.Place, documents: c.inside(), undo: map[string]*undo{}}
	for _, d := range plan.documents {
		plan.undo[d.real] = nil
		if d.exists {
			unregister(d, past.of(d))
		}
	}

	remaining := c.outside
	for _, path := range slices.Sorted(maps.Keys(past)) { // which holds other projects' files too
		seen := slices.ContainsFunc(c.outside, func(entry Entry) bool { return follow(entry.File) == path })
		if _, edited := plan.undo[path]; edited || seen {
			continue
		}
		if d, err := open(path); err == nil {
			remaining = append(remaining, d.entries()...)
		}
	}
	_, missing := os.Stat(Folder(s.Place))
	plan.Delete = missing == nil
	for _, entry := range remaining {
		if entry.IsTare() {
			plan.note("%s still lists Tare.", entry.File)
			plan.Delete = plan.Delete && entry.Spec != filepath.ToSlash(Folder(s.Place))
		}
	}
	return plan, nil
}

func unregister(d *document, record *undo) {
	// The old entries go in first, while Tare's still shows the list's layout.
	for _, old := range record.Replaced {
		if !slices.ContainsFunc(d.entries(), func(entry Entry) bool { return entry.Package == old.Package && entry.List == old.List }) {
			d.put(old.List, old.Index, old.Text)
		}
	}
	d.take(Entry.IsTare)
	if record.AddedList {
		d.dropIfEmpty(sharedList)
	}
	if record.CreatedFile && (d.text == newServerFile || d.text == newSidebarFile) {
		d.text = ""
	}
}
