package prune

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/store"
)

const (
	formatVersion = 1
	decisionsExt  = ".json"
	archiveExt    = ".results"
	// decisionsPerFile keeps a write small where every request brings a batch.
	decisionsPerFile = 32
	// keepFor is long past any cache's life, and bounds what abandoned sessions leave.
	keepFor = 90 * 24 * time.Hour
)

// decisions are what shapes a request and cannot be read from its history.
type decisions struct {
	// At holds them by anchor.
	At map[string]decision `json:"at"`
	// Unedited holds the keys of the results that went out while the binary was down.
	Unedited map[string]bool `json:"unedited,omitempty"`
}

type decision struct {
	// Hidden holds the cause for each result's key.
	Hidden map[string]string `json:"hidden,omitempty"`
	// Rewritten is how many cached tokens the provider had to process again.
	Rewritten int `json:"rewritten,omitempty"`
	// Named holds the keys that an analysis chose.
	Named []string `json:"named,omitempty"`
}

func (d *decisions) merge(other decisions) {
	if d.At == nil {
		d.At = map[string]decision{}
	}
	if d.Unedited == nil {
		d.Unedited = map[string]bool{}
	}
	maps.Copy(d.Unedited, other.Unedited)
	for anchor, added := range other.At {
		merged := decision{Hidden: map[string]string{}, Rewritten: max(d.At[anchor].Rewritten, added.Rewritten), Named: slices.Concat(d.At[anchor].Named, added.Named)}
		maps.Copy(merged.Hidden, added.Hidden)
		maps.Copy(merged.Hidden, d.At[anchor].Hidden)
		slices.Sort(merged.Named)
		merged.Named = slices.Compact(merged.Named)
		d.At[anchor] = merged
	}
}

// An original is a result as the tool returned it.
type original struct {
	Text  string           `json:"text"`
	Media []handlers.Media `json:"media,omitempty"`
}

// files keeps decisions as <session>.<part>.<root>.json, and the results that a
// compaction takes out of the history as <session>.<root>.results. With no
// folder, as in a replay, it keeps nothing.
type files struct{ folder string }

func filesIn(state string) files {
	if state == "" {
		return files{}
	}
	return files{filepath.Join(state, "prune")}
}

// rootOf names a history by how it begins. The hosts do not say that a session
// is a fork, but a fork has the root of its source. A compaction makes a new root.
func rootOf(messages []handlers.Message) string {
	return strconv.FormatInt(messages[0].Created, 36)
}

func (f files) path(session, rest string) string {
	return filepath.Join(f.folder, store.Key(session)+"."+rest)
}

// find returns the paths of the files whose names start and end as given.
func (f files) find(prefix, suffix string) []string {
	entries, _ := os.ReadDir(f.folder) // no folder, no files
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(f.folder, name))
		}
	}
	return paths
}

// load returns a session's decisions, and whether it has a file for this root.
// A session that has steps but no file is a fork. It inherits the decisions and
// the archives of the sessions with its root.
func (f files) load(session string, messages []handlers.Message) (all decisions, hasFile, inherited bool) {
	root := rootOf(messages)
	paths := f.find(store.Key(session), decisionsExt)
	hasFile = slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix(path, "."+root+decisionsExt) })
	if inherited = len(paths) == 0 && len(messages) > 1 && messages[0].Created > 0; inherited {
		paths = f.find("", "."+root+decisionsExt)
		for _, path := range paths {
			f.shareArchives(filepath.Base(path), session)
		}
	}
	for _, path := range paths {
		// Without a damaged file's decisions, the planner only makes new ones.
		if stored, err := store.LoadKept[decisions](path, formatVersion); err == nil {
			all.merge(stored)
		}
	}
	return all, hasFile, inherited
}

// shareArchives links them, so that they outlive the deletion of their session.
func (f files) shareArchives(sourceFile, session string) {
	source, _, _ := strings.Cut(sourceFile, ".")
	for _, path := range f.find(source, archiveExt) {
		name := store.Key(session) + strings.TrimPrefix(filepath.Base(path), source)
		_ = os.Link(path, filepath.Join(f.folder, name)) // recall says so if a result is missing
	}
}

func (f files) save(session string, part int, root string, added decisions) error {
	if f.folder == "" {
		return nil
	}
	return store.UpdateKept(f.path(session, strconv.Itoa(part)+"."+root+decisionsExt), formatVersion, func(stored *decisions) { stored.merge(added) })
}

func (f files) archive(session, root string, originals map[string]original) error {
	if f.folder == "" || len(originals) == 0 {
		return nil
	}
	return store.Update(f.path(session, root+archiveExt), formatVersion, func(stored *map[string]original) {
		maps.Copy(originals, *stored)
		*stored = originals
	})
}

func (f files) archived(session, id string) (original, bool) {
	for _, path := range slices.Backward(f.find(store.Key(session), archiveExt)) {
		originals, _ := store.Load[map[string]original](path, formatVersion) // a damaged one holds nothing
		if found, ok := originals[id]; ok {
			return found, true
		}
	}
	return original{}, false
}

func (f files) remove(session string) {
	for _, path := range f.find(store.Key(session), "") {
		_ = os.Remove(path) // the sweep gets another chance
	}
}

// sweep removes the files of the sessions that have stored nothing for a long time.
func (f files) sweep() {
	paths, active := f.find("", ""), map[string]bool{}
	owner := func(path string) string { return strings.Split(filepath.Base(path), ".")[0] }
	for _, path := range paths {
		if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || time.Since(info.ModTime()) < keepFor) {
			active[owner(path)] = true
		}
	}
	for _, path := range paths {
		if !active[owner(path)] {
			_ = os.Remove(path) // the next start tries again
		}
	}
}
