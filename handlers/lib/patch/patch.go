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
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Patch is the items of such a list as JSON, each followed by a comma. A read has a
// piece for every line, and those would take several times the memory in any other
// form. The nil Patch leaves a text as it is.
type Patch []byte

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
		p = p.quote(edited[quoteFrom:at]).number(from - cursor).number(length)
		cursor, at = from+length, at+length
		quoteFrom = at
	}
	return slices.Clone(p.quote(edited[quoteFrom:])) // without the spare capacity
}

func (p Patch) quote(words string) Patch {
	if words == "" {
		return p
	}
	quoted, _ := json.Marshal(words) // any string can be
	return append(append(p, quoted...), ',')
}

func (p Patch) number(n int) Patch { return append(strconv.AppendInt(p, int64(n), 10), ',') }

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

// each calls do with the pieces in turn. It fails only for a patch that Between did not make.
func (p Patch) each(do func(piece)) (err error) {
	for rest := string(p); rest != ""; {
		var next piece
		if next, rest, err = cutPiece(rest); err != nil {
			return err
		}
		do(next)
	}
	return nil
}

// cutPiece reads words as a Go string, since those have every escape that json.Marshal writes.
func cutPiece(items string) (first piece, rest string, err error) {
	if items[0] == '"' {
		quoted, _ := strconv.QuotedPrefix(items) // if there is none, Unquote says so
		first.words, err = strconv.Unquote(quoted)
		return first, strings.TrimPrefix(items[len(quoted):], ","), err
	}
	skip, rest, _ := strings.Cut(items, ",")
	length, rest, _ := strings.Cut(rest, ",")
	if first.skip, err = strconv.Atoi(skip); err == nil {
		first.length, err = strconv.Atoi(length)
	}
	return first, rest, err
}

// Fits reports whether the patch can be applied to an original of this size.
func (p Patch) Fits(size int) bool {
	cursor, fits := 0, true
	err := p.each(func(next piece) {
		cursor += next.skip
		fits = fits && cursor >= 0 && next.length >= 0 && next.length <= size-cursor
		cursor += next.length
	})
	return fits && err == nil
}

// Apply returns the edited text. The patch must fit.
func (p Patch) Apply(original string) string {
	if p == nil {
		return original
	}
	edited, cursor := make([]byte, 0, len(original)+len(p)), 0
	_ = p.each(func(next piece) { // Fits has read it
		cursor += next.skip
		edited = append(append(edited, next.words...), original[cursor:cursor+next.length]...)
		cursor += next.length
	})
	return string(edited)
}

// MarshalJSON writes the form that the package's comment shows.
func (p Patch) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "[%s]", bytes.TrimSuffix(p, []byte(","))), nil
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Patch) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return errors.New("a patch is not a list")
	}
	if items := raw[1 : len(raw)-1]; len(items) > 0 {
		*p = slices.Concat(items, []byte(","))
	}
	return p.each(func(piece) {})
}
