package replay

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"regexp"
	"slices"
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

// A quoteIndex knows which blocks hold each text that the session will ever quote. A
// block is searched once, where searching the history for each quote takes quadratic time.
type quoteIndex struct {
	// spellings holds each quote by how it stands in a result, and by how it stands in a call's JSON.
	spellings map[string]*quote
	// lengths holds those of the spellings, by their first eight bytes. mayStart saves most look-ups.
	lengths  map[uint64][]int
	mayStart [1 << 16]bool
}

type quote struct {
	// holders lists the blocks whose original has it, and inView counts the places where the model can read it.
	holders []int
	inView  int
}

var jsonEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\r", `\r`)

func newQuoteIndex(messages []handlers.Message) *quoteIndex {
	index := &quoteIndex{spellings: map[string]*quote{}, lengths: map[uint64][]int{}}
	for _, step := range messages {
		for _, text := range quotes(step) {
			q := cmp.Or(index.spellings[text], &quote{})
			for _, spelling := range []string{text, jsonEscapes.Replace(text)} {
				start, slot := startOf(spelling)
				index.spellings[spelling], index.mayStart[slot] = cmp.Or(index.spellings[spelling], q), true
				if !slices.Contains(index.lengths[start], len(spelling)) {
					index.lengths[start] = append(index.lengths[start], len(spelling))
				}
			}
		}
	}
	return index
}

// startOf returns the first eight bytes of a text, and a hash of them.
func startOf(text string) (start uint64, slot uint16) {
	const goldenRatio = 0x9e3779b97f4a7c15
	start = binary.LittleEndian.Uint64([]byte(text[:8]))
	return start, uint16(start * goldenRatio >> 48)
}

// in returns the quotes that a text holds, once for each place.
func (x *quoteIndex) in(text string) (found []*quote) {
	for ; len(text) >= 8; text = text[1:] {
		start, slot := startOf(text)
		if !x.mayStart[slot] {
			continue
		}
		for _, length := range x.lengths[start] {
			if q := x.spellings[text[:min(length, len(text))]]; q != nil {
				found = append(found, q)
			}
		}
	}
	return found
}

// recall marks the blocks that the step needs and cannot see, and returns their size.
func (p *prompt) recall(step handlers.Message) (size int) {
	for _, text := range quotes(step) {
		if q := p.quotes.spellings[text]; q.inView == 0 && len(q.holders) > 0 {
			source := &p.blocks[q.holders[len(q.holders)-1]]
			p.alter(source, func() { source.recalled = true })
			size += source.stock
		}
	}
	return size
}
