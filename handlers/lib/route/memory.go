package route

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

const (
	memoryVersion = 1
	// refusalLasts is when a saving is tried again, since providers change.
	refusalLasts = 7 * 24 * time.Hour
	// firstRefusalLasts takes its place for what may have been a passing error.
	firstRefusalLasts = time.Hour
	// doubtLasts is how long a refusal waits to be confirmed.
	doubtLasts = 24 * time.Hour
)

// A Memory is what routes have refused, which all processes share through one
// file. It is safe for concurrent use.
type Memory struct {
	path string

	mu sync.Mutex
	// unsaved takes the file's place once that could not be written.
	unsaved records
}

// records are keyed by the route's name.
type records map[string]*record

type record struct {
	Refusals []Refusal `json:"refusals,omitempty"`
	Doubts   []doubt   `json:"doubts,omitempty"`
	// Hints are the refusals of late, proved or not. They withhold nothing, but the next one lasts long.
	Hints []Refusal `json:"hints,omitempty"`
	// Excused is the latest error that came without Tare's changes too. It is
	// forgotten with the route's next answer.
	Excused string `json:"excused,omitempty"`
	Titles  titles `json:"titles,omitzero"`
}

// A Refusal says that a route goes without some savings for a while.
type Refusal struct {
	// Route is the provider and the model, as in "openai/gpt-6".
	Route   string           `json:"route"`
	Savings handlers.Savings `json:"savings"`
	// Reason is in the provider's words.
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
}

// Open returns the memory in Tare's state folder.
func Open(place handlers.Place) *Memory {
	return &Memory{path: filepath.Join(place.State, "refusals.json")}
}

// Refusals lists those that hold now, by route.
func (m *Memory) Refusals() (all []Refusal) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.load()
	for _, name := range slices.Sorted(maps.Keys(known)) {
		all = append(all, known.of(name).Refusals...)
	}
	return all
}

// Forget has every route try every saving again.
func (m *Memory) Forget() error {
	return store.Update(m.path, memoryVersion, func(stored *records) { *stored = records{} })
}

// of returns a route's record, less what has expired.
func (all records) of(name string) *record {
	r, now := cmp.Or(all[name], &record{}), time.Now()
	expired := func(refusal Refusal) bool { return now.After(refusal.Until) }
	r.Refusals, r.Hints = slices.DeleteFunc(r.Refusals, expired), slices.DeleteFunc(r.Hints, expired)
	r.Doubts = slices.DeleteFunc(r.Doubts, func(d doubt) bool { return now.After(d.Until) || len(d.Tries) == 0 })
	return r
}

func (r *record) refused() (savings handlers.Savings) {
	for _, refusal := range r.Refusals {
		savings |= refusal.Savings
	}
	return savings
}

func (r *record) remember(model handlers.ModelRef, savings handlers.Savings, reason string, lasts time.Duration) Refusal {
	refusal := Refusal{model.FullName(), savings, reason, time.Now().Add(lasts)}
	r.Refusals = append(r.Refusals, refusal)
	return refusal
}

func (m *Memory) load() records {
	if m.unsaved != nil {
		return m.unsaved
	}
	stored, _ := store.Load[records](m.path, memoryVersion) // what is lost is learned again
	return stored
}

func (m *Memory) read(model handlers.ModelRef, look func(*record)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	look(m.load().of(model.FullName()))
}

// update writes at once, since the host may exit right after an error.
func (m *Memory) update(model handlers.ModelRef, change func(*record)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	apply := func(all *records) {
		if *all == nil {
			*all = records{}
		}
		r := all.of(model.FullName())
		change(r)
		(*all)[model.FullName()] = r
	}
	if m.unsaved != nil || store.Update(m.path, memoryVersion, apply) != nil {
		m.unsaved = m.load()
		apply(&m.unsaved)
	}
}
