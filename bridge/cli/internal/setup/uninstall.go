package setup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// Uninstall plans to reverse what Install did in the scope, and to remove any
// other entry for Tare there. The copy goes when no other known config lists it.
func (s Scope) Uninstall() (*Plan, error) {
	c, err := s.read()
	if err != nil {
		return nil, err
	}
	plan := &Plan{place: s.Place, documents: c.inside(), uninstalls: true}
	for _, d := range plan.documents {
		if d.exists {
			d.unregister(specOf(s.Place))
		}
		if slices.ContainsFunc(d.entries(), hostconfig.Plugin.IsTare) {
			plan.Remains = true
			plan.note("%s is as it was before Tare edited it, so it still lists Tare. To remove that entry too, run this again.", d.path)
		}
	}
	if s.Project {
		if err := s.dropExclusions(plan); err != nil {
			return nil, err
		}
	}

	remaining := c.outside
	for _, path := range slices.Sorted(maps.Keys(c.past)) {
		seen := slices.ContainsFunc(c.outside, func(entry hostconfig.Plugin) bool { return follow(entry.File) == path })
		if seen || plan.documentAt(path) != nil {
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
			plan.note("%s still lists Tare. %s", entry.File, s.fixOutside(entry.File, "Remove it", "uninstall"))
			plan.Delete = plan.Delete && entry.Spec != specOf(s.Place)
		}
	}
	return plan, nil
}

// unregister gives a file back as it was before Tare, apart from the user's later edits.
func (d *document) unregister(installed string) {
	record := d.record
	options, edited := d.optionsEditedSince()
	var earlier []string // the specs of the entries for Tare that are back
	for _, made := range slices.Backward(record.Steps) {
		first := &made[0]
		wasTare := first.removedTare(d) && first.Name != installed
		if wasTare && edited && first.Path[0] == hostconfig.SharedList {
			first.Text = entryText(first.Name, options)
		}
		if d.reverse(made) && wasTare {
			earlier = append(earlier, first.Name)
		}
	}

	// The old entries go in first, while Tare's still shows the list's layout.
	for _, old := range record.Replaced {
		if !slices.ContainsFunc(d.entries(), func(entry hostconfig.Plugin) bool { return entry.Package == old.Package && entry.List == old.List }) {
			d.put(old.List, old.Index, old.Text)
		}
	}
	d.take(func(entry hostconfig.Plugin) bool { return entry.IsTare() && !slices.Contains(earlier, entry.Spec) })
	if record.AddedList {
		d.dropIfEmpty(hostconfig.SharedList)
	}
	if record.Ending != "" {
		d.text = strings.TrimSuffix(d.text, record.Ending)
	}
	if record.CreatedFile && (d.text == newServerFile || d.text == newSidebarFile) {
		d.text, d.deleted = "", true
	}
}

func (e edit) removedTare(d *document) bool {
	return e.Kind == removed && e.isOfPlugin() && hostconfig.PluginOf(e.Name, filepath.Dir(d.path)).IsTare()
}

// optionsEditedSince returns the options of Tare's entry, and whether the user has
// changed them. An earlier entry for Tare then comes back with those. The servers that
// a command made slim are no edit of the user's, and are left out.
func (d *document) optionsEditedSince() (options string, edited bool) {
	for _, entry := range d.entries() {
		if first := d.record.added(entry.Spec); entry.IsTare() && first >= 0 {
			own := func(entry hostconfig.Plugin) string { return withoutSlim(entry.Options, d.record.Slimmed) }
			written := hostconfig.PluginsIn(d.path, `{"plugin": [`+d.record.Steps[first][0].Text+`]}`)
			return own(entry), len(written) != 1 || withoutSpace(own(entry)) != withoutSpace(own(written[0]))
		}
	}
	return "", false
}
