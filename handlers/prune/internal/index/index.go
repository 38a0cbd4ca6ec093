// Package index writes what stands in for folded steps. It calls no model.
//
// A reader who picks up the work needs outcomes, not command lines: which files
// changed, what the tests ended with, what was committed, and what the assistant
// found. For example:
//
//	[Not part of this result: the 14 steps that you took after it are left out …
//	- You said: "The limit is applied twice, in the handler and in the store."
//	- `go test ./store` exit 1 → --- FAIL: TestLimit … want 10, got 5 #482913770
//	- Committed 12c48f6: Apply the limit once
//	Created: store/limit_test.go
//	Edited: store/store.go, handler.go]
//
// Changed files are always listed, and so is every call that may have acted outside
// the project, lest the model make it again. The other notes get a budget of tokens,
// which goes to the weightier and then to the newer ones.
package index

import (
	"cmp"
	"slices"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// Write returns the index of a run of steps. With a budget of zero it is as short as it can be.
func Write(history *normal.History, steps []*normal.Message, budget int) string {
	root := rootOf(steps, history.Directory)
	notes, partial := within(budget, history, steps, root)
	files := filesOf(steps, root, budget)
	withheld := slices.ContainsFunc(steps, func(m *normal.Message) bool { return m.Withheld })
	facts := texts.Facts{
		"Steps": len(steps), "ID": normal.StepsID(steps), "Recall": history.RecallTool,
		"Notes": notes, "Files": files, "Partial": partial && len(notes) > 0 || withheld,
	}
	if root != normal.Slashed(history.Directory) && len(notes)+len(files) > 0 {
		facts["Root"] = root
	}
	return texts.Fill("index", facts)
}

// within returns the notes that fit the budget, oldest first, and whether any was passed over.
func within(budget int, history *normal.History, steps []*normal.Message, root string) (lines []string, partial bool) {
	// A gap can hold thousands of steps, of which only the latest can make the cut.
	const lookedAt = 4
	notes, partial := notesOf(history, steps, root, lookedAt*budget)
	slices.SortStableFunc(notes, func(a, b note) int { return cmp.Compare(b.weight, a.weight) })
	var kept []note
	for _, n := range notes {
		if size := tokens.Estimate(n.text); size <= budget || n.weight == deed {
			kept, budget = append(kept, n), budget-size
		} else {
			partial = true
		}
	}
	slices.SortFunc(kept, func(a, b note) int { return cmp.Compare(b.age, a.age) })
	for _, n := range kept {
		lines = append(lines, n.text)
	}
	return lines, partial
}
