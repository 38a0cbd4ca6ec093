package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/paths"
	"github.com/opencode-tare/tare/handlers/lib/search"
)

// This file knows every skill, and finds the one that the model names.

// A library is the skills that can be loaded: the host's list, amended by what
// was found in Tare's own folders.
type library struct {
	env handlers.Env
	// found holds each skill in Tare's own folders, by name.
	found atomic.Pointer[map[string]ownSkill]

	asking sync.Mutex
	cached atomic.Pointer[[]handlers.Skill]
}

// list returns every skill, sorted by name. The caller must not modify it.
func (l *library) list(ctx context.Context) ([]handlers.Skill, error) {
	l.asking.Lock()
	defer l.asking.Unlock()
	if cached := l.cached.Load(); cached != nil {
		return *cached, nil
	}
	skills, err := l.env.Host.Skills(ctx)
	if olderThan(l.env, firstWithSkills) {
		skills, err = nil, nil
		for _, own := range l.own() {
			skills = append(skills, own.Skill)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("OpenCode did not list its skills: %w", err)
	}
	skills = l.amend(skills)
	slices.SortFunc(skills, byName)
	l.cached.Store(&skills)
	return skills, nil
}

// forget makes the next call ask the host again.
func (l *library) forget() { l.cached.Store(nil) }

// listWith is list, but asks again rather than miss one of the names.
func (l *library) listWith(ctx context.Context, names ...string) ([]handlers.Skill, error) {
	if cached := l.cached.Load(); cached != nil && !hasAll(*cached, names) {
		l.forget()
	}
	return l.list(ctx)
}

func (l *library) own() map[string]ownSkill {
	if found := l.found.Load(); found != nil {
		return *found
	}
	return nil
}

// amend corrects the host's entries in place.
func (l *library) amend(skills []handlers.Skill) []handlers.Skill {
	for i, skill := range skills {
		own, found := l.own()[skill.Name]
		switch {
		case found && l.overrides(own, skill.Path):
			skills[i] = own.Skill
		case found && !own.native && cmp.Or(skill.Path, own.Path) == own.Path:
			skills[i].Manual = skill.Manual || own.Manual
		case discarded(skill.Path):
			skills[i].Manual = true
		}
	}
	return skills
}

// overrides reports whether a skill should be used in place of the host's file of
// that name: its copy, or a rival to a project's skill. OpenCode 1 keeps whichever
// file it reads last, and OpenCode 2 prefers any of its own to one from a plugin.
func (l *library) overrides(own ownSkill, hostPath string) bool {
	if own.copy != "" && own.copy == hostPath {
		return true
	}
	if !own.project || own.Path == hostPath {
		return false
	}
	return !own.native || (!l.env.Can().TakeParsedSkills && !paths.Within(l.env.Worktree, hostPath))
}

// inHiddenFolder matches the only places where a host looks into hidden folders.
var inHiddenFolder = regexp.MustCompile(`^(.*/\.(?:claude|agents)/skills)/(?:.*/)?\.[^/]+/`)

// discarded reports whether a skill lies in a folder such as .trash. If it has a
// live twin, the host may have picked either, and the name must stay in sight.
func discarded(path string) bool {
	match := inHiddenFolder.FindStringSubmatch(filepath.ToSlash(path))
	if match == nil {
		return false
	}
	_, err := os.Stat(filepath.Join(match[1], filepath.Base(filepath.Dir(path)), skillFile))
	return err != nil
}

// offered returns the skills that an agent may be told of.
func offered(skills []handlers.Skill, rules handlers.Rules) []handlers.Skill {
	return slices.DeleteFunc(slices.Clone(skills), func(skill handlers.Skill) bool { return skill.Manual || denied(skill.Name, rules) })
}

func denied(name string, rules handlers.Rules) bool {
	return rules.Decide(loadTool, name) == handlers.Deny
}

// deniesAll looks past the rules that deny single skills, one of which OpenCode 2
// puts after the user's.
func deniesAll(rules handlers.Rules) bool {
	return slices.DeleteFunc(slices.Clone(rules), func(rule handlers.Rule) bool {
		return rule.Action == handlers.Deny && rule.Pattern != "*"
	}).Hide(loadTool)
}

// lookUp finds a skill in a sorted list.
func lookUp(skills []handlers.Skill, name string) (handlers.Skill, bool) {
	at, found := slices.BinarySearchFunc(skills, handlers.Skill{Name: name}, byName)
	if !found {
		return handlers.Skill{}, false
	}
	return skills[at], true
}

func hasAll(skills []handlers.Skill, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, found := lookUp(skills, name)
		return !found
	})
}

// pick finds a skill for an agent. A denied skill is like one that does not exist.
func pick(skills []handlers.Skill, name string, rules handlers.Rules) (handlers.Skill, bool) {
	skill, found := lookUp(skills, name)
	return skill, found && !denied(name, rules)
}

const maxNearest = 5

// unknownSkill answers a name that pick did not find, and suggests others.
func unknownSkill(skills []handlers.Skill, name string, request handlers.Request) error {
	nearest := search.Nearest(name, namesOf(offered(skills, request.Rules)), maxNearest)
	return errors.New(say("unknown", map[string]any{"Name": name, "Nearest": showNames(nearest), "ForeignLoader": request.IsForeign(loadTool)}))
}

func namesOf(skills []handlers.Skill) (names []string) {
	for _, skill := range skills {
		names = append(names, skill.Name)
	}
	return names
}
