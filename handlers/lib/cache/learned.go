package cache

import (
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

const (
	learnedVersion = 1
	// saveDelay lets one write cover many steps, off the path of any request.
	saveDelay = 5 * time.Second
)

// Learned is what usage has shown of each model's cache. It is safe for
// concurrent use. The zero value starts from nothing and stores nothing.
type Learned struct {
	path   string
	saving sync.Mutex

	mu     sync.Mutex
	models byModel
	// unsaved is applied to the file again, since other processes add to it too.
	unsaved []lesson
}

type byModel map[string]*evidence

// A lesson is one change to one model's evidence.
type lesson struct {
	key   string
	apply func(*evidence)
}

func (m *byModel) of(key string) *evidence {
	if *m == nil {
		*m = byModel{}
	}
	if (*m)[key] == nil {
		(*m)[key] = &evidence{}
	}
	return (*m)[key]
}

func (m *byModel) learn(lessons ...lesson) {
	for _, lesson := range lessons {
		lesson.apply(m.of(lesson.key))
	}
}

// Load returns what earlier sessions have learned, and stores what later ones do.
func Load(place handlers.Place) *Learned {
	learned := &Learned{path: filepath.Join(place.State, "caches.json")}
	learned.models, _ = store.Load[byModel](learned.path, learnedVersion) // what is lost is learned again
	return learned
}

func (l *Learned) learn(key string, apply func(*evidence)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.models.learn(lesson{key, apply})
	if l.path == "" {
		return
	}
	if l.unsaved = append(l.unsaved, lesson{key, apply}); len(l.unsaved) == 1 {
		time.AfterFunc(saveDelay, l.Save)
	}
}

func (l *Learned) read(key string, look func(*evidence)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	look(l.models.of(key))
}

// Save writes at once what would be written shortly, and takes up what other
// processes have learned. If the file cannot be written, this one still knows.
func (l *Learned) Save() {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	lessons := l.unsaved
	l.unsaved = nil
	l.mu.Unlock()
	if len(lessons) == 0 {
		return
	}

	var merged byModel
	err := store.Update(l.path, learnedVersion, func(stored *byModel) {
		stored.learn(lessons...)
		merged = *stored
	})
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		merged.learn(l.unsaved...)
		l.models = merged
	}
}

// A lifetime is learned by asking which of the usual ones best explains the
// latest pauses. A miss after a pause is either an expiry or one of the misses
// that the provider has anyway, so one proves little. A hit cannot be chance.
//
// Say the documented lifetime is a day, and requests after pauses of 12 and of 40
// minutes both miss, on a route that misses 5% of its quick requests:
//
//	lifetime     chance of those two   head start   score
//	a day        0.05 × 0.05           30           0.075
//	30 minutes   0.05 × 0.98           1            0.049
//	10 minutes   0.98 × 0.98           1            0.96
//
// Ten minutes wins. After the first miss alone, a day still led by 1.5 to 0.98.

// usualLifetimes is in the order that settles a tie. It errs on the long side,
// as far as an hour: a Claude that outlasts five minutes has the one-hour cache.
var usualLifetimes = []time.Duration{time.Hour, 6 * time.Hour, day, 30 * time.Minute, 10 * time.Minute, ShortestLifetime}

const (
	// headStart is how much likelier the documented lifetime is than each other.
	headStart = 30
	// leastMissChance keeps a spotless record from making one stray miss decisive.
	leastMissChance = 0.05
	// lateHitChance is that of a hit after the lifetime, as when another session
	// has sent the same history.
	lateHitChance = 0.02
	// narrowHitChance is that of a hit within the grace after it. Our clock and the
	// provider's count from different moments.
	narrowHitChance, grace = 0.3, 1.3

	// maxPauses and maxRequests are how far back the evidence reaches, so that it
	// follows a provider that changes.
	maxPauses   = 24
	maxRequests = 200
	// assumedHits keeps the first few requests from setting the miss rate alone.
	assumedHits = 10
	// A cache counts as absent after so many requests in a row that read nothing,
	// or after the fewer if the price list has no cache either.
	unreadForAbsent, unreadForUnlisted = 8, 2
)

// evidence is what reported usage has shown of one model's cache.
type evidence struct {
	// Reads says that the provider has ever reported a read. Some never do.
	Reads bool `json:"reads"`
	// Unread counts the latest requests in a row that could have read and did not.
	Unread int `json:"unread"`
	// Requests and Missed count the quick, unchanged requests, the older ones for less.
	Requests float64 `json:"requests"`
	Missed   float64 `json:"missed"`
	// Pauses has the newest last.
	Pauses []pause `json:"pauses"`
}

type pause struct {
	// Ended is in Unix milliseconds. It keeps a pause from counting twice.
	Ended   int64 `json:"ended"`
	Seconds int   `json:"seconds"`
	Hit     bool  `json:"hit"`
}

func (e *evidence) notePause(seen pause) {
	if !slices.ContainsFunc(e.Pauses, func(known pause) bool { return known.Ended == seen.Ended }) {
		e.Pauses = append(e.Pauses[max(len(e.Pauses)+1-maxPauses, 0):], seen)
	}
}

// noteRequest takes the share of the previous prompt that a quick request missed.
func (e *evidence) noteRequest(missed float64) {
	if e.Reads {
		const kept = 1 - 1.0/maxRequests
		e.Requests, e.Missed = e.Requests*kept+1, e.Missed*kept+missed
	}
}

func (e *evidence) noteRead(read bool) {
	e.Unread++
	if read {
		e.Reads, e.Unread = true, 0
	}
}

func (e *evidence) missRate() float64 { return e.Missed / (e.Requests + assumedHits) }

// correct returns a documented cache as the evidence shows it.
func (e *evidence) correct(cache handlers.Cache, price handlers.Price) handlers.Cache {
	unlisted := price.CacheRead == 0 && !e.Reads
	unread := e.Unread >= unreadForAbsent || unlisted && e.Unread >= unreadForUnlisted
	// A free or local model may well have a cache that it does not report.
	if unread && price.Input > 0 {
		cache.Read, cache.Write = 1, 1
	} else if e.Reads {
		cache.MissRate, cache.Lifetime = e.missRate(), e.lifetime(cache.Lifetime)
	}
	return cache
}

func (e *evidence) lifetime(documented time.Duration) time.Duration {
	best, bestScore := documented, headStart*e.chanceUnder(documented)
	for _, lifetime := range usualLifetimes {
		if score := e.chanceUnder(lifetime); score > bestScore {
			best, bestScore = lifetime, score
		}
	}
	return best
}

// chanceUnder returns how likely the pauses were to end as they did, given a lifetime.
func (e *evidence) chanceUnder(lifetime time.Duration) float64 {
	stray, chance := max(e.missRate(), leastMissChance), 1.0
	for _, p := range e.Pauses {
		switch overrun := float64(p.Seconds) / lifetime.Seconds(); {
		case overrun <= 1 && p.Hit:
			chance *= 1 - stray
		case overrun <= 1:
			chance *= stray
		case !p.Hit:
			chance *= 1 - lateHitChance
		case overrun <= grace:
			chance *= narrowHitChance
		default:
			chance *= lateHitChance
		}
	}
	return chance
}
