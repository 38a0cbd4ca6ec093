// Package prune tests pruning on the requests that real hosts send.
package prune

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

type object = map[string]any

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func prose(mark string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "the %s of item %d is kept in good order\n", mark, i)
	}
	return text.String()
}

var shownID = regexp.MustCompile(`#(\d{9,})\]?(?:\n|$)`)

func idIn(text string) string {
	if match := shownID.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func isStub(result model.Result) bool { return strings.HasPrefix(result.Text, "[Pruned: ") }

func stubsIn(r *model.Request) int {
	return len(slices.DeleteFunc(r.Results(), func(result model.Result) bool { return !isStub(result) }))
}

func recall(id string) model.Call { return model.Tool("recall", model.Args{"id": id}) }

// untagged returns a result without the line that holds its id.
func untagged(text string) string { return strings.TrimSuffix(text, "\n#"+idIn(text)) }

var lineNumber = regexp.MustCompile(`(?m)^\d+: `)

// isOriginalOf reports whether a text is a result as it was sent, but for its id
// and with the line numbers that it lacked.
func isOriginalOf(text, sent string) bool {
	sameLines := lineNumber.ReplaceAllString(text, "") == lineNumber.ReplaceAllString(untagged(sent), "")
	return sameLines && strings.Contains(sent, "\n10: ") == strings.Contains(text, "\n11: ")
}

// filler returns steps that use none of the earlier results. Tare counts age in
// calls, up to three a step, so three make things old at the least cost.
func filler(h *host.Host, steps, calls int) (script []model.Step) {
	for i := range steps {
		step := model.Step{Thinking: "hm"}
		for j := range calls {
			step.Calls = append(step.Calls, h.Glob(fmt.Sprint("nothing-", i, "-", j)))
		}
		script = append(script, step)
	}
	return script
}
