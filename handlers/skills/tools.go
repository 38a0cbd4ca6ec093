package skills

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/search"
)

// This file answers skillsearch and skillinfo.

const (
	// maxRanked is how many names a search by topic returns. One with a * is a
	// listing, and stops only short of the size at which the host cuts a result.
	maxRanked    = 20
	maxListed    = 1500
	maxListBytes = 45_000
	maxNearest   = 5
	// maxArgument bounds the work of one call.
	maxArgument = 20_000
	maxNames    = 200
	// maxIndexes is how many agents with different skills can search without a rebuild.
	maxIndexes = 3
)

func (f *feature) search(ctx context.Context, call handlers.Invocation) (handlers.Result, error) {
	parts, err := textsOf(call.Args, "query")
	if err != nil {
		return handlers.Result{}, err
	}
	skills, err := f.library.list(ctx)
	if err != nil {
		return handlers.Result{}, err
	}
	var documents []search.Document
	for _, skill := range offered(skills, call.Rules) {
		documents = append(documents, search.Document{Name: skill.Name, Text: skill.Description, Passages: f.env.Topics.Get(skill.Name, call.Rules)})
	}
	query := strings.Join(parts, " ")
	names := f.indexes.of(documents).Search(query)
	f.env.Log.Debug().Int("skills", len(documents)).Int("matches", len(names)).Msg("searched")

	result := handlers.Result{Title: oneLine(query)}
	switch {
	case len(documents) == 0:
		result.Text = say("no skills", nil)
	case len(names) == 0:
		result.Text = say("no match", len(documents))
	case strings.Contains(query, "*"):
		result.Text = listing(names)
	default:
		result.Text = strings.Join(names[:min(len(names), maxRanked)], "\n")
	}
	return result, nil
}

func listing(names []string) string {
	size := 0
	for i, name := range names {
		if size += len(name) + 1; i == maxListed || size > maxListBytes {
			return strings.Join(append(names[:i:i], say("more", len(names)-i)), "\n")
		}
	}
	return strings.Join(names, "\n")
}

func (f *feature) describe(ctx context.Context, call handlers.Invocation) (handlers.Result, error) {
	given, err := textsOf(call.Args, "names")
	if err != nil {
		return handlers.Result{}, err
	}
	skills, err := f.library.listWith(ctx, given...)
	if err != nil {
		return handlers.Result{}, err
	}
	var names []string
	for _, text := range given {
		if _, err := pick(skills, text, call.Rules); err == nil {
			names = append(names, text)
		} else { // several in one string, as the note and a search write them
			names = append(names, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' })...)
		}
	}
	if len(names) > maxNames {
		return handlers.Result{}, fmt.Errorf("ask for at most %d names at a time", maxNames)
	}
	var lines []string
	for _, name := range names {
		if skill, err := pick(skills, strings.TrimSpace(name), call.Rules); err != nil {
			lines = append(lines, err.Error())
		} else {
			lines = append(lines, skill.Name+": "+cmp.Or(oneLine(skill.Description), say("no description", nil)))
		}
	}
	return handlers.Result{Title: oneLine(strings.Join(names, ", ")), Text: strings.Join(lines, "\n")}, nil
}

// pick finds a skill for an agent. A denied skill gets the answer of one that
// does not exist.
func pick(skills []handlers.Skill, name string, rules handlers.Rules) (handlers.Skill, error) {
	if skill, found := lookUp(skills, name); found && !denied(name, rules) {
		return skill, nil
	}
	return handlers.Skill{}, unknownSkill{name, skills, rules}
}

// An unknownSkill is an error that suggests other names.
type unknownSkill struct {
	name   string
	skills []handlers.Skill
	rules  handlers.Rules
}

func (e unknownSkill) Error() string {
	var names []string
	for _, skill := range offered(e.skills, e.rules) {
		names = append(names, skill.Name)
	}
	return say("unknown", map[string]any{"Name": e.name, "Nearest": search.Nearest(e.name, names, maxNearest)})
}

// textsOf reads an argument that is a string or a list of strings. Some models
// send the list as JSON within a string.
func textsOf(args json.RawMessage, key string) ([]string, error) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(args, &fields) // then the argument is missing
	raw := fields[key]
	if len(raw) > maxArgument {
		return nil, fmt.Errorf("%q is longer than the limit of %d bytes", key, maxArgument)
	}
	var list []string
	var single string
	if json.Unmarshal(raw, &single) != nil {
		if json.Unmarshal(raw, &list) != nil {
			list = nil
		}
	} else if json.Unmarshal([]byte(single), &list) != nil || list == nil {
		list = []string{single}
	}
	if strings.Trim(strings.Join(list, ""), " ,\t\r\n") == "" {
		return nil, errors.New(say("no argument", key))
	}
	return list, nil
}

// indexes keeps the latest indexes. An agent has one of its own skills, so that
// a denied skill cannot even sway the ranking.
type indexes struct {
	mu     sync.Mutex
	latest []builtIndex
}

type builtIndex struct {
	documents []search.Document
	index     *search.Index
}

func (c *indexes) of(documents []search.Document) *search.Index {
	same := func(a, b search.Document) bool {
		return a.Name == b.Name && a.Text == b.Text && slices.Equal(a.Passages, b.Passages)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, built := range c.latest {
		if slices.EqualFunc(built.documents, documents, same) {
			return built.index
		}
	}
	built := builtIndex{documents, search.New(documents)}
	c.latest = append([]builtIndex{built}, c.latest[:min(len(c.latest), maxIndexes-1)]...)
	return built.index
}
