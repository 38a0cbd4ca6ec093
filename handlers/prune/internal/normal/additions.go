package normal

import (
	"regexp"
	"strings"
)

// The loader cannot see what a plugin that runs before Tare adds to a result. But
// some of the host's tools write only lines of a few forms, so the first unbroken
// run of such lines is the host's, and what stands around it is not:
//
//	Found 1 matches          the host's
//	/a.go:                   the host's
//	  Line 3: func main() {  the host's
//
//	Use tabs.                an addition
//
// A read's form is in read.go. Results that have none are dealt with further down.

// A shape is the form of the first line that a tool writes, and of all later ones.
type shape struct{ first, later *regexp.Regexp }

func shapeOf(first, later string) shape {
	return shape{regexp.MustCompile(`^(?:` + first + `)`), regexp.MustCompile(`^(?:\s*$|` + later + `)`)}
}

const (
	absolutePath = `/|\\\\|[A-Za-z]:[\\/]`
	nothingFound = `No (?:files|matches) found`
	// cutShort is what the hosts say of a search that they have shortened.
	cutShort = `\((?:Results|Some paths) |\.\.\.\d+ \w+ truncated|\[Output truncated|\[showing |` +
		`The tool call succeeded but |Use Grep to |Use the Task tool to `
)

var (
	changeShape = shapeOf(`Edit applied successfully\.|Edited .* replacements?\)|(?:Wrote|Created) file successfully|Success\. Updated the following files:`, `[AMD] \S`)
	shapes      = map[string]shape{
		"glob": shapeOf(absolutePath+"|"+nothingFound, absolutePath+"|"+cutShort),
		"grep": shapeOf(`Found \d+ matches|`+nothingFound, `  Line \d|`+absolutePath+"|"+cutShort),
		"edit": changeShape, "write": changeShape, "apply_patch": changeShape, "patch": changeShape,
	}
)

// diagnostics matches what OpenCode 1 appends to the result of a change.
var diagnostics = regexp.MustCompile(`(?s)^LSP errors detected .*</diagnostics>`)

// aroundHostsPart returns the text before and after the host's part of a result.
// Both are empty if the tool's lines have no known form, or none is found.
func aroundHostsPart(tool, output string) (before, after string) {
	form, known := shapes[tool]
	if !known {
		return "", ""
	}
	start, at := -1, 0
	for line := range strings.Lines(output) {
		switch {
		case start < 0 && form.first.MatchString(line):
			start = at
		case start >= 0 && !form.later.MatchString(line):
			return output[:start], diagnostics.ReplaceAllString(output[at:], "")
		}
		at += len(line)
	}
	return output[:max(start, 0)], ""
}

// A web page or an MCP server's reply has no form to go by. But plugins mark what
// they add, so that the model can tell it from the result: with a tag, or with a
// label such as [Rule: style.md]. A marked passage at either end of a result is
// taken for an addition. Where that is wrong, a few lines are sent for too long.

const (
	reminderStart, reminderEnd = "<system-reminder>", "</system-reminder>"
	// A label says nothing of where its text ends, so that text is bounded.
	maxOpeningNote, maxClosingNote = 1000, 4000
)

// label matches "[Rule: x]" and "[Usage Reminder]", but not a log's "[INFO]", a
// section's "[General]" or a link's "[Next page](url)".
var label = regexp.MustCompile(`^\[[A-Z][\w+-]*(?:(?: [\w+-]+){0,6}: [^\n]*|(?: [\w+-]+){1,6})\](?:\s|$)`)

// labelOf returns the label that a text starts with, or "".
func labelOf(text string) string {
	if !strings.HasPrefix(text, "[") {
		return ""
	}
	// A match takes time for all the text that it is given, however soon it fails.
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		text = text[:end+1]
	}
	return label.FindString(text)
}

// openingNote returns the marked passage that a result starts with.
func openingNote(output string) string {
	output = strings.TrimLeft(output, "\n")
	if strings.HasPrefix(output, reminderStart) {
		if note, _, closed := strings.Cut(output, reminderEnd); closed {
			return note + reminderEnd
		}
	}
	head := output[:min(len(output), maxOpeningNote)]
	if labelOf(head) == "" {
		return ""
	}
	if paragraph, _, ends := strings.Cut(head, "\n\n"); ends {
		return paragraph
	}
	end := 0
	for labelOf(head[end:]) != "" {
		end += len(labelOf(head[end:]))
	}
	return head[:end]
}

// closingNote returns the marked passage that a result ends with.
func closingNote(output string) string {
	output = strings.TrimRight(output, " \r\n")
	if at := strings.Index(output, "\n"+reminderStart); at >= 0 && strings.HasSuffix(output, reminderEnd) {
		return output[at:]
	}
	tail := output[max(len(output)-maxClosingNote, 0):]
	for {
		_, rest, more := strings.Cut(tail, "\n")
		if !more {
			return ""
		}
		if tail = rest; labelOf(tail) != "" {
			return tail
		}
	}
}
