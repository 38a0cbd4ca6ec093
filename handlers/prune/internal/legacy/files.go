// Package legacy opens what the first release, 200e591, stored, and turns it into a journal.
//
// That release stored only its batches, and worked out every entry edit again at
// each start. To send its sessions on with the same bytes, this package repeats
// that work once, by that release's rules and in its words. So nothing here may
// change, however today's pruning does.
package legacy

import (
	"errors"
	"maps"
	"path/filepath"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
)

// Decisions are in <session>.<part>.<root>.json, and the results that a compaction
// removed in <session>.<root>.results. The root is that of the history since the
// last compaction.
const (
	formatVersion = 1
	decisionsExt  = ".json"
	archiveExt    = ".results"
)

// Decisions are a session's batches.
type Decisions struct {
	// At holds them by anchor.
	At map[string]decision `json:"at"`
	// Unedited holds the keys of the results that went out while the binary was down.
	Unedited map[string]bool `json:"unedited"`
}

type decision struct {
	// Hidden holds the cause for each result's key.
	Hidden    map[string]string `json:"hidden"`
	Rewritten int               `json:"rewritten"`
	Named     []string          `json:"named"`
}

// HasOwn reports whether that release stored decisions for this very session.
func HasOwn(folder journal.Folder, session string) bool {
	return len(folder.FindKept(store.Key(session), decisionsExt)) > 0
}

// Load returns the decisions of a session, or for a fork those of the sessions
// with its root. The error names the files that could not be read.
func Load(folder journal.Folder, session, root string) (all Decisions, found bool, err error) {
	paths := folder.FindKept(store.Key(session), decisionsExt)
	if len(paths) == 0 {
		paths = folder.FindKept("", "."+root+decisionsExt)
	}
	all = Decisions{At: map[string]decision{}, Unedited: map[string]bool{}}
	for _, path := range paths {
		stored, failure := store.LoadKept[Decisions](path, formatVersion)
		err = errors.Join(err, failure)
		maps.Copy(all.Unedited, stored.Unedited)
		for anchor, added := range stored.At {
			known := all.At[anchor]
			hidden := map[string]string{}
			maps.Copy(hidden, added.Hidden)
			maps.Copy(hidden, known.Hidden)
			all.At[anchor] = decision{hidden, max(known.Rewritten, added.Rewritten), append(known.Named, added.Named...)}
		}
	}
	return all, len(paths) > 0, err
}

// An Original is a result as the tool returned it.
type Original struct {
	Text  string           `json:"text"`
	Media []handlers.Media `json:"media"`
}

// Archived returns a result that a compaction took from the session, or from the
// source of a fork with the given root.
func Archived(folder journal.Folder, session, root, id string) (Original, bool) {
	paths := folder.Find(store.Key(session), archiveExt)
	for _, path := range folder.Find("", "."+root+decisionsExt) {
		source, _, _ := strings.Cut(filepath.Base(path), ".")
		paths = append(paths, folder.Find(source, archiveExt)...)
	}
	for _, path := range paths {
		originals, _ := store.Load[map[string]Original](path, formatVersion) // a damaged one holds nothing
		if original, found := originals[id]; found {
			return original, true
		}
	}
	return Original{}, false
}
