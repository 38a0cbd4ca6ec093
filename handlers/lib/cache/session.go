package cache

import (
	"slices"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers"
)

// A Session follows one conversation, to tell each request what it will find in
// the cache. Call Expect before the history is edited, and Sent after.
//
// Only a request that repeats the one before it and appends to it tests the
// provider. So each request gets an era, which changes whenever something that
// was sent before is sent differently: by a batch, a compaction, an undo, a new
// system prompt or another plugin. A miss counts only between steps of one era:
//
//	request   1   2   3, a batch   4
//	era       1   1   2            2
//
// A miss at 2 or 4 is the provider's. One at 3 is ours, and teaches nothing.
type Session struct {
	learned *Learned

	mu  sync.Mutex
	era int
	// requests are the latest few. A step's usage may arrive a request late.
	requests []request
	// sizes holds the bytes of each message in the last request, before any edit.
	// The first trusted of them are known to be the same in the current history.
	sizes   []int
	trusted int
	// editSum is a checksum of the last request's edits.
	editSum uint64
	// last is the latest step that was learned from.
	last step
	// smallest is the smallest prompt seen, which the head cannot exceed.
	smallest int
}

// A request is told by its last message, which its answer will follow.
type request struct {
	lastID string
	era    int
}

const maxRequestsAwaited = 4

// Follow starts to follow a session.
func (l *Learned) Follow() *Session { return &Session{learned: l, era: 1} }

// Expect learns from the steps that are new in a history, and returns the cache
// that its request will find. Its time does not grow with the history.
func (s *Session) Expect(terms Terms, history handlers.History) handlers.Cache {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trusted = min(s.trusted, history.Unchanged)
	s.learnFrom(terms, history.Messages)

	price := terms.PriceAt(s.last.usage.Prompt())
	cache := withPrices(terms.documented, price)
	s.learned.read(terms.key(), func(e *evidence) { cache = e.correct(cache, price) })
	cache.Lifetime += terms.keptWarm
	idle, held := sinceLastStep(terms.Model.ModelRef, history.Messages)
	cache.Idle, cache.Warm = idle, held && idle <= cache.Lifetime && !cache.Absent()
	return cache
}

// Sent records a request with all of its edits.
func (s *Session) Sent(history handlers.History, edits []handlers.Edit) {
	if history.Kind != handlers.Main || len(history.Messages) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	older, all := checksums(edits, len(s.sizes))
	if sameMessages := s.resize(history.Messages); !sameMessages || older != s.editSum {
		s.era++
	}
	s.editSum = all
	now := request{history.Messages[len(history.Messages)-1].ID, s.era}
	s.requests = append(s.requests[max(len(s.requests)+1-maxRequestsAwaited, 0):], now)
}

// HeadChanged says that the system prompt or the tools have changed. The hosts
// show that before or after the history, so the last request and the next each start an era.
func (s *Session) HeadChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.requests) > 0 {
		s.era++
		s.requests[len(s.requests)-1].era = s.era
	}
	s.era++
}

// resize takes the sizes of a new history, and reports whether it starts with the last one.
func (s *Session) resize(messages []handlers.Message) bool {
	same := len(messages) >= len(s.sizes)
	for i := s.trusted; i < len(messages); i++ {
		size := messages[i].Bytes()
		if i == len(s.sizes) {
			s.sizes = append(s.sizes, size)
		}
		same, s.sizes[i] = same && s.sizes[i] == size, size
	}
	s.sizes, s.trusted = s.sizes[:len(messages)], len(messages)
	return same
}

// checksums covers the edits of the first so many messages, and all of them.
func checksums(edits []handlers.Edit, first int) (older, all uint64) {
	for i := range edits {
		edit := &edits[i]
		size := len(edit.Text) + 1
		if edit.Fold {
			size = -1
		}
		sum := uint64(size) * (uint64(edit.Message)<<20 + uint64(edit.Call) + 1) //nolint:gosec // a checksum may wrap
		if all += sum; edit.Message < first {
			older += sum
		}
	}
	return older, all
}

// sinceLastStep returns how long ago the model was last sent this history, by the
// history's own times, and whether it ever was.
func sinceLastStep(model handlers.ModelRef, messages []handlers.Message) (idle time.Duration, sent bool) {
	var now int64
	for _, message := range slices.Backward(messages) {
		now = max(now, message.Created, message.Completed)
		for _, call := range message.Calls {
			now = max(now, call.Ended)
		}
		sameModel := message.Model == model || message.Model == handlers.ModelRef{}
		if message.Role != handlers.Assistant || message.Summary || !sameModel {
			continue
		}
		if message.Created > 0 {
			idle = time.Duration(now-message.Created) * time.Millisecond
		}
		return idle, message.Created >= compactedAt(messages) // OpenCode 1 keeps some older steps
	}
	return 0, false
}

// compactedAt returns the time of the summary that a history starts with, or zero.
func compactedAt(messages []handlers.Message) int64 {
	for _, message := range messages[:min(2, len(messages))] {
		if message.Summary {
			return message.Created
		}
	}
	return 0
}
