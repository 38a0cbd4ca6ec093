package handlers

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// A Request says who is about to call which model.
type Request struct {
	Session string
	// Parent is the session that started this one, if it is a subagent's.
	Parent string
	Agent  string
	// CustomPrompt says that the agent has a system prompt of its own.
	CustomPrompt bool
	Kind         Kind
	Model        Model
	// Rules are the agent's permissions, followed by the session's and the policies.
	Rules Rules
	// Tools names the tools that the agent is offered.
	Tools []string
	// Renamed holds, by its usual name, the name of each tool of Tare's that gave
	// way to another plugin's.
	Renamed map[string]string
	// Foreign names the tools that are known to be other plugins'. Such a tool may
	// have the name of one of the host's, and then has taken its place.
	Foreign []string
	// Neighbours says whether other plugins have their turn with the history, and when.
	Neighbours Neighbours
	Route      Route
}

// Offers reports whether the agent has the tool. Nothing may be hidden from an
// agent that lacks the tool to get it back.
func (r Request) Offers(tool string) bool { return slices.Contains(r.Tools, tool) }

// NameOf returns the name under which one of Tare's tools is offered.
func (r Request) NameOf(tool string) string { return cmp.Or(r.Renamed[tool], tool) }

// IsForeign reports whether a call of that name reaches another plugin's tool.
func (r Request) IsForeign(tool string) bool { return slices.Contains(r.Foreign, tool) }

// A Route is how the host, with its settings, treats a model.
type Route struct {
	// CompactAt is the size of a request, in tokens, at which the host compacts
	// the session. It is zero if that is not known.
	CompactAt int
	// BindsThinking says that a change to the history invalidates the model's
	// later thinking. The provider then refuses the request, unless it drops that
	// thinking, by itself or at the host's wish, which DropsThinking says.
	BindsThinking, DropsThinking bool
	// Local says that the user runs the model, and a side call would evict its cache.
	Local bool
	// OwnPrompt says that the provider builds a system prompt of its own, so that
	// edits of the host's do not reach the model.
	OwnPrompt bool
	// PerRequest says that calls are billed by their number, not by their size.
	PerRequest bool
	// Without is what this request must go without, because the route refuses it or
	// would be harmed by it. A Define hook is told nothing else of the route.
	Without Savings
}

// Lacks reports whether a request must go without a saving.
func (r Route) Lacks(saving Savings) bool { return r.Without&saving != 0 }

// Kind says what a request is for.
type Kind string

// The kinds of Request.
const (
	Main       Kind = "main"
	Title      Kind = "title"
	Compaction Kind = "compaction"
	Aside      Kind = "aside" // OpenCode 2's session.generate: the whole history, but no step
)

// ModelRef names a model as the host does.
type ModelRef struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
}

// FullName is the model as users write it, such as "openai/gpt-6".
func (m ModelRef) FullName() string { return m.Provider + "/" + m.ID }

// A Model is the host's record of a model. What the host does not know is zero.
type Model struct {
	ModelRef
	// APIID is the id sent to the provider, and SDK the package that sends it.
	APIID string `json:"apiID"`
	SDK   string `json:"sdk"`
	Price Price  `json:"price"`
	// Context, MaxInput and MaxOutput are limits in tokens.
	Context   int `json:"context"`
	MaxInput  int `json:"maxInput"`
	MaxOutput int `json:"maxOutput"`
}

// A Price is in dollars per million tokens. Subscriptions list zero.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}

// Usage is the tokens that a provider reported for one request. Input counts
// only those neither read from the cache nor written to it, and Output includes
// reasoning.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead"`
	CacheWrite int `json:"cacheWrite"`
}

// Prompt returns the size of the whole request.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// A Prompt is the system prompt of a request. A hook assigns to its texts, and
// never changes their number: to add text, it appends to the last entry, if there is one.
type Prompt struct {
	// On OpenCode 1 only the text tells a title call from a main one: it arrives
	// as Main, and the feature that recognises it sets Kind.
	Request
	// Entries are the system messages. One that is emptied is not sent.
	Entries []string
	// Updates are the system messages that OpenCode 2 appends within history.
	// They cannot be removed, so they must not be emptied.
	Updates []string
	// Final keeps the plugins that come after Tare on OpenCode 1 from changing
	// this prompt.
	Final bool
	// CallsInOrder says that the calls of one reply run in the order given, so that
	// the prompt may promise it. The feature that sees to that sets it.
	CallsInOrder bool
}

// A Definition is what the model is told about one tool.
type Definition struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the parameters, in the host's key order. It
	// is empty where the host would not reveal it.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Hidden takes the tool out of the request. Only OpenCode 2 can.
	Hidden bool `json:"hidden,omitempty"`
}

// Savings is a set of those changes to a request that a provider may refuse. The
// values are stored.
type Savings uint8

// The savings.
const (
	SlimPrompt  Savings = 1 << iota // the system prompt that replaces the host's
	SlimTools                       // the texts that replace those of the host's tools
	TitleFilter                     // a title call without other plugins' text
	Batches                         // any change to history that was already sent
	Folds                           // a batch that leaves steps out

	// SlimHead is what stays the same for as long as a session lasts.
	SlimHead = SlimPrompt | SlimTools
)

// String names the savings for the user.
func (s Savings) String() string {
	var names []string
	for i, name := range []string{"the shorter prompt", "the shorter tool texts", "the shorter title request", "the hiding of old results", "the hiding of old steps"} {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}
