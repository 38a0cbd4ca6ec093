package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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
	s := spelling{stems: stemsOf(name)}
	for _, r := range strings.ToLower(name) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			s.letters = append(s.letters, r)
		}
	}
	return s
}

// likeness is 0 for names that have too little in common to suggest one for the other.
func (s spelling) likeness(other spelling) float64 {
	if len(s.letters) == 0 || len(other.letters) == 0 {
		return 0
	}
	byLetters := 1 - float64(distance(string(s.letters), string(other.letters)))/float64(max(len(s.letters), len(other.letters)))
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
func distance(a, b string) int { return edlib.OSADamerauLevenshteinDistance(a, b) }

// Misspelt returns the candidate that name is most likely a slip of the fingers
// for, or "". It is stricter than Nearest, for when a name that is merely alike
// may well be right: "Bash" and "bassh" are slips for "bash", "bash_jobs" is not.
func Misspelt(name string, candidates []string) string {
	for _, near := range Nearest(name, candidates, 1) {
		if near != name && isTypo(string(spell(name).letters), string(spell(near).letters)) {
			return near
		}
	}
	return ""
}

// twoTypos is the length from which a word may have two.
const twoTypos = 9

// isTypo reports whether a word is a slip of the fingers away from another.
func isTypo(written, meant string) bool {
	length, allowed := utf8.RuneCountInString(written), 1
	if length >= twoTypos {
		allowed = 2
	}
	longer := utf8.RuneCountInString(meant) - length
	return max(longer, -longer) <= allowed && distance(written, meant) <= allowed
}
