package hostconfig

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// A WrittenRule is a permission rule of the user's, with the place where it stands.
type WrittenRule struct {
	handlers.Rule
	// Agent is empty if the rule is for every agent.
	Agent string
	// Source is a file's path, or a variable's name.
	Source string
}

// permissionBlock is cut from an agent's frontmatter, since the rest of that is often no valid YAML.
var permissionBlock = regexp.MustCompile(`(?m)^permissions?:.*\n(?:(?:[ \t#]|- ).*\n|\r?\n)*`)

// WrittenRules lists the rules in the config files, in the agents' own files and
// in the environment. Of those that differ only in their action, the last is kept.
func WrittenRules(place handlers.Place, major int) (written []WrittenRule) {
	var add func(source, agent string, section json.RawMessage)
	add = func(source, agent string, section json.RawMessage) {
		members := Members(section)
		var listed []struct {
			Action, Resource string
			Effect           handlers.Action
		}
		_ = json.Unmarshal(members["permissions"], &listed) // OpenCode 2's form, which most files lack
		rules := rulesOf(members["permission"])
		for _, rule := range listed {
			rules = append(rules, handlers.Rule{Permission: rule.Action, Pattern: rule.Resource, Action: rule.Effect})
		}
		for _, rule := range rules {
			written = slices.DeleteFunc(written, func(earlier WrittenRule) bool {
				return earlier.Agent == agent && earlier.Permission == rule.Permission && earlier.Pattern == rule.Pattern
			})
			written = append(written, WrittenRule{rule, agent, source})
		}
		for _, key := range []string{"agent", "agents", "mode"} {
			agents := Members(members[key])
			for _, name := range slices.Sorted(maps.Keys(agents)) {
				add(source, name, agents[name])
			}
		}
	}
	for _, file := range Read(place, major) {
		add(file.Path, "", file.JSON)
	}
	for _, path := range agentFiles(place, major) {
		text, _ := userfile.Text(path) // the host cannot read it either
		frontmatter, _, _ := strings.Cut(text, "\n---")
		var block map[string]any
		_ = yaml.Unmarshal([]byte(permissionBlock.FindString(frontmatter+"\n")), &block) // the same
		section, _ := json.Marshal(block)
		add(path, strings.TrimSuffix(filepath.Base(path), ".md"), section)
	}
	add("OPENCODE_PERMISSION", "", []byte(`{"permission": `+os.Getenv("OPENCODE_PERMISSION")+`}`))
	return written
}

func agentFiles(place handlers.Place, major int) (paths []string) {
	for _, config := range Paths(place, major) {
		folder := filepath.Dir(config)
		holdsAgents := folder == place.HostConfig || folder == os.Getenv("OPENCODE_CONFIG_DIR") || filepath.Base(folder) == ".opencode"
		if !holdsAgents || filepath.Base(config) != "opencode.json" {
			continue
		}
		// A link's own folder is searched, but none below it, since links may run in circles.
		for _, kind := range []string{"agent", "agents", "mode", "modes"} {
			names, _ := doublestar.Glob(os.DirFS(filepath.Join(folder, kind)), "**/*.md", doublestar.WithNoFollow()) // the pattern is valid
			for _, name := range names {
				paths = append(paths, filepath.Join(folder, kind, name))
			}
		}
	}
	return paths
}
