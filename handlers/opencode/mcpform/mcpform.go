// Package mcpform knows the form in which OpenCode takes an MCP server's entry.
package mcpform

import (
	"encoding/json"
	"fmt"
)

// An Entry is the members of one server's object in a config file.
type Entry map[string]json.RawMessage

// Type returns the entry's "type", or "" if that is no string.
func (e Entry) Type() (kind string) {
	_ = json.Unmarshal(e["type"], &kind)
	return kind
}

// IsRemote reports whether the entry is meant to be a remote server's, in whatever form.
func (e Entry) IsRemote() bool { return e.Type() == "remote" || e.Type() != "local" && e["url"] != nil }

// Fault says how the entry differs from OpenCode's form, or is "". It quotes
// nothing from the entry, which may hold keys.
func (e Entry) Fault() string {
	switch kind := e.Type(); {
	case kind != "local" && kind != "remote":
		return `has no "type" of "local" or "remote"`
	case kind == "local" && !Is[[]string](e["command"]):
		return `has no list of strings as its "command"`
	case kind == "remote" && !Is[string](e["url"]):
		return `has no "url"`
	}
	for _, key := range []string{"environment", "headers"} {
		if e[key] != nil && !Is[map[string]string](e[key]) {
			return fmt.Sprintf("has a value in %q that is not a string", key)
		}
	}
	return ""
}

// StopsOpenCode1 reports whether OpenCode 1 refuses to start over the entry. It
// takes a faulty one that says "enabled" for a mere switch, and ignores the rest.
func (e Entry) StopsOpenCode1() bool { return e.Fault() != "" && !Is[bool](e["enabled"]) }

// IsOff reports whether the server is turned off, given what weaker files said.
func (e Entry) IsOff(before bool) bool {
	switch {
	case Is[bool](e["enabled"]):
		return string(e["enabled"]) == "false"
	case Is[bool](e["disabled"]): // OpenCode 2's word, and other tools'
		return string(e["disabled"]) == "true"
	default:
		return before
	}
}

// Is reports whether a value is there, and of the given type.
func Is[T any](raw json.RawMessage) bool {
	var value *T
	return json.Unmarshal(raw, &value) == nil && value != nil
}
