// Package explain shows what Tare did in a session, and lets the user overrule it.
//
// A [Session] joins what the host, the journal and the ledger have stored. Each view
// of it is written onto a [Page], which `tare explain` and `tare overrule` print and
// /tare shows in a dialog. So the terminal and the TUI cannot disagree.
package explain

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

// A Page is text that is laid out for a width, in a terminal's colours.
type Page struct {
	strings.Builder
	report.Style
	Width int
}

// NewPage returns an empty page. Its tables need some room, and are not the
// better for a great deal.
func NewPage(style report.Style, width int) *Page {
	const narrowest, widest = 60, 160
	return &Page{Style: style, Width: min(max(width, narrowest), widest)}
}

func unpainted(text string) string { return text }

func either[Value any](condition bool, ifSo, ifNot Value) Value {
	if condition {
		return ifSo
	}
	return ifNot
}

// line writes one line of a table, whose cells are safe already.
func (p *Page) line(format string, cells ...any) {
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, cells...), " ") + "\n")
}

// say writes sentences, broken between words. They may hold a session's text.
func (p *Page) say(paint func(string) string, text string) { p.sayAfter("", paint, text) }

// sayAfter starts the first line with a lead, and indents the others as far.
func (p *Page) sayAfter(lead string, paint func(string) string, text string) {
	indent, line := strings.Repeat(" ", uniseg.StringWidth(lead)), ""
	for word := range strings.FieldsSeq(report.Plain(text)) {
		if line != "" && len(indent)+uniseg.StringWidth(line+" "+word) > p.Width {
			p.line("%s", paint(lead+line))
			lead, line = indent, ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	p.line("%s", paint(lead+line))
}

func (p *Page) warning(text string) { p.sayAfter("! ", p.Warn, text) }

func (p *Page) heading(title string) {
	if p.Len() > 0 {
		p.line("")
	}
	p.say(p.Bold, title)
}

// quote writes a session's own lines, as they are but for control codes.
func (p *Page) quote(text string) {
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = report.Plain(cell)
		}
		p.WriteString("  " + strings.Join(cells, "\t") + "\n")
	}
}

// cell makes a session's text fill a column exactly.
func cell(text string, width int) string {
	text = fitted(text, width)
	return text + strings.Repeat(" ", max(width-uniseg.StringWidth(text), 0))
}

// fitted makes a session's text safe, and no wider than given. It keeps both ends
// of what is too long, since a path is told by its end and a command by its start.
func fitted(text string, width int) string { return cutAt(text, width/2, width) }

// clipped is fitted for prose, which is told by its start.
func clipped(text string, width int) string { return cutAt(text, width-1, width) }

func cutAt(text string, column, width int) string {
	if text = report.Plain(text); uniseg.StringWidth(text) <= width {
		return text
	}
	var letters []string
	for graphemes := uniseg.NewGraphemes(text); graphemes.Next(); {
		letters = append(letters, graphemes.Str())
	}
	start, end := "", ""
	for i := 0; uniseg.StringWidth(start+letters[i]) <= column; i++ {
		start += letters[i]
	}
	for i := len(letters) - 1; uniseg.StringWidth("…"+letters[i]+end) <= width-column; i-- {
		end = letters[i] + end
	}
	return start + "…" + end
}

func percent(part, whole int) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}
