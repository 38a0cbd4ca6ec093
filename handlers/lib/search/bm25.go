package search

import (
	"math"
	"slices"
)

// BM25's customary constants.
const (
	saturation   = 1.2
	lengthEffect = 0.75
)

// A hit is what one term adds to the score of one passage.
type hit struct {
	passage int32
	score   float64
}

// hitsOf scores the passages that have any form of a term. A rare term is worth
// more than a common one, and a repeat less than the first occurrence.
func (index *Index) hitsOf(term string) (hits []hit) {
	var occurrences []int32
	for _, form := range index.formsOf(term) {
		occurrences = append(occurrences, form.passages...)
	}
	slices.Sort(occurrences)

	// Documents are counted, or a word in all of one server's tools would seem common.
	holders, lastHolder := 0.0, -1
	var counts []float64
	for _, at := range occurrences {
		if len(hits) == 0 || hits[len(hits)-1].passage != at {
			hits, counts = append(hits, hit{passage: at}), append(counts, 0)
		}
		counts[len(counts)-1]++
		if document := index.passages[at].document; document != lastHolder {
			holders, lastHolder = holders+1, document
		}
	}
	rarity := math.Log(1 + (float64(len(index.names))-holders+0.5)/(holders+0.5))
	for i, count := range counts {
		length := float64(index.passages[hits[i].passage].length)
		damping := saturation * (1 - lengthEffect + lengthEffect*length/index.averageLength)
		hits[i].score = rarity * count * (saturation + 1) / (count + damping)
	}
	return hits
}

// A phrase holds, for each of its words, the forms that may stand there.
type phrase [][]*word

func (index *Index) phrasesOf(sequences [][]string) []phrase {
	phrases := make([]phrase, len(sequences))
	for i, terms := range sequences {
		for _, term := range terms {
			phrases[i] = append(phrases[i], index.formsOf(term))
		}
	}
	return phrases
}

func (p passage) holds(wanted phrase) bool {
	for start := range len(p.words) - len(wanted) + 1 {
		if slices.EqualFunc(wanted, p.words[start:start+len(wanted)], slices.Contains) {
			return true
		}
	}
	return false
}
