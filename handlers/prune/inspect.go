package prune

import (
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/prune/internal/batch"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/recall"
)

// An Inspector lets a command see one session as its model did. It renders the
// journal with the code that made the requests, and writes only in [Inspector.Give].
type Inspector struct {
	// Damage names the journal if some of it could not be read.
	Damage error

	setup   normal.Setup
	file    *journal.File
	records []journal.Record
	shown   *session
	// history is the session's as it stands, and showsHistory says that shown has no other.
	history      []handlers.Message
	showsHistory bool
	gauge        gauge
}

// A Sight is what the model sees of one history. It holds until the Inspector
// shows another. Its sizes are estimates of what the provider counts.
type Sight struct {
	// Size is that of the history as sent, and Stock as the host has it.
	Size, Stock int
	// Why is the reason for the batch of the request with this history, if it had one.
	Why string

	in *Inspector
}

// An Item is a result or a run of steps that is out of the model's view, or pinned in it.
type Item struct {
	ID string `json:"id"`
	// Title names a result's call, or counts the calls of steps. It is the session's own text.
	Title string `json:"title"`
	// Cause is why it is out of view, and empty if it is not.
	Cause  string `json:"cause,omitempty"`
	Tokens int    `json:"tokens"`
	// Steps is zero for a result.
	Steps  int  `json:"steps,omitempty"`
	Pinned bool `json:"pinned,omitempty"`
}

// Inspect opens the journal of a session, given the feature's options and the
// session's next request. A session without one shows as the host has it. servedSince is
// when Tare made its first request, in Unix milliseconds, or zero if that is not known.
func Inspect(place handlers.Place, options *Options, next handlers.Request, history []handlers.Message, servedSince int64) *Inspector {
	p := newPruner(handlers.Env{Place: place}, options)
	in := &Inspector{setup: p.setupFor(next), shown: &session{options: p.options, request: next}, history: history, showsHistory: true}
	if in.file, _ = p.folder.Open(next.Session); in.file != nil {
		in.records, in.Damage = in.file.Read()
	}
	in.shown.journal = journal.Of(in.records...)
	var counts, beforeTare []count
	summary := compactedAt(history)
	in.show(nil, 0)
	for i, message := range history {
		switch reported := message.Usage.Prompt(); {
		case reported == 0, summary != nil && message.Created <= summary.Created: // which was counted in a longer history
		case message.Created < servedSince: // with another head, and without the edits
			beforeTare = append(beforeTare, count{message.Model, in.shown.view.Stock, reported})
		default:
			counts = append(counts, count{message.Model, in.shown.view.Size, reported})
		}
		in.show(history[:i+1], i)
	}
	in.gauge = gaugeOf(counts, gaugeOf(beforeTare, 1).scale)
	return in
}

// IsPaused is [Inspector.Paused] for a caller that needs nothing else.
func IsPaused(place handlers.Place, session string) bool {
	return Inspect(place, defaults(), handlers.Request{Session: session}, nil, 0).Paused()
}

// Enabled reports whether the options let the feature run. If not, no journal applies.
func (in *Inspector) Enabled() bool { return in.shown.options.Enabled }

// Served reports whether pruning has made any request of the session.
func (in *Inspector) Served() bool { return !in.shown.journal.Empty() }

// Paused reports whether the user has stopped pruning in the session.
func (in *Inspector) Paused() bool { return in.shown.journal.Paused }

// Now returns the sight of the session as it stands.
func (in *Inspector) Now() Sight {
	if !in.showsHistory {
		in.show(in.history, 0)
		in.showsHistory = true
	}
	return in.sight()
}

// See returns the sight of an earlier request's history. Its first messages may be
// unchanged since the last call, which makes a walk through all requests quick.
func (in *Inspector) See(history []handlers.Message, unchanged int) Sight {
	in.show(history, unchanged)
	in.showsHistory = false
	return in.sight()
}

func (in *Inspector) show(history []handlers.Message, unchanged int) {
	s := in.shown
	if s.view == nil || unchanged < len(s.view.Messages) {
		s.replay(in.setup, nil, 0, 0)
	}
	for _, message := range history[len(s.view.Messages):] {
		s.add(message, false)
	}
	s.messages = history
}

func (in *Inspector) sight() Sight {
	s := in.shown
	sight := Sight{Size: in.gauge.tokens(s.view.Size), Stock: in.gauge.tokens(s.view.Stock), in: in}
	if len(s.messages) == 0 {
		return sight
	}
	for _, made := range s.batchesAt(s.view.Last()) {
		if made.Changes() {
			sight.Why = made.Why
		}
	}
	return sight
}

// Edits returns those that turn the history into what the model got.
func (s Sight) Edits() []handlers.Edit {
	view := s.in.shown.view
	return view.Edits(len(view.Messages))
}

// Shortened returns, by cause, the tokens that were taken off the results in view as they entered.
func (s Sight) Shortened() map[string]int {
	view, shortened := s.in.shown.view, map[string]int{}
	for _, r := range view.Results {
		if form := view.Form(r); view.Shows(r) && form.Saved > 0 {
			shortened[form.Cause] += s.in.gauge.tokens(form.Saved)
		}
	}
	return shortened
}

// Items lists what is out of view in the order of the history, and then what is pinned in it.
func (s Sight) Items() []Item {
	view, items := s.in.shown.view, []Item{}
	for _, r := range view.Results {
		form := view.Form(r)
		if form.Stub != nil && view.GapOf(r.Message) == nil {
			items = append(items, s.itemOf(r.ID, r))
		}
		if gap := form.Gap; gap != nil {
			var folded []*normal.Result
			for _, m := range gap.Messages {
				folded = append(folded, m.Results...)
			}
			items = append(items, s.itemOf(normal.StepsID(gap.Messages), folded...))
		}
	}
	for _, id := range s.in.shown.journal.Pinned() {
		listed := slices.ContainsFunc(items, func(item Item) bool { return item.ID == id })
		if item, found := s.Item(id); found && !listed {
			items = append(items, item)
		}
	}
	return items
}

// Item finds any result or run of steps by its id, hidden or not.
func (s Sight) Item(id string) (Item, bool) {
	results := batch.Named(s.in.shown.view, id)
	if len(results) == 0 {
		return Item{}, false
	}
	return s.itemOf(id, results...), true
}

// Open returns what an item of this sight holds, and what the model sees in its place.
func (s Sight) Open(item Item) (content, standIn string) {
	view := s.in.shown.view
	first := batch.Named(view, item.ID)[0]
	if gap := view.GapOf(first.Message); gap != nil {
		standIn = gap.Index
	} else if item.Cause != "" {
		standIn = view.Form(first).Stub.Text
	}
	document, _ := recall.Open(view.History, item.ID)
	return document.Text, standIn
}

func (s Sight) itemOf(id string, results ...*normal.Result) Item {
	view, first := s.in.shown.view, results[0]
	item := Item{ID: id, Pinned: slices.Contains(s.in.shown.journal.Pinned(), id)}
	if view.GapOf(first.Message) != nil {
		item.Cause = journal.CauseFolded
	}
	if view.ByID[id] != nil {
		item.Title, item.Tokens = titleOf(first, view.Directory), s.in.gauge.tokens(first.Tokens)
		if stub := view.Form(first).Stub; stub != nil {
			item.Cause = stub.Cause
		}
		return item
	}
	size := 0
	for _, r := range results {
		if size += r.Tokens; r.Place == 0 {
			item.Steps, size = item.Steps+1, size+r.Message.Tokens
		}
	}
	item.Title, item.Tokens = report.Some(item.Steps, "step")+": "+callsOf(results), s.in.gauge.tokens(size)
	return item
}

// callsOf counts calls by their tool: "read ×3, bash".
func callsOf(results []*normal.Result) string {
	var names []string
	counts := map[string]int{}
	for _, r := range results {
		if counts[r.Name]++; counts[r.Name] == 1 {
			names = append(names, r.Name)
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%s ×%d", name, counts[name])
		}
	}
	return strings.Join(names, ", ")
}

// Activity counts the batches that a session's journal below a state folder
// records, and the folds that they made. A batch that was refused does not count.
func Activity(state, session string) (batches, folds int) {
	file, found := journal.FolderIn(state).Open(session)
	if !found {
		return 0, 0
	}
	records, _ := file.Read() // damage costs only the lines that it touches
	made := map[string]*journal.Batch{}
	for _, record := range records {
		if record.Lifts || record.RefusedBy != "" {
			delete(made, record.At)
		} else if batch := record.Batch; batch != nil && len(batch.Hidden)+len(batch.Folds) > 0 {
			made[record.At] = batch
		}
	}
	for _, batch := range made {
		folds += len(batch.Folds)
	}
	return len(made), folds
}
