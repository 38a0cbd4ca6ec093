package skills

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
)

// This file answers skillsearch and skillinfo.

const (
	// maxRanked is how many names a search by topic returns. One with a * is a
	// listing, and stops only short of the size at which the host cuts a result.
	maxRanked    = 20
	maxListed    = 1500
	maxListBytes = 45_000
	// maxArgument bounds the work of one call.
	maxArgument = 20_000
	maxNames    = 200
)

func (f *feature) search(ctx context.Context, call handlers.Invocation) (handlers.Result, error) {
	parts, err := textsOf(call, "query")
	if err != nil {
		return handlers.Result{}, err
	}
	index, count, err := f.indexFor(ctx, call.Rules)
	if err != nil {
		return handlers.Result{}, err
	}
	query := strings.Join(parts, " ")
	names := showNames(index.Search(query))
	f.env.Log.Debug().Int("skills", count).Int("matches", len(names)).Msg("searched")

	var text string
	switch {
	case count == 0:
		text = say("no skills", nil)
	case len(names) == 0:
		text = say("no match", count)
	case strings.Contains(query, "*"):
		text = listing(names)
	default:
		text = strings.Join(names[:min(len(names), maxRanked)], "\n")
	}
	return handlers.Result{Title: oneLine(query), Text: withCaveat(text, call.Request)}, nil
}

// withCaveat says where else to look if another plugin supplies the skill tool,
// since only the host's skills are known here.
func withCaveat(text string, request handlers.Request) string {
	if !request.IsForeign(loadTool) {
		return text
	}
	return text + "\n" + say("foreign loader", nil)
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
	given, err := textsOf(call, "names")
	if err != nil {
		return handlers.Result{}, err
	}
	skills, err := f.library.listWith(ctx, given...)
	if err != nil {
		return handlers.Result{}, err
	}
	var names []string
	for _, text := range given {
		if _, found := pick(skills, text, call.Rules); found {
			names = append(names, text)
		} else {
			names = append(names, namesIn(text)...)
		}
	}
	if len(names) > maxNames {
		return handlers.Result{}, fmt.Errorf("ask for at most %d names at a time", maxNames)
	}
	var lines []string
	allKnown := true
	for _, name := range names {
		if skill, found := pick(skills, name, call.Rules); !found {
			lines, allKnown = append(lines, unknownSkill(skills, name, call.Request).Error()), false
		} else {
			lines = append(lines, showName(skill.Name)+": "+cmp.Or(oneLine(skill.Description), say("no description", nil)))
		}
	}
	text := strings.Join(lines, "\n")
	if !allKnown {
		text = withCaveat(text, call.Request)
	}
	return handlers.Result{Title: oneLine(strings.Join(names, ", ")), Text: text}, nil
}

// textsOf reads an argument that is a string or a list of strings. Some models
// send the list as JSON within a string. The schema names only the string, since
// some gateways refuse a choice of types.
func textsOf(call handlers.Invocation, key string) ([]string, error) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(call.Args, &fields) // then the argument is missing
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
		return nil, errors.New(say("no argument", map[string]string{"Key": key, "Search": call.NameOf(searchTool)}))
	}
	return list, nil
}

const (
	// maxIndexes is how many agents with different skills can search without a rebuild.
	maxIndexes = 3
	// manySkills is the number from which a first search would keep the model
	// waiting. There are then too many to name, so a search is likely too.
	manySkills = 200
)

// indexFor returns the index of the skills that an agent may be told of, and their number.
func (f *feature) indexFor(ctx context.Context, rules handlers.Rules) (*search.Index, int, error) {
	skills, err := f.library.list(ctx)
	if err != nil {
		return nil, 0, err
	}
	var documents []search.Document
	for _, skill := range offered(skills, rules) {
		documents = append(documents, search.Document{Name: skill.Name, Text: skill.Description, Passages: f.env.Topics.Get(skill.Name, rules)})
	}
	return f.indexes.of(documents), len(documents), nil
}

// prepareSearch has a large index built while the model is still reading the prompt.
func (f *feature) prepareSearch(count int, rules handlers.Rules) {
	if count >= manySkills {
		f.env.Go(func(ctx context.Context) {
			_, _, _ = f.indexFor(ctx, rules) // a search tries again, and reports the error
		})
	}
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

// listItem matches one name of several, as the note and a search write them.
var listItem = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^,\s][^,\n]*`)

// namesIn splits `tea, "cocoa, hot"` into its two names.
func namesIn(list string) []string {
	names := listItem.FindAllString(list, -1)
	for i, item := range names {
		if json.Unmarshal([]byte(item), &names[i]) != nil {
			names[i] = strings.TrimSpace(item)
		}
	}
	return names
}
