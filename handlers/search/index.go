// Package search finds things by what is said about them, with BM25, and by a
// name that is almost right.
package search

import (
	"maps"
	"math"
	"slices"
)

// BM25's customary constants, and how many words of text a word of a name counts as.
const (
	saturation   = 1.2
	lengthEffect = 0.75
	nameWeight   = 2
)

// A Document is one thing to be found.
type Document struct {
	Name, Text string
	// Passages are further texts that lead to it, such as one for each tool of a
	// server. Each is ranked on its own and the best one counts, so having many
	// is neither a penalty nor an advantage.
	Passages []string
}

// An Index is a set of documents, ready to be searched. It never changes, and is
// safe for concurrent use.
type Index struct {
	names    []string
	passages []passage
	postings map[string][]posting // by stem
	// stems has the stem of every word, and vocabulary lists those words, sorted.
	stems      map[string]string
	vocabulary []string
	// nameWords are the words in names, which are often written together.
	nameWords []string
}

type passage struct {
	document int
	// main marks a document's Text, which precedes its other passages.
	main bool
	// stems is the passage as sequenceOf writes it.
	stems string
}

// A posting is what one term adds to the score of one passage.
type posting struct {
	passage int32
	score   float32
}

// New indexes the documents.
func New(documents []Document) *Index {
	index := &Index{postings: map[string][]posting{}, stems: map[string]string{}}
	var lengths []float64
	for at, document := range documents {
		index.names = append(index.names, document.Name)
		name := keywords(document.Name)
		index.nameWords = append(index.nameWords, name...)
		for i, text := range slices.Concat([]string{document.Text}, document.Passages) {
			terms := slices.Concat(slices.Repeat(name, nameWeight), keywords(text))
			index.count(terms)
			lengths = append(lengths, float64(len(terms)))
			stems := sequenceOf(document.Name, index.learn) + sequenceOf(text, index.learn)
			index.passages = append(index.passages, passage{at, i == 0, stems})
		}
	}
	index.weigh(lengths)
	index.vocabulary = slices.Sorted(maps.Keys(index.stems))
	slices.Sort(index.nameWords)
	index.nameWords = slices.Compact(index.nameWords)
	return index
}

// learn returns a word's stem, which it works out only once.
func (index *Index) learn(word string) string {
	if _, known := index.stems[word]; !known {
		index.stems[word] = stem(word)
	}
	return index.stems[word]
}

// count records how often the next passage holds each term.
func (index *Index) count(terms []string) {
	next := int32(len(index.passages))
	for _, word := range terms {
		term := index.learn(word)
		if list := index.postings[term]; len(list) > 0 && list[len(list)-1].passage == next {
			list[len(list)-1].score++
		} else {
			index.postings[term] = append(list, posting{next, 1})
		}
	}
}

// weigh turns the counts into scores.
func (index *Index) weigh(lengths []float64) {
	average := 0.0
	for _, length := range lengths {
		average += length / float64(len(lengths))
	}
	for _, list := range index.postings {
		// Documents are counted, or a word in all of one server's tools would seem common.
		holders, last := 0.0, -1
		for _, p := range list {
			if document := index.passages[p.passage].document; document != last {
				holders, last = holders+1, document
			}
		}
		rarity := math.Log(1 + (float64(len(index.names))-holders+0.5)/(holders+0.5))
		for i, p := range list {
			count := float64(p.score)
			damping := saturation * (1 - lengthEffect + lengthEffect*lengths[p.passage]/average)
			list[i].score = float32(rarity * count * (saturation + 1) / (count + damping))
		}
	}
}
