package enter

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// minRun is how many equal lines in a row become one line and a count.
const minRun = 5

// denoise returns a result without what only a terminal or a human eye needs.
//
// What is plainly a file's content stays as it is, since edits must quote it. But
// any program can print a file, so every step here also says what it did.
func denoise(r *normal.Result, project string) string {
	before, own, after := apartFromAdditions(r)
	switch {
	case r.Literal || own == "":
		return r.Output
	case r.Kind == normal.Searching:
		own = withShortPaths(own, project)
	case r.Kind == normal.Running:
		own = withShortPaths(withoutTerminalNoise(own), project)
	case r.Kind == normal.Other:
		own = withoutIndentation(withoutTerminalNoise(own))
	}
	return before + own + after
}

// apartFromAdditions cuts the output around a stretch that is all the tool's own.
// At an addition within, it keeps the longer side.
func apartFromAdditions(r *normal.Result) (before, own, after string) {
	start, end := 0, len(r.Output)
	for _, addition := range r.Additions {
		for strings.Contains(r.Output[start:end], addition) {
			if left, right, _ := strings.Cut(r.Output[start:end], addition); len(left) >= len(right) {
				end = start + len(strings.TrimRight(left, "\n"))
			} else {
				start = end - len(strings.TrimLeft(right, "\n"))
			}
		}
	}
	return r.Output[:start], r.Output[start:end], r.Output[end:]
}

func withoutTerminalNoise(output string) string {
	plain := texts.WithoutColour(output)
	var drawn strings.Builder
	for line := range strings.Lines(plain) {
		drawn.WriteString(lastDrawn(line))
	}
	dropped := texts.Facts{"Colour": len(plain) < len(output), "Redraws": drawn.Len() < len(plain)}
	if drawn.Len() < len(output) {
		output = shorterOf(output, texts.WithLine(drawn.String(), texts.Fill("dropped", dropped)))
	}
	return WithRunsCounted(output)
}

// shorterOf keeps the original unless the cleaned text pays for its note.
func shorterOf(original, cleaned string) string {
	if tokens.Estimate(cleaned) < tokens.Estimate(original) {
		return cleaned
	}
	return original
}

// progress matches what a line shows while it is being redrawn: a percentage, a
// count towards a total, a rate, a bar or a spinner.
var progress = regexp.MustCompile(`\d\s?%|\d\s?/\s?\d|[kKMG]i?B/s|[#=━█▉▊▋▌▍▎▏░▒▓]{3}|[\x{2800}-\x{28ff}]|^\s*$`)

// lastDrawn returns a line without the states that were drawn over. Carriage
// returns also end the rows of old files, so only what looks like progress goes.
func lastDrawn(line string) string {
	last := strings.LastIndexByte(strings.TrimRight(line, "\r\n"), '\r')
	if last < 0 {
		return line
	}
	states := strings.Split(line[:last], "\r")
	final := line[last+1:]
	for i, state := range states {
		next := final
		if i+1 < len(states) {
			next = states[i+1]
		}
		if !progress.MatchString(state) || !isRedrawnAs(state, next) {
			return line
		}
	}
	return final
}

// isRedrawnAs reports whether next can be a later state of the same line: one of
// the two is blank, or next starts with the same words. That tells "Fetch 10%"
// and "Fetch 20%" from the rows "10% north" and "20% south".
func isRedrawnAs(state, next string) bool {
	if strings.ContainsAny(state, "\t;") || row.MatchString(state) {
		return false
	}
	return strings.TrimSpace(next) == "" || strings.HasPrefix(wordsOf(next), wordsOf(state))
}

func wordsOf(line string) string {
	return strings.Join(strings.FieldsFunc(quantity.ReplaceAllString(line, ""), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
}

var (
	// row matches a field and a comma with no space after it, or a date.
	row = regexp.MustCompile(`^[^,]*,\S|\d/\d+/\d`)
	// quantity matches a number with its unit, which may change as it grows.
	quantity = regexp.MustCompile(`\d\pL+(?:/s)?|\d [kKMG]?i?B(?:/s)?`)
)

// WithRunsCounted replaces a run of equal lines by the first and a count.
func WithRunsCounted(output string) string {
	var kept strings.Builder
	last, run := "", 0
	flush := func() {
		if run >= minRun {
			if note := texts.Fill("run", run-1) + "\n"; len(note) < len(last)*(run-1) {
				kept.WriteString(last + note)
				return
			}
		}
		kept.WriteString(strings.Repeat(last, run))
	}
	for line := range strings.Lines(output) {
		if line != last {
			flush()
			last, run = line, 0
		}
		run++
	}
	flush()
	return kept.String()
}

func withoutIndentation(output string) string {
	if compact := texts.Compacted(output); compact != output {
		return shorterOf(output, texts.WithLine(compact, texts.Fill("compacted", nil)))
	}
	return output
}

const (
	// FolderMark stands for a folder outside the project that a listing names once.
	FolderMark = "…"
	// markBytes is about what the mark and the slash after it cost, in letters.
	markBytes = 8
	// minFolderBytes is the least that naming a folder once must save.
	minFolderBytes = 200
	longestFolder  = 300
)

// withShortPaths shortens the paths of a listing. Those in the project start with
// a dot, which means the same in every result and works in a call.
func withShortPaths(output, project string) string {
	folder := commonFolder(output)
	rest, inProject := strings.CutPrefix(folder, project)
	switch {
	case project == "" || !inProject || strings.IndexAny(rest, `/\`) != 0:
		return marked(output, folder, FolderMark)
	case strings.Contains("\n"+output, "\n."+rest[:1]):
		return output // its own relative paths may start in another folder
	default:
		return shorterOf(output, marked(output, project+rest[:1], "."))
	}
}

// WithFolderOnce names once the folder that most of a listing's lines start with:
//
//	[… stands for /usr/local/go/src]
//	…/a.go
//	…/sub/b.go
func WithFolderOnce(output string) string { return marked(output, commonFolder(output), FolderMark) }

func marked(output, folder, mark string) string {
	if folder == "" {
		return output
	}
	var listing strings.Builder
	listing.WriteString(texts.Fill("folder", texts.Facts{"Mark": mark, "Folder": folder[:len(folder)-1]}) + "\n")
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, folder) {
			line = mark + line[len(folder)-1:]
		}
		listing.WriteString(line)
	}
	return listing.String()
}

// NamesFolderOnce reports whether WithFolderOnce has shortened a listing.
func NamesFolderOnce(listing string) bool { return strings.HasPrefix(listing, "["+FolderMark+" ") }

// commonFolder returns the folder, with its closing slash, that saves the most, or "".
func commonFolder(output string) string {
	saved, best := map[string]int{}, ""
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, FolderMark) {
			return "" // the mark would be ambiguous
		}
		if line[0] <= ' ' {
			continue // the text of a match
		}
		for at := 1; at < min(len(line), longestFolder) && continuesPath(line, at); at++ {
			if line[at] != '/' && line[at] != '\\' {
				continue
			}
			folder := line[:at+1]
			if _, seen := saved[folder]; !seen {
				saved[folder] = -len(folder) // it is still written once
			}
			if saved[folder] += len(folder) - markBytes; saved[folder] > saved[best] {
				best = folder
			}
		}
	}
	if saved[best] < minFolderBytes {
		return ""
	}
	return best
}

// continuesPath fails at a control code, and at a colon that follows no drive letter.
func continuesPath(line string, at int) bool { return line[at] >= ' ' && (line[at] != ':' || at == 1) }
