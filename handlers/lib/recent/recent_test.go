package recent

import (
	"slices"
	"testing"
)

func TestTheLeastRecentlyUsedIsForgotten(t *testing.T) {
	m, made := New[int](2), 0
	for _, key := range []string{"a", "b", "a", "c"} {
		m.Use(key, func() int { made++; return made })
	}
	if a, _ := m.Peek("a"); a != 1 || !slices.Equal(m.Keys(), []string{"a", "c"}) {
		t.Errorf("a = %d, keys = %v", a, m.Keys())
	}
	m.Delete("a")
	if _, found := m.Peek("a"); found {
		t.Error("a is still there")
	}
}
