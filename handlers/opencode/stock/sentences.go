package stock

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"strings"
)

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
