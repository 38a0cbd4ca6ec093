package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/hbollon/go-edlib"
)

// maxName bounds the work that one name can cause. No real name comes near it.
const maxName = 256

// Nearest returns at most limit of the candidates that name may have meant, the
// likeliest first. Case and separators do not count. It returns none if nothing
// is alike.
func Nearest(name string, candidates []string, limit int) []string {
	type scored struct {
		name     string
		likeness float64
	}
	wanted := spell(name)
	var alike []scored
	for _, candidate := range candidates {
		if likeness := wanted.likeness(spell(candidate)); likeness > 0 {
			alike = append(alike, scored{candidate, likeness})
		}
	}
	slices.SortFunc(alike, func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.likeness, a.likeness), cmp.Compare(a.name, b.name))
	})
	var names []string
	for _, candidate := range alike[:min(len(alike), max(limit, 0))] {
		names = append(names, candidate.name)
	}
	return names
}

// A spelling is a name as its letters and as its stemmed words.
type spelling struct {
	letters []rune
	stems   []string
}

func spell(name string) spelling {
	name = name[:min(len(name), maxName)]
	var s spelling
	for _, r := range strings.ToLower(name) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			s.letters = append(s.letters, r)
		}
	}
	for _, word := range words(name) {
		s.stems = append(s.stems, stem(word))
	}
	return s
}

// likeness is 0 for names that have too little in common to suggest one for the other.
func (s spelling) likeness(other spelling) float64 {
	if len(s.letters) == 0 || len(other.letters) == 0 {
		return 0
	}
	byLetters := 1 - float64(distance(s.letters, other.letters))/float64(max(len(s.letters), len(other.letters)))
	shared := 0
	for _, word := range s.stems {
		if slices.Contains(other.stems, word) {
			shared++
		}
	}
	byWords := float64(shared) / float64(max(len(s.stems), len(other.stems), 1))
	contained := len(s.letters) >= 3 && strings.Contains(string(other.letters), string(s.letters))
	if byLetters < 0.6 && shared == 0 && !contained {
		return 0
	}
	// Letters weigh more, so that a typo beats a name that only shares a word.
	return 2*byLetters + byWords
}

// distance counts the letters to insert, delete, replace or swap with their neighbour.
func distance(a, b []rune) int { return edlib.OSADamerauLevenshteinDistance(string(a), string(b)) }
