package handlers

import "slices"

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
type Rules []Rule

// Decide returns the action for using a permission on a resource, such as
// "skill" on a skill's name. With no matching rule the user is asked.
func (rules Rules) Decide(permission, resource string) Action {
	for _, rule := range slices.Backward(rules) {
		if wildcard(rule.Permission, permission) && wildcard(rule.Pattern, resource) {
			return rule.Action
		}
	}
	return Ask
}

// Hide reports whether the host takes the tool away from the agent, which it
// does when the last rule that names the tool denies all of it.
func (rules Rules) Hide(tool string) bool {
	switch tool {
	case "write", "apply_patch", "patch":
		tool = "edit" // one permission covers every way to change a file
	}
	for _, rule := range slices.Backward(rules) {
		if wildcard(rule.Permission, tool) {
			return rule.Pattern == "*" && rule.Action == Deny
		}
	}
	return false
}

// wildcard is the hosts' match, in which * also crosses slashes and brackets
// mean nothing, unlike in path.Match.
func wildcard(pattern, text string) bool {
	p, t := 0, 0
	star, resume := -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}
