package search

import (
	"slices"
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
var asking = stemsOf(`please kindly thanks hi hello hey help assist need want wish like
	would could may might must shall let try give tell show provide get know find look use able possible
	way something anything thing also really m d ll re ve`)

// stemsOf returns the stem of each word of text, in lower case and without accents.
// A script that is written without spaces yields each character as a word.
func stemsOf(text string) []string {
	stems := runs(text)
	for i, run := range stems {
		stems[i] = stem(strings.ToLower(run))
	}
	return stems
}

// keywords returns what text can be found by: its words without the stop words,
// and those derived from them.
func keywords(text string) []string {
	var found []string
	all := runs(text)
	for i, run := range all {
		if word := strings.ToLower(run); isKeyword(word) {
			found = append(found, word)
		}
		found = append(found, derivedKeywords(all, i)...)
	}
	return found
}

// isKeyword is false for a stop word, and for a character that is only a sound, as in kana.
func isKeyword(word string) bool {
	if startsUnspaced(word) {
		return strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Han, r) })
	}
	return !english.IsStopWord(word)
}

func startsUnspaced(run string) bool {
	first, _ := utf8.DecodeRuneInString(run)
	return unspaced(first)
}

// derivedKeywords returns the parts of a run in camel case. In a script without
// spaces it returns the run with the one before, a pair that stands in for a word.
func derivedKeywords(runs []string, at int) []string {
	if at > 0 && startsUnspaced(runs[at]) && startsUnspaced(runs[at-1]) {
		return []string{runs[at-1] + runs[at]}
	}
	return slices.DeleteFunc(humps(runs[at]), english.IsStopWord)
}

// runs returns the runs of letters and digits, in their own case.
func runs(text string) []string {
	const usualLength = 6
	found := make([]string, 0, len(text)/usualLength+1)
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
	if isASCII(text) {
		return text
	}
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

// humps returns the parts of a run in camel case, in lower case. Any other run has none.
func humps(run string) (parts []string) {
	start, afterLower := 0, false
	for at, r := range run {
		if afterLower && unicode.IsUpper(r) {
			parts, start = append(parts, strings.ToLower(run[start:at])), at
		}
		afterLower = unicode.IsLower(r)
	}
	if start > 0 {
		parts = append(parts, strings.ToLower(run[start:]))
	}
	return parts
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// stem gives the forms of an English word one spelling.
func stem(word string) string {
	if len(word) > maxStemmed || !isASCII(word) {
		return word
	}
	return english.Stem(word, true)
}
