package search

import (
	"regexp"
	"strings"
)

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

// stemsOf returns the stem of each word of text, in order.
func stemsOf(text string) []string {
	stems := words(text)
	for i, word := range stems {
		stems[i] = stem(word)
	}
	return stems
}

// matcher returns the test for a pattern, in which * stands for any text.
func matcher(pattern string) func(string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")), `\*`, ".*") + "$").MatchString
}
