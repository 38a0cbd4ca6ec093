package index

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

const (
	// wholeLength is the most that is quoted whole, and lineLength the most of one line.
	wholeLength = 160
	lineLength  = 130
	// scannedLines bounds the search for a failure, at each end of a long log.
	scannedLines = 300
)

var (
	// failure matches the lines in which test runners and compilers say what went wrong.
	failure = regexp.MustCompile(`^(?:--- |\[)?(?:FAIL|FAILED|ERROR|Error|error|panic|fatal|FATAL)\b|^[✗✘×●] |^not ok \d|^E  +\w|` +
		`\b\w*(?:Error|Exception):|\berror(?: TS\d+|\[\w+\])?:|^\S+\.\w+:\d+:\d+: |\b[1-9]\d* (?:failed|failing|errors?)\b|command not found|No such file`)
	// receipt matches a field that names what a call made, or counts it.
	receipt = regexp.MustCompile(`"?\b(?:(?i:(?:\w+_)?id|number|key|count|rows?_?affected|affected_?rows|row_?count)|[a-z]+Id)"?\s*[:=]\s*"?[\w#-]*\d[\w-]*"?`)
	// filler matches lines that say nothing on their own: rules, tags, fences, short headings and exit codes.
	filler = regexp.MustCompile(`^[^\pL\d]*$|^</?\w+>$|^\x60{3}\w*$|^### \w+(?: \w+){0,2}$|(?i)^(?:\w+ )?exit(?:ed with)? code \d+\.?$`)
)

// Gist returns the words in which a result says how things went. It only ever
// quotes, since a verdict of our own could be wrong.
func Gist(r *normal.Result) string {
	gist := outline(r)
	if r.Reach() != normal.Outside {
		return gist
	}
	// The id that a call returned may stand anywhere in a long answer.
	const mostReceipts, scannedBytes = 2, 20000
	own := r.Own()
	for _, found := range receipt.FindAllString(own[:min(len(own), scannedBytes)], mostReceipts) {
		if found = texts.Opening(found, lineLength); !strings.Contains(gist, found) {
			gist += " … " + found
		}
	}
	return gist
}

func outline(r *normal.Result) string {
	lines := linesOf(r)
	whole := strings.Join(lines[:min(len(lines), wholeLength)], " | ")
	switch {
	case whole == "" && r.Kind != normal.Running:
		return texts.Opening(r.Own(), wholeLength) // an answer such as [] says something
	case len(whole) <= wholeLength:
		return texts.FirstLine(whole, wholeLength)
	case r.Kind != normal.Running || r.Command.Looks && r.Outcome.Ending == normal.Done:
		return fmt.Sprintf("%s (%d lines)", texts.Opening(whole, lineLength), texts.LineCount(r.Output))
	}
	quote := func(at int) string { return texts.FirstLine(lines[at], lineLength) }
	last := len(lines) - 1
	first := slices.IndexFunc(lines, failure.MatchString)
	switch {
	case first >= 0 && first < last-1:
		// The reason often follows the line that names the test.
		return quote(first) + " | " + quote(first+1) + " … " + quote(last)
	case last > 0:
		return "… " + quote(last-1) + " | " + quote(last)
	default:
		return quote(last)
	}
}

// linesOf returns the lines that say something, from both ends of the output.
func linesOf(r *normal.Result) []string {
	lines := strings.Split(texts.WithoutColour(r.Own()), "\n")
	if len(lines) > 2*scannedLines {
		lines = slices.Delete(lines, scannedLines, len(lines)-scannedLines)
	}
	for i, line := range lines {
		line = strings.TrimSpace(line)
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return slices.DeleteFunc(lines, filler.MatchString)
}
