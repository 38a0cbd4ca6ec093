package handlers

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheLastMatchingRuleDecides(t *testing.T) {
	rules := Rules{{"*", "*", Allow}, {"github_*", "*", Deny}, {"github_get_?", "*", Ask}, {"skill", "secret/*", Deny}, {"edit", "*", Deny}}
	for use, want := range map[[2]string]Action{
		{"read", "a"}: Allow, {"github_push", "*"}: Deny, {"github_get_x", "*"}: Ask, {"skill", "secret/a/b"}: Deny, {"skill", "open"}: Allow,
	} {
		if got := rules.Decide(use[0], use[1]); got != want {
			t.Errorf("Decide%v = %s, want %s", use, got, want)
		}
	}
	for tool, want := range map[string]bool{"github_push": true, "github_get_x": false, "skill": false, "write": true, "apply_patch": true} {
		if rules.Hide(tool) != want {
			t.Errorf("Hide(%s) = %v", tool, !want)
		}
	}
}

func FuzzWildcardAgreesWithARegexp(f *testing.F) {
	for _, pair := range [][2]string{{"a*b*c", "abxbc"}, {"*", ""}, {"a?", "a"}, {"[a]", "[a]"}, {"*a", "*ba"}} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if strings.ContainsFunc(pattern+text, func(r rune) bool { return r > 127 }) {
			t.Skip("? stands for one byte")
		}
		source := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		if want := regexp.MustCompile("(?s)^" + source + "$").MatchString(text); wildcard(pattern, text) != want {
			t.Errorf("wildcard(%q, %q) = %v", pattern, text, !want)
		}
	})
}
