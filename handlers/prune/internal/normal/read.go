package normal

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// A Span is a range of a file's lines. The zero value is unknown.
type Span struct{ First, Last int }

// ToEnd is the Last of a span that reaches the end of its file.
const ToEnd = math.MaxInt

// Covers reports whether the span holds all of another.
func (s Span) Covers(other Span) bool {
	return other.First > 0 && s.First > 0 && s.First <= other.First && other.Last <= s.Last
}

// A Read is the part of a file that a result shows.
type Read struct {
	File string
	Span
}

// A Page is the output of a read, taken apart:
//
//	<path>/a.go</path>                 Header
//	<content>
//	300: package a                     Lines, which start at First
//	301:
//
//	(End of file - total 301 lines)    Footer
//	</content>
//	[Rule: use tabs]                   Rest, which is not the host's read
type Page struct {
	Header string
	First  int
	// Lines are without their numbers, and keep their line ends.
	Lines []string
	// Separator is what stands between a number and its line.
	Separator    string
	Footer, Rest string
}

// hostSeparator follows the line numbers of both hosts. Plugins that supply a
// read tool of their own also use a tab.
const hostSeparator = ": "

// maxHeaderLines keeps a numbered line deep in some other text from starting a page.
const maxHeaderLines = 5

// footer matches what either host puts after the last line of a read.
var footer = regexp.MustCompile(`^\s*(?:(?:\((?:End of file|Showing lines|Output capped|File has more)[^\n]*|\[Output truncated[^\n]*|</content>)(?:\n|$)\s*)*`)

// PageOf goes by the numbers in the output, since hosts cut a read short of what
// was asked for. It fails unless they count up from a line near the top.
func PageOf(output string) (page Page, ok bool) {
	start := startOfRead(output)
	for range maxHeaderLines {
		line, _, more := strings.Cut(output[start:], "\n")
		if strings.HasPrefix(line, "<content>") && line != "<content>" {
			start += len("<content>")
			continue
		}
		if page.First, page.Separator, ok = LineNumber(line); ok || !more {
			break
		}
		start += len(line) + 1
	}
	if !ok {
		return Page{}, false
	}
	page.Header, page.Lines = output[:start], make([]string, 0, strings.Count(output, "\n")+1)
	end := start
	for line := range strings.Lines(output[start:]) {
		number, separator, numbered := LineNumber(line)
		if !numbered || number != page.First+len(page.Lines) || separator != page.Separator {
			break
		}
		_, text, _ := strings.Cut(line, separator)
		page.Lines, end = append(page.Lines, text), end+len(line)
	}
	page.Footer = footer.FindString(output[end:])
	page.Rest = output[end+len(page.Footer):]
	return page, true
}

// startOfRead returns where either host's first line stands, which is after
// whatever a plugin has put before it.
func startOfRead(output string) (at int) {
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "<path>") || strings.HasPrefix(line, "Read file ") || strings.HasPrefix(line, "Read directory ") {
			return at
		}
		at += len(line)
	}
	return 0
}

// Added returns what follows the read. That is Rest, unless a plugin has dropped
// lines: the numbers then jump, and Rest starts with more of the file.
func (p Page) Added() string {
	if strings.TrimSpace(p.Footer) != "" {
		return p.Rest
	}
	if _, added, closed := strings.Cut("\n"+p.Rest, "\n</content>"); closed && strings.Contains(p.Header, "<content>") {
		return added
	}
	last, end, at := p.Last(), 0, 0
	for line := range strings.Lines(p.Rest) {
		at += len(line)
		if number, separator, _ := LineNumber(line); number > last && separator == p.Separator {
			last, end = number, at
		}
	}
	if end == 0 {
		return p.Rest
	}
	return p.Rest[end+len(footer.FindString(p.Rest[end:])):]
}

// Last returns the number of the page's last line.
func (p Page) Last() int { return p.First + len(p.Lines) - 1 }

// Line returns one of the page's lines as the read gave it, number and all.
func (p Page) Line(number int) string {
	return strconv.Itoa(number) + p.Separator + p.Lines[number-p.First]
}

// LineNumber reads the number that a line of a read starts with.
func LineNumber(line string) (number int, separator string, found bool) {
	const maxDigits = 9
	digits := 0
	for digits < min(len(line), maxDigits) && '0' <= line[digits] && line[digits] <= '9' {
		number, digits = number*10+int(line[digits]-'0'), digits+1
	}
	switch rest := line[digits:]; {
	case number == 0 || line[0] == '0':
		return 0, "", false
	case strings.HasPrefix(rest, hostSeparator):
		return number, hostSeparator, true
	case strings.HasPrefix(rest, "\t"):
		return number, "\t", true
	default:
		return 0, "", false
	}
}

// Lines returns the lines of a file that the result shows, if that is known: by
// their numbers, or because a command such as `sed -n 40,90p` printed nothing else.
func (r *Result) Lines() Span {
	if r.Numbered.First > 0 || !r.Command.Bare || len(r.Reads) != 1 || r.Reads[0].First == 0 {
		return r.Numbered
	}
	first := r.Reads[0].First
	return Span{first, first + texts.LineCount(r.Own()) - 1}
}

func (r *Result) describeRead() {
	r.Literal = true
	if r.Failed || r.Fixed {
		return
	}
	r.Keep(r.Output[:startOfRead(r.Output)])
	read := Read{}
	if page, ok := PageOf(r.Output); ok {
		r.Numbered = Span{page.First, page.Last()}
		read.Span = r.Numbered
		if strings.Contains(page.Footer, "(End of file") {
			read.Last = ToEnd
		}
		added := page.Added()
		if added != page.Rest {
			read.Span = Span{} // lines are missing, so it stands for no range
		}
		r.Keep(added)
	} else if _, rest, listsFolder := strings.Cut(r.Output, "\n</entries>"); listsFolder {
		r.Keep(rest)
	}
	if len(r.Files) == 1 {
		read.File = r.Files[0]
		r.Reads = []Read{read}
	}
}
