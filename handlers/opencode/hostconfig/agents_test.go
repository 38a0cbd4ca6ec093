package hostconfig

import (
	"fmt"
	"testing"
)

func TestAnAgentsRulesAreTheHostsDefaultThenEveryonesThenItsOwn(t *testing.T) {
	agents := Agents([]byte(`{"permission": {"z": "deny", "bash": {"rm *": "ask"}}, "agent": {"mine": {"permission": "deny"}, "gone": {"disable": true}}}`))
	const want = "[{build  [{* * allow} {z * deny} {bash rm * ask}]} {explore  [{* * deny} {z * deny} {bash rm * ask}]} {mine  [{* * allow} {z * deny} {bash rm * ask} {* * deny}]}]"
	if got := fmt.Sprint(agents); got != want {
		t.Error(got)
	}
}

func TestOnlyAUsersRuleDecides(t *testing.T) {
	for config, want := range map[string]bool{
		`{}`: false,
		`{"permission": {"bash": "deny"}, "agent": {"build": {"permission": "deny"}}}`: false,
		`{"permission": {"rec*": "deny"}}`:                                             true,
		`{"permission": "allow"}`:                                                      true,
		`{"agent": {"explore": {"permission": {"recall": "deny"}}}}`:                   true,
	} {
		if got := UserDecides(Agents([]byte(config)), Explore, "recall"); got != want {
			t.Errorf("%s: %v", config, got)
		}
	}
}
