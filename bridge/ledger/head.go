package ledger

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// A Change is one feature's edit of one text.
type Change struct {
	Feature       string
	Before, After string
}

// A headPart is the system prompt or one tool: its size as sent, and how much each
// feature took off.
type headPart struct {
	size  int
	saved map[string]int
}

// The head of a request is what precedes its history: the tools and the system
// prompt. This type knows the tools, since all sessions share them. Each session
// keeps its own prompt.
type head struct {
	count func(text string) int
	tools map[toolKey]headPart
	// owners names the feature behind each of Tare's own tools.
	owners map[string]string
	// extraTools and extraSkills name the feature to charge for a call that stock
	// OpenCode would not have needed: by tool, or by the skill that is loaded.
	extraTools, extraSkills map[string]string
}

// A toolKey has no agent on OpenCode 1, and a tool's latest definition is also
// kept under its name alone.
type toolKey struct {
	name, agent string
	model       handlers.ModelRef
}

func newHead(count func(string) int) *head {
	return &head{
		count: count, tools: map[toolKey]headPart{},
		owners: map[string]string{}, extraTools: map[string]string{}, extraSkills: map[string]string{},
	}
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

func (h *head) measure(sent string, changes []Change) headPart {
	measured := headPart{size: tokens.Estimate(sent), saved: map[string]int{}}
	for _, change := range changes {
		measured.saved[change.Feature] += h.count(change.Before) - h.count(change.After)
	}
	return measured
}

// Added records the tools and skills that a feature gave the host.
func (l *Ledger) Added(feature string, tools []handlers.Tool, skills []handlers.Skill) {
	l.estimatedHead.added(feature, tools)
	l.update(func() {
		l.head.added(feature, tools)
		for _, skill := range skills {
			if strings.HasPrefix(skill.Path, l.setup.Place.State) { // Tare wrote it, not the user
				l.head.extraSkills[skill.Name] = feature
			}
		}
	})
}

func (h *head) added(feature string, tools []handlers.Tool) {
	for _, tool := range tools {
		h.owners[tool.Name] = feature
		if !tool.Replaces {
			h.extraTools[tool.Name] = feature
		}
	}
}

// Defined records a tool's definition as it is sent.
func (l *Ledger) Defined(request handlers.Request, sent handlers.Definition, changes []Change) {
	l.estimatedHead.defined(request, sent, changes)
	l.update(func() { l.logSaved("tool "+sent.Name, l.head.defined(request, sent, changes).saved) })
}

func (h *head) defined(request handlers.Request, sent handlers.Definition, changes []Change) headPart {
	h.followRenames(request.Renamed)
	text := Wire(sent)
	if owner, ours := h.owners[sent.Name]; ours {
		changes = []Change{{Feature: owner, After: text}}
	}
	tool := h.measure(text, changes)
	h.tools[toolKey{sent.Name, request.Agent, request.Model.ModelRef}] = tool
	h.tools[toolKey{name: sent.Name}] = tool
	return tool
}

// followRenames moves what is known of Tare's tools to the names that they are offered
// under, so that the plugin's tools that took the usual ones are not charged to us.
func (h *head) followRenames(renamed map[string]string) {
	for usual, offered := range renamed {
		for _, features := range []map[string]string{h.owners, h.extraTools} {
			if feature, found := features[usual]; found {
				features[offered] = feature
				delete(features, usual)
			}
		}
	}
}

// Prompted records a session's system prompt as it is sent from now on.
func (l *Ledger) Prompted(request handlers.Request, sent []string, changes []Change) {
	if request.Route.OwnPrompt {
		changes = nil
	}
	l.estimatedHead.prompted(request, changes)
	l.update(func() {
		prompt := l.head.measure(strings.Join(sent, "\n"), changes)
		l.logSaved(string(request.Kind)+" prompt", prompt.saved)
		switch {
		case request.Session == "":
		case request.Kind == handlers.Main:
			l.session(request.Session).prompt = prompt
		case request.Kind == handlers.Title:
			// The host reports no usage for a title call, and it is never cached.
			title := step{terms: cache.Terms{Model: request.Model}, HeadSaved: prompt.saved}
			l.book(request.Session, request.Model, Account{Saved: price(title, step{})})
		}
	})
}

func (l *Ledger) logSaved(what string, saved map[string]int) {
	for feature, count := range saved {
		l.setup.Log.Debug().Str("feature", feature).Int("tokensSaved", count).Msg("changed the " + what)
	}
}

// offered adds up the tools of a request, and names those that were slimmed.
func (h *head) offered(request handlers.Request) (all headPart, slimmed []string) {
	all, slimmed = headPart{saved: map[string]int{}}, []string{}
	for _, name := range request.Tools {
		tool := h.find(name, request)
		all.size += tool.size
		addAll(all.saved, tool.saved)
		if len(tool.saved) > 0 && h.owners[name] == "" {
			slimmed = append(slimmed, name)
		}
	}
	slices.Sort(slimmed)
	return all, slimmed
}

func (h *head) find(name string, request handlers.Request) headPart {
	for _, key := range []toolKey{{name, request.Agent, request.Model.ModelRef}, {name, "", request.Model.ModelRef}} {
		if tool, found := h.tools[key]; found {
			return tool
		}
	}
	return h.tools[toolKey{name: name}]
}

// chargedTo names the feature without which a call would not have been made, or "".
func (h *head) chargedTo(call handlers.Call) string {
	if call.Tool != "skill" {
		return h.extraTools[call.Tool]
	}
	var skill struct{ Name, ID string }
	_ = json.Unmarshal(call.Input, &skill) // a malformed call loads nothing
	return h.extraSkills[skill.Name+skill.ID]
}
