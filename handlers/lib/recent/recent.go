// Package recent bounds per-session state: a map that forgets the entries used
// longest ago.
package recent

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A Map holds at most a fixed number of values. It is safe for concurrent use.
type Map[V any] struct {
	values *lru.Cache[string, V]
	// using lets only one of two first users of a key create its value.
	using sync.Mutex
}

// New returns a Map of at most limit values, and at least one.
func New[V any](limit int) *Map[V] {
	values, _ := lru.New[string, V](max(limit, 1)) // only a smaller limit fails
	return &Map[V]{values: values}
}

// Use returns the value for key, made by create if there is none, and marks it
// as the most recent.
func (m *Map[V]) Use(key string, create func() V) V {
	m.using.Lock()
	defer m.using.Unlock()
	value, found := m.values.Get(key)
	if !found {
		value = create()
		m.values.Add(key, value)
	}
	return value
}

// Peek returns the value for key without marking it.
func (m *Map[V]) Peek(key string) (V, bool) { return m.values.Peek(key) }

// Keys lists the keys, the most recent last.
func (m *Map[V]) Keys() []string { return m.values.Keys() }

// Delete forgets key.
func (m *Map[V]) Delete(key string) { m.values.Remove(key) }
