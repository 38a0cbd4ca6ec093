package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/store"
)

const (
	extension = ".journal"
	// KeepFor is long past any cache's life, and bounds what abandoned sessions leave.
	KeepFor = 90 * 24 * time.Hour
)

// A Folder holds a file <session>.<root>.journal for each session. The root is
// the time of the session's first message. The hosts do not say that a session is
// a fork, but a fork has the root of its source.
//
// The empty Folder, as in a replay, keeps nothing.
type Folder string

// FolderIn returns the folder below Tare's state.
func FolderIn(state string) Folder {
	if state == "" {
		return ""
	}
	return Folder(filepath.Join(state, "prune"))
}

// Root spells the time of a history's first message as file names do.
func Root(created int64) string { return strconv.FormatInt(created, 36) }

// Find returns the paths of the files whose names start and end as given.
func (f Folder) Find(prefix, suffix string) []string {
	entries, _ := os.ReadDir(string(f)) // no folder, no files
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(string(f), name))
		}
	}
	return paths
}

// FindKept is Find for files with a twin, and also finds those of which only that is left.
func (f Folder) FindKept(prefix, suffix string) []string {
	paths := f.Find(prefix, "")
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(path, twinSuffix)
	}
	return slices.Compact(slices.DeleteFunc(paths, func(path string) bool { return !strings.HasSuffix(path, suffix) }))
}

// Open returns a session's journal, if it has one.
func (f Folder) Open(session string) (*File, bool) {
	if paths := f.FindKept(store.Key(session), extension); len(paths) > 0 {
		return &File{path: paths[0]}, true
	}
	return nil, false
}

// New returns a journal for a session that has none. Nothing is written yet.
func (f Folder) New(session, root string) *File {
	if f == "" {
		return &File{}
	}
	return &File{path: filepath.Join(string(f), store.Key(session)+"."+root+extension)}
}

// Relatives returns the journals with a root: those of a session and its forks.
func (f Folder) Relatives(root string) (files []*File) {
	for _, path := range f.FindKept("", "."+root+extension) {
		files = append(files, &File{path: path})
	}
	return files
}

// Remove deletes all that a session has stored.
func (f Folder) Remove(session string) {
	for _, path := range f.Find(store.Key(session), "") {
		_ = os.Remove(path) // the sweep gets another chance
	}
}

// Sweep removes the files of the sessions that have stored nothing for a long time.
func (f Folder) Sweep() {
	paths, active := f.Find("", ""), map[string]bool{}
	owner := func(path string) string { return strings.Split(filepath.Base(path), ".")[0] }
	for _, path := range paths {
		if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || time.Since(info.ModTime()) < KeepFor) {
			active[owner(path)] = true
		}
	}
	for _, path := range paths {
		if !active[owner(path)] {
			_ = os.Remove(path) // the next start tries again
		}
	}
}
