package handlers

import (
	"context"
	"encoding/json"
)

// A Spec describes one way of saving tokens. Options is the struct of its options.
type Spec[Options any] struct {
	// Name is the feature's section in the options and its line in the ledger.
	Name string

	// Defaults returns the options as they are before the user sets any. Their fields
	// are tagged `json` with their key and `doc` with a sentence for the manual,
	// and may be tagged `enum` with their comma-separated values and `top` with a
	// key that also sets them at the top level of the plugin's options. A field's
	// type may implement json.Unmarshaler to accept other forms, or refuse them.
	Defaults func() *Options

	// LegacyFiles lists the files, weakest first, in which the plugin that this
	// feature replaces kept the same options. It may be nil.
	LegacyFiles func(Place) []string

	// Translate reads the keys that other versions of that plugin have. It may be nil.
	Translate Translator

	// Start receives the value from Defaults with every layer applied. It delays
	// the host's start-up, so it must be quick, and it must not call the host.
	// A disabled feature returns no hooks.
	Start func(Env, *Options) (Hooks, error)
}

// A Feature is a [Spec] without the type of its options, so that features can
// share a list. Start takes the pointer that Options returned.
type Feature struct {
	Name        string
	Options     func() any
	LegacyFiles func(Place) []string
	Translate   Translator
	Start       func(env Env, options any) (Hooks, error)
}

// Declare makes a Feature of a Spec.
func Declare[Options any](spec Spec[Options]) Feature {
	return Feature{
		Name:        spec.Name,
		Options:     func() any { return spec.Defaults() },
		LegacyFiles: spec.LegacyFiles,
		Translate:   spec.Translate,
		Start:       func(env Env, options any) (Hooks, error) { return spec.Start(env, options.(*Options)) },
	}
}

// A Translator reads keys that are not a feature's own, such as those of a later
// version of the plugin that it replaces.
//
// It is given the feature's layers as decoded JSON, weakest first: each of its
// LegacyFiles that exists, and then its section of the plugin's options. It
// deletes the keys that it knows, and returns what they stand for.
type Translator func(layers []map[string]any) []Setting

// A Setting is a key that a Translator knew.
type Setting struct {
	// Layer is the index of the layer that held it, and Written its name there,
	// such as "turnProtection.turns".
	Layer   int
	Written string
	// Option is the feature's own name for it, such as "strategies.onIdle". It is
	// empty if the key has no equivalent, which is worth a note but is no mistake.
	Option string
	// Value is checked as if the user had written it. Within a layer, the
	// feature's own key wins over it.
	Value any
	// Adds says that Value is a list to append to the option's.
	Adds bool
}

// Hooks is what a started feature wants to be called for. Any field may be nil.
//
// Hooks run concurrently, except that one session's History calls and all Event
// calls come in order. A hook on the request path has about a second. When it
// fails or panics its changes are dropped and the request goes on.
type Hooks struct {
	// Configure runs once, before the host connects its MCP servers and reads
	// the list of tools. It may take as long as the host would, and must not
	// call the host. When the binary is restarted it runs again with
	// Setup.Applied set.
	Configure func(context.Context, *Setup) error

	// Define may change the definition of one tool. The loader remembers the
	// answer for as long as the definition, model and agent stay the same. On
	// OpenCode 1 the request holds only the latest top-level session's model.
	Define func(context.Context, Request, *Definition) error

	// System may change the system prompt. It runs for a session's first
	// request, and again only when the host's text, the agent or the model
	// changes. Features run in the order of their list.
	System func(context.Context, *Prompt) error

	// History returns every edit that this request should carry, earlier ones
	// included. Edits are made against the host's history, so those of two features
	// could not be combined: a second feature with this hook or Brief does not start.
	History func(context.Context, History) ([]Edit, error)

	// Brief returns what a summariser must be told besides the history, on a host
	// that shows it only the start of each result. It runs before the History call
	// of that compaction.
	Brief func(context.Context, Request) (string, error)

	// ReadBack comes after a call of History that other plugins may follow, once they have.
	ReadBack func(context.Context, ReadBack)

	// Tools are offered to the model. Configure can add more.
	Tools []Tool

	// Guards are keyed by the name of a host tool, and run before it. An error
	// refuses the call, and the model reads its text, on OpenCode 2 inside a JSON error.
	// Names and arguments are each major's own: the shell is "bash" on 1 and "shell" on 2.
	Guards map[string]func(context.Context, Invocation) error

	// Filters are keyed by the name of a host tool, and return the text that a
	// call of it yields in place of output. The host stores that text. Neither they
	// nor Guards run for another plugin's tool of that name.
	Filters map[string]func(ctx context.Context, call Invocation, output string) (string, error)

	// Events are keyed by the kind that they handle. They run on one queue, so
	// slow work belongs in a goroutine started with Env.Go.
	Events map[EventKind]func(context.Context, Event)

	// Withheld returns the tokens that stock OpenCode would have put at the head
	// of this request and that never reached a hook. It runs off the request
	// path, once per request, for the ledger.
	Withheld func(Request) int

	// Refusable returns the feature's savings in a request that the provider has
	// just answered with an error. Of Batches and Folds, only new ones count. The
	// next request's Route.Without says what it must go without.
	Refusable func(Request) Savings

	// TakeBack is then told what that will be, for a feature that must undo something.
	TakeBack func(Request, Savings)

	// Passive says that these hooks only prepare a request for other features. They
	// run if any other has a use for requests, and otherwise none crosses the pipe.
	Passive bool

	// Close runs when the binary is about to exit.
	Close func()
}

// Setup is the part of the host's configuration that features can read, and
// the changes that they ask for.
type Setup struct {
	// Servers holds the host's MCP entries by name, as its plugins see them.
	Servers map[string]json.RawMessage `json:"servers"`
	// MCPTimeout is OpenCode 1's experimental.mcp_timeout in milliseconds, or 0.
	MCPTimeout int `json:"mcpTimeout"`
	// Agents holds the rules that OpenCode 1's configuration gives its agents.
	// OpenCode 2 reveals them, and its Servers, only after this hook.
	Agents []Agent `json:"agents"`
	// Plugins are those that OpenCode 1 loads, in order, as package specs or file URLs.
	Plugins []string `json:"plugins"`
	// Permissions is the part of OpenCode 1's configuration that Agents is made from.
	Permissions json.RawMessage `json:"permissions"`
	// Applied is nil at the host's start. After a restart of the binary it holds
	// the changes that the host already has, which can no longer be altered.
	Applied *Changes `json:"applied"`

	Changes Changes `json:"-"`
}

// Changes is what features ask of the host's configuration.
type Changes struct {
	// Disable names the MCP servers that the host must not start.
	Disable []string `json:"disable,omitempty"`
	// Borrow names the MCP servers that OpenCode 2 connects on a feature's behalf.
	Borrow []string `json:"borrow,omitempty"`
	// FollowServers says that a feature will ask OpenCode 2 for its MCP servers, and
	// that the first prompt must wait for its answer. Until then, an entry in which
	// the key HoldServersWith is true is kept from starting.
	FollowServers   bool   `json:"followServers,omitempty"`
	HoldServersWith string `json:"holdServersWith,omitempty"`
	// Skills are added to the host's own. Each has a SKILL.md at its Path.
	Skills []Skill `json:"skills,omitempty"`
	// Tools are offered to the model, after those in Hooks.
	Tools []Tool `json:"tools,omitempty"`
	// Generate says that Host.Generate will be used, which OpenCode 1 needs an
	// agent for.
	Generate bool `json:"generate,omitempty"`
}

// An Event is something that happened to a session.
type Event struct {
	Kind    EventKind `json:"kind"`
	Session string    `json:"session"`
	// Usage is set for StepEnded.
	Usage Usage `json:"usage"`
}

// EventKind names an Event.
type EventKind string

// The kinds of Event.
const (
	StepEnded EventKind = "step"    // the provider has answered one request
	Named     EventKind = "named"   // the session has been given a title
	Idle      EventKind = "idle"    // the turn is over
	Deleted   EventKind = "deleted" // the session is gone: free what it holds
)
