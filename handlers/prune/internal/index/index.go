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
	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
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

// A note is one line of an index.
type note struct {
	text   string
	weight weight
	// age counts the notes after it.
	age int
}

// A weight says how much a reader would miss a note.
type weight int

const (
	glance    weight = iota // a search, a listing
	aside                   // another tool's answer
	outcome                 // of a test or a build, and the assistant's own findings
	milestone               // a commit, a revert, the user's refusal
	deed                    // a call that may have acted outside, which no budget drops
)

// notesOf lists notes, newest first, until they have the given size, and from
// there on only the deeds. It reports whether it has passed any over.
func notesOf(history *normal.History, steps []*normal.Message, root string, limit int) (notes []note, stopped bool) {
	// Only the last run of a command says how things stand.
	runs := map[string]int{}
	for _, m := range steps {
		for _, r := range m.Results {
			runs[topicOf(r)]++
		}
	}
	changedLater := map[string]bool{}
	add := func(text string, weight weight) {
		if text != "" {
			text = relative(text, root)
			notes, limit = append(notes, note{text, weight, len(notes)}), limit-tokens.Estimate(text)
		}
	}
	for _, m := range slices.Backward(steps) {
		stopped = limit <= 0
		for _, r := range slices.Backward(m.Results) {
			if !stopped {
				add(commitIn(r), milestone)
			}
			if count := runs[topicOf(r)]; count > 0 && (isDeed(r) || !stopped && worthNoting(r, changedLater)) {
				add(describe(r, count, root, history.ProxyTool), weightOf(r))
			}
			delete(runs, topicOf(r))
			for _, change := range r.Changes {
				changedLater[change.File] = true
			}
		}
		if !stopped {
			add(findingIn(m.Text), outcome)
		}
	}
	return notes, stopped
}

// topicOf is the same for the calls that share a note. Two tickets that were opened
// in the same words are still two.
func topicOf(r *normal.Result) string {
	topic := cmp.Or(r.Command.Topic, r.Signature)
	if reach := r.Reach(); reach == normal.Outside || reach == normal.Unknown && r.MayBeReceipt() {
		return topic + r.Content
	}
	return topic
}

func isDeed(r *normal.Result) bool {
	return r.Reach() != normal.Local && r.Outcome.Ending != normal.Refused && r.Outcome.Ending != normal.Denied
}

// worthNoting fails for bookkeeping, and for what the lists of files and commits say already.
func worthNoting(r *normal.Result, changedLater map[string]bool) bool {
	wentWrong := r.Outcome.Ending != normal.Done
	switch r.Kind {
	case normal.Listing, normal.Pruning, normal.Recalling:
		return false
	case normal.Editing, normal.Writing:
		putRight := !slices.ContainsFunc(r.Files, func(file string) bool { return !changedLater[file] })
		return wentWrong && (!putRight || r.Outcome.Ending == normal.Refused)
	case normal.Running:
		return wentWrong || len(r.Reads) == 0 && !r.Fixed && commitIn(r) == ""
	case normal.Reading:
		return wentWrong
	default:
		return wentWrong || !r.Fixed
	}
}

func weightOf(r *normal.Result) weight {
	switch {
	case isDeed(r):
		return deed
	case r.Outcome.Ending == normal.Refused || r.Outcome.Ending == normal.Denied || slices.ContainsFunc(r.Command.Effects, takesBack):
		return milestone
	case r.Command.Looks || r.Kind == normal.Searching || r.Kind == normal.Reading:
		return glance
	case r.Kind == normal.Other || r.Kind == normal.Fetching:
		return aside
	default:
		return outcome
	}
}

func takesBack(effect normal.Change) bool {
	return slices.Contains([]normal.Verb{normal.Reverted, normal.Reset, normal.Cleaned, normal.Stashed}, effect.Verb)
}

func describe(r *normal.Result, runs int, root, proxyTool string) string {
	const argumentsLength = 100
	facts := texts.Facts{"Command": r.Command.Point, "Tool": r.Name, "Subject": r.Subject, "Runs": runs, "Ending": r.Outcome.String(), "Output": gistOf(r), "Cleared": r.Fixed}
	if r.Kind == normal.Other && (isDeed(r) || r.Subject == "") {
		facts["Subject"] = texts.Opening(normal.ArgumentsOf(r.Call, proxyTool).Given, argumentsLength)
	}
	if r.Command.Folder != root {
		facts["Folder"] = r.Command.Folder
	}
	if r.Tokens >= enter.MinTokens && weightOf(r) > glance {
		facts["ID"] = r.ID
	}
	return texts.Fill("called", facts)
}
