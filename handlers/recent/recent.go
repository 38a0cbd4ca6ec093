// Package recent bounds per-session state: a map that forgets the entries used
// longest ago.
package recent

import (
	"slices"
	"sync"
)

// A Map holds at most a fixed number of values. It is safe for concurrent use.
type Map[V any] struct {
	limit int

	mu     sync.Mutex
	values map[string]V
	order  []string // least recently used first
}

// New returns a Map of at most limit values.
func New[V any](limit int) *Map[V] {
	return &Map[V]{limit: limit, values: map[string]V{}}
}

// Use returns the value for key, made by create if there is none, and marks it
// as the most recent.
func (m *Map[V]) Use(key string, create func() V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, found := m.values[key]
	if !found {
		value = create()
	}
	m.remove(key)
	m.values[key], m.order = value, append(m.order, key)
	if len(m.order) > m.limit {
		m.remove(m.order[0])
	}
	return value
}

// Peek returns the value for key without marking it.
func (m *Map[V]) Peek(key string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, found := m.values[key]
	return value, found
}

// Keys lists the keys, the most recent last.
func (m *Map[V]) Keys() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.order)
}

// Delete forgets key.
func (m *Map[V]) Delete(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(key)
}

func (m *Map[V]) remove(key string) {
	delete(m.values, key)
	m.order = slices.DeleteFunc(m.order, func(other string) bool { return other == key })
}
