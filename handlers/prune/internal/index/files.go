package index

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

const (
	// budgetPerRead is how much of an index's budget lets it name one more file that was only read.
	budgetPerRead = 25
	longestName   = 200
)

// A fileList is the files to which one thing happened.
type fileList struct {
	Verb  normal.Verb
	Names []string
	More  int
}

// What an index says of a file, besides the verbs of its changes.
const (
	read     normal.Verb = "Read"
	reverted normal.Verb = "Changed, then reverted"
	stashed  normal.Verb = "Changed, then stashed"
)

// A file is what a run of steps has done to one, so far.
type file struct {
	name string
	// fate is the sum of its changes, and committed what that was at the last commit.
	fate, committed normal.Verb
	staged          bool
	// setAside is reverted or stashed while git has taken its changes away.
	setAside normal.Verb
	// edits are those since then that no later one has reversed. Any other change is a zero value.
	edits []normal.Replacement
}

func (f *file) change(verb normal.Verb, edit normal.Replacement) {
	reverse := normal.Replacement{OldString: edit.NewString, NewString: edit.OldString}
	if at := slices.Index(f.edits, reverse); at >= 0 && edit != reverse {
		if f.edits = slices.Delete(f.edits, at, at+1); len(f.edits) == 0 {
			f.setAside = reverted
		}
		return
	}
	f.edits, f.setAside = append(f.edits, edit), ""
	switch isNew := f.fate == normal.Created || f.fate == normal.Wrote; {
	case isNew && verb != normal.Deleted:
	case verb == normal.Wrote && (f.fate == read || f.fate == normal.Edited):
		f.fate = normal.Edited // it was there before
	default:
		f.fate = verb
	}
}

// follow takes in what git did. Unless a file is named, git may not know one that was written whole.
func (f *file) follow(git normal.Change) {
	inside := git.File == "" || strings.HasPrefix(f.name+"/", git.File+"/")
	taken := git.File == f.name || inside && (f.staged || f.fate == normal.Edited || f.fate == normal.Deleted)
	switch {
	case git.Verb == normal.Unstashed && f.setAside == stashed:
		f.setAside = ""
	case f.setAside != "" || len(f.edits) == 0:
	case git.Verb == normal.Staged && inside:
		f.staged = true
	case git.Verb == normal.Committed:
		f.committed, f.edits, f.staged = f.fate, nil, false
	case git.Verb == normal.Reverted && taken && !f.staged, git.Verb == normal.Reset && taken,
		git.Verb == normal.Cleaned && inside && f.fate == normal.Created && !f.staged:
		f.setAside, f.edits, f.staged = reverted, nil, false
	case git.Verb == normal.Stashed && taken:
		f.setAside = stashed
	}
}

func (f *file) verb() normal.Verb {
	if f.setAside == "" {
		return f.fate
	}
	return cmp.Or(f.committed, f.setAside)
}

// filesIn returns each file that the steps read or changed, in the order of their first call.
func filesIn(steps []*normal.Message) (files []*file) {
	byName := map[string]*file{}
	named := func(name string) *file {
		if byName[name] == nil {
			byName[name] = &file{name: name}
			files = append(files, byName[name])
		}
		return byName[name]
	}
	for _, m := range steps {
		for _, r := range m.Results {
			for _, shown := range r.Reads {
				f := named(shown.File)
				f.fate = cmp.Or(f.fate, read)
			}
			effects := r.Changes
			if r.Kind == normal.Running {
				effects = r.Command.Effects
			}
			for _, effect := range effects {
				if slices.Contains(r.Changes, effect) {
					named(effect.File).change(effect.Verb, r.Replacement())
					continue
				}
				for _, f := range files {
					f.follow(effect)
				}
			}
		}
	}
	return files
}

// filesOf lists each file once, by what the steps together did to it.
func filesOf(steps []*normal.Message, root string, budget int) []fileList {
	files := filesIn(steps)
	var lists []fileList
	for _, verb := range []normal.Verb{normal.Created, normal.Wrote, normal.Edited, normal.Deleted, reverted, stashed, read} {
		list := fileList{Verb: verb}
		for _, f := range files {
			if f.verb() == verb {
				list.Names = append(list.Names, texts.FirstLine(relative(f.name, root), longestName))
			}
		}
		if verb == read {
			list.More = max(len(list.Names)-budget/budgetPerRead, 0)
			list.Names = list.Names[list.More:]
		}
		if len(list.Names) > 0 {
			lists = append(lists, list)
		}
	}
	return lists
}

// rootOf returns the folder that paths are given from: the project's, unless the
// steps worked elsewhere, and then the deepest that holds most of their files.
func rootOf(steps []*normal.Message, directory string) string {
	project := normal.Slashed(directory)
	var files []string
	for _, m := range steps {
		for _, r := range m.Results {
			if len(r.Reads)+len(r.Changes) > 0 {
				files = append(files, r.Files...)
			}
		}
	}
	slices.Sort(files)
	files = slices.Compact(files)
	holdsMost := func(folder string) bool {
		inside := 0
		for _, file := range files {
			if strings.HasPrefix(file, folder+"/") {
				inside++
			}
		}
		return 3*inside >= 2*len(files)
	}
	if len(files) < 2 || holdsMost(project) {
		return project
	}
	// If most of a sorted list shares a prefix, its middle item has it.
	for folder := path.Dir(files[len(files)/2]); strings.Count(folder, "/") > 1; folder = path.Dir(folder) {
		if holdsMost(folder) {
			return folder
		}
	}
	return project
}

// relative leaves the root out of the paths in a text.
func relative(text, root string) string {
	if root == "" {
		return text
	}
	return strings.ReplaceAll(text, root+"/", "")
}
