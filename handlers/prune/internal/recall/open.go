package recall

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// Open returns what an id stands for in a history: a result or a run of steps.
func Open(history *normal.History, id string) (document Document, media []handlers.Media, found bool) {
	if r := history.ByID[id]; r != nil {
		// A recall of a whole result may hold only its first page, and an old warning.
		for r.Whole && targetOf(history, r) != nil {
			r = targetOf(history, r)
		}
		return documentOf(history, r), r.Media, true
	}
	steps := history.StepsOf(id)
	var text strings.Builder
	for i, m := range steps {
		text.WriteString(texts.Fill("step", texts.Facts{"Number": i + 1, "Role": m.Role, "Text": m.Text}))
		if m.Withheld {
			text.WriteString(texts.Fill("withheld", nil) + "\n")
		}
		for _, r := range m.Results {
			text.WriteString(texts.Fill("call", texts.Facts{
				"Tool": r.Tool, "Arguments": argumentsOf(r), "Ending": r.Outcome.String(), "ID": r.ID,
				"Files": len(r.Media), "Output": warningFor(history, r) + withoutWarning(r),
			}))
		}
	}
	return Document{Text: text.String()}, nil, len(steps) > 0
}

func documentOf(history *normal.History, r *normal.Result) Document {
	document := Document{Text: withoutWarning(r), Warning: warningFor(history, r)}
	// The matches of a pattern skip lines, so they cannot be counted on from the first.
	if r.Kind != normal.Recalling || normal.RecallOf(r.Input).Pattern == "" {
		document.Numbered = originOf(history, r).Numbered.First > 0
	}
	if !document.Numbered {
		document.Skipped = max(r.Lines().First-1, 0)
	}
	return document
}

// targetOf returns the result that a recall repeats, or nil.
func targetOf(history *normal.History, r *normal.Result) *normal.Result {
	if r.Kind != normal.Recalling || r.Failed {
		return nil
	}
	if target := history.ByID[r.IDs[0]]; target != nil && target.Index < r.Index {
		return target
	}
	return nil
}

// originOf follows recalls back to the result that first showed a text.
func originOf(history *normal.History, r *normal.Result) *normal.Result {
	if target := targetOf(history, r); target != nil {
		return originOf(history, target)
	}
	return r
}

// argumentsOf spells a call's arguments without JSON's escapes, so that what it
// wrote can be searched for and quoted:
//
//	edits[0].newString: print("a")
//	filePath: /a.py
func argumentsOf(r *normal.Result) string {
	var args map[string]any
	decoder := json.NewDecoder(bytes.NewReader(r.Input))
	decoder.UseNumber()
	if decoder.Decode(&args) != nil {
		return string(r.Input)
	}
	return strings.Join(fieldsOf("", args), "\n")
}

func fieldsOf(prefix string, object map[string]any) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		lines = append(lines, linesOf(prefix+name, object[name])...)
	}
	return lines
}

func linesOf(name string, value any) (lines []string) {
	switch value := value.(type) {
	case string:
		return []string{name + ": " + value}
	case map[string]any:
		lines = fieldsOf(name+".", value)
	case []any:
		for i, item := range value {
			lines = append(lines, linesOf(fmt.Sprintf("%s[%d]", name, i), item)...)
		}
	}
	if len(lines) == 0 {
		plain, _ := json.Marshal(value) // it was JSON
		lines = []string{name + ": " + string(plain)}
	}
	return lines
}
