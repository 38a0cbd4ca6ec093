package sessions

import (
	"encoding/json"
	"slices"

	"github.com/opencode-tare/tare/handlers"
)

// OpenCode 1 records a message and its parts apart.

type infoV1 struct {
	ID, ParentID, ProviderID, ModelID string
	Role                              handlers.Role
	Time                              times
	Tokens                            tokens
	Cost                              dollars
	// Summary is true on a compaction's answer, and an object on a user's message.
	Summary json.RawMessage
	Error   *struct{ Name string }
}

type partV1 struct {
	Type, Text, Tool, CallID string
	Ignored, Auto            bool
	Tail                     string `json:"tail_start_id"`
	State                    struct {
		Status, Output, Error string
		Input                 json.RawMessage
		Attachments           []handlers.Media
		Time                  times
		// Each tool fills its metadata as it likes.
		Metadata struct{ Interrupted, Exit, Exists any }
	}
}

func (b *builder) addV1(info infoV1, parts []partV1) {
	message := handlers.Message{ID: info.ID, Role: info.Role, Created: int64(info.Time.Created)}
	detail := Detail{Dollars: info.Cost.plausible()}
	for _, part := range parts {
		b.addPartV1(&message, &detail, part)
	}
	if info.Role != handlers.Assistant {
		// After a compaction of its own accord, the host writes the message that has the model go on.
		opens := slices.IndexFunc(parts, func(part partV1) bool { return part.Type == "compaction" })
		detail.typed, b.hostGoesOn = opens < 0 && !b.hostGoesOn, opens >= 0 && parts[opens].Auto
		b.add(message, detail)
		return
	}

	message.Completed, message.Usage = int64(info.Time.Completed), info.Tokens.usage()
	message.Model = handlers.ModelRef{Provider: info.ProviderID, ID: info.ModelID}
	isSummary := string(info.Summary) == "true"
	// The host drops a failed step, unless the user aborted it. An aborted summary replaces nothing.
	dropped := info.Error != nil && (isSummary || info.Error.Name != "MessageAbortedError")
	if isSummary || dropped {
		b.addOverhead(Charge{At: message.Created, Model: message.Model, Usage: message.Usage, Dollars: detail.Dollars})
	}
	if isSummary {
		message.Summary, detail.opener, detail.tail = true, info.ParentID, b.tails[info.ParentID]
	}
	if !dropped {
		b.add(message, detail)
	}
}

func (b *builder) addPartV1(message *handlers.Message, detail *Detail, part partV1) {
	switch part.Type {
	case "text":
		if !part.Ignored || message.Role != handlers.User {
			addText(message, part.Text)
		}
	case "reasoning":
		addReasoning(message, detail, part.Text)
	case "compaction":
		b.tails[message.ID] = part.Tail
	case "tool":
		if at := part.State.Time.Compacted; at > 0 {
			if detail.clearedAt == nil {
				detail.clearedAt = map[int]int64{}
			}
			detail.clearedAt[len(message.Calls)] = int64(at)
		}
		message.Calls = append(message.Calls, part.call())
	}
}

func (part partV1) call() handlers.Call {
	state := part.State
	call := handlers.Call{ID: part.CallID, Tool: part.Tool, Input: compact(state.Input)}
	switch {
	case state.Status == "completed":
		call.Output, call.Media, call.Ended = state.Output, state.Attachments, int64(state.Time.End)
		if code, exited := state.Metadata.Exit.(float64); exited {
			call.Exit = new(int(code))
		}
		call.Created = state.Metadata.Exists == false
	case state.Status == "error" && state.Metadata.Interrupted != true:
		call.Output, call.Failed, call.Ended = state.Error, true, int64(state.Time.End)
	default:
		call.Failed, call.Fixed = true, true
	}
	return call
}
