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
	options *options
	place   handlers.Place

	mu        sync.Mutex
	request   handlers.Request
	decided   decisions
	unsaved   bool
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
	thinking    bool
	// lastKey and sinceKey make up the anchor.
	lastKey  string
	sinceKey int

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
		messages: history.Messages,
		byKey:    map[string]*result{}, byID: map[string]*result{}, twins: map[string]int{},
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
		s.size += tokens.Estimate(message.Text) + message.Thinking/4
		s.thinking = s.thinking || message.Thinking > 0
		first := len(s.results)
		for j, call := range message.Calls {
			s.size += tokens.Estimate(string(call.Input))
			if !call.Fixed {
				s.enter(call, i, j)
			}
		}
		s.nudge(s.results[first:])
		s.apply(s.decided.At[s.anchor()])
	}
}

// apply carries out a decision on the results that it still finds.
func (s *session) apply(d decision) {
	for _, key := range d.Named {
		if r := s.byKey[key]; r != nil && r.named == 0 {
			r.named = s.steps
		}
	}
	if len(d.Hidden) == 0 {
		return
	}
	saved := 0
	for _, r := range s.results {
		r.offset -= saved
		if cause, listed := d.Hidden[r.key]; listed && !r.hidden() && !r.protected {
			saved += r.tokens
			r.edit.Hidden, r.edit.DropMedia = true, len(r.Media) > 0
			r.show(r.stub(cause), cause)
			saved -= r.tokens
			// Normally they are listed too, but a change of options can make new ones.
			for _, pointer := range r.pointers {
				d.Hidden[pointer.key] = cause
			}
		}
	}
	s.size, s.saved, s.rewritten = s.size-saved, s.saved+saved, s.rewritten+d.Rewritten
}

// hide decides on a batch and carries it out.
func (s *session) hide(batch []candidate, rewritten int) {
	hidden := map[string]string{}
	for _, c := range batch {
		hidden[c.result.key] = c.cause
	}
	d := decision{Hidden: hidden, Rewritten: rewritten}
	s.apply(d)
	s.record(s.anchor(), d)
}

func (s *session) record(anchor string, d decision) {
	s.decided.merge(decisions{At: map[string]decision{anchor: d}})
	s.unsaved = true
}

// adopt adds stored decisions to those in memory, which a failed write may lack.
func (s *session) adopt(stored decisions, inherited bool) {
	s.decided.merge(stored)
	s.unsaved = s.unsaved || inherited
}

// hideAllDecided is for a part of the history that ends before its anchors.
func (s *session) hideAllDecided() {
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
