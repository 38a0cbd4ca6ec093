package hostconfig

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

func TestAnAgentsRulesAreTheHostsDefaultThenEveryonesThenItsOwn(t *testing.T) {
	agents := Agents([]byte(`{"permission": {"z": "deny", "bash": {"rm *": "ask"}}, "agent": {"mine": {"permission": "deny"}, "gone": {"disable": true}}}`))
	const want = "[{build  [{* * allow} {z * deny} {bash rm * ask}]} {explore  [{* * deny} {z * deny} {bash rm * ask}]} {mine  [{* * allow} {z * deny} {bash rm * ask} {* * deny}]}]"
	if got := fmt.Sprint(agents); got != want {
		t.Error(got)
	}
}

func TestAProjectCannotLiftTheUsersPolicy(t *testing.T) {
	rules := policiesIn([]File{
		{Path: "global", JSON: []byte(`{"policies": [
			{"action": "mcp.use", "resource": "db*", "effect": "deny"}, 7, {"action": "mcp.use", "resource": "db", "effect": "ask"},
			{"action": "mcp.use", "resource": "db-test", "effect": "allow"}, {"action": "mcp.use", "resource": "mail", "effect": "allow"}]}`)},
		{Path: "unreadable"},
		{Path: "project", JSON: []byte(`{"experimental": {"policies": [
			{"action": "mcp.use", "resource": "db", "effect": "allow"}, {"action": "integration.use", "resource": "mcp:shop", "effect": "deny"}]}}`)},
		{Path: filepath.Join(managedFolder(), "opencode.json"), JSON: []byte(`{"policies": [{"action": "mcp.use", "resource": "mail", "effect": "deny"}]}`)},
	})
	for server, want := range map[string]bool{"db": true, "db-test": false, "shop": true, "mail": true, "other": false} {
		if rules.Forbid(handlers.ServerPolicy, server) != want {
			t.Errorf("%s is forbidden: %v", server, !want)
		}
	}
}
