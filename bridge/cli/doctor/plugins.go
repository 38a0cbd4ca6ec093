package doctor

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// checkPlugins looks at the lists of plugins, and returns the entry for Tare
// that counts, or the zero value.
func (e *Exam) checkPlugins(files []hostconfig.File) hostconfig.Plugin {
	loaded, ignored := hostconfig.Plugins(e.place, e.Major, files)
	e.loaded, e.Tare = loaded, hostconfig.Tare(slices.Concat(ignored, loaded))
	for _, entry := range slices.Concat(loaded, install.SidebarEntries(e.place)) {
		if entry.IsOld() {
			e.Add("old-plugin", Problem, fmt.Sprintf("%s still lists %s, which does the same work as Tare's %q feature.", entry.File, entry.Package, entry.Feature()),
				"Remove the entry, or carry its options over with: "+e.installCommand(entry)+" --replace")
		}
	}

	tare := hostconfig.Tare(loaded)
	switch {
	case tare.IsTare():
		e.Add("registered", OK, fmt.Sprintf("Tare is listed in %s, as %s.", tare.File, tare.Spec), "")
	case anyUnread(files):
		return tare // the entry may well be in the file that has a finding of its own
	case e.Tare.IsTare():
		e.Add("registered", Problem, fmt.Sprintf(`OpenCode 1 ignores Tare's entry in %s. It reads only "plugin" lists, and of the global files only the strongest one's.`, e.Tare.File),
			"Run: tare doctor --fix")
		return tare
	default:
		e.Add("registered", Problem, "No config file of OpenCode lists Tare.", "Run: tare install")
		return tare
	}
	for _, file := range files {
		for _, other := range file.Plugins() {
			switch {
			case !other.IsTare() || slices.Contains(ignored, other):
			case other.Spec != tare.Spec:
				e.Add("registered", Problem, fmt.Sprintf("%s lists a second copy of Tare, %s.", other.File, other.Spec), "Remove one of the two entries.")
			case other.Options != "" && tare.Options == "":
				e.Add("options", Advice, fmt.Sprintf("The options in %s do not apply here, because %s lists Tare again without any.", other.File, tare.File), "Copy them to that entry, or remove it.")
			}
		}
	}
	if !e.Can().LoadSidebarUnlisted && !install.HasSidebar(e.place) {
		e.Add("sidebar", Advice, "No tui.json lists Tare, so OpenCode 1 shows neither the sidebar nor /tare.",
			fmt.Sprintf(`Add %q to "plugin" in %s, or run: tare install`, tare.Spec, filepath.Join(e.place.HostConfig, "tui.json")))
	}
	return tare
}

func (e *Exam) checkOrder() {
	fault, remedy := install.Scope{Place: e.place, Major: e.Major}.NotFirst(e.loaded)
	switch {
	case !hostconfig.Tare(e.loaded).IsTare():
	case fault == "":
		e.Add("order", OK, "Tare is the first plugin, as it should be.", "")
	case len(mcp.PluginsInTheWay(config.Section[mcp.Options](e.Options), e.loaded)) == 0:
		e.Add("order", OK, "Tare loads only after plugins that the option mcp.ignorePlugins names.", "")
	default:
		e.Add("order", Advice, fault, remedy)
	}
}

func (e *Exam) installCommand(entry hostconfig.Plugin) string {
	below, err := filepath.Rel(e.place.Worktree, entry.File)
	if err == nil && filepath.IsLocal(below) && filepath.Dir(entry.File) != e.place.HostConfig {
		return "tare install --project"
	}
	return "tare install"
}
