package replay

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/userfile"
)

// A Session is a recorded conversation, in the vocabulary that the loader speaks.
type Session struct {
	ID, Title, Directory string
	// Major is that of the OpenCode that exported it.
	Major int
	// Messages include those that a compaction later replaced.
	Messages []handlers.Message
	// tails holds, by a summary's id, the first older message that it left in place.
	tails map[string]string
}

// ErrNotExport means that a file is not a session export.
var ErrNotExport = errors.New("not an OpenCode session export (make one with `opencode export ID`, or on OpenCode 2 `opencode session export ID`)")

// Parse reads the export of either major.
func Parse(raw []byte) (Session, error) {
	text, err := userfile.Decode(raw)
	if err != nil {
		return Session{}, fmt.Errorf("%w: %w", ErrNotExport, err)
	}
	// Redirecting both streams catches OpenCode 1's line of progress too.
	if rest, found := strings.CutPrefix(text, "Exporting session"); found {
		text = rest[max(strings.IndexByte(rest, '{'), 0):]
	}
	// Only a file that was edited needs the slower, forgiving parser.
	if raw = []byte(text); !json.Valid(raw) {
		if raw, err = userfile.Standardize(text); err != nil {
			return Session{}, fmt.Errorf("%w: %w", ErrNotExport, err)
		}
	}
	var export struct {
		Info struct {
			ID, Title, Directory string
			Location             struct{ Directory string }
		}
		Messages []struct {
			Info  *infoV1
			Parts []partV1
			messageV2
		}
	}
	if json.Unmarshal(raw, &export) != nil || export.Info.ID == "" || export.Messages == nil {
		return Session{}, ErrNotExport
	}
	info := export.Info
	session := Session{ID: info.ID, Title: info.Title, Directory: cmp.Or(info.Directory, info.Location.Directory), Major: 1, tails: map[string]string{}}
	tail := ""
	for _, recorded := range export.Messages {
		if recorded.Info == nil {
			session.Major = 2
			session.Messages = append(session.Messages, recorded.convert()...)
			continue
		}
		if at := slices.IndexFunc(recorded.Parts, func(part partV1) bool { return part.Type == "compaction" }); at >= 0 {
			tail = recorded.Parts[at].Tail
		}
		if failure := recorded.Info.Error; failure == nil || failure.Name == "MessageAbortedError" {
			session.Messages = append(session.Messages, recorded.Info.convert(recorded.Parts))
			session.tails[recorded.Info.ID] = tail
		}
	}
	return session, nil
}

type times struct{ Created, Completed, End float64 }

type infoV1 struct {
	ID, ProviderID, ModelID string
	Role                    handlers.Role
	Time                    times
	// Summary is true for a compaction's, and an object on a user's message.
	Summary any
	Error   *struct{ Name string }
}

type partV1 struct {
	Type, Text, Tool, CallID string
	Ignored                  bool
	Tail                     string `json:"tail_start_id"`
	State                    struct {
		Status, Output, Error string
		Input                 json.RawMessage
		Attachments           []handlers.Media
		Time                  times
	}
}

func (info infoV1) convert(parts []partV1) handlers.Message {
	message := handlers.Message{
		ID: info.ID, Role: info.Role, Created: int64(info.Time.Created), Completed: int64(info.Time.Completed),
		Model: handlers.ModelRef{Provider: info.ProviderID, ID: info.ModelID}, Summary: info.Summary == true,
	}
	for _, part := range parts {
		if state := part.State; part.Type == "tool" {
			message.Calls = append(message.Calls, callOf(state.Status, handlers.Call{
				ID: part.CallID, Tool: part.Tool, Input: state.Input, Output: state.Output + state.Error, Media: state.Attachments, Ended: int64(state.Time.End),
			}))
		} else if !part.Ignored {
			addText(&message, part.Type, part.Text)
		}
	}
	return message
}

type messageV2 struct {
	ID, Type, Text, Summary, Status string
	Time                            times
	Model                           struct{ ID, ProviderID string }
	Content                         []struct {
		Type, Text, ID, Name string
		State                struct {
			Status  string
			Input   json.RawMessage
			Content []struct{ Type, Text, URI, Mime string }
			Error   struct{ Message string }
		}
	}
}

// convert returns nothing for the entries that the model is not sent.
func (m messageV2) convert() []handlers.Message {
	message := handlers.Message{ID: m.ID, Role: handlers.User, Created: int64(m.Time.Created), Completed: int64(m.Time.Completed), Text: m.Text}
	switch {
	case m.Type == "assistant":
		message.Role, message.Model = handlers.Assistant, handlers.ModelRef{Provider: m.Model.ProviderID, ID: m.Model.ID}
	case m.Type == "compaction" && m.Status == "completed":
		message.Text, message.Summary = m.Summary, true
	case m.Type != "user" && m.Type != "synthetic":
		return nil
	}
	for _, part := range m.Content {
		if part.Type != "tool" {
			addText(&message, part.Type, part.Text)
			continue
		}
		call := handlers.Call{ID: part.ID, Tool: part.Name, Input: part.State.Input, Ended: message.Completed}
		var texts []string
		for _, item := range part.State.Content {
			if item.Type == "text" {
				texts = append(texts, item.Text)
			} else {
				call.Media = append(call.Media, handlers.Media{Mime: item.Mime, URL: item.URI})
			}
		}
		call.Output = cmp.Or(part.State.Error.Message, strings.Join(texts, "\n"))
		message.Calls = append(message.Calls, callOf(part.State.Status, call))
	}
	return []handlers.Message{message}
}

func callOf(status string, call handlers.Call) handlers.Call {
	call.Failed, call.Fixed = status != "completed", status != "completed" && status != "error"
	// An export is indented, and a request is not.
	call.Input, _ = json.Marshal(call.Input) // it was JSON
	return call
}

func addText(message *handlers.Message, kind, text string) {
	switch kind {
	case "text":
		message.Text = strings.TrimPrefix(message.Text+"\n"+text, "\n")
	case "reasoning":
		message.Thinking += max(len(text), 1)
	}
}
