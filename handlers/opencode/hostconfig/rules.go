package hostconfig

import (
	"bytes"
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

// explore is the built-in subagent that denies every tool which is not on its list.
const explore = "explore"

// Agents puts the rules of OpenCode 1's agents together as it will, for it cannot
// be asked while it starts. The config holds its merged "permission" and "agent".
func Agents(config json.RawMessage) (agents []handlers.Agent) {
	type settings struct {
		Permission json.RawMessage
		Disable    bool
	}
	given := struct {
		Permission json.RawMessage
		Agent      map[string]settings
	}{Agent: map[string]settings{"build": {}, explore: {}}}
	_ = json.Unmarshal(config, &given) // the host has checked it
	for _, name := range slices.Sorted(maps.Keys(given.Agent)) {
		if given.Agent[name].Disable {
			continue
		}
		builtIn := handlers.Rules{{Permission: "*", Pattern: "*", Action: handlers.Allow}}
		if name == explore {
			builtIn[0].Action = handlers.Deny
		}
		rules := slices.Concat(builtIn, rulesOf(given.Permission), rulesOf(given.Agent[name].Permission))
		agents = append(agents, handlers.Agent{Name: name, Rules: rules})
	}
	return agents
}

// rulesOf reads a setting such as {"edit": "deny", "bash": {"rm *": "ask"}}.
func rulesOf(setting json.RawMessage) (rules handlers.Rules) {
	eachPattern(setting, func(permission string, patterns json.RawMessage) {
		eachPattern(patterns, func(pattern string, action json.RawMessage) {
			rule := handlers.Rule{Permission: permission, Pattern: pattern}
			_ = json.Unmarshal(action, &rule.Action) // the host has checked it
			rules = append(rules, rule)
		})
	})
	return rules
}

// eachPattern visits an object's members in the order written, since the last
// match wins. An action alone stands for {"*": action}.
func eachPattern(level json.RawMessage, visit func(pattern string, value json.RawMessage)) {
	decoder := json.NewDecoder(bytes.NewReader(level))
	first, _ := decoder.Token() // none where nothing is set
	if _, isAction := first.(string); isAction {
		visit("*", level)
	}
	for first == json.Delim('{') && decoder.More() {
		key, _ := decoder.Token()
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return
		}
		pattern, _ := key.(string)
		visit(pattern, value)
	}
}

// A listedRule is a permission or a policy in OpenCode 2's words.
type listedRule struct {
	Action, Resource string
	Effect           handlers.Action
}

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
		var listed []listedRule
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

// Policies returns as rules the policies that a host obeys, and shows no plugin.
func Policies(place handlers.Place, major int) handlers.Rules {
	if !handlers.CapabilitiesOf(major).ObeyPolicies {
		return nil
	}
	return policiesIn(Read(place, major))
}

// policiesIn ranks the files in the reverse of the order for other settings: the
// user's global file wins over a project's. An administrator's wins over both.
func policiesIn(files []File) handlers.Rules {
	var users, managed handlers.Rules
	for _, file := range files {
		if filepath.Dir(file.Path) == managedFolder() {
			managed = append(managed, file.policies()...)
		} else {
			users = append(file.policies(), users...)
		}
	}
	return append(users, managed...)
}

func (f File) policies() (rules handlers.Rules) {
	var config struct {
		Experimental struct{ Policies []listedRule }
		Policies     []listedRule
	}
	_ = json.Unmarshal(f.JSON, &config) // the host too skips what is malformed, and keeps the rest
	for _, written := range slices.Concat(config.Experimental.Policies, config.Policies) {
		action, resource := written.Action, written.Resource
		if kind, name, _ := strings.Cut(resource, ":"); action == "integration.use" && (kind == "mcp" || kind == "skill") {
			action, resource = kind+".use", name // another spelling, with a resource such as "mcp:db"
		}
		concernsTare := action == handlers.ToolPolicy || action == handlers.SkillPolicy || action == handlers.ServerPolicy
		if concernsTare && (written.Effect == handlers.Allow || written.Effect == handlers.Deny) {
			rules = append(rules, handlers.Rule{Permission: action, Pattern: resource, Action: written.Effect})
		}
	}
	return rules
}
