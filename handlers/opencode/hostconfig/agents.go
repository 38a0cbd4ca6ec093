package hostconfig

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/opencode-tare/tare/handlers"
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
