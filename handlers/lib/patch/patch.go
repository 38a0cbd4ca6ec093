// Package patch stores an edited text as the way to make it from its original.
//
// Tare's files must give back every edit byte for byte, yet hold no copy of what
// the tools returned. So a patch keeps which stretches of the original are copied,
// and only Tare's own words between them:
//
//	original  "8: alpha beta\n9: gamma delta\n"
//	edited    "8: alpha beta\ngamma delta\n#482913770"
//	patch     [0, 14, 3, 12, "#482913770"]
//
// A pair of numbers skips so many bytes, which may be backwards, and copies so many.
package patch

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Patch is a list of pieces. The nil Patch leaves a text as it is.
type Patch []piece

// A piece is words of its own, or else a stretch of the original.
type piece struct {
	words        string
	skip, length int
}

const (
	// minCopy is the length from which copying takes less room than quoting.
	minCopy = 6
	// nearby is how far ahead the next stretch is looked for first. Most edits
	// only drop a little, such as a line number.
	nearby = 256
	// minDistantCopy keeps a chance match from leading far from the right place.
	minDistantCopy = 16
)

// Between returns the patch that turns original into edited.
func Between(original, edited string) Patch {
	var p Patch
	cursor, quoteFrom := 0, 0
	for at := 0; at < len(edited); {
		from, length := findStretch(original, cursor, edited[at:])
		if length == 0 {
			_, size := utf8.DecodeRuneInString(edited[at:])
			at += size
			continue
		}
		p = append(p.quote(edited[quoteFrom:at]), piece{skip: from - cursor, length: length})
		cursor, at = from+length, at+length
		quoteFrom = at
	}
	return slices.Clone(p.quote(edited[quoteFrom:])) // without the spare capacity
}

func (p Patch) quote(words string) Patch {
	if words == "" {
		return p
	}
	return append(p, piece{words: strings.Clone(words)}) // or the patch would keep the whole edited text in memory
}

// findStretch returns where the original holds the start of wanted, and how much of it.
func findStretch(original string, cursor int, wanted string) (from, length int) {
	look := func(start, end, atLeast int) int {
		if len(wanted) < atLeast {
			return -1
		}
		if at := strings.Index(original[start:end], wanted[:atLeast]); at >= 0 {
			return start + at
		}
		return -1
	}
	from = look(cursor, min(cursor+nearby, len(original)), minCopy)
	if from < 0 {
		from = look(cursor, len(original), minDistantCopy)
	}
	if from < 0 {
		from = look(0, min(cursor+minDistantCopy, len(original)), minDistantCopy)
	}
	if from < 0 {
		return 0, 0
	}
	for length < len(wanted) && from+length < len(original) && original[from+length] == wanted[length] {
		length++
	}
	// The words that follow are stored as JSON, so they must start at a character.
	for length > 0 && length < len(wanted) && !utf8.RuneStart(wanted[length]) {
		length--
	}
	return from, length
}

// Fits reports whether the patch can be applied to an original of this size.
func (p Patch) Fits(size int) bool {
	cursor := 0
	for _, piece := range p {
		if cursor += piece.skip; cursor < 0 || piece.length < 0 || piece.length > size-cursor {
			return false
		}
		cursor += piece.length
	}
	return true
}

// Apply returns the edited text. The patch must fit.
func (p Patch) Apply(original string) string {
	if p == nil {
		return original
	}
	var edited strings.Builder
	cursor := 0
	for _, piece := range p {
		cursor += piece.skip
		edited.WriteString(piece.words)
		edited.WriteString(original[cursor : cursor+piece.length])
		cursor += piece.length
	}
	return edited.String()
}

// MarshalJSON writes the form that the package's comment shows.
func (p Patch) MarshalJSON() ([]byte, error) {
	items := make([]any, 0, 2*len(p))
	for _, piece := range p {
		if piece.words != "" {
			items = append(items, piece.words)
		} else {
			items = append(items, piece.skip, piece.length)
		}
	}
	return json.Marshal(items)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Patch) UnmarshalJSON(raw []byte) error {
	var items []any
	if err := json.Unmarshal(raw, &items); err != nil {
		return err
	}
	for i := 0; i < len(items); i++ {
		if words, quoted := items[i].(string); quoted {
			*p = p.quote(words)
			continue
		}
		if i++; i == len(items) {
			return errors.New("a stretch has no length")
		}
		skip, hasSkip := items[i-1].(float64)
		length, hasLength := items[i].(float64)
		if !hasSkip || !hasLength {
			return errors.New("a stretch is not two numbers")
		}
		*p = append(*p, piece{skip: int(skip), length: int(length)})
	}
	return nil
}
