package ledger

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/tokens"
)

// A Change is one feature's edit of one text.
type Change struct {
	Feature       string
	Before, After string
}

// A piece is the system prompt or one tool: its size as sent, and how much each
// feature took off.
type piece struct {
	size  int
	saved map[string]int
}

// head knows the tools that requests may start with.
type head struct {
	tools map[toolKey]piece
	// owners names the feature behind each of Tare's own tools, and costs the one
	// to charge for calls that stock OpenCode would not have needed: by tool, or
	// by the name of the skill that is loaded.
	owners, toolCosts, skillCosts map[string]string
}

// A toolKey has no agent on OpenCode 1, and a tool's latest definition is also
// kept under its name alone.
type toolKey struct {
	name, agent string
	model       handlers.ModelRef
}

func newHead() head {
	return head{map[toolKey]piece{}, map[string]string{}, map[string]string{}, map[string]string{}}
}

// Wire returns a definition in about the form that providers are sent.
func Wire(definition handlers.Definition) string {
	if definition.Hidden {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(definition) // the bridge has checked the schema
	return text.String()
}

func measure(sent string, changes []Change) piece {
	measured := piece{size: tokens.Estimate(sent), saved: map[string]int{}}
	for _, change := range changes {
		measured.saved[change.Feature] += tokens.Count(change.Before) - tokens.Count(change.After)
	}
	return measured
}

// Added records the tools and skills that a feature gave the host.
func (l *Ledger) Added(feature string, tools []handlers.Tool, skills []handlers.Skill) {
	l.update(func() {
		for _, tool := range tools {
			l.head.owners[tool.Name] = feature
			if !tool.Replaces {
				l.head.toolCosts[tool.Name] = feature
			}
		}
		for _, skill := range skills {
			if strings.HasPrefix(skill.Path, l.setup.Place.State) { // Tare wrote it, not the user
				l.head.skillCosts[skill.Name] = feature
			}
		}
	})
}

// Defined records a tool's definition as it is sent.
func (l *Ledger) Defined(request handlers.Request, sent handlers.Definition, changes []Change) {
	l.update(func() {
		if owner, ours := l.head.owners[sent.Name]; ours {
			changes = []Change{{Feature: owner, After: Wire(sent)}}
		}
		tool := measure(Wire(sent), changes)
		l.head.tools[toolKey{sent.Name, request.Agent, request.Model.ModelRef}] = tool
		l.head.tools[toolKey{name: sent.Name}] = tool
		l.logSaved("tool "+sent.Name, tool.saved)
	})
}

// Prompted records a session's system prompt as it is sent from now on.
func (l *Ledger) Prompted(request handlers.Request, sent []string, changes []Change) {
	l.update(func() {
		prompt := measure(strings.Join(sent, "\n"), changes)
		l.logSaved(string(request.Kind)+" prompt", prompt.saved)
		switch {
		case request.Session == "":
		case request.Kind == handlers.Main:
			l.session(request.Session).prompt = prompt
		case request.Kind == handlers.Title:
			// The host reports no usage for a title call, and it is never cached.
			saved := price(step{Model: request.Model, HeadSaved: prompt.saved}, step{})
			l.book(request.Session, Account{Saved: saved, Priced: request.Model.Price.Input > 0})
		}
	})
}

func (l *Ledger) logSaved(what string, saved map[string]int) {
	for feature, count := range saved {
		l.setup.Log.Debug().Str("feature", feature).Int("tokensSaved", count).Msg("changed the " + what)
	}
}

// offered adds up the tools of a request, and names those that were slimmed.
func (h head) offered(request handlers.Request) (all piece, slimmed []string) {
	all, slimmed = piece{saved: map[string]int{}}, []string{}
	for _, name := range request.Tools {
		tool := h.find(name, request)
		all.size += tool.size
		for feature, count := range tool.saved {
			all.saved[feature] += count
		}
		if len(tool.saved) > 0 && h.owners[name] == "" {
			slimmed = append(slimmed, name)
		}
	}
	slices.Sort(slimmed)
	return all, slimmed
}

func (h head) find(name string, request handlers.Request) piece {
	for _, key := range []toolKey{{name, request.Agent, request.Model.ModelRef}, {name, "", request.Model.ModelRef}} {
		if tool, found := h.tools[key]; found {
			return tool
		}
	}
	return h.tools[toolKey{name: name}]
}

// costOf names the feature without which a call would not have been made, or "".
func (h head) costOf(call handlers.Call) string {
	if call.Tool != "skill" {
		return h.toolCosts[call.Tool]
	}
	var skill struct{ Name, ID string }
	_ = json.Unmarshal(call.Input, &skill) // a malformed call loads nothing
	return h.skillCosts[skill.Name+skill.ID]
}
