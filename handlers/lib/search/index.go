// Package search finds things by what is said about them, with BM25, and by a
// name that is almost right.
//
// Most indexes are searched once or twice, so building one does as little as it
// can: it notes where each word occurs. Stemming and scoring are
// left to a search, which needs them for a few words only.
package search

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
)

// nameWeight is how many words of text a word of a name counts as.
const nameWeight = 2

// A Document is one thing to be found.
type Document struct {
	Name, Text string
	// Passages are further texts that lead to it, such as one for each tool of a
	// server. Each is ranked on its own and the best one counts, so having many
	// is neither a penalty nor an advantage.
	Passages []string
}

// An Index is a set of documents, ready to be searched. Its answers never change,
// and it is safe for concurrent use.
type Index struct {
	names         []string
	passages      []passage
	averageLength float64
	// words holds every word in lower case, and vocabulary lists them, sorted.
	words      map[string]*word
	vocabulary []string
	// nameWords are the words in names, which are often written together.
	nameWords []string
}

type passage struct {
	document int
	// main marks a document's Text, which precedes its other passages.
	main bool
	// words are the document's name, then nil, then the text.
	words []*word
	// length counts the keywords.
	length int
}

// A word is one form: "test" and "tests" are two.
type word struct {
	text string
	// keyword is false for a word such as "the", which counts only within a phrase.
	keyword bool
	// spaced says that its script puts spaces between words.
	spaced bool
	// passages has a passage's number once for each time that it has the keyword.
	passages []int32

	stemming sync.Once
	stemmed  string
}

func (w *word) stem() string {
	w.stemming.Do(func() { w.stemmed = stem(w.text) })
	return w.stemmed
}

// New indexes the documents.
func New(documents []Document) *Index {
	index := &Index{words: map[string]*word{}}
	for at, document := range documents {
		index.names = append(index.names, document.Name)
		index.nameWords = append(index.nameWords, keywords(document.Name)...)
		for i, text := range slices.Concat([]string{document.Text}, document.Passages) {
			p := passage{document: at, main: i == 0}
			index.read(&p, document.Name, nameWeight)
			p.words = append(p.words, nil) // no phrase spans the two
			index.read(&p, text, 1)
			index.passages = append(index.passages, p)
		}
	}
	for _, p := range index.passages {
		index.averageLength += float64(p.length)
	}
	index.averageLength /= float64(len(index.passages))
	index.vocabulary = slices.Sorted(maps.Keys(index.words))
	slices.Sort(index.nameWords)
	index.nameWords = slices.Compact(index.nameWords)
	return index
}

// read adds a text to the passage that will be the next one, counting each
// keyword as often as its weight says.
func (index *Index) read(p *passage, text string, weight int) {
	count := func(w *word) {
		for range weight {
			w.passages = append(w.passages, int32(len(index.passages)))
		}
		p.length += weight
	}
	found := runs(text)
	p.words = slices.Grow(p.words, len(found)+1)
	for i, run := range found {
		whole := index.learn(strings.ToLower(run))
		p.words = append(p.words, whole)
		if whole.keyword {
			count(whole)
		}
		if whole.text == run && whole.spaced {
			continue // by far the commonest case, and nothing is derived from it
		}
		for _, derived := range derivedKeywords(found, i) {
			count(index.learn(derived))
		}
	}
}

func (index *Index) learn(text string) *word {
	w := index.words[text]
	if w == nil {
		w = &word{text: text, keyword: isKeyword(text), spaced: !startsUnspaced(text)}
		index.words[text] = w
	}
	return w
}

// formsOf returns the words that have a stem. The stemmer only cuts endings and
// puts an e, i, l or y in their place, so all forms of "happi" start with "happ".
func (index *Index) formsOf(term string) (forms []*word) {
	start := term[:max(len(strings.TrimRight(term, "eily")), min(1, len(term)))]
	for _, text := range index.startingWith(start) {
		if w := index.words[text]; w.stem() == term {
			forms = append(forms, w)
		}
	}
	return forms
}

func (index *Index) startingWith(prefix string) []string {
	from, _ := slices.BinarySearch(index.vocabulary, prefix)
	to, _ := slices.BinarySearch(index.vocabulary, prefix+"\U0010FFFF")
	return index.vocabulary[from:to]
}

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
