package prune

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/batch"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// This file keeps track of what went out, so that Tare quotes nothing else.
//
// Another plugin may change a request, for example to mask a key. A mask that
// matches the whole key does not match a part of it, so whatever Tare cuts or
// rewords must come from the text that all plugins have left:
//
//	stored by the host ─▶ earlier plugins ─▶ seen by Tare ─▶ later plugins ─▶ sent
//
// Without later plugins, what Tare sees is what is sent. With them, the loader reads
// each message back. Either way the journal gets a checksum of the message as it was
// sent, and a copy if the host's own differs, since a compaction leaves only that.
// A message that is known in neither way is withheld.

// asSent returns a history as the model got it. It is the only source of quotations.
func (s *session) asSent(history *normal.History) *normal.History {
	return s.reworded(history, s.request.Neighbours == handlers.NoNeighbours)
}

// asSentWhole serves a caller that cuts nothing. It also holds the messages from
// before Tare kept track, since other plugins find in a whole text what they found before.
func (s *session) asSentWhole(history *normal.History) *normal.History {
	return s.reworded(history, true)
}

func (s *session) reworded(history *normal.History, trustUntracked bool) *normal.History {
	seesAllThatIsSent := history == s.view.History && s.inRequest == len(history.Messages) && !s.request.Neighbours.MayFollow()
	if seesAllThatIsSent || trustUntracked && len(s.journal.Sent) == 0 {
		return history
	}
	seen := map[string]*normal.Message{}
	for _, m := range s.view.Messages[:min(s.inRequest, len(s.view.Messages))] { // it may still be loading
		seen[m.Name] = m
	}
	return history.Reworded(func(m *normal.Message) (handlers.Message, bool) {
		return s.wentOut(m, seen[m.Name], trustUntracked)
	})
}

// wentOut returns a message as it was sent. Seen is the same message in the latest request, or nil.
func (s *session) wentOut(m, seen *normal.Message, trustUntracked bool) (handlers.Message, bool) {
	sameResults := func(a, b handlers.Call) bool { return a.Fixed == b.Fixed }
	isSeen := seen != nil && slices.EqualFunc(seen.Calls, m.Calls, sameResults)
	sent, tracked := s.journal.Sent[m.Name]
	switch {
	case isSeen && (!s.request.Neighbours.MayFollow() || sumOf(seen.Message) == sent.Sum):
		return seen.Message, true
	case !tracked:
		return m.Message, trustUntracked
	case sent.Copy != nil && len(sent.Copy.Calls) == len(m.Calls):
		return withWords(m.Message, sent.Copy), true
	default:
		return m.Message, sumOf(m.Message) == sent.Sum
	}
}

// doubts concern what Tare did before another plugin came, or before it kept track of them.
func (s *session) doubts() batch.Doubts {
	neighbours := s.request.Neighbours
	return batch.Doubts{
		Quoting: func(m *normal.Message) bool {
			return neighbours.MayFollow() || neighbours == handlers.NeighboursBefore && s.journal.Sent[m.Name].Copy != nil
		},
		Reshaping: func(m *normal.Message) bool {
			_, tracked := s.journal.Sent[m.Name]
			return neighbours == handlers.NeighboursAfter || neighbours.MayFollow() && !tracked
		},
	}
}

// withdraw reports whether this request's batch is one that takes back what is in doubt.
func (p *pruner) withdraw(ctx context.Context, s *session) bool {
	if s.request.Neighbours == handlers.NoNeighbours || s.mustKeepThinking() {
		return false
	}
	isUnchecked := func(r *normal.Result) bool {
		form := s.view.Form(r)
		return form.Stub != nil && !form.StubChecked || form.Gap != nil && !form.Gap.Checked
	}
	if !s.compared && slices.ContainsFunc(s.view.Results, isUnchecked) {
		p.keepCopies(ctx, s)
	}
	made := batch.Withdrawing(s.view, s.doubts(), sync.OnceValue(func() *normal.History { return s.asSent(s.view.History) }))
	if made != nil {
		s.make(made, "another plugin may change what Tare had quoted or shortened")
	}
	return made != nil
}

// noteSeen tracks a message of a request that no plugin changes after Tare.
func (s *session) noteSeen(m *normal.Message) {
	s.noteSent(m, m.Message, s.journal.Sent[m.Name].Copy != nil)
}

// noteSent drafts the record of how a message went out, unless that is on record.
func (s *session) noteSent(m *normal.Message, out handlers.Message, withCopy bool) {
	sent := journal.Sent{Sum: sumOf(out)}
	earlier, tracked := s.journal.Sent[m.Name]
	// What the host has cleared is still in its store, and can be recalled as it went out before.
	wasCleared := tracked && slices.ContainsFunc(out.Calls, isCleared)
	if wasCleared || sent.Sum == earlier.Sum && (earlier.Copy != nil || !withCopy) {
		return
	}
	if withCopy {
		sent.Copy = wordsOf(out)
	}
	s.unsaved[m.Name] = sent
}

// saveSent writes a record with no anchor, which holds in any history.
func (p *pruner) saveSent(s *session) {
	if len(s.unsaved) > 0 {
		p.record(s, journal.Record{Sent: s.unsaved})
		s.unsaved = map[string]journal.Sent{}
	}
}

// readBack takes in what later plugins have made of the latest request.
func (p *pruner) readBack(ctx context.Context, back handlers.ReadBack) {
	s := p.lockIfLoaded(back.Session)
	if s == nil {
		return
	}
	defer s.mu.Unlock()
	s.request.Neighbours = back.Neighbours
	seen := map[string]*normal.Message{}
	for _, m := range s.view.Messages[:s.inRequest] {
		seen[m.ID] = m
	}
	for _, out := range back.Messages {
		if m := seen[out.ID]; m != nil {
			if own, ok := s.withoutEdits(m, out); ok {
				s.noteSent(m, own, sumOf(own) != sumOf(m.Message))
			}
		}
	}
	for _, id := range back.Dropped {
		if m := seen[id]; m != nil {
			if _, wentOutBefore := s.journal.Sent[m.Name]; !wentOutBefore {
				s.unsaved[m.Name] = journal.Sent{}
			}
		}
	}
	p.saveSent(s)
	if s.request.Kind == handlers.Compaction {
		p.keepCopies(ctx, s)
	}
}

// withoutEdits takes what Tare appended off a message that was read back. It fails
// if Tare changed more, for then the other plugins were not shown the whole.
func (s *session) withoutEdits(m *normal.Message, out handlers.Message) (handlers.Message, bool) {
	own, rest := m.Message, out.Calls
	own.Text, own.Calls = out.Text, nil
	for _, r := range m.Results {
		appended, onlyAppends := strings.CutPrefix(s.view.Text(r), r.Output)
		if !onlyAppends {
			return own, false
		}
		call := r.Call
		call.Input, call.Output, call.Media = json.RawMessage("{}"), "", nil // unless it is still there
		if at := slices.IndexFunc(rest, func(other handlers.Call) bool { return other.ID == call.ID }); at >= 0 {
			call.Input, call.Output, call.Media = rest[at].Input, rest[at].Output, rest[at].Media
			rest = rest[at+1:]
		}
		if at := strings.LastIndex(call.Output, appended); at >= 0 {
			call.Output = call.Output[:at] + call.Output[at+len(appended):]
		}
		own.Calls = append(own.Calls, call)
	}
	return own, true
}

// keepCopies records the messages of the latest request that an earlier plugin has
// changed. Only the host's store shows which those are.
func (p *pruner) keepCopies(ctx context.Context, s *session) {
	if s.request.Neighbours == handlers.NoNeighbours {
		return
	}
	stored, err := p.transcript(ctx, s.request.Session)
	if err != nil {
		return // they will be withheld once they have left the history
	}
	s.compared = true
	sums := map[string]string{}
	for _, message := range stored.All {
		sums[message.ID] = sumOf(message)
	}
	for _, m := range s.view.Messages[:s.inRequest] {
		if out, known := s.wentOut(m, m, false); known && sums[m.ID] != "" && sums[m.ID] != sumOf(out) {
			s.noteSent(m, out, true)
		}
	}
	p.saveSent(s)
}

// sumOf is the same for two messages that tell the model the same.
func sumOf(message handlers.Message) string {
	parts := []string{message.Text}
	for _, call := range message.Calls {
		// The host's store spells the same arguments differently from its requests.
		var arguments any
		_ = json.Unmarshal(call.Input, &arguments) // none are nil
		spelled, _ := json.Marshal(arguments)      // they were JSON
		parts = append(parts, string(spelled), call.Output, strconv.Itoa(len(call.Media)))
	}
	return normal.Digest(parts...)
}

func wordsOf(message handlers.Message) *journal.Words {
	words := &journal.Words{Text: message.Text}
	for _, call := range message.Calls {
		words.Calls = append(words.Calls, journal.CallWords{Input: call.Input, Output: call.Output, Media: len(call.Media)})
	}
	return words
}

func withWords(message handlers.Message, words *journal.Words) handlers.Message {
	message.Text, message.Calls = words.Text, slices.Clone(message.Calls)
	for i, copied := range words.Calls {
		call := &message.Calls[i]
		if call.Input, call.Output = copied.Input, copied.Output; len(call.Media) != copied.Media {
			call.Media = nil
		}
	}
	return message
}
