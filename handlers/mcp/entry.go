package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

// The hosts' own defaults.
const (
	startTimeout = 30 * time.Second
	callTimeout1 = time.Minute
	callTimeout2 = 12 * time.Hour
)

// An entry is one server's configuration, whatever form it was written in.
type entry struct {
	target   client.Target
	timeouts client.Timeouts
	disabled bool
	// oauth says that the host may sign in to it.
	oauth bool
	// direct says that OpenCode 2 would send its tools whole, outside Code Mode.
	direct bool
	// foreign says that it is written in a form which the host cannot run.
	foreign bool
	// fault says why nobody can run it.
	fault string
}

// written is an entry in the form of either major, or of slim-mcp's README.
type written struct {
	Type        string            `json:"type"`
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
	Disabled    bool              `json:"disabled"`
	CodeMode    *bool             `json:"codemode"`
	Slim        *bool             `json:"slim"`

	fault string
}

func decode(raw []byte) written {
	var w written
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, &w)); ok {
		w.fault = fmt.Sprintf("%q in its configuration cannot be a %s", mistyped.Field, mistyped.Value)
	}
	return w
}

func (w written) locatesServer() bool { return w.Command != nil || w.URL != "" }

func (w written) foreign() bool { return w.Type == "" || strings.HasPrefix(string(w.Command), `"`) }

// A setting is what an entry's meaning depends on.
type setting struct {
	major     int
	directory string
	// callTimeout is OpenCode 1's default in milliseconds, or 0.
	callTimeout int
}

func (w written) entry(in setting) entry {
	e := entry{
		timeouts: w.timeouts(in),
		disabled: w.Disabled || isFalse(w.Enabled),
		direct:   isFalse(w.CodeMode),
		foreign:  w.foreign(),
		fault:    w.fault,
	}
	e.target.Negotiate = w.Protocol != "" && w.Protocol != "legacy"
	if w.URL != "" && w.Type != "local" {
		e.target.URL, e.target.Headers = w.URL, w.Headers
		e.oauth = string(w.OAuth) != "false"
		for name := range w.Headers {
			e.oauth = e.oauth && !strings.EqualFold(name, "Authorization")
		}
		return e
	}

	command := []string{""}
	if json.Unmarshal(w.Command, &command[0]) != nil && json.Unmarshal(w.Command, &command) != nil || len(command) == 0 || command[0] == "" {
		e.fault = cmp.Or(e.fault, `its configuration needs a "command" or a "url"`)
		return e
	}
	e.target.Command = append(command, w.Args...)
	if e.target.Folder = w.Cwd; !filepath.IsAbs(w.Cwd) {
		e.target.Folder = filepath.Join(in.directory, w.Cwd)
	}
	e.target.Env = map[string]string{}
	if command[0] == "opencode" { // the hosts let their own binary stand in for Bun
		e.target.Env["BUN_BE_BUN"] = "1"
	}
	maps.Copy(e.target.Env, w.Env)
	maps.Copy(e.target.Env, w.Environment)
	return e
}

func (w written) timeouts(in setting) client.Timeouts {
	var given struct{ Startup, Catalog, Execution int }
	if json.Unmarshal(w.Timeout, &given.Execution) == nil {
		given.Startup, given.Catalog = given.Execution, given.Execution
	}
	_ = json.Unmarshal(w.Timeout, &given) // OpenCode 2's form
	const longest = 1 << 40
	millis := func(n int) time.Duration { return time.Duration(min(max(n, 0), longest)) * time.Millisecond }
	call := callTimeout2
	if in.major == 1 {
		call = cmp.Or(millis(in.callTimeout), callTimeout1)
	}
	return client.Timeouts{
		Start:    cmp.Or(millis(given.Startup), startTimeout),
		List:     cmp.Or(millis(given.Catalog), startTimeout),
		Call:     cmp.Or(millis(given.Execution), call),
		Progress: in.major == 1,
	}
}

func isFalse(flag *bool) bool { return flag != nil && !*flag }
