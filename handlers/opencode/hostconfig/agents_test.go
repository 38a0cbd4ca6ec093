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
