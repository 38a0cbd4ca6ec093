// Package sessions reads the conversations that OpenCode has stored or exported,
// in the vocabulary that the loader speaks. It starts no host and changes none
// of its data.
//
//	session, err := sessions.Load(place, id)
//	for request := range session.Requests() { … request.History … }
//
// Ids, times, usage, calls and results are those that the history hook is given.
// Three things are not. OpenCode 2 wraps a summary, a user's shell command and an
// attached file in words of its own, which are left out. What other plugins
// changed in a request was never stored. And only the loader knows Call.Missed
// and Call.Foreign.
package sessions

import (
	"iter"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/paths"
)

// An Entry describes a session without its messages.
type Entry struct {
	ID, Title, Directory string
	// Parent is the session that started this one, if it is a subagent's.
	Parent string
	// Major is that of the OpenCode that recorded it.
	Major int
	// Created and Updated are in Unix milliseconds. Messages from before Created
	// were copied by a fork. An export has no Updated.
	Created, Updated int64
}

// IsIn reports whether the session ran in a folder or below it.
func (e Entry) IsIn(folder string) bool { return paths.Within(folder, e.Directory) }

// A Session is a recorded conversation.
type Session struct {
	Entry
	// Messages are in the order of their making. They include those that a
	// compaction later replaced, and results that the host later cleared.
	Messages []handlers.Message
	// Details holds what the hook is not told of a message, by its id.
	Details map[string]Detail
	// Overhead lists the paid requests that made no step: summaries and failures.
	Overhead []Charge
	// Branches are its copies that went on elsewhere. OpenCode 2 takes over the sessions
	// of OpenCode 1 under their ids, and the user may then continue either.
	Branches []Session
}

// A Detail is what the host recorded beside a message.
type Detail struct {
	Reasoning string
	// Dollars is the host's price for the request, and zero under a subscription.
	Dollars float64

	// typed marks a message of the user's own, as opposed to one that the host made in that role.
	typed bool
	// opener and tail are set on a summary of OpenCode 1: the message that asked
	// for it, and the first older one that it left in place.
	opener, tail string
	// clearedAt holds, by call, when the host began to send a notice for its result.
	clearedAt map[int]int64
}

// A Request is one main request of a session.
type Request struct {
	// History is what the history hook was given. It must not be modified.
	History []handlers.Message
	// Unchanged counts the leading messages that the previous request had too.
	Unchanged int
	// Step is the model's answer.
	Step handlers.Message
}

// Requests returns the session's main requests, oldest first.
func (s Session) Requests() iter.Seq[Request] {
	return func(yield func(Request) bool) { s.walk(yield) }
}

// History returns what the session's next request will carry.
func (s Session) History() []handlers.Message {
	history, _, _ := s.withCleared(s.walk(func(Request) bool { return true }), math.MaxInt64)
	return history
}

// walk shows each request to visit, and returns the history that it ends with.
func (s Session) walk(visit func(Request) bool) (history []handlers.Message) {
	unchanged, nextClearing := 0, int64(math.MaxInt64)
	for at, message := range s.Messages {
		if message.Summary {
			history, unchanged, nextClearing = s.compacted(at), 0, math.MinInt64
			continue
		}
		if isAnswer(message) {
			if message.Created >= nextClearing {
				var first int
				history, first, nextClearing = s.withCleared(history, message.Created)
				unchanged = min(unchanged, first)
			}
			if !visit(Request{History: slices.Clip(history), Unchanged: unchanged, Step: message}) {
				break
			}
			unchanged = len(history)
		}
		history = append(history, message)
		for _, at := range s.Details[message.ID].clearedAt {
			nextClearing = min(nextClearing, at)
		}
	}
	return history
}

// isAnswer is false for a step that was aborted before the provider answered.
func isAnswer(message handlers.Message) bool {
	return message.Role == handlers.Assistant && (hasContent(message) || message.Usage.Prompt() > 0)
}

func hasContent(message handlers.Message) bool {
	return message.Text != "" || message.Thinking > 0 || len(message.Calls) > 0
}

// compacted returns the history that the summary at the given index leaves.
// OpenCode 2 leaves only the summary. OpenCode 1 moves the latest messages behind
// it: with the tail at C, "A B C D opener summary" becomes "opener summary C D".
func (s Session) compacted(summary int) []handlers.Message {
	detail := s.Details[s.Messages[summary].ID]
	indexOf := func(id string) int {
		return slices.IndexFunc(s.Messages[:summary], func(m handlers.Message) bool { return id != "" && m.ID == id })
	}
	opener := indexOf(detail.opener)
	if opener < 0 {
		opener = summary
	}
	history := slices.Clone(s.Messages[opener : summary+1])
	if tail := indexOf(detail.tail); tail >= 0 && tail < opener {
		history = append(history, s.Messages[tail:opener]...)
	}
	return history
}

// withCleared empties the results that the host had cleared by the given time.
// It also returns the index of the first message that it changed, or the length, and
// the time at which the next is cleared.
func (s Session) withCleared(history []handlers.Message, now int64) (_ []handlers.Message, first int, next int64) {
	first, next = len(history), math.MaxInt64
	for i := range history {
		for call, at := range s.Details[history[i].ID].clearedAt {
			old := history[i].Calls[call]
			if at > now {
				next = min(next, at)
			}
			if at > now || old.Fixed {
				continue
			}
			if first == len(history) {
				history, first = slices.Clone(history), i // earlier requests keep theirs
			}
			history[i].Calls = slices.Clone(history[i].Calls)
			history[i].Calls[call] = handlers.Call{ID: old.ID, Tool: old.Tool, Input: old.Input, Fixed: true}
		}
	}
	return history, first, next
}

// Uncleared returns the session as a host that clears no result would have sent it.
func (s Session) Uncleared() Session {
	s.Details = maps.Clone(s.Details)
	for id, detail := range s.Details {
		detail.clearedAt = nil
		s.Details[id] = detail
	}
	return s
}

// Sanitized reports a session that was exported with --sanitize, which puts a
// label in place of each text and result.
func (s Session) Sanitized() bool {
	// Some texts stay, such as the folder that a session was moved to.
	return slices.ContainsFunc(s.Messages, func(m handlers.Message) bool { return redacted.MatchString(m.Text) })
}

var redacted = regexp.MustCompile(`^(\[redacted:[a-z-]+:[\w-]+\]\n?)+$`)
