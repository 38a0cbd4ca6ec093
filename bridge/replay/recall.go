package replay

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// The recorded model saw everything, so it never recalled. This file guesses
// where it would have: wherever a call quotes something that only a hidden
// result holds.

// minQuotedLine is long enough that a model would not write the line by chance.
const minQuotedLine = 24

var (
	longName = regexp.MustCompile(`[\w.-]{12,}`)
	compound = regexp.MustCompile(`[a-z][A-Z]|[[:alnum:]][_.-]\w`)
)

// quotes returns the lines that a step replaces, and the identifiers and file
// names that it looks for.
func quotes(step handlers.Message) []string {
	var found []string
	for _, call := range step.Calls {
		var args struct{ OldString, PatchText, FilePath, Path, Pattern, Command string }
		_ = json.Unmarshal(call.Input, &args) // a field of another type quotes nothing
		lines := strings.Split(args.OldString, "\n")
		for line := range strings.SplitSeq(args.PatchText, "\n") {
			if line != "" && (line[0] == '-' || line[0] == ' ') {
				lines = append(lines, line[1:])
			}
		}
		for _, line := range lines {
			if line = strings.TrimSpace(line); len(line) >= minQuotedLine {
				found = append(found, line)
			}
		}
		for _, name := range longName.FindAllString(args.FilePath+" "+args.Path+" "+args.Pattern+" "+args.Command, -1) {
			if compound.MatchString(name) {
				found = append(found, name)
			}
		}
	}
	return found
}

// recall marks the hidden results that the step needs, and returns their size.
func recall(step handlers.Message, request []block) (size int) {
	for _, quote := range quotes(step) {
		escaped, _ := json.Marshal(quote) // as it stands in a call's input
		shown := func(b block) bool {
			return strings.Contains(b.sent, quote) || strings.Contains(b.sent, string(escaped[1:len(escaped)-1])) || b.recalled && strings.Contains(b.original, quote)
		}
		if slices.ContainsFunc(request, shown) {
			continue
		}
		for i, b := range slices.Backward(request) {
			if strings.Contains(b.original, quote) {
				request[i].recalled = true
				size += b.stock
				break
			}
		}
	}
	return size
}
