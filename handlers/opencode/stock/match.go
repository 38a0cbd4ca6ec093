package stock

import (
	"slices"
	"strings"
)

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
