package hostconfig

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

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
	type policy struct {
		Action, Resource string
		Effect           handlers.Action
	}
	var config struct {
		Experimental struct{ Policies []policy }
		Policies     []policy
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
