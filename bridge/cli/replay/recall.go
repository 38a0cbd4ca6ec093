package replay

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// The recorded model saw everything, so it never recalled. This file guesses
// where it would have: wherever a call quotes something that only a hidden
// result or a folded step holds.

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

// recall marks the blocks that the step needs and cannot see, and returns their size.
func (p *prompt) recall(step handlers.Message) (size int) {
	for _, text := range quotes(step) {
		quote := newQuote(text)
		// The search runs from the end, where a step mostly finds what it quotes.
		source := -1
		for i := len(p.blocks) - 1; i >= 0; i-- {
			b := &p.blocks[i]
			if quote.isIn(b.sent()) || b.recalled && quote.isIn(b.original) {
				source = -1
				break
			}
			if source < 0 && b.edit.made && quote.isIn(b.original) {
				source = i
			}
		}
		if source >= 0 {
			p.blocks[source].recalled = true
			size += p.blocks[source].stock
		}
	}
	return size
}

// A quote is a text as it stands in a result, and as it stands in a call's JSON.
type quote struct{ plain, escaped string }

var jsonEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\r", `\r`)

func newQuote(text string) quote { return quote{text, jsonEscapes.Replace(text)} }

func (q quote) isIn(text string) bool {
	return strings.Contains(text, q.plain) || q.escaped != q.plain && strings.Contains(text, q.escaped)
}
