package stock

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
)

// This file cuts a text into sentences, and finds the recorded ones among them.

// A Match is a stock text found within a longer one.
type Match struct {
	text string
	// spans are the byte ranges of the runs of known sentences, in order.
	spans          [][2]int
	found, missing int
}

// Replace returns the whole text with slim in place of the known sentences.
// Whatever stood between them follows slim.
func (m Match) Replace(slim string) string {
	start, end := m.bounds()
	return m.text[:start] + strings.Join(append([]string{slim}, m.between()...), "\n") + m.text[end:]
}

// Text returns the stretch from the first known sentence to the last.
func (m Match) Text() string {
	start, end := m.bounds()
	return m.text[start:end]
}

func (m Match) bounds() (start, end int) { return m.spans[0][0], m.spans[len(m.spans)-1][1] }

func (m Match) between() (unknown []string) {
	for i, span := range m.spans[1:] {
		if gap := strings.TrimSpace(m.text[m.spans[i][1]:span[0]]); gap != "" {
			unknown = append(unknown, gap)
		}
	}
	return unknown
}

// bestMatch picks the record that explains most of text, among those of which
// more than half is there.
func bestMatch(candidates []record, text string) (best Match, ok bool) {
	if len(candidates) == 0 {
		return best, false
	}
	sentences := sentencesOf(text)
	for _, candidate := range candidates {
		known := strings.Fields(candidate.Sentences)
		match := Match{text: text}
		match.align(sentences, known)
		match.missing = len(known) - match.found
		better := match.found > best.found || match.found == best.found && match.missing < best.missing
		if better && match.found > match.missing {
			best, ok = match, true
		}
	}
	return best, ok
}

// align takes the longest run that both lists share, then aligns what is before
// it and what is after. A stock sentence that someone else quotes nearby is thus
// left alone: its place in the record is taken by the original.
func (m *Match) align(sentences []sentence, known []string) {
	end, knownEnd, length := longestRun(sentences, known)
	if length == 0 {
		return
	}
	m.align(sentences[:end-length], known[:knownEnd-length])
	m.spans = append(m.spans, [2]int{sentences[end-length].start, sentences[end-1].end})
	m.found += length
	m.align(sentences[end:], known[knownEnd:])
}

// longestRun returns where the first of the longest shared runs ends in each list.
func longestRun(sentences []sentence, known []string) (end, knownEnd, length int) {
	places := map[string][]int{}
	for j, hash := range known {
		places[hash] = append(places[hash], j)
	}
	// runs[j] is the latest run that ended at known[j-1].
	runs := make([]struct{ end, length int }, len(known)+1)
	for i, s := range sentences {
		for _, j := range slices.Backward(places[s.hash]) { // so that runs[j] is still the previous sentence's
			run := 1
			if runs[j].end == i {
				run += runs[j].length
			}
			runs[j+1].end, runs[j+1].length = i+1, run
			if run > length {
				end, knownEnd, length = i+1, j+1, run
			}
		}
	}
	return end, knownEnd, length
}

// runtimeValues find what the host fills in when it runs. Each group is named
// after the placeholder that stands for it in Tare's texts.
var runtimeValues = []*regexp.Regexp{
	regexp.MustCompile(`Be aware: OS: (?P<os>\w+), Shell: (?P<shell>.+)`),
	regexp.MustCompile(`Commands run on (?P<os>\S+) using (?P<shell>.+?)\. `),
	regexp.MustCompile("Use `(?P<tmp>[^`\n]+)` for temporary work"),
	regexp.MustCompile(`  Prefer (?P<tmp>.+) over generic system temp`),
	regexp.MustCompile(`time out after (?P<timeout>\d+)ms`),
	regexp.MustCompile(`Defaults to (?P<timeout>\d+) for foreground`),
	regexp.MustCompile(`exceeds (?P<maxLines>\d+) lines or (?P<maxBytes>\d+) bytes`),
	regexp.MustCompile(`current year is (?P<year>\d+)`),
	regexp.MustCompile(`AI news (?P<year>\d+)", NOT "AI news (\d+)`),
	regexp.MustCompile(`You are powered by (.+?), a large language model`),
}

// Values returns the run-time values in a text of the host's, by placeholder.
func Values(text string) map[string]string {
	values := map[string]string{}
	for _, pattern := range runtimeValues {
		for i, value := range pattern.FindStringSubmatch(text) {
			if name := pattern.SubexpNames()[i]; name != "" {
				values[name] = value
			}
		}
	}
	return values
}

// masked returns text with the bytes of its run-time values zeroed.
func masked(text string) string {
	mask := []byte(text)
	for _, pattern := range runtimeValues {
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			for i := 2; i < len(at); i += 2 {
				clear(mask[at[i]:at[i+1]])
			}
		}
	}
	return string(mask)
}

// A sentence is a stretch of one line, with the list marker before it.
type sentence struct {
	start, end int
	hash       string
}

var listMarker = regexp.MustCompile(`^([-*]|\d+\.) +`)

func sentencesOf(text string) (sentences []sentence) {
	offset := 0
	for line := range strings.Lines(masked(text)) {
		lineEnd := offset + len(line)
		for {
			rest := strings.TrimLeft(line, " \t\r\n")
			if rest == "" {
				break
			}
			// Markers are left out of the hash, since hosts renumber their lists.
			marker, end := len(listMarker.FindString(rest)), len(rest)
			if stop := strings.Index(rest[marker:], ". "); stop >= 0 {
				end = marker + stop + 1
			}
			start, words := lineEnd-len(rest), strings.TrimRight(rest[:end], " \t\r\n")
			sentences = append(sentences, sentence{start, start + len(words), hashOf(words[min(marker, len(words)):])})
			line = rest[end:]
		}
		offset = lineEnd
	}
	return sentences
}

// neutral drops masked values, and evens out the path separator in examples.
var neutral = strings.NewReplacer("\x00", "", `\`, "/")

func hashOf(words string) string {
	hash := fnv.New32a()
	_, _ = neutral.WriteString(hash, words) // a hash takes every write
	return fmt.Sprintf("%08x", hash.Sum32())
}
