package install

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/opencode-tare/tare/bridge/install/jsonc"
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
	server, sidebar := choose(c.server, s.mainFolders(), "opencode.jsonc"), choose(c.sidebar, s.mainFolders(), "tui.json")
	if server == nil || sidebar == nil {
		return nil, fmt.Errorf("OpenCode reads no project config in %s; leave out --project, or unset OPENCODE_DISABLE_PROJECT_CONFIG", s.Place.Worktree)
	}
	past, err := loadRecords(s.Place)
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
	register(server, spec, s.gatherOptions(c, replace), newServerFile, plan.undo[server.real])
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
	s.advise(plan, c.outside, server, spec)
	return plan, nil
}

// gatherOptions returns the options that Tare's strongest entry has, and with
// replace adds those of the old plugins.
func (s Scope) gatherOptions(c configs, replace bool) (options string) {
	var entries []Entry
	if s.Project {
		// A project's entry hides the options of the user's own, so it starts from them.
		entries = slices.DeleteFunc(slices.Clone(c.outside), func(entry Entry) bool { return !entry.IsTare() })
	}
	for _, d := range c.server {
		entries = append(entries, d.entries()...)
	}
	for _, entry := range entries {
		if entry.IsTare() {
			options = cmp.Or(entry.Options, options)
		}
	}
	for _, entry := range slices.Backward(entries) { // strongest first, since a key that is set stays
		if replace && entry.IsOld() {
			options = carryOver(options, OldPlugins[entry.Package], entry.Options)
		}
	}
	return options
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
	if !d.exists {
		d.text, record.CreatedFile = newFile, true
	}
	record.AddedList = record.AddedList || !d.has(sharedList)
	entry := jsonc.Quote(spec)
	if options != "" {
		entry = "[" + entry + ", " + options + "]"
	}
	end := len(slices.DeleteFunc(entries, func(other Entry) bool { return other.List != sharedList }))
	d.put(sharedList, end, entry)
	d.take(func(other Entry) bool { return other.IsTare() && (other.List != sharedList || other.index != end) })
}

// carryOver adds an old plugin's options to a section of Tare's, as they are
// written. A key that Tare's options already set keeps its value.
func carryOver(options, section, old string) string {
	text, root, _ := jsonc.Parse(cmp.Or(options, "{}"))
	_, target := jsonc.Member(root, section)
	old, carried, _ := jsonc.Parse(cmp.Or(old, "{}"))
	for index, item := range jsonc.Items(carried) {
		_, inSection := jsonc.Member(target, item.Key)
		_, atTop := jsonc.Member(root, item.Key)
		if inSection != nil || atTop != nil && section == "system" { // whose keys also work at the top
			return carryOver(options, section, jsonc.Remove(old, carried, index))
		}
	}
	switch items := jsonc.Items(carried); {
	case len(items) > 0 && target == nil:
		return jsonc.Append(text, root, jsonc.Quote(section)+": "+old)
	case len(items) > 0 && target.Value.Kind() == '{':
		return carryOver(jsonc.Append(text, target, items[0].Text(old)), section, old)
	default:
		return options
	}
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
	other, command := Scope{s.Place, !s.Project}, "tare install --project"
	if s.Project {
		command = "tare install"
	}
	for _, entry := range outside {
		fix := func(flag string) string {
			if other.holds(entry.File) {
				return "Remove it, or run: " + command + flag
			}
			return "Remove it there."
		}
		switch {
		case entry.IsOld():
			plan.note("%s lists %s, which does the same work twice. %s", entry.File, entry.Package, fix(" --replace"))
		case entry.IsTare() && entry.Spec != spec:
			plan.note("%s lists another copy of Tare, %s. %s", entry.File, entry.Spec, fix(""))
		case entry.IsTare() && entry.Options != "" && s.Project:
			plan.note("In this project the options of its own entry apply. Changes to those in %s will not reach it.", entry.File)
		}
	}
	if filepath.Base(server.path) == legacyConfig {
		plan.note("OpenCode 2 does not read %s. Move its content to opencode.jsonc to use both.", server.path)
	}
	if s.Project {
		plan.note("The entry is a path on this machine. In a config that others share, leave it uncommitted.")
	}
}
