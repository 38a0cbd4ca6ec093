package doctor

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers/lib/paths"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// checkPlugins looks at the lists of plugins, and returns the entry for Tare
// that counts, or the zero value.
func (e *examination) checkPlugins(files []hostconfig.File) hostconfig.Plugin {
	loaded, ignored := hostconfig.Plugins(e.place, e.host.Major, files)
	e.loaded, e.tare = loaded, hostconfig.Tare(slices.Concat(ignored, loaded))
	for _, entry := range slices.Concat(loaded, setup.SidebarEntries(e.place)) {
		if entry.IsOld() {
			e.add("old-plugin", Problem, fmt.Sprintf("%s still lists %s, which does the same work as Tare's %q feature.", entry.File, entry.Package, entry.Feature()),
				"Remove the entry, or carry its options over with: "+e.installCommand(entry)+" --replace")
		}
	}

	tare := hostconfig.Tare(loaded)
	switch {
	case tare.IsTare():
		e.add("registered", OK, fmt.Sprintf("Tare is listed in %s, as %s.", tare.File, tare.Spec), "")
	case anyUnread(files):
		return tare // the entry may well be in the file that has a finding of its own
	case e.tare.IsTare():
		e.add("registered", Problem, fmt.Sprintf(`OpenCode 1 ignores Tare's entry in %s. It reads only "plugin" lists, and of the global files only the strongest one's.`, e.tare.File),
			"Run: tare doctor --fix")
		return tare
	default:
		e.add("registered", Problem, "No config file of OpenCode lists Tare.", "Run: tare install")
		return tare
	}
	for _, file := range files {
		for _, other := range file.Plugins() {
			switch {
			case !other.IsTare() || slices.Contains(ignored, other):
			case other.Spec != tare.Spec:
				e.add("registered", Problem, fmt.Sprintf("%s lists a second copy of Tare, %s.", other.File, other.Spec), "Remove one of the two entries.")
			case other.Options != "" && tare.Options == "":
				e.add("options", Advice, fmt.Sprintf("The options in %s do not apply here, because %s lists Tare again without any.", other.File, tare.File), "Copy them to that entry, or remove it.")
			}
		}
	}
	if !e.can().LoadSidebarUnlisted && !setup.HasSidebar(e.place) {
		e.add("sidebar", Advice, "No tui.json lists Tare, so OpenCode 1 shows neither the sidebar nor /tare.",
			fmt.Sprintf(`Add %q to "plugin" in %s, or run: tare install`, tare.Spec, filepath.Join(e.place.HostConfig, "tui.json")))
	}
	return tare
}

func (e *examination) checkOrder() {
	fault, remedy := setup.Scope{Place: e.place, Major: e.host.Major}.NotFirst(e.loaded)
	switch {
	case !hostconfig.Tare(e.loaded).IsTare():
	case fault == "":
		e.add("order", OK, "Tare is the first plugin, as it should be.", "")
	case len(mcp.PluginsInTheWay(config.Section[mcp.Options](e.options), e.loaded)) == 0:
		e.add("order", OK, "Tare loads only after plugins that the option mcp.ignorePlugins names.", "")
	default:
		e.add("order", Advice, fault, remedy)
	}
}

func (e *examination) installCommand(entry hostconfig.Plugin) string {
	if paths.Within(e.place.Worktree, entry.File) && filepath.Dir(entry.File) != e.place.HostConfig {
		return "tare install --project"
	}
	return "tare install"
}
