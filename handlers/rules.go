package handlers

import (
	"runtime"
	"slices"
	"strings"
	"unicode/utf16"
)

// A Rule is one of the user's permission rules. Permission and Pattern may hold
// the wildcards * and ?.
type Rule struct {
	Permission string `json:"permission"`
	Pattern    string `json:"pattern"`
	Action     Action `json:"action"`
}

// Action is what a Rule decides.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// Rules are evaluated as the hosts do: the last match wins.
//
// OpenCode 2's policies are among them, each as a Rule whose Permission is the
// policy's action. Policies are a second list with a veto: its last match may
// deny what the other rules allow, and its "allow" only lifts its own denials.
//
//	{"*", "*", Allow}
//	{"github_push", "*", Ask}
//	{ToolPolicy, "github_*", Deny}        github_merge is denied
//	{ToolPolicy, "github_push:*", Allow}  and github_push still asks
type Rules []Rule

// The actions of the policies that concern Tare.
const (
	// ToolPolicy has patterns that match "<permission>:<resource>".
	ToolPolicy = "tool.use"
	// SkillPolicy and ServerPolicy have patterns that match the name of a skill,
	// and of an MCP server.
	SkillPolicy  = "skill.use"
	ServerPolicy = "mcp.use"
)

// Decide returns the action for using a permission on a resource, such as
// "skill" on a skill's name. With no matching rule the user is asked.
func (rules Rules) Decide(permission, resource string) Action {
	if rules.Forbid(ToolPolicy, permission+":"+resource) || permission == "skill" && rules.Forbid(SkillPolicy, resource) {
		return Deny
	}
	for _, rule := range slices.Backward(rules) {
		if wildcard(rule.Permission, permission) && wildcard(rule.Pattern, resource) {
			return rule.Action
		}
	}
	return Ask
}

// Confine reports whether the agent has a tool only by the loader's grant, which is
// a rule for the tool's name followed by " *". The user meant such an agent to see
// nothing but its request, so the tool must open no more than stock OpenCode's
// present request would hold.
func (rules Rules) Confine(tool string) bool {
	isGrant := func(rule Rule) bool { return rule.Permission == tool+" *" }
	return slices.DeleteFunc(slices.Clone(rules), isGrant).Hide(tool)
}

// HideByName reports whether the tool would stay hidden without the rules and
// policies that deny everything.
func (rules Rules) HideByName(tool string) bool {
	deniesAll := func(rule Rule) bool {
		return rule.Action == Deny && (rule.Permission == "*" || rule.Permission == ToolPolicy && strings.Trim(rule.Pattern, "*:") == "")
	}
	return slices.DeleteFunc(slices.Clone(rules), deniesAll).Hide(tool)
}

// Forbid reports whether the policies of one action deny a resource.
func (rules Rules) Forbid(policy, resource string) bool {
	for _, rule := range slices.Backward(rules) {
		if rule.Permission == policy && wildcard(rule.Pattern, resource) {
			return rule.Action == Deny
		}
	}
	return false
}

// Hide reports whether the agent has no use of the tool at all. The host takes a
// tool away when the last rule that names it denies all of it. One that policies
// deny stays in the request, but every call of it is refused.
func (rules Rules) Hide(tool string) bool {
	switch tool {
	case "write", "apply_patch", "patch":
		tool = "edit" // one permission covers every way to change a file
	}
	if rules.forbidEveryUse(tool) {
		return true
	}
	for _, rule := range slices.Backward(rules) {
		if wildcard(rule.Permission, tool) {
			return rule.Pattern == "*" && rule.Action == Deny
		}
	}
	return false
}

// forbidEveryUse looks for a policy such as "skill:*" that no later one makes an
// exception from, as "skill:tea" would.
func (rules Rules) forbidEveryUse(tool string) bool {
	for _, rule := range slices.Backward(rules) {
		switch {
		case rule.Permission != ToolPolicy:
		case rule.Action == Deny && wildcard(rule.Pattern, tool+":*"):
			return true
		case rule.Action == Allow && canBeginWith(rule.Pattern, tool+":"):
			return false
		}
	}
	return false
}

// canBeginWith reports whether some text that begins with prefix fits the pattern.
func canBeginWith(pattern, prefix string) bool {
	literal, _, hasStar := strings.Cut(pattern, "*")
	shared := min(len(literal), len(prefix))
	return (hasStar || shared == len(prefix)) && wildcard(literal[:shared], prefix[:shared])
}

// wildcard is the hosts' match. Unlike in path.Match, * also crosses slashes and
// brackets mean nothing. A backslash counts as a slash, and a closing " *" may
// match nothing at all, so that "git *" covers "git".
func wildcard(pattern, text string) bool {
	var patternRoom, textRoom [64]uint16 // every rule is tried on each of a thousand skills
	wanted, given := appendUnits(patternRoom[:0], pattern), appendUnits(textRoom[:0], text)
	return fits(wanted, given) || strings.HasSuffix(pattern, " *") && fits(wanted[:len(wanted)-len(" *")], given)
}

// appendUnits adds a text as the hosts compare it. They are JavaScript, in which
// ? stands for one UTF-16 unit.
func appendUnits(units []uint16, text string) []uint16 {
	if runtime.GOOS == "windows" {
		text = strings.ToLower(text)
	}
	for _, char := range strings.ReplaceAll(text, `\`, "/") {
		units = utf16.AppendRune(units, char)
	}
	return units
}

// fits walks both from the left. At a mismatch it goes back to the latest star,
// which then takes one more unit of the text.
func fits(pattern, text []uint16) bool {
	p, t := 0, 0
	star, starEnd := -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, starEnd = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0:
			starEnd++
			p, t = star+1, starEnd
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}
