package search

import (
	"regexp"
	"strings"
)

// A query is what the user asked for, taken apart.
type query struct {
	// text is what ranks: everything but the exclusions and the patterns.
	text string
	// phrases and excluded hold stems in the form of passage.stems.
	phrases, excluded []string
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
		sequence := sequenceOf(part, stem)
		switch {
		case exclusion.MatchString(part):
			if sequence != "" {
				q.excluded = append(q.excluded, sequence)
			}
		case quoted.MatchString(part) && sequence != "":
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

// sequenceOf returns the stems of text with a space on both sides of each, so
// that a phrase can be looked for as a substring.
func sequenceOf(text string, stemOf func(string) string) string {
	stems := words(text)
	if len(stems) == 0 {
		return ""
	}
	for i, word := range stems {
		stems[i] = stemOf(word)
	}
	return " " + strings.Join(stems, " ") + " "
}

// matcher returns the test for a pattern, in which * stands for any text.
func matcher(pattern string) func(string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")), `\*`, ".*") + "$").MatchString
}
