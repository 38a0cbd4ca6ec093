package handlers

import (
	"encoding/json"
	"strings"
	"time"
)

// History is the conversation that a request carries, before any edit: the
// messages since the last compaction, in the order that the model reads them.
// A hook must not modify it, but may keep its strings and calls.
type History struct {
	Request
	Messages []Message
	// Unchanged counts the leading messages that are the same as in this
	// session's previous call of the hook.
	Unchanged int
	// HeadSaving is the tokens that Tare takes off the system prompt and the tools
	// in each of this session's requests, net of its own tools. It is measured, and
	// so it is zero under a host or a stand-in whose texts are not recognised.
	HeadSaving int
	// Cache is the provider's prompt cache, as this request will find it.
	Cache Cache
}

// Neighbours says where other plugins stand that may change a request's history.
type Neighbours string

// The kinds of Neighbours.
const (
	NoNeighbours Neighbours = ""
	// NeighboursBefore says that there are other plugins, and that Tare's is the last turn.
	NeighboursBefore Neighbours = "before"
	// NeighboursUnsure holds until a request has shown which of the other two does.
	NeighboursUnsure Neighbours = "unsure"
	// NeighboursAfter says that a plugin looks at the history after Tare has edited it.
	NeighboursAfter Neighbours = "after"
)

// MayFollow reports whether the model may get something else than a hook sees and leaves.
func (n Neighbours) MayFollow() bool { return n == NeighboursUnsure || n == NeighboursAfter }

// A ReadBack is what later plugins have made of a session's latest history. Each
// message is reported once after a start.
type ReadBack struct {
	Session    string     `json:"session"`
	Neighbours Neighbours `json:"neighbours"`
	// Messages are as they went out, with Tare's edits. Dropped holds the ids of
	// those that a later plugin left out.
	Messages []Message `json:"messages"`
	Dropped  []string  `json:"dropped"`
}

// A Cache is what is known of a model's prompt cache. The zero value is none.
type Cache struct {
	// Read and Write price a token that is found in the cache and one that is
	// not, as multiples of plain input.
	Read, Write float64
	// Lifetime is the longest pause that a cached prefix is expected to survive.
	Lifetime time.Duration
	// MissRate is the share of requests that miss for no reason that we can see.
	MissRate float64
	// Breakpoints says that only the end of an earlier request can be a hit, so
	// that a change anywhere in the history loses all of it.
	Breakpoints bool
	// Warm says that the provider should still hold the session's last request.
	Warm bool
	// Idle is the time since that request.
	Idle time.Duration
}

// Absent reports whether a repeated prefix costs as much as a new one.
func (c Cache) Absent() bool { return c.Read >= c.Write }

// A Transcript is a session as the host has stored it.
type Transcript struct {
	// All holds every message, oldest first, with those that a compaction replaced
	// and the results that the host has cleared.
	All []Message
	// Current is the history that the next request will carry.
	Current []Message
}

// WithoutInsertions returns a request's messages without what a plugin has put in
// for the request alone: messages of its own, and text before the user's words.
// It takes no text from stored, which are the host's and may be nil.
func WithoutInsertions(messages, stored []Message) (own []Message) {
	const opening = 16
	if stored == nil {
		return messages
	}
	texts := map[string]string{}
	for _, message := range stored {
		texts[message.ID] = message.Text
	}
	for _, message := range messages {
		if text, isStored := texts[message.ID]; isStored {
			at := strings.LastIndex(message.Text, text)
			if at < 0 { // a part of it is masked
				at = strings.Index(message.Text, text[:min(len(text), opening)])
			}
			message.Text = message.Text[max(at, 0):]
			own = append(own, message)
		}
	}
	return own
}

// A Message is the user's prompt or one step of the assistant. Times are Unix
// milliseconds, and zero where the host does not know them.
type Message struct {
	// ID survives restarts and compaction, but not a fork.
	ID        string   `json:"id"`
	Role      Role     `json:"role"`
	Created   int64    `json:"created"`
	Completed int64    `json:"completed"`
	Model     ModelRef `json:"model"`
	// Usage is what the provider reported for the request that this step answers.
	Usage Usage `json:"usage"`
	// Summary marks the text that a compaction left in place of older messages.
	Summary bool   `json:"summary"`
	Text    string `json:"text"`
	// Thinking is the length of the step's reasoning, at least 1 if it has any.
	Thinking int    `json:"thinking"`
	Calls    []Call `json:"calls"`
	// Opaque says that the step holds something more, which the loader does not
	// know. It must not be folded.
	Opaque bool `json:"opaque,omitempty"`
}

// Bytes returns the size of the message's text, calls and results.
func (m *Message) Bytes() int {
	size := len(m.Text)
	for _, call := range m.Calls {
		size += len(call.Input) + len(call.Output)
		for _, media := range call.Media {
			size += len(media.URL)
		}
	}
	return size
}

// Role says who wrote a Message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Call is a tool call together with its result.
type Call struct {
	// ID is the provider's. It survives a fork, but some providers reuse it.
	ID    string          `json:"id"`
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
	// Output is the result's text, or the error's if the call Failed.
	Output string  `json:"output"`
	Media  []Media `json:"media"`
	Failed bool    `json:"failed"`
	Ended  int64   `json:"ended"`
	// Exit is a command's exit code, and Created says that a write made a new
	// file, where the host records that apart from Output.
	Exit    *int `json:"exit,omitempty"`
	Created bool `json:"created,omitempty"`
	// Fixed says that the host sends words of its own instead of a result,
	// because the call never ended or the host cleared it. It takes no edit.
	Fixed bool `json:"fixed"`
	// Missed says that the model has been sent this result unedited, because the
	// binary was down when it was new. Only the running loader knows that.
	Missed bool `json:"missed"`
	// Foreign holds the passages of Output that another plugin added, as far as
	// the loader knows them.
	Foreign []string `json:"foreign,omitempty"`
}

// Media is an image or another file in a tool's result.
type Media struct {
	Mime string `json:"mime"`
	// URL holds the content, as a data: URL.
	URL string `json:"url"`
}

// An Edit replaces one result in the outgoing request, or folds one step away.
// Whatever Text shares with the original at its start and end is kept as the
// host has it, so even text that is not valid Unicode survives an appended note.
type Edit struct {
	// Message and Call are indexes into History.Messages and Message.Calls.
	Message, Call int
	Text          string
	DropMedia     bool
	// Hidden says that the result's content is gone until it is recalled.
	Hidden bool
	// Fold leaves the whole message out of the request, with its reasoning, text,
	// calls and results. Of the other fields only Message and Cause then count.
	Fold bool
	// Cause says in a word or two why the edit is made, for reports.
	Cause string
}
