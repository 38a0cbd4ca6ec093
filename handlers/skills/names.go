package skills

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
)

// This file reads the names that the model gives.

const maxNearest = 5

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

// pick finds a skill for an agent. A denied skill gets the answer of one that
// does not exist.
func pick(skills []handlers.Skill, name string, request handlers.Request) (handlers.Skill, error) {
	if skill, found := lookUp(skills, name); found && !denied(name, request.Rules) {
		return skill, nil
	}
	return handlers.Skill{}, unknownSkill{name, skills, request}
}

// An unknownSkill is an error that suggests other names.
type unknownSkill struct {
	name    string
	skills  []handlers.Skill
	request handlers.Request
}

func (e unknownSkill) Error() string {
	var names []string
	for _, skill := range offered(e.skills, e.request.Rules) {
		names = append(names, skill.Name)
	}
	return say("unknown", map[string]any{
		"Name":          e.name,
		"Nearest":       showNames(search.Nearest(e.name, names, maxNearest)),
		"ForeignLoader": e.request.IsForeign(loadTool),
	})
}
