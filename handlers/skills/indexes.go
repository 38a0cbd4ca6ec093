package skills

import (
	"context"
	"slices"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
)

const (
	// maxIndexes is how many agents with different skills can search without a rebuild.
	maxIndexes = 3
	// manySkills is the number from which a first search would keep the model
	// waiting. There are then too many to name, so a search is likely too.
	manySkills = 200
)

// indexFor returns the index of the skills that an agent may be told of, and their number.
func (f *feature) indexFor(ctx context.Context, rules handlers.Rules) (*search.Index, int, error) {
	skills, err := f.library.list(ctx)
	if err != nil {
		return nil, 0, err
	}
	var documents []search.Document
	for _, skill := range offered(skills, rules) {
		documents = append(documents, search.Document{Name: skill.Name, Text: skill.Description, Passages: f.env.Topics.Get(skill.Name, rules)})
	}
	return f.indexes.of(documents), len(documents), nil
}

// prepareSearch has a large index built while the model is still reading the prompt.
func (f *feature) prepareSearch(count int, rules handlers.Rules) {
	if count >= manySkills {
		f.env.Go(func(ctx context.Context) {
			_, _, _ = f.indexFor(ctx, rules) // a search tries again, and reports the error
		})
	}
}

// indexes keeps the latest indexes. An agent has one of its own skills, so that
// a denied skill cannot even sway the ranking.
type indexes struct {
	mu     sync.Mutex
	latest []builtIndex
}

type builtIndex struct {
	documents []search.Document
	index     *search.Index
}

func (c *indexes) of(documents []search.Document) *search.Index {
	same := func(a, b search.Document) bool {
		return a.Name == b.Name && a.Text == b.Text && slices.Equal(a.Passages, b.Passages)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, built := range c.latest {
		if slices.EqualFunc(built.documents, documents, same) {
			return built.index
		}
	}
	built := builtIndex{documents, search.New(documents)}
	c.latest = append([]builtIndex{built}, c.latest[:min(len(c.latest), maxIndexes-1)]...)
	return built.index
}
