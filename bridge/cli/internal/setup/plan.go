// Package setup edits OpenCode's config for tare install, tare uninstall and tare doctor --fix.
//
// An installation is a copy of the loader and the binary in the user's data
// folder, and an entry for it in two config files. The commands first make a
// Plan, so a file that cannot be read or edited stops them before any change.
package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A Plan is what a command is about to do.
type Plan struct {
	// Copy says that Folder is to be written, and Delete that it is to be removed.
	Copy, Delete bool
	// Remains says that uninstalling leaves an entry for Tare that was there before.
	Remains bool
	// Loaded lists the plugins in the order in which they load after an installation or a fix.
	Loaded []hostconfig.Plugin
	// Notes tell the user what is left for them to know or do.
	Notes []string

	place     handlers.Place
	documents []*document
	// files is what Folder should hold, by path within it.
	files map[string][]byte
	// uninstalls says that the records of the edited files are to be dropped.
	uninstalls bool
}

func (p *Plan) edited() []*document {
	return slices.DeleteFunc(slices.Clone(p.documents), func(d *document) bool { return !d.changed() })
}

// documentAt returns the one that a path leads to, or nil if that is beyond the scope.
func (p *Plan) documentAt(path string) *document {
	if at := slices.IndexFunc(p.documents, func(d *document) bool { return d.real == follow(path) }); at >= 0 {
		return p.documents[at]
	}
	return nil
}

// HasEdits reports whether the plan changes a config file.
func (p *Plan) HasEdits() bool { return len(p.edited()) > 0 }

// Apply carries the plan out, in an order that never leaves an entry without its files.
func (p *Plan) Apply() error {
	for _, d := range p.edited() {
		if d.record != nil {
			d.parse() // the last edit has not been checked yet
		}
		if err := d.checkWritable(); err != nil {
			return fmt.Errorf("nothing was changed: %w; --dry-run shows the edits to make yourself", err)
		}
	}
	if p.Copy {
		if err := writeCopy(Folder(p.place), p.files); err != nil {
			return err
		}
	}
	for _, d := range p.edited() {
		// A record is stored before its edit and dropped after it, so that a
		// failure in between loses no replaced plugin.
		if d.record != nil && !p.uninstalls {
			if err := updateRecords(p.place, func(all records) { all[d.real] = d.record }); err != nil {
				return err
			}
		}
		if err := d.save(); err != nil {
			return fmt.Errorf("%s: %w; run the command again once that is fixed", d.path, err)
		}
		if d.record != nil && p.uninstalls {
			if err := updateRecords(p.place, func(all records) { delete(all, d.real) }); err != nil {
				return err
			}
		}
	}
	if p.Delete {
		return deleteCopy(p.place)
	}
	return nil
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// An undo is what uninstalling cannot tell from a config file itself.
type undo struct {
	CreatedFile bool `json:"createdFile,omitempty"`
	// Private says that git was told to ignore the created file.
	Private bool `json:"private,omitempty"`
	// Ending is what the file lacked to be an object: braces, or the end of a comment.
	Ending string `json:"ending,omitempty"`
	Steps  []step `json:"steps,omitempty"`
	// Slimmed names the servers that were added to the option mcp.servers.
	Slimmed []string `json:"slimmed,omitempty"`
	// AddedList and Replaced are all that the first release recorded. They also
	// serve where the user has rewritten so much that no step can be reversed.
	AddedList bool       `json:"addedList,omitempty"`
	Replaced  []replaced `json:"replaced,omitempty"`
}

// added returns the index of the first step that added a plugin, or -1.
func (u *undo) added(spec string) int {
	return slices.IndexFunc(u.Steps, func(made step) bool { return made[0].Kind == added && made[0].Name == spec })
}

// extendRecord adds what this installation does to a file to what earlier ones did.
func (d *document) extendRecord() {
	d.record.Steps = append(d.record.Steps, d.steps...)
	if whole, _, _ := jsonc.Parse(d.original); d.exists && whole != d.original {
		d.record.Ending = whole[len(d.original):]
	}
}

// replaced is an old plugin's entry as it was written, and where it stood.
type replaced struct {
	Package string `json:"package"`
	List    string `json:"list"`
	Index   int    `json:"index"`
	Text    string `json:"text"`
}

// records has an undo for each config file that installing has edited, by real path.
type records map[string]*undo

const recordsVersion = 1

func recordsPath(place handlers.Place) string { return filepath.Join(place.State, "install.json") }

// loadRecords does without a damaged file, which costs only the tidiness of an uninstall.
func loadRecords(place handlers.Place) (records, error) {
	all, err := store.Load[records](recordsPath(place), recordsVersion)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrDamaged) {
		err = nil
	}
	return all, err
}

func updateRecords(place handlers.Place, change func(records)) error {
	return store.Update(recordsPath(place), recordsVersion, func(all *records) {
		if *all == nil {
			*all = records{}
		}
		change(*all)
	})
}
