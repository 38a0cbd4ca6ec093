// Package standby writes down each session's edits in a form that the loader can
// apply by itself (js-loader/src/standby.js).
//
// A long session may be several times its model's window as the host stores it. If
// the binary is missing at the host's next start, only these files keep it going.
//
// A session's file has a line for each request that changed something, with the new
// state of every step that it changed. Later lines win. Whenever the binary is sent
// the whole history it writes the file anew, so a lost or damaged one mends itself.
package standby

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/patch"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

const (
	version   = 1
	toolsFile = "tools.json"
	// keepFor is as long as an unused session keeps its journal.
	keepFor = 90 * 24 * time.Hour
)

// A Step is how one message with calls is sent.
type Step struct {
	Folded bool   `json:"folded,omitempty"`
	Edits  []Edit `json:"edits,omitempty"`
	// Through is set on a step that carries an index, and names the last step that it
	// sums up. In a history without that one, the index would tell of work never done.
	Through string `json:"through,omitempty"`
}

// An Edit is a splice into the result of one call, in UTF-16 units.
type Edit struct {
	Call   int `json:"call"`
	At     int `json:"at"`
	Remove int `json:"remove"`
	// Insert is a string, or a patch of the removed text, so that no output is stored.
	Insert    any  `json:"insert"`
	DropMedia bool `json:"dropMedia,omitempty"`
	// Sum covers the text before and after, so an edit is made only where it fits.
	Sum string `json:"sum"`
}

// EditOf returns the stored form of an edit, which puts inserted in the place of removed.
func EditOf(edit handlers.Edit, output string, at, remove int, removed, inserted string) Edit {
	stored := Edit{Call: edit.Call, At: at, Remove: remove, Insert: inserted, DropMedia: edit.DropMedia, Sum: store.Key(output + edit.Text)}
	if !edit.Hidden && removed != "" {
		stored.Insert = patch.Between(removed, inserted)
	}
	return stored
}

// NameOf names a message with calls by what a fork keeps of it.
func NameOf(message *handlers.Message) string {
	return fmt.Sprintf("%d %s", message.Created, message.Calls[0].ID)
}

// A Folder holds a file <session>.<root>.edits for each session. The root is the time
// of the first message in its history, by which a fork finds its source.
type Folder string

// FolderIn returns the folder below Tare's state.
func FolderIn(place handlers.Place) Folder { return Folder(filepath.Join(place.State, "standby")) }

// Append adds the steps that a request has changed, by their names.
func (f Folder) Append(session string, root int64, steps map[string]Step) error {
	if len(steps) == 0 {
		return nil
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path(session, root), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(map[string]any{"version": version, "data": steps})
	return errors.Join(err, file.Close())
}

// Replace stores all the steps that are edited, in the place of what was there.
func (f Folder) Replace(session string, root int64, steps map[string]Step) error {
	var written string
	if len(steps) > 0 {
		written = f.path(session, root)
		if err := store.Save(written, version, steps); err != nil {
			return err
		}
	}
	f.remove(func(path string, _ os.DirEntry) bool { return isOf(session, path) && path != written })
	return nil
}

// Remove deletes what a session has stored.
func (f Folder) Remove(session string) {
	f.remove(func(path string, _ os.DirEntry) bool { return isOf(session, path) })
}

// Sweep deletes the files of sessions that have long been unused.
func (f Folder) Sweep() {
	f.remove(func(_ string, entry os.DirEntry) bool {
		info, err := entry.Info()
		return err == nil && entry.Name() != toolsFile && time.Since(info.ModTime()) > keepFor
	})
}

// KeepTools stores the tools that bring hidden text back. The host takes tools only
// as it starts, and without them a binary that came up later could hide nothing.
func (f Folder) KeepTools(tools []handlers.Tool) error {
	var restoring []handlers.Tool
	for _, tool := range tools {
		if tool.Restores {
			restoring = append(restoring, tool)
		}
	}
	wanted, err := json.Marshal(restoring)
	path := filepath.Join(string(f), toolsFile)
	if kept, _ := store.Load[json.RawMessage](path, version); err != nil || restoring == nil || bytes.Equal(kept, wanted) {
		return err
	}
	return store.Save(path, version, restoring)
}

func (f Folder) path(session string, root int64) string {
	return filepath.Join(string(f), fmt.Sprintf("%s.%d.edits", store.Key(session), root))
}

func isOf(session, path string) bool {
	return strings.HasPrefix(filepath.Base(path), store.Key(session))
}

func (f Folder) remove(unwanted func(path string, entry os.DirEntry) bool) {
	entries, _ := os.ReadDir(string(f)) // no folder, no files
	for _, entry := range entries {
		if path := filepath.Join(string(f), entry.Name()); unwanted(path, entry) {
			_ = os.Remove(path) // the sweep gets another chance
		}
	}
}
