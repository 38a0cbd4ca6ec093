package report

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// A Page is a screen's text, laid out for a width. Widths are in a terminal's cells, so
// that columns stay straight beside wide letters and colour codes.
type Page struct {
	strings.Builder
	Style
	Width int
	// Out is where Flush writes.
	Out io.Writer
}

// NewPage returns an empty page. Its tables need some room, and are not the
// better for a great deal.
func NewPage(style Style, width int) *Page {
	const narrowest, widest = 60, 160
	return &Page{Style: style, Width: min(max(width, narrowest), widest), Out: io.Discard}
}

// PageFor returns a page that is flushed to a file. It is as wide as a terminal, or has 80 columns for a pipe.
func PageFor(file *os.File) *Page {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	page := NewPage(Style(ObeysCodes(file) && os.Getenv("NO_COLOR") == ""), width)
	page.Out = file
	return page
}

// ObeysCodes reports whether a file is a terminal that can colour text and redraw a line.
func ObeysCodes(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Flush shows what the page holds, and empties it.
func (p *Page) Flush() {
	_, _ = io.WriteString(p.Out, p.String()) // with no screen there is nobody to tell
	p.Reset()
}

// Line writes one line that is never broken, such as a command to copy. Text from
// outside must have passed [Plain].
func (p *Page) Line(format string, values ...any) {
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, values...), " ") + "\n")
}

// Say writes a paragraph, which may hold text from outside.
func (p *Page) Say(text string) { p.SayAfter("", nil, text) }

// Remark writes a dim paragraph.
func (p *Page) Remark(text string) { p.SayAfter("", p.Dim, text) }

// Warning writes a paragraph that stands out.
func (p *Page) Warning(text string) { p.SayAfter("! ", p.Warn, text) }

// Heading starts a section.
func (p *Page) Heading(title string) {
	if p.Len() > 0 {
		p.Line("")
	}
	p.SayAfter("", p.Bold, title)
}

// SayAfter starts a paragraph with a lead, such as a bullet, and indents its other lines
// as far. It breaks only at spaces, so a path or a flag can be copied. paint may be nil.
func (p *Page) SayAfter(lead string, paint func(string) string, text string) {
	indent, line := strings.Repeat(" ", Width(lead)), ""
	flush := func() {
		if line = lead + line; paint != nil {
			line = paint(line)
		}
		p.Line("%s", line)
		lead, line = indent, ""
	}
	for word := range strings.FieldsSeq(Plain(text)) {
		if line != "" && len(indent)+Width(line+" "+word) > p.Width {
			flush()
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	flush()
}

// Quote writes lines from outside, indented, as they are but for control codes.
func (p *Page) Quote(text string) {
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = Plain(cell)
		}
		p.WriteString("  " + strings.Join(cells, "\t") + "\n")
	}
}

// Section starts a section with a [Page.Table] whose first row is its heading.
func (p *Page) Section(layout string, rows ...[]string) {
	if p.Len() > 0 {
		p.Line("")
	}
	for i, cell := range rows[0] {
		rows[0][i] = p.Bold(cell)
	}
	p.Table(layout, rows...)
}

// Table writes rows in columns. layout has a letter for each: l or r for the side that
// it keeps to, and * for the one, on the left side, that is cut if the page is too narrow.
// No row is special: for a header, paint its cells. Text from outside must have passed [Plain].
func (p *Page) Table(layout string, rows ...[]string) {
	const gap, narrowest = "  ", 12
	widths, total := make([]int, len(layout)), len(gap)*(len(layout)-1)
	for column := range widths {
		for _, row := range rows {
			if column < len(row) {
				widths[column] = max(widths[column], Width(row[column]))
			}
		}
		total += widths[column]
	}
	if loose := strings.IndexByte(layout, '*'); loose >= 0 {
		widths[loose] = min(widths[loose], max(widths[loose]-(total-p.Width), narrowest))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for column, cell := range row {
			cell = cutAt(cell, widths[column]/2, widths[column])
			if padding := strings.Repeat(" ", widths[column]-Width(cell)); layout[column] == 'r' {
				cells[column] = padding + cell
			} else {
				cells[column] = cell + padding
			}
		}
		p.Line("%s", strings.Join(cells, gap))
	}
}

// Width is the number of cells that a text takes.
func Width(text string) int { return ansi.StringWidth(text) }

// Fit makes text from outside safe, and no wider than given. It keeps both ends of what
// is too long, since a path is told by its end and a command by its start.
func Fit(text string, width int) string { return cutAt(Plain(text), width/2, width) }

// Clip is Fit for prose, which is told by its start.
func Clip(text string, width int) string { return ansi.Truncate(Plain(text), width, "…") }

func cutAt(text string, column, width int) string {
	whole := Width(text)
	if whole <= width {
		return text
	}
	start := ansi.Truncate(text, column, "") + "…"
	// A wide letter that straddles the cut is kept, and may then be one cell too many.
	skipped := whole - (width - Width(start))
	end := ansi.TruncateLeft(text, skipped, "")
	if Width(start+end) > width {
		end = ansi.TruncateLeft(text, skipped+1, "")
	}
	return start + end
}
