package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// weakShare is the part of the best score that a match must reach.
	weakShare = 0.5
	// guessWeight is the worth of a word that is only like the one asked for.
	guessWeight = 0.5
	// askingWeight is low, but not zero: "find" may be the topic after all.
	askingWeight = 0.25
	// Shorter words are like too many others.
	minPartial = 4
	minTypo    = 4
	// twoTypos is the length from which a word may have two.
	twoTypos = 9
)

// Search returns the names of the documents that fit a query, the best first.
//
// A query is keywords or sentences. Forms of a word, small typos and the start
// of a longer word all count. A "quoted phrase" must be there as it stands,
// unless no document has it. -word and -"a phrase" leave out what holds them.
// Weak matches are left out, unless the query has a phrase or a *.
// In a word, * stands for any text, and alone it matches every document.
func (index *Index) Search(text string) []string {
	q := parse(text)
	scores := index.score(q)
	unwanted := index.phrasesOf(q.excluded)
	phrases := slices.DeleteFunc(index.phrasesOf(q.phrases), func(wanted phrase) bool {
		return !slices.ContainsFunc(index.passages, func(p passage) bool { return p.holds(wanted) })
	})
	// Such a query finds all that passes its filters, whatever else it says.
	onlyFilters := len(q.patterns) == 0 && (len(phrases) > 0 || (len(q.excluded) > 0 && q.text == ""))

	best := make([]float64, len(index.names))
	excluded := -1
	for at, p := range index.passages {
		switch {
		case p.document == excluded:
		case slices.ContainsFunc(unwanted, p.holds):
			if p.main {
				excluded = p.document
			}
		case slices.ContainsFunc(phrases, func(wanted phrase) bool { return !p.holds(wanted) }):
		case onlyFilters:
			best[p.document] = max(best[p.document], 1+scores[at])
		default:
			best[p.document] = max(best[p.document], scores[at])
		}
	}
	if !onlyFilters && len(q.patterns) == 0 {
		dropWeak(best)
	}
	return index.rank(best, strings.TrimSpace(text))
}

// dropWeak zeroes the scores that are far below the best. A result is only names,
// so its reader cannot tell a match from a document that shares one common word.
func dropWeak(scores []float64) {
	least := weakShare * slices.Max(append(scores, 0))
	for document, score := range scores {
		if score < least {
			scores[document] = 0
		}
	}
}

// rank orders the documents that scored. One that was asked for by name is first.
func (index *Index) rank(scores []float64, asked string) []string {
	var found []int
	for document, name := range index.names {
		if strings.EqualFold(name, asked) {
			scores[document] = math.Inf(1)
		}
		if scores[document] > 0 {
			found = append(found, document)
		}
	}
	slices.SortFunc(found, func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(index.names[a], index.names[b]))
	})
	names := make([]string, len(found))
	for i, document := range found {
		names[i] = index.names[document]
	}
	return names
}

// score returns each passage's score.
func (index *Index) score(q query) []float64 {
	scores := make([]float64, len(index.passages))
	fromWord := make([]float64, len(index.passages))
	// A word counts once, through the best of the terms that it may mean.
	add := func(terms map[string]float64) {
		clear(fromWord)
		for term, weight := range terms {
			for _, hit := range index.hitsOf(term) {
				fromWord[hit.passage] = max(fromWord[hit.passage], weight*hit.score)
			}
		}
		for at, score := range fromWord {
			scores[at] += score
		}
	}

	asked := map[string]string{}
	for _, word := range keywords(q.text) {
		asked[stem(word)] = word
	}
	// Sorted, because the order of a sum changes its last digit, and so a tie.
	for _, term := range slices.Sorted(maps.Keys(asked)) {
		add(index.meanings(asked[term], term))
	}
	for _, pattern := range q.patterns {
		matches := matcher(pattern)
		for at, p := range index.passages {
			if matches(strings.ToLower(index.names[p.document])) {
				scores[at] += nameWeight
			}
		}
		if strings.Trim(pattern, "*") != "" {
			add(index.matching(pattern, matches))
		}
	}
	return scores
}

// meanings returns the terms that a word may stand for, each with its weight.
func (index *Index) meanings(word, term string) map[string]float64 {
	if slices.Contains(asking, term) {
		return map[string]float64{term: askingWeight}
	}
	terms := map[string]float64{}
	length := utf8.RuneCountInString(word)
	if length >= minPartial {
		for _, longer := range index.startingWith(word) {
			terms[index.words[longer].stem()] = guessWeight
		}
		for _, compound := range index.nameWords {
			if strings.Contains(compound, word) {
				terms[index.words[compound].stem()] = guessWeight
			}
		}
	}
	if length >= minTypo && length <= maxStemmed && len(index.formsOf(term)) == 0 {
		for _, meant := range index.corrections([]rune(word)) {
			terms[index.words[meant].stem()] = guessWeight
		}
	}
	terms[term] = 1
	return terms
}

// corrections returns the words that are a typo away from word. The first letter is
// seldom the wrong one, and changing it mostly gives an unrelated word.
func (index *Index) corrections(word []rune) []string {
	allowed := 1
	if len(word) >= twoTypos {
		allowed = 2
	}
	var found []string
	for _, other := range index.startingWith(string(word[0])) {
		longer := utf8.RuneCountInString(other) - len(word)
		if max(longer, -longer) <= allowed && distance(word, []rune(other)) <= allowed {
			found = append(found, other)
		}
	}
	return found
}

func (index *Index) matching(pattern string, matches func(string) bool) map[string]float64 {
	terms := map[string]float64{}
	prefix, _, _ := strings.Cut(pattern, "*")
	for _, word := range index.startingWith(prefix) {
		if matches(word) {
			terms[index.words[word].stem()] = guessWeight
		}
	}
	return terms
}
