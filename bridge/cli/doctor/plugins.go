package doctor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// checkPlugins looks at the lists of plugins, and returns the entry for Tare
// that counts, or the zero value.
func (e *Exam) checkPlugins(files []hostconfig.File) install.Entry {
	loaded, ignored := e.split(files)
	sidebars := e.sidebarEntries()
	for _, entry := range slices.Concat(loaded, sidebars) {
		if entry.IsOld() {
			e.Add("old-plugin", Problem, fmt.Sprintf("%s still lists %s, which does the same work as Tare's %q feature.", entry.File, entry.Package, entry.Feature()),
				"Remove the entry, or carry its options over with: "+e.installCommand(entry)+" --replace")
		}
	}

	ours := slices.DeleteFunc(slices.Clone(loaded), func(entry install.Entry) bool { return !entry.IsTare() })
	if len(ours) == 0 && anyUnread(files) {
		return install.Entry{} // the entry may well be in the file that has a finding of its own
	}
	if len(ours) == 0 {
		message := "No config file of OpenCode lists Tare."
		if i := slices.IndexFunc(ignored, install.Entry.IsTare); i >= 0 {
			message = fmt.Sprintf(`OpenCode 1 ignores Tare's entry in %s. It reads only "plugin" lists, and of the global files only the strongest one's.`, ignored[i].File)
		}
		e.Add("registered", Problem, message, "Run: tare install")
		return install.Entry{}
	}
	tare := ours[len(ours)-1]
	e.Add("registered", OK, fmt.Sprintf("%s lists %s.", tare.File, tare.Spec), "")
	for _, other := range ours {
		if other.Spec != tare.Spec {
			e.Add("registered", Problem, fmt.Sprintf("%s lists a second copy of Tare, %s.", other.File, other.Spec), "Remove one of the two entries.")
		} else if other.Options != "" && tare.Options == "" {
			e.Add("options", Advice, fmt.Sprintf("The options in %s do not apply here, because %s lists Tare again without any.", other.File, tare.File), "Copy them to that entry, or remove it.")
		}
	}
	e.checkOrder(tare, loaded[slices.Index(loaded, tare)+1:])
	if !e.Can().LoadSidebarUnlisted && !slices.ContainsFunc(sidebars, func(entry install.Entry) bool { return entry.IsTare() && !isCLI(entry.File) }) {
		e.Add("sidebar", Advice, "No tui.json lists Tare, so OpenCode 1 shows neither the sidebar nor /tare.",
			fmt.Sprintf(`Add %q to "plugin" in %s, or run: tare install`, tare.Spec, filepath.Join(e.place.HostConfig, "tui.json")))
	}
	return tare
}

// split returns the entries in the order in which they load, and those that the
// host passes over.
func (e *Exam) split(files []hostconfig.File) (loaded, ignored []install.Entry) {
	// Without a host to go by, no entry is called ignored.
	passesOver := e.Major != hostconfig.Either && !e.Can().JoinPluginLists
	for _, file := range files {
		entries := install.Entries(file.Path, string(file.JSON))
		if passesOver && filepath.Dir(file.Path) == e.place.HostConfig && len(hostconfig.Members(file.JSON)["plugin"]) > 0 {
			loaded, ignored = nil, append(ignored, loaded...) // the global files come first
		}
		for _, entry := range entries {
			if passesOver && entry.List != "plugin" {
				ignored = append(ignored, entry)
			} else {
				loaded = append(loaded, entry)
			}
		}
	}
	return loaded, ignored
}

func (e *Exam) sidebarEntries() []install.Entry {
	var entries []install.Entry
	for _, path := range install.SidebarPaths(e.place) {
		if text, err := userfile.Text(path); err == nil {
			entries = append(entries, install.Entries(path, text)...)
		}
	}
	return entries
}

// isCLI reports whether a file is the one that only OpenCode 2's screen reads.
func isCLI(path string) bool { return filepath.Base(path) == "cli.json" }

func (e *Exam) checkOrder(tare install.Entry, later []install.Entry) {
	later = slices.DeleteFunc(slices.Clone(later), install.Entry.IsOld) // they have a finding of their own
	if len(later) == 0 {
		e.Add("order", OK, "Tare is listed last.", "")
		return
	}
	var specs []string
	for _, entry := range later {
		specs = append(specs, entry.Spec)
	}
	last := later[len(later)-1]
	verb := "Move"
	if last.File != tare.File {
		verb = "Copy" // other projects rely on the entry where it is
	}
	e.Add("order", Advice, fmt.Sprintf("Tare is not listed last, so it does not see the MCP servers and texts added by %s.", strings.Join(specs, ", ")),
		fmt.Sprintf("%s the entry for %q, with its options, to the end of %q in %s.", verb, tare.Spec, last.List, last.File))
}

func (e *Exam) installCommand(entry install.Entry) string {
	below, err := filepath.Rel(e.place.Worktree, entry.File)
	if err == nil && filepath.IsLocal(below) && filepath.Dir(entry.File) != e.place.HostConfig {
		return "tare install --project"
	}
	return "tare install"
}
