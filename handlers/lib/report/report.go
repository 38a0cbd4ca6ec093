// Package report lays out text for a terminal: figures, paragraphs, tables and the
// yes-or-no question. Every screen goes through it.
package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// ErrShown makes a command exit with 1 and no message, when it has already printed what is wrong.
var ErrShown = errors.New("the faults are on the screen")

// Style colours text, if it is true.
type Style bool

func (s Style) paint(code, text string) string {
	if !s {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks a remark.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Good is green.
func (s Style) Good(text string) string { return s.paint("32", text) }

// Warn is yellow.
func (s Style) Warn(text string) string { return s.paint("33", text) }

// Gain is Bad for a saving below zero, and otherwise Good.
func (s Style) Gain(saving float64, text string) string {
	if saving < 0 {
		return s.Bad(text)
	}
	return s.Good(text)
}

// Bad is red.
func (s Style) Bad(text string) string { return s.paint("31", text) }

// Share writes a part as a percentage of a whole, which may be zero.
func Share(part, whole int) string { return Percent(float64(part) / float64(max(whole, 1))) }

// Largest returns the names of rows in the order of a screen: the largest first, and equal ones by name.
func Largest[Row any, Size cmp.Ordered](rows map[string]Row, size func(Row) Size) []string {
	return slices.SortedFunc(maps.Keys(rows), func(a, b string) int {
		return cmp.Or(cmp.Compare(size(rows[b]), size(rows[a])), cmp.Compare(a, b))
	})
}

// Bar draws the size of value as a share of full, in at most width cells.
func Bar(value, full float64, width int) string {
	if full == 0 {
		return ""
	}
	return strings.Repeat("█", min(width, int(math.Ceil(math.Abs(value/full)*float64(width)))))
}

// Count writes a number with thousands separators.
func Count(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// Some writes a count with its noun, in the plural unless it is one.
func Some(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return Count(count) + " " + noun
}

// Dollars writes an amount, with more places when it is under ten cents.
func Dollars(amount float64) string {
	sign, places := "", 2
	if amount < 0 {
		sign = "-"
	}
	if amount != 0 && math.Abs(amount) < 0.1 {
		places = 4
	}
	return fmt.Sprintf("%s$%.*f", sign, places, math.Abs(amount))
}

// Cents writes an amount for a column, where every row needs the same two places.
func Cents(amount float64) string {
	cents := int(math.Round(math.Abs(amount) * 100))
	text := fmt.Sprintf("$%s.%02d", Count(cents/100), cents%100)
	switch {
	case cents == 0 && amount > 0:
		return "<$0.01"
	case cents > 0 && amount < 0:
		return "-" + text
	default:
		return text
	}
}

// Percent writes a share of one.
func Percent(share float64) string { return fmt.Sprintf("%d%%", int(math.Round(100*share))) }

// Plain makes text from outside safe for one line of a terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

// PlainLines is Plain for a text of several lines.
func PlainLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Plain(line)
	}
	return strings.Join(lines, "\n")
}

// JSON writes value for --json.
func JSON(w io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, legalControls.ReplaceAllStringFunc(text.String(), func(control string) string {
		return fmt.Sprintf(`\u%04x`, []rune(control)[0])
	}))
	return err
}

// legalControls matches the codes that JSON allows in a string and a terminal obeys.
var legalControls = regexp.MustCompile(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)
