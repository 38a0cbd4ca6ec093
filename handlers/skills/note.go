package skills

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// This file decides what the model is told in place of a catalog. Sizes are in
// estimated tokens.
const (
	// nameBudget holds the names of about 150 skills.
	nameBudget = 900
	// topicBudget is for the words that stand in for more names than that.
	topicBudget = 300
	// minSaving is the least that hiding must save on each request, since it
	// costs a further request whenever a description is needed.
	minSaving = 200
)

// A note is what the templates are given. Its texts are ready to be shown.
type note struct {
	// Load, Search and Info are the names under which the request offers the three tools.
	Load, Search, Info string
	Skills             []handlers.Skill
	Names, Topics      []string
	UserLoads          bool
}

// shorten returns the text for a catalog, and whether that hides its descriptions.
func shorten(list catalog, request handlers.Request) (text string, hidden bool) {
	if len(list.skills) == 0 {
		return say("none", nil), false
	}
	data := note{
		Load: request.NameOf(loadTool), Search: request.NameOf(searchTool), Info: request.NameOf(infoTool),
		UserLoads: list.userLoads,
	}
	for _, skill := range slices.SortedStableFunc(slices.Values(list.skills), byName) {
		data.Names = append(data.Names, showName(skill.Name))
		data.Skills = append(data.Skills, handlers.Skill{Name: showName(skill.Name), Description: showDescription(skill.Description)})
	}
	if tokens.Estimate(strings.Join(data.Names, ", ")) > nameBudget {
		data.Names, data.Topics = nil, topics(namesOf(list.skills))
	}

	long, short := say("listed", data), say("note", data)
	if list.change {
		long, short = say("described", data.Skills), say("named", data)
	}
	canLookUp := request.Offers(data.Search) && request.Offers(data.Info)
	if canLookUp && tokens.Estimate(long)-tokens.Estimate(short) >= minSaving {
		return list.remarks + short, true
	}
	return list.remarks + long, false
}

// topics returns the commonest words in the names, sorted. Unlike the names that
// come first in the alphabet, they tell of the whole collection.
func topics(names []string) []string {
	counts := map[string]int{}
	for _, name := range names {
		for _, word := range strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if strings.ContainsFunc(word, unicode.IsLetter) && !english.IsStopWord(word) {
				counts[word]++
			}
		}
	}
	words := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	spent := 0
	for i, word := range words {
		if spent += tokens.Estimate(" " + word); spent > topicBudget {
			words = words[:i]
			break
		}
	}
	slices.Sort(words)
	return words
}

func byName(a, b handlers.Skill) int { return cmp.Compare(a.Name, b.Name) }
