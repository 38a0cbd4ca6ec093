package cache

import (
	"path/filepath"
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
