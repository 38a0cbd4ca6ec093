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

const (
	// LeastCached is a size of prompt that every caching provider caches.
	LeastCached = 4096
	// rounding is how much of a cached prefix a hit may leave out, since
	// providers cache in blocks.
	rounding = 1024
)

// A step is an answered request.
type step struct {
	model   handlers.ModelRef
	created int64
	usage   handlers.Usage
	era     int
}

// notFollowed is the era of a request from before its session was followed.
const notFollowed = 0

// Missed returns how many of the tokens that two requests share the later one did
// not read from the cache. What is within a provider's rounding is zero.
func Missed(shared int, usage handlers.Usage) int {
	if missed := min(shared, usage.Prompt()) - usage.CacheRead; missed > rounding {
		return missed
	}
	return 0
}

// learnFrom observes the steps that were answered since the last one that it did.
func (s *Session) learnFrom(terms Terms, messages []handlers.Message) {
	first := len(messages)
	for first > 0 && !s.isLearned(messages[first-1]) {
		first--
	}
	unknownModel := false
	s.learned.read(terms.key(), func(e *evidence) { unknownModel = !e.Reads && e.Unread == 0 })

	for i := first; i < len(messages); i++ {
		message := &messages[i]
		if message.Role != handlers.Assistant || message.Summary || message.Usage.Prompt() == 0 {
			continue
		}
		now := step{model: message.Model, created: message.Created, usage: message.Usage}
		if i > 0 {
			now.era = s.eraAfter(messages[i-1].ID)
		}
		if s.smallest == 0 || now.usage.Prompt() < s.smallest {
			s.smallest = now.usage.Prompt()
		}
		if now.model == terms.Model.ModelRef && now.model == s.last.model {
			s.observe(terms, sequence{s.last, now}, unknownModel)
		}
		s.last = now
	}
}

func (s *Session) isLearned(message handlers.Message) bool {
	return message.Usage.Prompt() > 0 && s.last.usage.Prompt() > 0 && message.Created <= s.last.created
}

// eraAfter returns the era of the latest request that ended with a message.
func (s *Session) eraAfter(id string) int {
	for _, request := range slices.Backward(s.requests) {
		if request.lastID == id {
			return request.era
		}
	}
	return notFollowed
}

// A sequence is two steps in a row of one model.
type sequence struct{ before, now step }

func (q sequence) grew() bool { return q.now.usage.Prompt() >= q.before.usage.Prompt() }

// seemsRepeated reports that nothing is known to have changed what both requests carried.
func (q sequence) seemsRepeated() bool { return q.grew() && q.now.era == q.before.era }

// isRepeated also needs both requests to have been followed, so that a change would be known.
func (q sequence) isRepeated() bool { return q.seemsRepeated() && q.now.era != notFollowed }

// observe learns what a step shows, given the one before it. A quick one tells how
// often the provider misses anyway, and one after a pause how long its cache lasts.
//
// Steps from before the session was followed may have been counted by another
// process. So they count only for an unknown model, apart from their pauses,
// which are told apart by their time.
func (s *Session) observe(terms Terms, steps sequence, unknownModel bool) {
	if steps.before.usage.Prompt() < LeastCached {
		return
	}
	idle := time.Duration(steps.now.created-steps.before.created)*time.Millisecond - terms.keptWarm
	switch {
	case idle > min(ShortestLifetime, terms.documented.Lifetime):
		s.observePause(terms, steps, idle)
	case steps.now.era != notFollowed || unknownModel:
		s.observeQuickStep(terms, steps)
	}
}

func (s *Session) observeQuickStep(terms Terms, steps sequence) {
	shared, read := steps.before.usage.Prompt(), steps.now.usage.CacheRead
	missedShare := float64(Missed(shared, steps.now.usage)) / float64(shared)
	s.learned.learn(terms.key(), func(e *evidence) {
		if read > 0 || steps.grew() {
			e.noteRead(read > 0)
		}
		if steps.isRepeated() {
			e.noteRequest(missedShare)
		}
	})
}

// observePause goes by the history alone, since other sessions keep the head warm.
// A hit counts after a change too, whereas a miss then proves nothing.
func (s *Session) observePause(terms Terms, steps sequence, idle time.Duration) {
	shared, read := steps.before.usage.Prompt(), steps.now.usage.CacheRead
	largestHead := s.smallest + rounding
	hit := read > largestHead
	missedAll := read == 0 && steps.seemsRepeated()
	missedHistory := !hit && shared > largestHead+rounding && steps.isRepeated()
	if !hit && !missedAll && !missedHistory {
		return
	}
	seen := pause{Ended: steps.now.created, Seconds: int(idle.Seconds()), Hit: hit}
	s.learned.learn(terms.key(), func(e *evidence) {
		e.Reads = e.Reads || hit
		e.notePause(seen)
	})
}
