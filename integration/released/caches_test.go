package released

import (
	"path/filepath"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/route"
)

func TestWhatWasLearnedOfACacheIsBuiltOn(t *testing.T) {
	place := placeIn(restore(t, filepath.Join("testdata", "19f04e8")))
	model := handlers.Model{ModelRef: handlers.ModelRef{Provider: "mock", ID: "claude-sonnet-4-5"}, Price: handlers.Price{Input: 3}}
	var history handlers.History
	for step := range 4 {
		usage := handlers.Usage{Input: 9000 + step}
		history.Messages = append(history.Messages, handlers.Message{Role: handlers.Assistant, Model: model.ModelRef, Created: int64(1 + step), Usage: usage})
	}
	isAbsent := func(learned *cache.Learned) bool {
		return learned.Follow().Expect(cache.TermsOf(route.Listing{Model: model}, route.Settings{}), history).Absent()
	}
	// The file says that this model has a cache, which a few misses cannot outweigh.
	if afresh, released := isAbsent(new(cache.Learned)), isAbsent(cache.Load(place)); !afresh || released {
		t.Errorf("the cache counts as absent: %v without the file, and %v with it", afresh, released)
	}
}
