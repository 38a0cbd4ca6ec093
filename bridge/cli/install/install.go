package install

import (
	"path/filepath"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
)

// What a config file holds when installing has to create it.
const (
	newServerFile  = "{\n  \"$schema\": \"https://opencode.ai/config.json\"\n}\n"
	newSidebarFile = "{\n  \"$schema\": \"https://opencode.ai/tui.json\"\n}\n"
)

// Old lists the entries of OldPlugins that Install can replace.
func (s Scope) Old() ([]Entry, error) {
	c, err := s.read()
	var old []Entry
	for _, d := range c.inside() {
		old = append(old, slices.DeleteFunc(d.entries(), func(entry Entry) bool { return !entry.IsOld() })...)
	}
	return old, err
}

// Install plans to copy the loader and the given binary to Folder, and to make
// that the scope's only entry for Tare. With replace, the old plugins' entries
// go and their options move into Tare's.
func (s Scope) Install(binary string, replace bool) (*Plan, error) {
	c, err := s.read()
	if err != nil {
		return nil, err
	}
	past, err := loadRecords(s.Place)
	if err != nil {
		return nil, err
	}
	server, sidebar, err := s.chooseFiles(c, past)
	if err != nil {
		return nil, err
	}
	plan := &Plan{place: s.Place, documents: c.inside(server, sidebar), undo: map[string]*undo{}}
	if plan.files, err = copyOf(binary); err != nil {
		return nil, err
	}
	plan.Copy = !holdsCopy(Folder(s.Place), plan.files)
	for _, d := range plan.documents {
		plan.undo[d.real] = past.of(d)
	}

	// The new entries go in before the old ones come out, to take on their layout.
	spec := filepath.ToSlash(Folder(s.Place))
	register(server, spec, s.gatherOptions(c, server, replace), newServerFile, plan.undo[server.real])
	register(sidebar, spec, "", newSidebarFile, plan.undo[sidebar.real])
	for _, d := range plan.documents {
		if d != server && d != sidebar {
			d.take(Entry.IsTare)
		}
		record := plan.undo[d.real]
		for _, old := range d.take(func(entry Entry) bool { return replace && entry.IsOld() }) {
			record.Replaced = append(record.Replaced, replaced{old.Package, old.List, old.index, old.text})
		}
	}
	s.repairServers(plan)
	for _, d := range plan.documents {
		plan.undo[d.real].extend(d)
	}
	s.advise(plan, c.outside, server, spec)
	if s.Project {
		err = s.keepPrivate(plan, server, sidebar)
	}
	return plan, err
}

// chooseFiles picks the two files to register in.
func (s Scope) chooseFiles(c configs, past records) (server, sidebar *document, err error) {
	if !s.Project {
		folder := globalFolder(s.Place)
		return choose(c.server, folder, "opencode.jsonc"), choose(c.sidebar, folder, "tui.json"), nil
	}
	if server, err = s.choosePrivate(c.server, "opencode", past); err == nil {
		sidebar, err = s.choosePrivate(c.sidebar, "tui", past)
	}
	return server, sidebar, err
}

// register makes the given entry the last in a file's list, and its only one for Tare.
func register(d *document, spec, options, newFile string, record *undo) {
	entries := d.entries()
	if first := slices.IndexFunc(entries, Entry.IsTare); first >= 0 {
		entry := entries[first]
		inTheWay := func(later Entry) bool { return later.IsTare() || later.List == sharedList }
		if entry.List == sharedList && entry.Spec == spec && entry.Options == options && !slices.ContainsFunc(entries[first+1:], inTheWay) {
			return
		}
	}
	if !slices.ContainsFunc(entries, Entry.IsTare) && record.added(spec) >= 0 {
		// The user took Tare out by hand, so the file as it is now is what to give back.
		*record = undo{CreatedFile: record.CreatedFile, Private: record.Private}
	}
	if !d.exists {
		d.text, record.CreatedFile = newFile, true
	}
	record.AddedList = record.AddedList || !d.has(sharedList)
	end := len(slices.DeleteFunc(entries, func(other Entry) bool { return other.List != sharedList }))
	d.put(sharedList, end, entryText(spec, options))
	d.take(func(other Entry) bool { return other.IsTare() && (other.List != sharedList || other.index != end) })
}

func entryText(spec, options string) string {
	if options == "" {
		return jsonc.Quote(spec)
	}
	return "[" + jsonc.Quote(spec) + ", " + options + "]"
}

// advise notes what the plan leaves in Tare's way.
func (s Scope) advise(plan *Plan, outside []Entry, server *document, spec string) {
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
			plan.note("%s lists %s, which does the same work twice. %s", entry.File, entry.Package, s.fixOutside(entry.File, "Remove it", " --replace"))
		case entry.IsTare() && entry.Spec != spec:
			plan.note("%s lists another copy of Tare, %s. %s", entry.File, entry.Spec, s.fixOutside(entry.File, "Remove it", ""))
		case entry.IsTare() && entry.Options != "" && s.Project:
			plan.note("In this project the options of its own entry apply. Changes to those in %s will not reach it.", entry.File)
		}
	}
	if filepath.Base(server.path) == legacyConfig {
		plan.note("OpenCode 2 does not read %s. Move its content to opencode.jsonc to use both.", server.path)
	}
	for _, d := range plan.documents {
		if s.Project && d != server && d.changed() && len(d.entries()) < len(Entries(d.path, d.original)) {
			plan.note("If you commit %s, others lose the plugins that were taken out of it. Each of them can run: tare install", d.path)
		}
	}
}

// fixOutside says what to do about a file beyond the scope: by hand, or with the other scope's command.
func (s Scope) fixOutside(path, byHand, flags string) string {
	switch other := (Scope{s.Place, !s.Project}); {
	case !other.holds(path):
		return byHand + " there."
	case other.Project:
		return byHand + ", or run: tare install --project" + flags
	default:
		return byHand + ", or run: tare install" + flags
	}
}
