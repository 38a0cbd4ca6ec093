package handlers

import (
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode"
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

func TestOnlyAGrantThatDecidesConfines(t *testing.T) {
	all, none, grant := Rule{"*", "*", Allow}, Rule{"*", "*", Deny}, Rule{"recall *", "*", Allow}
	for _, test := range []struct {
		rules Rules
		want  bool
	}{
		{Rules{none, grant}, true},
		{Rules{all, grant}, false},
		{Rules{none, grant, {"recall", "*", Allow}}, false},
	} {
		if test.rules.Hide("recall") || test.rules.Confine("recall") != test.want {
			t.Errorf("%v: Hide = %v, Confine = %v", test.rules, test.rules.Hide("recall"), test.rules.Confine("recall"))
		}
	}
}

func TestPoliciesHaveAVetoAndGrantNothing(t *testing.T) {
	rules := Rules{
		{"*", "*", Allow}, {"github_push", "*", Ask}, {"shell", "*", Deny},
		{ToolPolicy, "github_*", Deny}, {ToolPolicy, "github_push:*", Allow}, {ToolPolicy, "shell:*", Allow},
		{ToolPolicy, "recall:*", Deny}, {ToolPolicy, "edit:*", Deny}, {ToolPolicy, "read:*.env", Deny},
		{ToolPolicy, "skill:*", Deny}, {ToolPolicy, "skill:t*", Allow}, {SkillPolicy, "tango", Deny}, {ServerPolicy, "db", Deny},
	}
	for use, want := range map[[2]string]Action{
		{"github_merge", "*"}: Deny, {"github_push", "*"}: Ask, {"shell", "ls"}: Deny, {"read", "a.env"}: Deny, {"read", "tango"}: Allow,
		{"skill", "tea"}: Allow, {"skill", "coffee"}: Deny, {"skill", "tango"}: Deny,
	} {
		if got := rules.Decide(use[0], use[1]); got != want {
			t.Errorf("Decide%v = %s, want %s", use, got, want)
		}
	}
	for tool, want := range map[string]bool{"github_merge": true, "github_push": false, "recall": true, "write": true, "read": false, "skill": false} {
		if rules.Hide(tool) != want {
			t.Errorf("Hide(%s) = %v", tool, !want)
		}
	}
	if !rules.Forbid(ServerPolicy, "db") || (Rules{{"*", "*", Deny}}).Forbid(ServerPolicy, "db") {
		t.Error("only a policy forbids a server")
	}
}

func TestPatternsMatchAsInTheHosts(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"git *", "git"}: true, {"git *", "git push"}: true, {"git *", "gitk"}: false, {"git * *", "git"}: false,
		{`team\*`, "team/a"}: true, {"team/a", `team\a`}: true,
		{"caf?", "café"}: true, {"?", "😀"}: false, {"??", "😀"}: true, {"a*", "a\nb"}: true,
		{"README", "readme"}: runtime.GOOS == "windows",
	} {
		if wildcard(pair[0], pair[1]) != want {
			t.Errorf("wildcard(%q, %q) = %v", pair[0], pair[1], !want)
		}
	}
}

func FuzzWildcardAgreesWithARegexp(f *testing.F) {
	for _, pair := range [][2]string{{"a*b*c", "abxbc"}, {"*", ""}, {"a?", "a"}, {"[a]", "[a]"}, {"*a", "*ba"}} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if strings.ContainsFunc(pattern+text, func(r rune) bool { return r > 127 || r == '\\' || unicode.IsUpper(r) }) || strings.HasSuffix(pattern, " *") {
			t.Skip("the hosts' own twists are tested above")
		}
		source := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		if want := regexp.MustCompile("(?s)^" + source + "$").MatchString(text); wildcard(pattern, text) != want {
			t.Errorf("wildcard(%q, %q) = %v", pattern, text, !want)
		}
	})
}
