package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

// maxStemmed is longer than any word. Longer runs of letters are ids or data.
const maxStemmed = 40

// asking holds the stems of the words that make a sentence a request, whatever it
// is for. They are rare in descriptions, so BM25 alone would take them for its topic.
var asking = strings.Fields(sequenceOf(`please kindly thanks hi hello hey help assist need want wish like
	would could may might must shall let try give tell show provide get know find look use able possible
	way something anything thing also really m d ll re ve`, stem))

// words splits text into lower-case words without accents, in order. A script
// that is written without spaces yields each character as a word.
func words(text string) []string {
	var found []string
	for _, run := range runs(text) {
		found = append(found, strings.ToLower(run))
	}
	return found
}

// keywords returns what text can be found by: its words without the stop words,
// the parts of those in camel case, and each pair of characters in a script
// without spaces, where a pair stands in for a word.
func keywords(text string) []string {
	var found []string
	previous := ""
	for _, run := range runs(text) {
		first, _ := utf8.DecodeRuneInString(run)
		if unspaced(first) {
			if previous != "" {
				found = append(found, previous+run)
			}
			if unicode.Is(unicode.Han, first) { // the others are only sounds
				found = append(found, run)
			}
			previous = run
			continue
		}
		previous = ""
		for _, part := range withHumps(run) {
			if word := strings.ToLower(part); !english.IsStopWord(word) {
				found = append(found, word)
			}
		}
	}
	return found
}

// runs returns the runs of letters and digits, in their own case.
func runs(text string) []string {
	var found []string
	text = fold(text)
	start := -1
	end := func(at int) {
		if start >= 0 {
			found = append(found, text[start:at])
		}
		start = -1
	}
	for at, r := range text {
		switch {
		case unspaced(r):
			end(at)
			found = append(found, string(r))
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			if start < 0 {
				start = at
			}
		case (r == '+' || r == '#') && start >= 0 && endsLanguageName(text[start:at]):
		default:
			end(at)
		}
	}
	end(len(text))
	return found
}

// endsLanguageName keeps C++, C# and F# apart from C and from each other.
func endsLanguageName(run string) bool {
	return len(run) == 1 || (len(run) == 2 && run[1] == '+')
}

// fold drops accents, and gives full-width letters and ligatures their usual form.
func fold(text string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f { // only these: other scripts' marks are part of the letter
			return -1
		}
		return r
	}, norm.NFKD.String(text)))
}

// unspaced includes Korean, whose words are written together with their particles.
func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

// withHumps returns a run, followed by its parts if it is in camel case.
func withHumps(run string) []string {
	parts := []string{run}
	start, afterLower := 0, false
	for at, r := range run {
		if afterLower && unicode.IsUpper(r) {
			parts, start = append(parts, run[start:at]), at
		}
		afterLower = unicode.IsLower(r)
	}
	if start > 0 {
		parts = append(parts, run[start:])
	}
	return parts
}

// stem gives the forms of an English word one spelling.
func stem(word string) string {
	if len(word) > maxStemmed || len(word) != utf8.RuneCountInString(word) {
		return word
	}
	return english.Stem(word, true)
}
