package bridge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/patch"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// This file writes down each session's edits in a form that the loader can apply by
// itself (js-loader/src/standby.js).
//
// A long session may be several times its model's window as the host stores it. If
// the binary is missing at the host's next start, only these files keep it going.
//
// A session's file has a line for each request that changed something, with the new
// state of every step that it changed. Later lines win. Whenever the binary is sent
// the whole history it writes the file anew, so a lost or damaged one mends itself.

const (
	standbyVersion = 1
	standbyTools   = "tools.json"
)

// A standbyStep is how one message with calls is sent.
type standbyStep struct {
	Folded bool          `json:"folded,omitempty"`
	Edits  []standbyEdit `json:"edits,omitempty"`
	// Through is set on a step that carries an index, and names the last step that it
	// sums up. In a history without that one, the index would tell of work never done.
	Through string `json:"through,omitempty"`
}

// A standbyEdit is a splice into the result of one call, in UTF-16 units.
type standbyEdit struct {
	Call   int `json:"call"`
	At     int `json:"at"`
	Remove int `json:"remove"`
	// Insert is a string, or a patch of the removed text, so that no output is stored.
	Insert    any  `json:"insert"`
	DropMedia bool `json:"dropMedia,omitempty"`
	// Sum covers the text before and after, so an edit is made only where it fits.
	Sum string `json:"sum"`
}

// writeStandby has the steps that an answer changes written down, off the request
// path. If isWhole, they are all that the session has edited.
func (p *plugin) writeStandby(session string, m *mirror, answer historyResult, isWhole bool) {
	if len(m.messages) == 0 {
		return
	}
	changed := map[int]sentStep{}
	for _, edit := range answer.Edits {
		changed[edit.Message] = m.sent(edit.Message)
	}
	for _, fold := range answer.Folds {
		changed[fold.Message] = m.sent(fold.Message)
	}
	root := m.messages[0].Created
	p.inStandby(func(folder standbyFolder) error {
		steps := map[string]standbyStep{}
		for _, step := range changed {
			steps[stepName(&step.message)] = step.stored()
		}
		if isWhole {
			return folder.replace(session, root, steps)
		}
		return folder.add(session, root, steps)
	})
}

// inStandby runs work on the standby files in order. A failure is only logged: the
// ledger writes to the same disk, and tells the user.
func (p *plugin) inStandby(work func(standbyFolder) error) {
	folder := standbyFolder(filepath.Join(p.env.State, "standby"))
	p.standby.Add(func() {
		if err := survive(p.log, func() error { return work(folder) }); err != nil {
			p.log.Error().Err(err).Msg("could not write the standby files")
		}
	})
}

// stepName names a message with calls by what a fork keeps of it.
func stepName(message *handlers.Message) string {
	return fmt.Sprintf("%d %s", message.Created, message.Calls[0].ID)
}

// A sentStep is a copy of what a mirror holds of one message.
type sentStep struct {
	message handlers.Message
	folded  bool
	edits   []*sentEdit
	through string
}

func (m *mirror) sent(at int) sentStep {
	step := sentStep{message: m.messages[at], folded: m.folded[at]}
	if step.folded {
		return step
	}
	step.edits = slices.Clone(m.edits[at])
	last := at
	for last+1 < len(m.folded) && m.folded[last+1] {
		last++
	}
	if last > at {
		step.through = stepName(&m.messages[last])
	}
	return step
}

func (s sentStep) stored() standbyStep {
	step := standbyStep{Folded: s.folded, Through: s.through}
	for _, edit := range s.edits {
		if edit == nil {
			continue
		}
		output := s.message.Calls[edit.Call].Output
		cut, removed := diff(output, edit.Text)
		stored := standbyEdit{Call: edit.Call, At: cut.At, Remove: cut.Remove, Insert: cut.Insert, DropMedia: edit.DropMedia, Sum: store.Key(output + edit.Text)}
		if !edit.Hidden && removed != "" {
			stored.Insert = patch.Between(removed, cut.Insert)
		}
		step.Edits = append(step.Edits, stored)
	}
	return step
}

// A standbyFolder holds a file <session>.<root>.edits for each session. The root is the
// time of the first message in its history, by which a fork finds its source.
type standbyFolder string

func (f standbyFolder) path(session string, root int64) string {
	return filepath.Join(string(f), fmt.Sprintf("%s.%d.edits", store.Key(session), root))
}

// add appends the steps that a request has changed, by their names.
func (f standbyFolder) add(session string, root int64, steps map[string]standbyStep) error {
	if len(steps) == 0 {
		return nil
	}
	file, err := store.OpenToAppend(f.path(session, root))
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(map[string]any{"version": standbyVersion, "data": steps})
	return errors.Join(err, file.Close())
}

// replace stores all the steps that are edited, in the place of what was there.
func (f standbyFolder) replace(session string, root int64, steps map[string]standbyStep) error {
	var written string
	if len(steps) > 0 {
		written = f.path(session, root)
		if err := store.Save(written, standbyVersion, steps); err != nil {
			return err
		}
	}
	entries, _ := os.ReadDir(string(f)) // no folder, no files
	for _, entry := range entries {
		if path := filepath.Join(string(f), entry.Name()); strings.HasPrefix(entry.Name(), store.Key(session)) && path != written {
			_ = os.Remove(path) // the sweep gets another chance
		}
	}
	return nil
}

func (f standbyFolder) forget(session string) error { return f.replace(session, 0, nil) }

// keepTools stores the tools that bring hidden text back. The host takes tools only
// as it starts, and without them a binary that came up later could hide nothing.
func (f standbyFolder) keepTools(tools []handlers.Tool) error {
	restoring := slices.DeleteFunc(slices.Clone(tools), func(tool handlers.Tool) bool { return !tool.Restores })
	wanted, err := json.Marshal(restoring)
	path := filepath.Join(string(f), standbyTools)
	if kept, _ := store.Load[json.RawMessage](path, standbyVersion); err != nil || len(restoring) == 0 || bytes.Equal(kept, wanted) {
		return err
	}
	return store.Save(path, standbyVersion, restoring)
}
