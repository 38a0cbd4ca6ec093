package index

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// This file picks the words that an index quotes: of a result, of a commit, and of the assistant.

const (
	// wholeLength is the most that is quoted whole, and lineLength the most of one line.
	wholeLength = 160
	lineLength  = 130
	// scannedLines bounds the search for a failure, at each end of a long log.
	scannedLines = 300
)

// pattern compiles an expression at its first use, since most starts fold nothing.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	// failure matches the lines in which test runners and compilers say what went wrong.
	failure = pattern(`^(?:--- |\[)?(?:FAIL|FAILED|ERROR|Error|error|panic|fatal|FATAL)\b|^[✗✘×●] |^not ok \d|^E  +\w|` +
		`\b\w*(?:Error|Exception):|\berror(?: TS\d+|\[\w+\])?:|^\S+\.\w+:\d+:\d+: |\b[1-9]\d* (?:failed|failing|errors?)\b|command not found|No such file`)
	// receipt matches a field that names what a call made, or counts it.
	receipt = pattern(`"?\b(?:(?i:(?:\w+_)?id|number|key|count|rows?_?affected|affected_?rows|row_?count)|[a-z]+Id)"?\s*[:=]\s*"?[\w#-]*\d[\w-]*"?`)
	// filler matches lines that say nothing on their own: rules, tags, fences, short headings and exit codes.
	filler = pattern(`^[^\pL\d]*$|^</?\w+>$|^\x60{3}\w*$|^### \w+(?: \w+){0,2}$|(?i)^(?:\w+ )?exit(?:ed with)? code \d+\.?$`)
)

// gistOf returns the words in which a result says how things went. It only ever
// quotes, since a verdict of our own could be wrong.
func gistOf(r *normal.Result) string {
	gist := outline(r)
	if r.Reach() != normal.Outside {
		return gist
	}
	// The id that a call returned may stand anywhere in a long answer.
	const mostReceipts, scannedBytes = 2, 20000
	own := r.Own()
	for _, found := range receipt().FindAllString(own[:min(len(own), scannedBytes)], mostReceipts) {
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
	first := slices.IndexFunc(lines, failure().MatchString)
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
	return slices.DeleteFunc(lines, filler().MatchString)
}

// commitLine is how git reports a commit: "[main 12c48f6] Apply the limit once".
var commitLine = pattern(`(?m)^\[[^\]\n]* ([0-9a-f]{7,})\] (.+)$`)

func commitIn(r *normal.Result) string {
	const subjectLength = 100
	if r.Kind != normal.Running || r.Command.Looks {
		return ""
	}
	var commits []string
	for line := range strings.Lines(r.Output) {
		if line[0] != '[' {
			continue
		}
		if match := commitLine().FindStringSubmatch(line); match != nil {
			commits = append(commits, texts.Fill("committed", texts.Facts{"Hash": match[1], "Subject": texts.FirstLine(match[2], subjectLength)}))
		}
	}
	return strings.Join(commits, ". ")
}

var (
	sentenceEnd = pattern(`[.!?:]\s+|\n+`)
	// intention matches a sentence that only announces the next call. In another
	// language such sentences stay, which costs tokens and misleads nobody.
	intention = pattern(`(?i)^(?:(?:good|great|perfect|ok|okay|so|and|then|next|first|now|finally)\b[\s,—-]*)*` +
		`(?:let me|let['’]s|i['’]ll|i will|i need to|i['’]m (?:now |also )?(?:going to|\w+ing))\b|^(?:now|next)\b.*:$|` +
		`^(?:now|next),? (?:add|check|create|fix|remove|replace|run|update|verify|write)\b`)
	// heading matches a line of Markdown that only names what comes next.
	heading = pattern(`(?m)^#{2,6} .*$`)
)

// findingIn returns what the assistant said beside its calls, without the announcements.
func findingIn(text string) string {
	const shortest, longest = 30, 320
	var kept []string
	for rest := strings.TrimSpace(heading().ReplaceAllString(text, "")); rest != ""; {
		end := len(rest)
		if found := sentenceEnd().FindStringIndex(rest); found != nil {
			end = found[1]
		}
		if sentence := strings.TrimSpace(rest[:end]); !intention().MatchString(sentence) {
			kept = append(kept, sentence)
		}
		rest = rest[end:]
	}
	finding := texts.Opening(strings.Join(kept, " "), longest)
	if len(finding) < shortest {
		return ""
	}
	return texts.Fill("said", finding)
}
