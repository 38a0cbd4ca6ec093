package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Kind says what the host wants from a request.
type Kind string

// The kinds of request.
const (
	Main       Kind = "main"       // a step of an agent or a subagent
	Title      Kind = "title"      // the host names a session
	Compaction Kind = "compaction" // the host asks for a summary
	Other      Kind = "other"      // anything else without tools, such as a plugin's side call
)

// A Request is what the model received, in the same shape for every wire, with
// how it was answered.
type Request struct {
	Wire   Wire
	Kind   Kind
	Model  string
	Header http.Header
	Body   []byte
	// Session is the host's session id, where its headers give one.
	Session string
	// Received is when it began to arrive, and Answered when its answer was decided.
	Received, Answered time.Time

	System   []string
	Tools    []ToolDefinition
	Messages []Message

	// Tokens is the size of the whole prompt in o200k tokens.
	Tokens int
	// Usage is what was reported to the host. It is zero until the answer is decided.
	Usage Usage
	// Rejected is why the request was refused with a 400, or empty.
	Rejected string
	// DroppedThinking counts the thinking that the model lost at the host's wish:
	// Anthropic blocks that no longer fitted their prefix, and Gemini steps of the
	// current turn that came with a waiver in place of their signature.
	DroppedThinking int

	blocks         []block
	dropMismatched bool
	// wantsEncrypted says that reasoning items are to carry their encrypted content.
	wantsEncrypted bool
	// wantsCheckpoint says that the provider is to compact the history itself.
	wantsCheckpoint bool
}

// A ToolDefinition is a tool as it was offered.
type ToolDefinition struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// A Message is one message after the leading system entries.
type Message struct {
	// Role is user, assistant, tool or system. A message that holds results has
	// the role tool on every wire.
	Role     string
	Text     string
	Thinking string
	// Calls have their Args as a json.RawMessage.
	Calls   []Call
	Results []Result
	Images  int
}

// A Result is a tool's result as the model sees it.
type Result struct {
	// CallID is empty where the host sends none, as OpenCode 1 on the Gemini wire.
	CallID string
	// Tool is the name in the call that this answers.
	Tool string
	Text string
	// IsError is carried only by the Anthropic wire, and Images by all but OpenAI.
	IsError bool
	Images  int
}

// SystemText returns the system entries joined by newlines.
func (r *Request) SystemText() string { return strings.Join(r.System, "\n") }

// Tool returns the definition of the named tool, or nil if it was not offered.
func (r *Request) Tool(name string) *ToolDefinition {
	for i := range r.Tools {
		if r.Tools[i].Name == name {
			return &r.Tools[i]
		}
	}
	return nil
}

// ToolNames returns the names of the offered tools, in the order sent.
func (r *Request) ToolNames() []string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// Results returns every tool result in the history, oldest first.
func (r *Request) Results() []Result { return resultsOf(r.Messages) }

// NewestResults returns the results of the calls that the previous step made.
func (r *Request) NewestResults() []Result {
	for i, message := range slices.Backward(r.Messages) {
		if message.Role == "assistant" {
			return resultsOf(r.Messages[i:])
		}
	}
	return nil
}

// Prompt returns the text of the newest user message, passing over the updates
// that OpenCode 2 sends in the user's role.
func (r *Request) Prompt() string {
	for _, message := range slices.Backward(r.Messages) {
		update := strings.HasPrefix(message.Text, "<system-update>") && strings.HasSuffix(message.Text, "</system-update>")
		if message.Role == "user" && !update {
			return message.Text
		}
	}
	return ""
}

// Extends reports whether the whole prompt of earlier is a prefix of this one,
// cache markers aside.
func (r *Request) Extends(earlier *Request) bool {
	last := len(earlier.blocks) - 1
	return last < len(r.blocks) && r.blocks[last].prefix == earlier.blocks[last].prefix
}

func resultsOf(messages []Message) []Result {
	var results []Result
	for _, message := range messages {
		results = append(results, message.Results...)
	}
	return results
}

// nameResults gives each result that does not name its own the tool of the nearest earlier call with its id.
func (r *Request) nameResults() {
	names := map[string]string{}
	for _, message := range r.Messages {
		for _, call := range message.Calls {
			names[call.ID] = call.Name
		}
		for i, result := range message.Results {
			message.Results[i].Tool = cmp.Or(result.Tool, names[result.CallID])
		}
	}
}

func (r *Request) classify() Kind {
	// OpenCode 2 asks for a summary with the session's own prompt and tools.
	if len(r.Messages) > 0 && strings.Contains(r.Messages[len(r.Messages)-1].Text, "Return only the structured summary") {
		return Compaction
	}
	system := r.SystemText()
	switch {
	case r.wantsCheckpoint:
		return Compaction
	case len(r.Tools) > 0:
		return Main
	case strings.Contains(system, "context summarization"):
		return Compaction
	case strings.Contains(system, "You are a title generator."), strings.Contains(system, "You name conversations"):
		return Title
	}
	return Other
}

// sessionOf prefers OpenCode 2's own header: in its affinity header a fork goes by its origin's id.
func sessionOf(header http.Header) string {
	return cmp.Or(header.Get("X-Opencode-Session-Id"), header.Get("X-Session-Affinity"))
}
