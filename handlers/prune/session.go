package prune

import (
	"slices"
	"strconv"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/tokens"
)

// A session is what pruning knows of one conversation.
type session struct {
	options   *options
	directory string

	mu      sync.Mutex
	request handlers.Request
	decided decisions
	// unsaved is the part of decided that no file has yet. Its maps are nil if there is none.
	unsaved decisions
	// busy stays set if a panic interrupts the hook.
	busy      bool
	analysing bool
	view
}

// A view follows from a history and the decisions, taken in order. Building it
// anew after a restart therefore gives the same edits.
type view struct {
	messages []handlers.Message
	results  []*result
	// steps counts the assistant's messages, and size the tokens that are sent.
	steps, size int
	// gap is the part of size since the last result.
	gap      int
	thinking bool
	// lastKey and sinceKey make up the anchor.
	lastKey  string
	sinceKey int
	// passed holds the stored decisions that were met on the way.
	passed map[string]decision

	byKey, byID map[string]*result
	twins       map[string]int
	// byContent and bySignature hold the newest result of each, and byFile the reads.
	byContent, bySignature map[string]*result
	byFile                 map[string][]*result

	sinceNudge int
	// turns holds the steps after which the user spoke anew.
	turns []int
	// saved is how much smaller than stock the history is, spared the sum of that
	// over all requests, and rewritten the cached tokens that batches have cost.
	saved, spared, rewritten int
	// regrets are the steps at which the model fetched something hidden.
	regrets []int
}

// anchor names the point that the history has reached. A decision holds only in
// a history that passes through its anchor, so an undo lifts it and a fork keeps
// it. It leaves out the user's text, to which hosts add passing reminders.
func (v *view) anchor() string { return v.lastKey + "+" + strconv.Itoa(v.sinceKey) }

// follow takes in what a history adds to the last one. It fails if the history
// differs in any other way, or holds steps that were requested elsewhere.
func (s *session) follow(history handlers.History) bool {
	known := len(s.messages)
	if known == 0 || len(history.Messages) < known || history.Offers(pruneTool) != s.request.Offers(pruneTool) ||
		history.Kind != handlers.Main || s.request.Kind != handlers.Main {
		return false
	}
	// OpenCode 2 may report a step's time and usage late, which changes nothing here.
	from := min(history.Unchanged, known)
	if !slices.EqualFunc(s.messages[from:], history.Messages[from:known], sameResults) {
		return false
	}
	added := history.Messages[known:]
	if len(added) > 1 && slices.ContainsFunc(added[1:], isStep) {
		return false
	}
	s.request, s.messages = history.Request, history.Messages
	s.read(known)
	return true
}

func isStep(message handlers.Message) bool { return message.Role == handlers.Assistant }

func sameResults(a, b handlers.Message) bool {
	return a.ID == b.ID && slices.EqualFunc(a.Calls, b.Calls, func(a, b handlers.Call) bool {
		return a.ID == b.ID && a.Fixed == b.Fixed && a.Missed == b.Missed && a.Output == b.Output
	})
}

func (s *session) rebuild(history handlers.History) {
	s.request = history.Request
	s.view = view{
		messages: history.Messages, passed: map[string]decision{},
		byKey: map[string]*result{}, byID: map[string]*result{}, twins: map[string]int{},
		byContent: map[string]*result{}, bySignature: map[string]*result{}, byFile: map[string][]*result{},
	}
	s.read(0)
}

// read takes in the messages from the given index on.
func (s *session) read(from int) {
	for i := from; i < len(s.messages); i++ {
		message := s.messages[i]
		if isStep(message) {
			s.steps, s.spared = s.steps+1, s.spared+s.saved
		} else if i > 0 && isStep(s.messages[i-1]) && len(s.messages[i-1].Calls) == 0 {
			s.turns = append(s.turns, s.steps)
		}
		s.sinceKey++
		s.grow(tokens.Estimate(message.Text) + message.Thinking/4)
		s.thinking = s.thinking || message.Thinking > 0
		first := len(s.results)
		for j, call := range message.Calls {
			s.grow(tokens.Estimate(string(call.Input)))
			if !call.Fixed {
				s.enter(call, i, j)
			}
		}
		s.nudge(s.results[first:])
		if d, found := s.decided.At[s.anchor()]; found {
			s.apply(d)
			s.passed[s.anchor()] = d
		}
	}
}

func (v *view) grow(count int) { v.size, v.gap = v.size+count, v.gap+count }

// apply carries out a decision on the results that it still finds.
func (s *session) apply(d decision) {
	for _, key := range d.Named {
		if r := s.byKey[key]; r != nil && r.named == 0 {
			r.named = s.steps
		}
	}
	// With reused call ids, a decision from before a compaction can match a new result.
	for key, cause := range d.Hidden {
		if r := s.byKey[key]; r != nil && !r.protected && (r.newest() < s.steps || r.repeated) {
			s.conceal(r, cause)
		}
	}
	s.rewritten += d.Rewritten
}

// conceal puts stubs in place of a result and of the pointers to it.
func (s *session) conceal(r *result, cause string) {
	if r.hidden() {
		return
	}
	before := r.tokens
	r.edit.Hidden, r.edit.DropMedia = true, len(r.Media) > 0
	r.show(r.stub(cause), cause)
	s.size, s.saved = s.size-before+r.tokens, s.saved+before-r.tokens
	for _, pointer := range r.pointers {
		s.conceal(pointer, cause)
	}
}

// hide decides on a batch and carries it out.
func (s *session) hide(batch []candidate, rewritten int) {
	d := decision{Hidden: map[string]string{}, Rewritten: rewritten}
	for _, c := range batch {
		// Pointers are listed, so that they stay hidden if a compaction takes their target.
		for _, r := range append([]*result{c.result}, c.result.pointers...) {
			d.Hidden[r.key] = c.cause
		}
	}
	s.apply(d)
	s.record(decisions{At: map[string]decision{s.anchor(): d}})
}

func (s *session) record(made decisions) {
	s.decided.merge(made)
	s.unsaved.merge(made)
}

// hideAllDecided is for a part of the history that ends before its anchors.
func (s *session) hideAllDecided() {
	s.steps++ // more steps follow it, so its last results are not fresh ones
	for _, d := range s.decided.At {
		s.apply(decision{Hidden: d.Hidden})
	}
}

func (s *session) edits() []handlers.Edit {
	edits := make([]handlers.Edit, 0, len(s.results))
	for _, r := range s.results {
		if r.edited() {
			edits = append(edits, r.edit)
		}
	}
	return edits
}

// originals returns, by id, the results whose id the model may have seen.
func (s *session) originals() map[string]original {
	originals := map[string]original{}
	for id, r := range s.byID {
		if r.edited() || r.gain > 0 {
			originals[id] = r.original()
		}
	}
	return originals
}
