package handlers

import (
	"context"
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A Tool is one that a feature offers to the model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	// PrimaryOnly keeps the tool from subagents.
	PrimaryOnly bool `json:"primaryOnly,omitempty"`
	// Restores says that the tool brings back what was hidden from the history. An
	// agent that is denied it only by a rule for every tool is granted it all the
	// same: see [Rules.Confine].
	Restores bool `json:"restores,omitempty"`
	// ReadOnly says that a call changes nothing that another call could see, so that
	// it need not wait for the looks beside it.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Dormant keeps the tool from every agent until its feature offers it. Only
	// OpenCode 2 can add a tool after its start.
	Dormant bool `json:"dormant,omitempty"`
	// StandIn says that the tool takes the place of the host's own of that name.
	// Any other gives way to a tool that has its name: see [Request.NameOf].
	StandIn bool `json:"standIn,omitempty"`
	// Lost runs when OpenCode 1 turns out to have another tool of that name, before
	// its first request. The tool is then not offered until the next start. It may be nil.
	Lost func(context.Context) `json:"-"`
	// Replaces says that stock OpenCode would have needed this call too, as with
	// a proxied MCP call. The ledger charges the calls of all other tools to Tare.
	Replaces bool `json:"-"`
	// Run answers a call. Its context is cancelled when the user aborts. The text
	// of an error is what the model reads. The arguments have not been checked
	// against Schema.
	Run func(context.Context, Invocation) (Result, error) `json:"-"`
	// Wraps says that the tool makes calls which other plugins expect to see under
	// other names. Unwrap then runs before Run, and returns what their hooks are
	// shown, or nil for a call that makes none and changes nothing. An error refuses the call.
	Wraps  bool                                                  `json:"wraps,omitempty"`
	Unwrap func(context.Context, Invocation) (*InnerCall, error) `json:"-"`
}

// An InnerCall is a call as stock OpenCode would have made it.
type InnerCall struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
	// ReadOnly is as in [Tool].
	ReadOnly bool `json:"readOnly,omitempty"`
}

// An Invocation is one call of a tool.
type Invocation struct {
	// Request is the one whose answer made the call.
	Request
	// Tool is the name that was called.
	Tool string
	Args json.RawMessage
	// InnerArgs are those of the InnerCall, if another plugin has changed them.
	InnerArgs json.RawMessage
	// Handle names the running call of one of Tare's tools to the host.
	Handle string
	// Failed tells a filter that its text is an error's. Only OpenCode 2 shows those.
	Failed bool
}

// A Result is what a tool returns. The host cuts Text at 2,000 lines or 50 KB.
type Result struct {
	// Title is shown to the user, and not to the model.
	Title string  `json:"title,omitempty"`
	Text  string  `json:"text"`
	Media []Media `json:"media,omitempty"`
}

// MCPToolName returns the name that the hosts, and so the user's settings, know
// a server's tool by.
func MCPToolName(server, tool string) string {
	var safe strings.Builder
	for _, char := range server + "_" + tool {
		if char < utf8.RuneSelf && (unicode.IsLetter(char) || unicode.IsDigit(char) || char == '-') {
			safe.WriteRune(char)
		} else {
			safe.WriteString(strings.Repeat("_", utf16.RuneLen(char))) // JavaScript counts in UTF-16
		}
	}
	return safe.String()
}

// AnyToolQuoting returns the key of a guard that runs before every call whose
// arguments hold a text, be the tool the host's, a plugin's or an MCP server's.
func AnyToolQuoting(text string) string { return "*" + text }

// GuardCovers reports whether the guard with a key runs before a call.
func GuardCovers(key string, call Invocation) bool {
	if text, anyTool := strings.CutPrefix(key, "*"); anyTool {
		return strings.Contains(string(call.Args), text)
	}
	return key == call.Tool && !call.IsForeign(key)
}
