package sessions

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// OpenCode 2 records one list of entries, of which only some reach the model.

type messageV2 struct {
	ID, Type, Text string
	Time           times
	Model          struct{ ID, ProviderID string }
	Tokens         tokens
	Cost           dollars
	Content        []partV2
	Error          *struct{}
	// Skills are those that a user's message names.
	Skills []struct{ Text string }
	// Summary and Status are a compaction's.
	Summary, Status string
	// Command, Output and Metadata describe a shell command that the user ran.
	Command  string
	Output   struct{ Output string }
	Metadata struct{ Background any }
	Location struct{ Directory string }
}

type partV2 struct {
	Type, Text, ID, Name string
	// Executed says that the provider ran the tool.
	Executed bool
	Time     *times
	State    struct {
		Status  string
		Input   json.RawMessage
		Content []struct{ Type, Text, URI, Mime string }
		Error   struct{ Message string }
	}
}

func (b *builder) addV2(entry messageV2) {
	message := handlers.Message{ID: entry.ID, Role: handlers.User, Created: int64(entry.Time.Created)}
	switch entry.Type {
	case "assistant":
		b.addStepV2(entry)
		return
	case "user", "synthetic", "skill":
		for _, skill := range entry.Skills {
			addText(&message, skill.Text)
		}
		addText(&message, entry.Text)
	case "shell":
		if entry.Metadata.Background == true {
			return
		}
		message.Text = entry.Command + "\n" + entry.Output.Output
	case "location-switched":
		message.Text = entry.Location.Directory
	case "compaction":
		b.addOverhead(entry.charge())
		if entry.Status != "completed" {
			return
		}
		message.Text, message.Summary = entry.Summary, true
	default:
		return
	}
	b.add(message, Detail{typed: entry.Type == "user"})
}

func (entry messageV2) charge() Charge {
	model := handlers.ModelRef{Provider: entry.Model.ProviderID, ID: entry.Model.ID}
	return Charge{At: int64(entry.Time.Created), Model: model, Usage: entry.Tokens.usage(), Dollars: entry.Cost.plausible()}
}

func (b *builder) addStepV2(entry messageV2) {
	charge := entry.charge()
	step := handlers.Message{
		ID: entry.ID, Role: handlers.Assistant, Created: charge.At, Completed: int64(entry.Time.Completed), Model: charge.Model, Usage: charge.Usage,
	}
	detail := Detail{Dollars: charge.Dollars}
	keepsReasoning := entry.Error == nil && !slices.ContainsFunc(entry.Content, partV2.isUnfinishedReasoning)
	for _, part := range entry.Content {
		switch {
		case part.Type == "text" && part.Text != "":
			addText(&step, part.Text)
		case part.Type == "reasoning" && keepsReasoning:
			addReasoning(&step, &detail, part.Text)
		case part.Type == "tool":
			step.Calls = append(step.Calls, part.call(step.Completed))
		}
	}
	if hasContent(step) {
		b.add(step, detail)
	} else {
		b.addOverhead(charge) // the host sends no empty message
	}
}

func (part partV2) isUnfinishedReasoning() bool {
	return part.Type == "reasoning" && part.Time != nil && part.Time.Completed == 0
}

func (part partV2) call(ended int64) handlers.Call {
	state := part.State
	call := handlers.Call{ID: part.ID, Tool: part.Name, Input: compact(state.Input)}
	switch {
	case part.Executed || state.Status != "completed" && state.Status != "error":
		call.Fixed = true
	case state.Status == "error":
		call.Output, call.Failed, call.Ended = state.Error.Message, true, ended
	default:
		var texts []string
		for _, item := range state.Content {
			if item.Type == "text" {
				texts = append(texts, item.Text)
			} else {
				call.Media = append(call.Media, handlers.Media{Mime: item.Mime, URL: item.URI})
			}
		}
		call.Output, call.Ended = strings.Join(texts, "\n"), ended
	}
	return call
}
