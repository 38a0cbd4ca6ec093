package setup

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// What a config file holds when installing has to create it.
const (
	newServerFile  = "{\n  \"$schema\": \"https://opencode.ai/config.json\"\n}\n"
	newSidebarFile = "{\n  \"$schema\": \"https://opencode.ai/tui.json\"\n}\n"
)

// Choices are what the user has asked for, besides Tare itself.
type Choices struct {
	// Replace takes the old plugins' entries out, and moves their options into Tare's.
	Replace bool
	// Slim names MCP servers for the option mcp.servers.
	Slim []string
}

// Old lists the entries of the plugins that Install can replace.
func (s Scope) Old() ([]hostconfig.Plugin, error) {
	c, err := s.read()
	var old []hostconfig.Plugin
	for _, d := range c.inside() {
		old = append(old, slices.DeleteFunc(d.entries(), func(entry hostconfig.Plugin) bool { return !entry.IsOld() })...)
	}
	return old, err
}

// Install plans to copy the loader and the given binary to Folder, and to make
// that the scope's first plugin, and its only entry for Tare.
func (s Scope) Install(binary string, choices Choices) (*Plan, error) {
	c, err := s.read()
	if err != nil {
		return nil, err
	}
	server, sidebar, err := s.chooseFiles(c)
	if err != nil {
		return nil, err
	}
	plan := &Plan{place: s.Place, documents: c.inside(server, sidebar)}
	if plan.files, err = copyOf(binary); err != nil {
		return nil, err
	}
	plan.Copy = !holdsCopy(Folder(s.Place), plan.files)

	// The new entries go in before the old ones come out, to take on their layout.
	spec := specOf(s.Place)
	homes := append(s.putFirst(plan, c, server, spec, s.gatherOptions(c, server, choices.Replace), choices.Slim), sidebar)
	sidebar.register(spec, "", newSidebarFile)
	for _, d := range plan.documents {
		if !slices.Contains(homes, d) {
			d.take(hostconfig.Plugin.IsTare)
		}
		for _, old := range d.take(func(entry hostconfig.Plugin) bool { return choices.Replace && entry.IsOld() }) {
			d.record.Replaced = append(d.record.Replaced, replaced{old.Package, old.List, old.Index, old.Text})
		}
	}
	s.finish(plan)
	s.advise(plan, c.outside, server, spec)
	if s.Project {
		err = s.keepPrivate(plan, server, sidebar)
	}
	return plan, err
}

// Fix plans the edits that are safe for a Tare that is listed, however it was installed: it
// goes first, gets its sidebar and the given slim servers, and MCP entries are repaired.
// Only the scope that holds its entry is edited, and [Scope.Uninstall] reverses it all.
func Fix(place handlers.Place, major int, tare hostconfig.Plugin, slim []string) (*Plan, error) {
	s := Scope{Place: place, Major: major}
	s.Project = !s.holds(tare.File)
	c, err := s.read()
	if err != nil {
		return nil, err
	}
	own, written := c.find(tare)
	if own == nil {
		return &Plan{}, nil
	}
	folder, server := filepath.Dir(own.path), own
	var sidebar *document
	if folder == hostconfig.GlobalFolder(place) { // where a relative path means the same in every file
		server, sidebar = choose(c.server, folder, "opencode.jsonc"), choose(c.sidebar, folder, "tui.json")
	}
	plan := &Plan{place: place, documents: c.inside(server)}
	if homes := s.putFirst(plan, c, server, written.Spec, written.Options, slim); !slices.Contains(homes, own) {
		own.take(hostconfig.Plugin.IsTare)
	}
	if slices.Contains(plan.documents, sidebar) && !handlers.CapabilitiesOf(major).LoadSidebarUnlisted && !HasSidebar(place) {
		sidebar.register(written.Spec, "", newSidebarFile)
	}
	s.finish(plan)
	return plan, nil
}

// putFirst registers Tare in a file, and returns all that must then list it.
func (s Scope) putFirst(plan *Plan, c configs, server *document, spec, options string, slim []string) (homes []*document) {
	options, slimmed := withSlim(options, slim)
	server.register(spec, options, newServerFile)
	server.record.Slimmed = append(server.record.Slimmed, slimmed...)

	// Of opencode.json and opencode.jsonc in the global folder, OpenCode 1 reads only the second's list.
	// OpenCode 2 reads both, and takes Tare's place from the first and its options from the second.
	for _, d := range c.server {
		isWeaker := d.path == filepath.Join(hostconfig.GlobalFolder(s.Place), "opencode.json") && server.path == d.path+"c"
		if isWeaker && d.listsOthers() && slices.Contains(plan.documents, d) {
			d.register(spec, "", "")
			homes = append(homes, d)
		}
	}
	return append(homes, server)
}

// finish repairs the MCP entries, records all edits, and says which plugins still come before Tare.
func (s Scope) finish(plan *Plan) {
	s.repairServers(plan)
	for _, d := range plan.documents {
		d.extendRecord()
	}
	var files []hostconfig.File
	onDisk := hostconfig.Read(s.Place, s.Major)
	for _, path := range hostconfig.Paths(s.Place, s.Major) {
		if d := plan.documentAt(path); d != nil && d.changed() {
			planned, err := userfile.Standardize(d.text)
			if err != nil { // a variable outside quotes does not hide its plugins
				planned = []byte(d.text)
			}
			files = append(files, hostconfig.File{Path: path, JSON: planned})
		} else if at := slices.IndexFunc(onDisk, func(file hostconfig.File) bool { return file.Path == path }); at >= 0 {
			files = append(files, onDisk[at])
		}
	}
	plan.Loaded, _ = hostconfig.Plugins(s.Place, s.Major, files)
	if fault, remedy := s.NotFirst(plan.Loaded); fault != "" {
		plan.note("%s %s", fault, remedy)
	}
}

// NotFirst says which plugins load before Tare, and how to change that. It is "" if none does.
func (s Scope) NotFirst(loaded []hostconfig.Plugin) (fault, remedy string) {
	tare := hostconfig.Tare(loaded)
	// The old plugins and other copies of Tare have notes of their own.
	earlier := slices.DeleteFunc(slices.Clone(hostconfig.BeforeTare(loaded)), hostconfig.Plugin.IsOld)
	if len(earlier) == 0 || !tare.IsTare() {
		return "", ""
	}
	var names []string
	for _, plugin := range earlier {
		names = append(names, plugin.Name())
	}
	fault = fmt.Sprintf("Tare is not the first plugin: it loads after %s. That is safe, but Tare saves less, and no MCP server can be slim.", strings.Join(names, ", "))
	global, first := hostconfig.GlobalFolder(s.Place), earlier[0]
	switch {
	case first.List == "" && s.Major == 2:
		remedy = fmt.Sprintf("OpenCode 2 loads what is in %s before any list. Move each plugin from there to a folder of its own, and list that after Tare.", first.File)
	case first.File == tare.File || filepath.Dir(first.File) == global && filepath.Dir(tare.File) == global:
		remedy = "To list Tare first, run: tare doctor --fix"
	case (Scope{Place: s.Place, Project: true}).holds(tare.File):
		remedy = fmt.Sprintf("A project's entry loads late. To list Tare first, take it out of %s (tare uninstall --project), and run: tare install", tare.File)
	default:
		remedy = fmt.Sprintf(`To list Tare first, move its entry from %s to the start of "plugin" in the config in %s.`, tare.File, s.Place.HostConfig)
	}
	return fault, remedy
}

// chooseFiles picks the two files to register in.
func (s Scope) chooseFiles(c configs) (server, sidebar *document, err error) {
	if !s.Project {
		folder := hostconfig.GlobalFolder(s.Place)
		return choose(c.server, folder, "opencode.jsonc"), choose(c.sidebar, folder, "tui.json"), nil
	}
	if server, err = s.choosePrivate(c.server, "opencode"); err == nil {
		sidebar, err = s.choosePrivate(c.sidebar, "tui")
	}
	return server, sidebar, err
}

// register makes the given entry the first in the file's list, and its only one for Tare.
func (d *document) register(spec, options, newFile string) {
	entries, record := d.entries(), d.record
	if len(entries) > 0 && !slices.ContainsFunc(entries[1:], hostconfig.Plugin.IsTare) {
		if first := entries[0]; first.List == hostconfig.SharedList && first.Spec == spec && first.Options == options {
			return
		}
	}
	if !slices.ContainsFunc(entries, hostconfig.Plugin.IsTare) && record.added(spec) >= 0 {
		// The user took Tare out by hand, so the file as it is now is what to give back.
		*record = undo{CreatedFile: record.CreatedFile, Private: record.Private}
	}
	if !d.exists {
		d.text, record.CreatedFile = newFile, true
	}
	record.AddedList = record.AddedList || !d.has(hostconfig.SharedList)
	d.put(hostconfig.SharedList, 0, entryText(spec, options))
	d.take(func(other hostconfig.Plugin) bool {
		return other.IsTare() && (other.List != hostconfig.SharedList || other.Index != 0)
	})
}

func entryText(spec, options string) string {
	if options == "" {
		return jsonc.Quote(spec)
	}
	return "[" + jsonc.Quote(spec) + ", " + options + "]"
}

// advise notes what the plan leaves in Tare's way.
func (s Scope) advise(plan *Plan, outside []hostconfig.Plugin, server *document, spec string) {
	for _, d := range plan.documents {
		for _, entry := range d.entries() {
			if entry.IsOld() {
				plan.note("%s still lists %s, which does the same work twice. Add --replace to swap it for Tare.", entry.File, entry.Package)
			}
		}
	}
	for _, entry := range outside {
		switch {
		case entry.IsOld():
			plan.note("%s lists %s, which does the same work twice. %s", entry.File, entry.Package, s.fixOutside(entry.File, "Remove it", "install", "--replace"))
		case entry.IsTare() && entry.Spec != spec:
			plan.note("%s lists another copy of Tare, %s. %s", entry.File, entry.Spec, s.fixOutside(entry.File, "Remove it", "install"))
		case entry.IsTare() && entry.Options != "" && s.Project:
			plan.note("In this project the options of its own entry apply. Changes to those in %s will not reach it.", entry.File)
		}
	}
	if filepath.Base(server.path) == legacyConfig {
		plan.note("OpenCode 2 does not read %s. Move its content to opencode.jsonc to use both.", server.path)
	}
	for _, d := range plan.documents {
		if s.Project && d != server && d.changed() && len(d.entries()) < len(hostconfig.PluginsIn(d.path, d.original)) {
			plan.note("If you commit %s, others lose the plugins that were taken out of it. Each of them can run: tare install", d.path)
		}
	}
}

// fixOutside says what to do about a file beyond the scope: by hand, or with the other scope's command.
func (s Scope) fixOutside(path, byHand, command string, flags ...string) string {
	switch other := (Scope{Place: s.Place, Project: !s.Project}); {
	case !other.holds(path):
		return byHand + " there."
	case other.Project:
		command += " --project"
	}
	return byHand + ", or run: tare " + strings.Join(append([]string{command}, flags...), " ")
}
