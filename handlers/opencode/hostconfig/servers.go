package hostconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
)

// A Server is an MCP entry in the form of either major, or of another tool.
type Server struct {
	Type string `json:"type"`
	// Command is a list in OpenCode's form, and in others one string that Args follow.
	Command     json.RawMessage   `json:"command"`
	Args        []string          `json:"args"`
	Cwd         string            `json:"cwd"`
	Environment map[string]string `json:"environment"`
	Env         map[string]string `json:"env"`
	URL         string            `json:"url"`
	Headers     map[string]string `json:"headers"`
	OAuth       json.RawMessage   `json:"oauth"`
	Timeout     json.RawMessage   `json:"timeout"`
	Protocol    string            `json:"protocol"`
	Enabled     *bool             `json:"enabled"`
	// Disabled is OpenCode 2's word, and other tools'.
	Disabled *bool `json:"disabled"`
	CodeMode *bool `json:"codemode"`
	Slim     *bool `json:"slim"`

	// Members is the entry as it is written, or nil if it is no object.
	Members map[string]json.RawMessage `json:"-"`
	// Mistyped names a key whose value is of the wrong kind, or is "".
	Mistyped string `json:"-"`
	// Nested says that it stands under "servers", as only OpenCode 2 writes it.
	Nested bool `json:"-"`
}

// ServerOf reads one entry.
func ServerOf(raw json.RawMessage) Server {
	s := Server{Members: Members(raw)}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, &s)); ok {
		s.Mistyped = fmt.Sprintf("%q in its configuration cannot be a %s", mistyped.Field, mistyped.Value)
	}
	// A failed decoding leaves a false behind.
	for key, flag := range map[string]**bool{"enabled": &s.Enabled, "disabled": &s.Disabled} {
		if !Is[bool](s.Members[key]) {
			*flag = nil
		}
	}
	return s
}

// Servers returns the file's MCP entries by name. OpenCode 2 nests them under
// "servers" and keeps "timeout" for itself, but a server may have either name.
func (f File) Servers() map[string]Server {
	flat, servers := Members(Members(f.JSON)["mcp"]), map[string]Server{}
	if !isEntry(flat["timeout"]) {
		delete(flat, "timeout")
	}
	if nested := flat["servers"]; Members(nested) != nil && !isEntry(nested) {
		delete(flat, "servers")
		for name, raw := range Members(nested) {
			server := ServerOf(raw)
			server.Nested = true
			servers[name] = server
		}
	}
	for name, raw := range flat {
		servers[name] = ServerOf(raw)
	}
	return servers
}

func isEntry(raw json.RawMessage) bool {
	members := Members(raw)
	for _, key := range []string{"type", "enabled", "command", "url", "slim"} {
		if value := members[key]; value != nil && Members(value) == nil {
			return true
		}
	}
	return false
}

// Servers returns the MCP entries of all the files, the later merged over the earlier.
func Servers(files []File) map[string]Server {
	servers := map[string]Server{}
	for _, file := range files {
		for name, server := range file.Servers() {
			servers[name] = ServerOf(merged(servers[name].Members, server.Members))
		}
	}
	return servers
}

func merged(older, newer map[string]json.RawMessage) json.RawMessage {
	for key, value := range older {
		switch before, after := Members(value), Members(newer[key]); {
		case newer != nil && newer[key] == nil:
			newer[key] = value
		case before != nil && after != nil:
			newer[key] = merged(before, after)
		}
	}
	raw, _ := json.Marshal(newer) // it came from JSON
	return raw
}

// Shown returns the servers that a host shows its plugins, with what only the files
// tell: the "slim" key, which the hosts strip, and the entries in a foreign form, of
// which OpenCode 1 keeps only "enabled" and OpenCode 2 nothing.
func Shown(shown map[string]json.RawMessage, filed map[string]Server) map[string]Server {
	servers := maps.Clone(filed)
	maps.DeleteFunc(servers, func(_ string, s Server) bool { return !s.IsInForeignForm() || !s.Locates() })
	for name, raw := range shown {
		s := ServerOf(raw)
		if fromFile, found := servers[name]; found && !s.Locates() {
			fromFile.Enabled = cmp.Or(s.Enabled, fromFile.Enabled)
			s = fromFile
		}
		if s.Slim = cmp.Or(s.Slim, filed[name].Slim); s.Locates() {
			servers[name] = s
		}
	}
	return servers
}

// Locates reports whether the entry says where a server is, and does not only adjust another file's.
func (s Server) Locates() bool { return s.Command != nil || s.URL != "" }

// IsRemote reports whether the entry is meant to be a remote server's, in whatever form.
func (s Server) IsRemote() bool {
	return s.Type == "remote" || s.Type != "local" && s.Members["url"] != nil
}

// IsInForeignForm reports whether it is written as other tools have it, which OpenCode cannot run.
func (s Server) IsInForeignForm() bool { return s.Type == "" || Is[string](s.Command) }

// Program returns the command, be it a list or one string, and nil for anything else.
func (s Server) Program() []string {
	var list []string
	if json.Unmarshal(s.Command, &list) == nil {
		return list
	}
	var one string
	if json.Unmarshal(s.Command, &one) == nil {
		return []string{one}
	}
	return nil
}

// Timeouts returns the limits in milliseconds, with 0 for one that is not set.
// OpenCode 1 has one number for all three.
func (s Server) Timeouts() (limits struct{ Startup, Catalog, Execution int }) {
	if json.Unmarshal(s.Timeout, &limits.Execution) == nil {
		limits.Startup, limits.Catalog = limits.Execution, limits.Execution
	}
	_ = json.Unmarshal(s.Timeout, &limits) // OpenCode 2's form
	return limits
}

// MayUseOAuth reports whether the host would sign in to a remote server that asks for it.
func (s Server) MayUseOAuth() bool {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	return string(s.OAuth) != "false"
}

// Fault says how the entry differs from OpenCode's form, or is "". It quotes
// nothing from the entry, which may hold keys.
func (s Server) Fault() string {
	switch {
	case s.Type != "local" && s.Type != "remote":
		return `has no "type" of "local" or "remote"`
	case s.Type == "local" && !Is[[]string](s.Command):
		return `has no list of strings as its "command"`
	case s.Type == "remote" && !Is[string](s.Members["url"]):
		return `has no "url"`
	}
	for _, key := range []string{"environment", "headers"} {
		if s.Members[key] != nil && !Is[map[string]string](s.Members[key]) {
			return fmt.Sprintf("has a value in %q that is not a string", key)
		}
	}
	return ""
}

// StopsOpenCode1 reports whether OpenCode 1 refuses to start over the entry. It
// takes a faulty one that says "enabled" for a mere switch, and ignores the rest.
func (s Server) StopsOpenCode1() bool { return s.Fault() != "" && s.Enabled == nil }

// IsOff reports whether the server is turned off, given what weaker files said.
func (s Server) IsOff(before bool) bool {
	if s.Enabled == nil && s.Disabled == nil {
		return before
	}
	return s.Enabled != nil && !*s.Enabled || s.Disabled != nil && *s.Disabled
}

// Members returns those of a JSON object, and nil for anything else.
func Members(raw json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(raw, &members)
	return members
}

// Is reports whether a value is there, and of the given type.
func Is[T any](raw json.RawMessage) bool {
	var value *T
	return json.Unmarshal(raw, &value) == nil && value != nil
}
