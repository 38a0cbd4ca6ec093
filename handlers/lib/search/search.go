package search

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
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
			prefix, _, _ := strings.Cut(pattern, "*")
			terms := map[string]float64{}
			index.guess(terms, index.startingWith(prefix), matches)
			add(terms)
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
	letters := []rune(word)
	if len(letters) >= minPartial {
		holdsWord := func(other string) bool { return strings.Contains(other, word) }
		index.guess(terms, index.startingWith(word), holdsWord)
		index.guess(terms, index.nameWords, holdsWord)
	}
	if len(letters) >= minTypo && len(letters) <= maxStemmed && len(index.formsOf(term)) == 0 {
		// The first letter is seldom the wrong one, and changing it mostly gives an unrelated word.
		index.guess(terms, index.startingWith(string(letters[0])), func(other string) bool { return isTypo(word, other) })
	}
	terms[term] = 1
	return terms
}

// guess adds the terms of those words that fit, as ones that may have been meant.
func (index *Index) guess(terms map[string]float64, words []string, fits func(word string) bool) {
	for _, word := range words {
		if fits(word) {
			terms[index.words[word].stem()] = guessWeight
		}
	}
}

// A query is what the user asked for, taken apart.
type query struct {
	// text is what ranks: everything but the exclusions and the patterns.
	text string
	// phrases and excluded hold sequences of stems.
	phrases, excluded [][]string
	// patterns are the words with a *, in lower case.
	patterns []string
}

var (
	// A quotation mark that is never closed is punctuation.
	queryPart = regexp.MustCompile(`-?["“][^"“”]*["”]|[^\s\x{3000}]+`)
	// A dash on its own and a flag such as --force exclude nothing.
	exclusion = regexp.MustCompile(`^-["“\pL]`)
	quoted    = regexp.MustCompile(`^["“].*["”]$`)
)

func parse(text string) query {
	var q query
	var ranked []string
	for _, part := range queryPart.FindAllString(text, -1) {
		sequence := stemsOf(part)
		switch {
		case exclusion.MatchString(part):
			if len(sequence) > 0 {
				q.excluded = append(q.excluded, sequence)
			}
		case quoted.MatchString(part) && len(sequence) > 0:
			q.phrases, ranked = append(q.phrases, sequence), append(ranked, part)
		case strings.Contains(part, "*") && !strings.HasPrefix(part, "**"): // ** is Markdown
			q.patterns = append(q.patterns, strings.ToLower(fold(strings.Trim(part, `,;"`))))
		default:
			ranked = append(ranked, part)
		}
	}
	q.text = strings.Join(ranked, " ")
	return q
}

// matcher returns the test for a pattern, in which * stands for any text.
func matcher(pattern string) func(string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")), `\*`, ".*") + "$").MatchString
}
