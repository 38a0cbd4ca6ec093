package setup

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/paths"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A Scope is the config files that a command may change: the user's own, or
// those of one project.
type Scope struct {
	Place   handlers.Place
	Project bool
	// Major is the host's, or hostconfig.Either. The edits suit both, and only the notes depend on it.
	Major int
}

// SidebarPaths lists where the terminal interfaces look for their plugins,
// whether a file is there or not. OpenCode 1 shows the sidebar only if one of
// these lists Tare. OpenCode 2 needs no entry, but copies OpenCode 1's to cli.json.
func SidebarPaths(place handlers.Place) []string {
	paths := []string{filepath.Join(hostconfig.GlobalFolder(place), "cli.json")}
	for _, path := range hostconfig.Paths(place, 1) {
		if filepath.Base(path) == "opencode.json" {
			folder := filepath.Dir(path)
			paths = append(paths, filepath.Join(folder, "tui.json"), filepath.Join(folder, "tui.jsonc"))
		}
	}
	if path := os.Getenv("OPENCODE_TUI_CONFIG"); path != "" {
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}

// SidebarEntries lists the plugins in the files of SidebarPaths.
func SidebarEntries(place handlers.Place) (entries []hostconfig.Plugin) {
	for _, path := range SidebarPaths(place) {
		if d, err := open(path); err == nil {
			entries = append(entries, d.entries()...)
		}
	}
	return entries
}

// HasSidebar reports whether OpenCode 1 would load Tare's. Only OpenCode 2 reads cli.json.
func HasSidebar(place handlers.Place) bool {
	return slices.ContainsFunc(SidebarEntries(place), func(entry hostconfig.Plugin) bool { return entry.IsTare() && filepath.Base(entry.File) != "cli.json" })
}

func (s Scope) holds(path string) bool {
	folders := []string{s.Place.HostConfig, hostconfig.GlobalFolder(s.Place), filepath.Join(s.Place.Home, ".opencode")}
	if slices.Contains(folders, filepath.Dir(path)) {
		return !s.Project
	}
	if path == filepath.Clean(os.Getenv("OPENCODE_CONFIG")) || path == filepath.Clean(os.Getenv("OPENCODE_TUI_CONFIG")) {
		return !s.Project
	}
	return s.Project && paths.Within(s.Place.Worktree, path)
}

// configs is every config file that applies in a place.
type configs struct {
	// server and sidebar are within the scope, weakest first, whether they exist or not.
	server, sidebar []*document
	// outside lists the plugins in the other files.
	outside []hostconfig.Plugin
	// past has the records of every file that was edited, other projects' too.
	past records
}

// read fails if a file within the scope is broken, since that may list Tare too.
func (s Scope) read() (c configs, err error) {
	server := slices.DeleteFunc(hostconfig.Paths(s.Place, hostconfig.Either), func(path string) bool { return path == hostconfig.Inline })
	for i, path := range slices.Concat(server, SidebarPaths(s.Place)) {
		d, err := open(path)
		switch held := s.holds(path); {
		case err != nil && held:
			return c, err
		case err != nil:
		case !held:
			c.outside = append(c.outside, d.entries()...)
		case i < len(server):
			c.server = append(c.server, d)
		default:
			c.sidebar = append(c.sidebar, d)
		}
	}
	c.past, err = loadRecords(s.Place)
	for _, d := range slices.Concat(c.server, c.sidebar) {
		d.record = cmp.Or(c.past[d.real], &undo{})
		d.record.Steps = slices.DeleteFunc(d.record.Steps, step.isDamaged)
	}
	return c, err
}

// find returns an entry as it is written, and its file. That is nil if the file is beyond
// the scope, or if a variable stands for the spec or for all the options.
func (c configs) find(filled hostconfig.Plugin) (*document, hostconfig.Plugin) {
	for _, d := range c.server {
		for _, entry := range d.entries() {
			if entry.File == filled.File && entry.Spec == filled.Spec && entry.Index == filled.Index && (entry.Options == "") == (filled.Options == "") {
				return d, entry
			}
		}
	}
	return nil, hostconfig.Plugin{}
}

// inside lists each file within the scope once, however many links lead to it.
// The preferred documents stand for their files.
func (c configs) inside(preferred ...*document) []*document {
	var distinct []*document
	for _, d := range slices.Concat(c.server, c.sidebar) {
		same := func(other *document) bool { return other.real == d.real }
		if i := slices.IndexFunc(preferred, same); i >= 0 {
			d = preferred[i]
		}
		if !slices.ContainsFunc(distinct, same) {
			distinct = append(distinct, d)
		}
	}
	return distinct
}

// choose picks the file to register in: the strongest in the user's folder
// that has a list, else that exists, else the one with the given name.
// In OpenCode 1 a list in a stronger global file hides the
// weaker files' lists, so a second one must not be started.
func choose(documents []*document, folder, name string) *document {
	candidates := slices.DeleteFunc(slices.Clone(documents), func(d *document) bool {
		return filepath.Dir(d.path) != folder || filepath.Base(d.path) == "cli.json"
	})
	for _, suits := range []func(*document) bool{
		func(d *document) bool { return d.has(hostconfig.SharedList) },
		func(d *document) bool { return d.exists && filepath.Base(d.path) != legacyConfig },
		func(d *document) bool { return d.path == filepath.Join(folder, name) },
	} {
		for _, d := range slices.Backward(candidates) {
			if suits(d) {
				return d
			}
		}
	}
	return nil
}

// legacyConfig is a name that only OpenCode 1 reads.
const legacyConfig = "config.json"
