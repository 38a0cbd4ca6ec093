package cache

import (
	"slices"
	"time"

	"github.com/opencode-tare/tare/handlers"
)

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
