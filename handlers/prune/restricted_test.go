package prune

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/opencode-tare/tare/handlers"
)

func TestAWildcardThatTakesRecallAwayCausesNoCompaction(t *testing.T) {
	deny := func(permission, pattern string) handlers.Rules {
		return handlers.Rules{{Permission: permission, Pattern: pattern, Action: handlers.Deny}}
	}
	output := func(n int) string { return strings.Repeat(fmt.Sprintln("a line of the log of job", n), 600) }
	for name, test := range map[string]struct {
		rules       handlers.Rules
		window      int
		staysHidden bool
	}{
		"a session's rule":     {deny("*", "*"), 60_000, true},
		"a policy":             {deny(handlers.ToolPolicy, "*"), 60_000, true},
		"a rule that names it": {slices.Concat(deny("rec*", "*"), deny("*", "*")), 60_000, false},
		"a history that fits":  {deny("*", "*"), 400_000, false},
	} {
		c := newChat(t, uncached)
		for n := range 20 {
			c.step(shell(fmt.Sprint("job ", n), output(n)))
		}
		before := c.resume()
		c.Rules, c.Tools, c.Model.Context = test.rules, nil, test.window
		sent := c.step(shell("job 20", output(20)))
		if hidden := sent[0] != output(0); hidden != test.staysHidden || hidden && !slices.Equal(sent[:20], before) {
			t.Errorf("%s: the first result goes out as %.80q", name, sent[0])
		}
		if last := c.idle(10)[20]; last != output(20) {
			t.Errorf("%s: a new result goes out as %.80q", name, last)
		}
	}
}

func TestNoAnalysisIsPaidForWhileNothingCanBeCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChat(t, claude, analysingWhenIdle)
		c.Rules, c.Tools, c.Model.Context = handlers.Rules{{Permission: "*", Pattern: "*", Action: handlers.Deny}}, nil, 60_000
		if asked := analysed(c, 4000, "[]"); len(asked) > 0 {
			t.Errorf("the end of a turn asks %v", asked)
		}
	})
}
