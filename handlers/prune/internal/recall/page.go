// Package recall gives the model back what it no longer sees: a result or a run of
// steps by its id, or whatever matches a pattern.
package recall

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// The hosts cut a tool's text beyond these limits.
const (
	hostLines = 2000
	hostBytes = 50 * 1024
	// A page leaves room for a warning before it, and for the note on how to go on.
	pageLines = hostLines - 3
	pageBytes = hostBytes - 1024
)

// FitsHost reports whether the host passes a tool's text on whole.
func FitsHost(text string) bool {
	return len(text) <= hostBytes && strings.Count(text, "\n") < hostLines
}

// A Document is a text that can be asked for by its lines.
type Document struct {
	Text  string
	Media []handlers.Media
	// Warning goes before every page.
	Warning string
	// Numbered says that it is a read, whose lines go by their numbers in the file.
	Numbered bool
	// Skipped counts the lines of the file before a text that shows no numbers.
	Skipped int
}

// Whole returns all that a recall of the document says, and whether one answer can hold it.
func (d Document) Whole() (text string, fits bool) {
	text = d.Warning + d.Text
	return text, FitsHost(text)
}

// Page returns the lines asked for, as far as the host will pass them on. A page
// that is cut names the tool with which to go on, and where: "2198-" is from that
// line, and "7+50176-" from that byte of a line that no page can hold.
func (d Document) Page(args normal.Recall, tool string) (string, error) {
	if whole, fits := d.Whole(); args.Whole() && fits {
		return whole, nil
	}
	pattern, err := compile(string(args.Pattern))
	if err != nil {
		return "", err
	}
	lines := slices.Collect(strings.Lines(d.Text))
	all, own := d.numbering(len(lines))
	asked, ok := parseRange(string(args.Lines), all, own)
	if !ok {
		return "", errors.New(texts.Fill("bad lines", own))
	}

	var page strings.Builder
	taken := 0
	for number := asked.First; number <= asked.Last; number++ {
		line, skipped := lines[number-all.First], 0
		if _, found := matching(pattern, strings.TrimSuffix(line, "\n")); !found {
			continue
		}
		if number == asked.First {
			skipped = characterStart(line, asked.skip)
		}
		label := ""
		if args.Pattern != "" && !d.Numbered {
			label = fmt.Sprintf("[%d] ", number)
		}
		room := pageBytes - page.Len()
		switch line = line[skipped:]; {
		case len(line) <= room && taken < pageLines:
			page.WriteString(label + line)
			taken++
		case taken > 0:
			return d.Warning + page.String() + asked.rest(tool, number, 0), nil
		default: // one line is longer than a page
			cut := characterStart(line, room)
			return d.Warning + label + line[:cut] + "\n" + asked.rest(tool, number, skipped+cut), nil
		}
	}
	if taken == 0 {
		return texts.Fill("no match", nil), nil
	}
	return d.Warning + page.String(), nil
}

// numbering returns the numbers of all lines, and of those that are the file's own.
// The wrapper of a read counts too, so that its pages add up to the whole:
//
//	-1  <path>/a.go</path>
//	 0  <content>
//	 1  1: package a       own is 1-1, and all runs from -1 to 2
//	 2  </content>
func (d Document) numbering(count int) (all, own normal.Span) {
	page, isRead := normal.PageOf(d.Text)
	if !isRead || !d.Numbered {
		all = normal.Span{First: d.Skipped + 1, Last: d.Skipped + count}
		return all, all
	}
	first := page.First - strings.Count(page.Header, "\n")
	return normal.Span{First: first, Last: first + count - 1}, normal.Span{First: page.First, Last: page.Last()}
}

// characterStart moves an offset back to the start of its character.
func characterStart(text string, at int) int {
	at = min(at, len(text))
	for 0 < at && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// A lineRange is the lines asked for.
type lineRange struct {
	normal.Span
	// skip counts the bytes of the first line that an earlier page gave.
	skip int
	// open says that it runs to the end, wrapper and all.
	open bool
}

// rest words how to go on from a line, or from a byte in it.
func (r lineRange) rest(tool string, line, offset int) string {
	from := strconv.Itoa(line)
	if offset > 0 {
		from += "+" + strconv.Itoa(offset)
	}
	lines := from + "-"
	if !r.open {
		lines += strconv.Itoa(r.Last)
	}
	return texts.Fill("more", texts.Facts{"Recall": tool, "Lines": lines})
}

var rangeSyntax = regexp.MustCompile(`^\s*(\d*)(?:\+(\d+))?\s*([-–:,]?)\s*(\d*)\s*$`)

// parseRange reads "10-80", "10-", "-80", "10", "10+50000-" or "".
func parseRange(given string, all, own normal.Span) (r lineRange, ok bool) {
	match := rangeSyntax.FindStringSubmatch(strings.Trim(given, "[]"))
	if match == nil {
		return r, false
	}
	number := func(digits string) int {
		value, _ := strconv.Atoi(digits) // none is zero, and an overflow the largest number
		return value
	}
	first, dash, last := match[1], match[3], match[4]
	if dash == "" {
		last = first
	}
	r = lineRange{Span: all, skip: number(match[2]), open: last == ""}
	if first != "" {
		r.First = max(number(first), own.First)
	}
	if !r.open {
		r.First, r.Last = max(r.First, own.First), min(number(last), own.Last)
	}
	return r, r.First <= r.Last
}
