package recall

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// Open returns what an id stands for in a history: a result or a run of steps.
func Open(history *normal.History, id string) (document Document, found bool) {
	if r := history.ByID[id]; r != nil {
		// A recall of a whole result may hold only its first page, and an old warning.
		for r.Whole && targetOf(history, r) != nil {
			r = targetOf(history, r)
		}
		return documentOf(history, r), true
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
	return Document{Text: text.String()}, len(steps) > 0
}

func documentOf(history *normal.History, r *normal.Result) Document {
	document := Document{Text: withoutWarning(r), Warning: warningFor(history, r), Media: r.Media}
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

// warningFor returns the line that warns the model of a read whose file has changed since, or "".
func warningFor(history *normal.History, r *normal.Result) string {
	if r.Kind == normal.Recalling && WarningIn(r.Output) != "" {
		return WarningIn(r.Output)
	}
	r = originOf(history, r)
	for _, read := range r.Reads {
		if changedLater(history, r, read.File) || savedSince(read.File, r.Ended) {
			return texts.Fill("stale", texts.FirstLine(path.Base(read.File), 100)) + "\n"
		}
	}
	return ""
}

// withoutWarning sets aside the warning of an earlier recall, which goes before
// every page of it and is none of its lines.
func withoutWarning(r *normal.Result) string {
	if r.Kind != normal.Recalling {
		return r.Output
	}
	return strings.TrimPrefix(r.Output, WarningIn(r.Output))
}

// WarningIn returns the warning that an answer of recall starts with, or "".
func WarningIn(answer string) string {
	opening, _, _ := strings.Cut(texts.Fill("stale", "\x00"), "\x00")
	if line, _, _ := strings.Cut(answer, "\n"); strings.HasPrefix(line, opening) {
		return line + "\n"
	}
	return ""
}

func changedLater(history *normal.History, r *normal.Result, file string) bool {
	concernsFile := func(change normal.Change) bool {
		return change.File == file || change.Verb == normal.Deleted && strings.HasPrefix(file, change.File+"/")
	}
	return slices.ContainsFunc(history.Results[r.Index+1:], func(later *normal.Result) bool {
		return slices.ContainsFunc(later.Changes, concernsFile)
	})
}

// savedSince catches what the history does not show: a formatter, a checkout, the user's editor.
func savedSince(file string, ended int64) bool {
	info, err := os.Stat(file)
	return err == nil && ended > 0 && !info.IsDir() && info.ModTime().UnixMilli() > ended
}
