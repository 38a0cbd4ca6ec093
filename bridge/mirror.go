package bridge

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/route"
)

// A mirror is the copy of one session's history that lets the loader send only
// what is new, and the edits that the loader already has.
type mirror struct {
	mu       sync.Mutex
	revision int
	messages []handlers.Message
	edits    [][]*sentEdit // by message and call
	folded   []bool        // by message
	callIDs  route.CallIDs
	bytes    atomic.Int64
}

// A sentEdit comes with the last revision that was given it.
type sentEdit struct {
	handlers.Edit
	revision int
}

// advance replaces all but the first keep messages.
func (m *mirror) advance(keep int, added []handlers.Message) {
	m.bytes.Add(weigh(added) - weigh(m.messages[keep:]))
	if keep < len(m.messages) {
		// A feature may still be reading the old messages in the background.
		m.messages = slices.Clone(m.messages[:keep])
	}
	m.messages, m.edits = append(m.messages, added...), m.edits[:keep]
	for _, message := range added {
		m.edits = append(m.edits, make([]*sentEdit, len(message.Calls)))
	}
	m.folded = append(m.folded[:keep], make([]bool, len(added))...)
	m.callIDs.Follow(m.messages, keep)
	m.revision++
}

// adoptFolds makes the folds among edits the current ones. It returns how they differ
// from the last, and the index of each folded message.
func (m *mirror) adoptFolds(edits []handlers.Edit) (changed []foldEdit, all []int) {
	folded := make([]bool, len(m.messages))
	for i := range edits {
		if edits[i].Fold {
			folded[edits[i].Message], all = true, append(all, edits[i].Message)
		}
	}
	for i := range folded {
		if folded[i] != m.folded[i] {
			changed = append(changed, foldEdit{i, folded[i]})
		}
	}
	m.folded = folded
	return changed, all
}

// adoptEdits makes the edits of results the current ones. It returns how they differ
// from the last, for the loader and for the ledger.
func (m *mirror) adoptEdits(edits []handlers.Edit) ([]resultEdit, []ledger.Edit) {
	changed, observed := []resultEdit{}, []ledger.Edit{}
	change := func(edit handlers.Edit) {
		cut, removed := diff(m.messages[edit.Message].Calls[edit.Call].Output, edit.Text)
		changed = append(changed, resultEdit{edit.Message, edit.Call, cut, edit.DropMedia})
		observed = append(observed, ledger.Edit{Edit: edit, Removed: removed, Inserted: cut.Insert})
	}
	for _, edit := range edits {
		if edit.Fold {
			continue
		}
		if old := m.edits[edit.Message][edit.Call]; old != nil && old.Edit == edit {
			old.revision = m.revision
		} else {
			m.edits[edit.Message][edit.Call] = &sentEdit{edit, m.revision}
			change(edit)
		}
	}
	for message, calls := range m.edits {
		for call, old := range calls {
			if isLifted := old != nil && old.revision != m.revision; isLifted {
				calls[call] = nil
				change(handlers.Edit{Message: message, Call: call, Text: m.messages[message].Calls[call].Output})
			}
		}
	}
	return changed, observed
}

func weigh(messages []handlers.Message) int64 {
	size := 0
	for i := range messages {
		size += messages[i].Bytes()
	}
	return int64(size)
}
