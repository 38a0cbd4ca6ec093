package ledger

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// A Change is one feature's edit of one text.
type Change struct {
	Feature       string
	Before, After string
}

// A headSize is that of the system prompt or of tools as sent, and how much each feature took off.
type headSize struct {
	size  int
	saved map[string]int
}

// A headPart is the system prompt or one tool.
type headPart struct {
	// counted may wait for the tokenizer, so only the queue calls it.
	counted func() headSize
	// guess is what all features took off, for a request, which cannot wait.
	guess int
}

// The head of a request is what precedes its history: the tools and the system
// prompt. This type knows what all sessions share of it. It is safe for concurrent use.
type head struct {
	count func(text string) int

	mu    sync.Mutex
	tools map[toolKey]headPart
	// owners names the feature behind each of Tare's own tools.
	owners map[string]string
	// extraTools and extraSkills name the feature to charge for a call that stock
	// OpenCode would not have needed: by tool, or by the skill that is loaded.
	extraTools, extraSkills map[string]string
	// prompts and withheld hold the tokens saved in an agent's latest request.
	// OpenCode 1 shows a prompt only after the history, so a session's first request
	// goes by that of an earlier session.
	prompts, withheld map[asker]int
}

// An asker has no agent for a tool on OpenCode 1.
type asker struct {
	agent string
	model handlers.ModelRef
}

func askerOf(request handlers.Request) asker { return asker{request.Agent, request.Model.ModelRef} }

// A tool's latest definition is also kept under its name alone.
type toolKey struct {
	name string
	asker
}

func newHead(count func(string) int) *head {
	return &head{
		count: count, tools: map[toolKey]headPart{}, prompts: map[asker]int{}, withheld: map[asker]int{},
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

func (h *head) measure(sent string, changes []Change) (part headPart) {
	for _, change := range changes {
		part.guess += tokens.Estimate(change.Before) - tokens.Estimate(change.After)
	}
	part.counted = sync.OnceValue(func() headSize {
		counted := headSize{size: tokens.Estimate(sent), saved: map[string]int{}}
		for _, change := range changes {
			counted.saved[change.Feature] += h.count(change.Before) - h.count(change.After)
		}
		return counted
	})
	return part
}

// Added records the tools and skills that a feature gave the host.
func (l *Ledger) Added(feature string, tools []handlers.Tool, skills []handlers.Skill) {
	h := l.head
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, tool := range tools {
		h.owners[tool.Name] = feature
		if !tool.Replaces {
			h.extraTools[tool.Name] = feature
		}
	}
	for _, skill := range skills {
		if strings.HasPrefix(skill.Path, l.setup.Place.State) { // Tare wrote it, not the user
			h.extraSkills[skill.Name] = feature
		}
	}
}

// Defined records a tool's definition as it is sent.
func (l *Ledger) Defined(request handlers.Request, sent handlers.Definition, changes []Change) {
	h, text := l.head, Wire(sent)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.followRenames(request.Renamed)
	if owner, ours := h.owners[sent.Name]; ours {
		changes = []Change{{Feature: owner, After: text}}
	}
	tool := h.measure(text, changes)
	h.tools[toolKey{sent.Name, askerOf(request)}], h.tools[toolKey{name: sent.Name}] = tool, tool
	l.update(func() { l.logSaved("tool "+sent.Name, tool.counted().saved) })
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

func (h *head) prompted(request handlers.Request, sent string, changes []Change) headPart {
	if request.Route.OwnPrompt {
		changes = nil
	}
	prompt := h.measure(sent, changes)
	h.mu.Lock()
	defer h.mu.Unlock()
	if request.Kind == handlers.Main {
		h.prompts[askerOf(request)] = prompt.guess
	}
	return prompt
}

func (h *head) setWithheld(request handlers.Request, tokens int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.withheld[askerOf(request)] = tokens
}

func (l *Ledger) logSaved(what string, saved map[string]int) {
	for feature, count := range saved {
		l.setup.Log.Debug().Str("feature", feature).Int("tokensSaved", count).Msg("changed the " + what)
	}
}

// HeadSaving returns about the tokens that Tare takes off a request's system prompt
// and tools, less those of its own tools, or zero if it adds more than it takes.
func (l *Ledger) HeadSaving(request handlers.Request) int {
	h := l.head
	h.mu.Lock()
	defer h.mu.Unlock()
	saved := h.prompts[askerOf(request)] + h.withheld[askerOf(request)]
	for _, name := range request.Tools {
		saved += h.find(name, request).guess
	}
	return max(saved, 0)
}

// offered adds up the tools of a request, and names those that were slimmed.
func (h *head) offered(request handlers.Request) (all headSize, slimmed []string) {
	all, slimmed = headSize{saved: map[string]int{}}, []string{}
	for _, name := range request.Tools {
		h.mu.Lock()
		part, owner := h.find(name, request), h.owners[name]
		h.mu.Unlock()
		if part.counted == nil {
			continue // the host shows no plugin its definition
		}
		tool := part.counted()
		all.size += tool.size
		addAll(all.saved, tool.saved)
		if len(tool.saved) > 0 && owner == "" {
			slimmed = append(slimmed, name)
		}
	}
	slices.Sort(slimmed)
	return all, slimmed
}

func (h *head) find(name string, request handlers.Request) headPart {
	for _, by := range []asker{askerOf(request), {model: request.Model.ModelRef}} {
		if tool, found := h.tools[toolKey{name, by}]; found {
			return tool
		}
	}
	return h.tools[toolKey{name: name}]
}

// chargedTo names the feature without which a call would not have been made, or "".
func (h *head) chargedTo(call handlers.Call) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if call.Tool != "skill" {
		return h.extraTools[call.Tool]
	}
	var skill struct{ Name, ID string }
	_ = json.Unmarshal(call.Input, &skill) // a malformed call loads nothing
	return h.extraSkills[skill.Name+skill.ID]
}

func addAll(total, more map[string]int) {
	for feature, count := range more {
		total[feature] += count
	}
}

func sum(counts map[string]int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
