package prune

import (
	"slices"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/choose"
	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

const (
	// minReminderTokens is how much must be open to pruning before a reminder pays.
	minReminderTokens = 6000
	// minRemindingTokens is the size of a result that may carry one. A small result
	// would drown in it, and is often the check that comes just before the answer.
	minRemindingTokens = 500
)

// A session is what pruning knows of one conversation. All of it follows from the
// history and the journal, so forgetting it costs only the time to load it again.
type session struct {
	options *Options

	mu sync.Mutex
	// request, cache and messages are those of the latest request.
	request  handlers.Request
	cache    handlers.Cache
	messages []handlers.Message
	// transcript asks the host for the whole session, during that request.
	transcript func() (handlers.Transcript, error)
	// inRequest counts the leading messages that came in a request. The others are
	// from the host's store, where no plugin has had its turn with them.
	inRequest int
	// frozen says that the agent cannot recall, so that nothing more is cut.
	frozen bool
	// needsLoading says that the next request cannot build on the view.
	needsLoading bool

	file    *journal.File
	journal *journal.Journal
	// draft is the record of the request that is being made.
	draft journal.Record
	// compared says that a request has been compared with the host's store since the start.
	compared bool
	// unsaved holds how messages went out, until that is in the journal.
	unsaved map[string]journal.Sent

	// view is nil until the session is loaded.
	view                 *render.View
	uses                 *choose.Uses
	pinned               map[*normal.Result]bool
	resultsSinceReminder int

	analysing bool
	// examined holds the keys of the results that an analysis has seen.
	examined map[string]bool
}

// isContinuedBy reports whether a history only adds to the last one, and holds no
// step that was requested elsewhere.
func (s *session) isContinuedBy(history handlers.History) bool {
	known := len(s.messages)
	bothMain := history.Kind == handlers.Main && s.request.Kind == handlers.Main
	if s.view == nil || !bothMain || len(history.Messages) < known {
		return false
	}
	if history.NameOf(recallTool) != s.view.RecallTool || history.Neighbours != s.request.Neighbours {
		return false
	}
	// OpenCode 2 may report a step's time and usage late, which changes nothing here.
	from := min(history.Unchanged, known)
	if !slices.EqualFunc(s.messages[from:], history.Messages[from:known], sameResults) {
		return false
	}
	// The last request was answered by one message. A second answers one that was missed.
	added := history.Messages[known:]
	return len(added) < 2 || !slices.ContainsFunc(added[1:], isAssistant)
}

func isAssistant(message handlers.Message) bool { return message.Role == handlers.Assistant }

func sameResults(a, b handlers.Message) bool {
	return a.ID == b.ID && slices.EqualFunc(a.Calls, b.Calls, func(a, b handlers.Call) bool {
		return a.ID == b.ID && a.Fixed == b.Fixed && a.Missed == b.Missed && a.Output == b.Output
	})
}

// replay starts the view anew from messages and what the journal says of them.
// The results of the messages from firstNew up to end enter now, unless it has them.
func (s *session) replay(setup normal.Setup, messages []handlers.Message, firstNew, end int) {
	s.view, s.resultsSinceReminder, s.draft = render.New(normal.New(setup)), 0, journal.Record{}
	s.uses, s.inRequest, s.unsaved = choose.NewUses(s.view), end, map[string]journal.Sent{}
	s.journal.Rewind(compactionTime(messages))
	for i, message := range messages {
		s.add(message, firstNew <= i && i < end)
	}
	s.messages, s.pinned = messages, s.pinnedResults()
}

// takeIn adds the messages that the view lacks.
func (s *session) takeIn(messages []handlers.Message) {
	if known := len(s.view.Messages); known <= len(messages) {
		s.inRequest = len(messages)
		for _, message := range messages[known:] {
			s.add(message, true)
		}
		s.messages, s.pinned = messages, s.pinnedResults()
	}
}

// add is the one way in which a message joins the view, live or on loading: its
// results take their entries, and then the batches made at this point apply.
func (s *session) add(message handlers.Message, isNew bool) {
	m := s.view.Add(message)
	s.view.Enter(m, func(r *normal.Result) journal.Entry {
		entry := s.entryOf(r, isNew)
		if s.resultsSinceReminder++; entry.Reminds || r.Kind == normal.Pruning {
			s.resultsSinceReminder = 0
		}
		return entry
	})
	s.uses.Note(m)
	if m.Index < s.inRequest && s.request.Neighbours == handlers.NeighboursBefore {
		s.noteSeen(m)
	}
	anchors := m.Anchors()
	if !isAssistant(message) {
		anchors = []string{m.Former.Anchor} // it shares the other with a message that has had its turn
	}
	for _, anchor := range anchors {
		s.uses.Name(s.journal.Named[anchor])
	}
	for _, batch := range s.journal.Batches(anchors...) {
		s.view.Apply(batch)
		s.journal.Pass(batch)
	}
}

// batchesAt returns the batches of the request that ended with a message.
func (s *session) batchesAt(m *normal.Message) []*journal.Batch {
	return s.journal.Batches(m.Anchors()...)
}

// entryOf returns how a result was first sent. An old one that is not on record
// went out as the host has it, which the zero Entry says.
func (s *session) entryOf(r *normal.Result, isNew bool) journal.Entry {
	entry, recorded := s.journal.Entries[r.Key]
	if !recorded {
		if entry, recorded = s.journal.Entries[r.Former.Key]; recorded {
			r.ID = r.Former.ID // the one that the model has seen
		}
	}
	// The cache is lost from a changed text on, so shaping it anew costs nothing.
	changed := r.Message.Index < s.inRequest && !r.Fixed && s.view.HasChanged(r, entry)
	// A binary can die, or be given up on, between its record and its answer.
	neverSent := r.Missed && (len(entry.Patch) > 0 || entry.DropMedia)
	firstSight := isNew && !recorded && !r.Fixed
	if neverSent || firstSight || changed {
		return s.enter(r)
	}
	return entry
}

// enter decides how a new result is sent, and drafts the record of that.
func (s *session) enter(r *normal.Result) (entry journal.Entry) {
	if !r.Missed && !s.frozen && !s.journal.Paused {
		entry = enter.Shape(r, s.view, enter.Options{
			EveryTenth: s.options.LineNumbers.everyTenth(), KeepNewest: s.options.immediate(), Remind: s.reminderIsDue(r),
			OnlyAppend: s.request.Neighbours.MayFollow(), LostPins: s.lostPins(r),
		})
	}
	entry = s.view.Stamp(r, entry)
	entry.Foreign = r.Foreign
	if s.draft.Entries == nil {
		s.draft.Entries = map[string]journal.Entry{}
	}
	s.draft.Entries[r.Key] = entry
	return entry
}

// reminderIsDue says whether to fix the reminder to prune into a new result. A
// message of its own would move with every request and break the cache.
func (s *session) reminderIsDue(r *normal.Result) bool {
	every := int(s.options.NudgeFreq)
	if every == 0 || s.resultsSinceReminder+1 < every || r.Tokens < minRemindingTokens || !s.request.Offers(s.view.PruneTool) || s.routeCannotBatch() {
		return false
	}
	prunableTokens := 0
	for _, earlier := range s.view.Results[:r.Message.Results[0].Index] {
		prunableTokens += s.uses.Gain(earlier)
	}
	return prunableTokens >= minReminderTokens
}
