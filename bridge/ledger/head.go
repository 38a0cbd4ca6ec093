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

// A trim is what the features took off one part of the head: the system prompt, or a tool.
//
// The planner needs the figure within a request, which cannot wait for the tokenizer, and
// the accounts need it exact. So [head.measure] takes it both ways, and nothing else does.
type trim struct {
	estimated int
	// counted is by feature. It may wait, so only the queue calls it.
	counted func() map[string]int
}

// A definedTool is one as it is sent.
type definedTool struct {
	size int
	trim
}

// An ownTool is one of Tare's. It is extra if stock OpenCode would not have needed its calls.
type ownTool struct {
	feature string
	extra   bool
}

// The head of a request is what precedes its history: the tools and the system
// prompt. This type knows what all sessions share of it. It is safe for concurrent use.
type head struct {
	count func(text string) int

	mu    sync.Mutex
	tools map[toolKey]definedTool
	// ownTools is by the name that is offered, and ownSkills has the feature that wrote each.
	ownTools  map[string]ownTool
	ownSkills map[string]string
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
		count: count, tools: map[toolKey]definedTool{}, prompts: map[asker]int{}, withheld: map[asker]int{},
		ownTools: map[string]ownTool{}, ownSkills: map[string]string{},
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

func (h *head) measure(changes []Change) trim {
	by := func(count func(string) int) map[string]int {
		saved := map[string]int{}
		for _, change := range changes {
			saved[change.Feature] += count(change.Before) - count(change.After)
		}
		return saved
	}
	return trim{sum(by(tokens.Estimate)), sync.OnceValue(func() map[string]int { return by(h.count) })}
}

// Added records the tools and skills that a feature gave the host.
func (l *Ledger) Added(feature string, tools []handlers.Tool, skills []handlers.Skill) {
	h := l.head
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, tool := range tools {
		h.ownTools[tool.Name] = ownTool{feature, !tool.Replaces}
	}
	for _, skill := range skills {
		if strings.HasPrefix(skill.Path, l.setup.Place.State) { // Tare wrote it, not the user
			h.ownSkills[skill.Name] = feature
		}
	}
}

// Defined records a tool's definition as it is sent.
func (l *Ledger) Defined(request handlers.Request, sent handlers.Definition, changes []Change) {
	h, text := l.head, Wire(sent)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.followRenames(request.Renamed)
	if own, ours := h.ownTools[sent.Name]; ours {
		changes = []Change{{Feature: own.feature, After: text}}
	}
	tool := definedTool{tokens.Estimate(text), h.measure(changes)}
	h.tools[toolKey{sent.Name, askerOf(request)}], h.tools[toolKey{name: sent.Name}] = tool, tool
	l.update(func() { l.logSaved("tool "+sent.Name, tool.counted()) })
}

// followRenames moves what is known of Tare's tools to the names that they are offered
// under, so that the plugin's tools that took the usual ones are not charged to us.
func (h *head) followRenames(renamed map[string]string) {
	for usual, offered := range renamed {
		if own, found := h.ownTools[usual]; found {
			h.ownTools[offered] = own
			delete(h.ownTools, usual)
		}
	}
}

func (h *head) prompted(request handlers.Request, changes []Change) trim {
	if request.Route.OwnPrompt {
		changes = nil
	}
	prompt := h.measure(changes)
	h.mu.Lock()
	defer h.mu.Unlock()
	if request.Kind == handlers.Main {
		h.prompts[askerOf(request)] = prompt.estimated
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
		saved += h.find(name, request).estimated
	}
	return max(saved, 0)
}

// A toolList is all the tools of a request together.
type toolList struct {
	size  int
	saved map[string]int
	// slimmed names those of the host's that were changed.
	slimmed []string
}

func (h *head) offered(request handlers.Request) toolList {
	all := toolList{saved: map[string]int{}, slimmed: []string{}}
	for _, name := range slices.Sorted(slices.Values(request.Tools)) {
		h.mu.Lock()
		tool, own := h.find(name, request), h.ownTools[name]
		h.mu.Unlock()
		if tool.counted == nil {
			continue // the host shows no plugin its definition
		}
		all.size += tool.size
		addAll(all.saved, tool.counted())
		if len(tool.counted()) > 0 && own.feature == "" {
			all.slimmed = append(all.slimmed, name)
		}
	}
	return all
}

func (h *head) find(name string, request handlers.Request) definedTool {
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
	if call.Tool == "skill" {
		var skill struct{ Name, ID string }
		_ = json.Unmarshal(call.Input, &skill) // a malformed call loads nothing
		return h.ownSkills[skill.Name+skill.ID]
	}
	if own := h.ownTools[call.Tool]; own.extra {
		return own.feature
	}
	return ""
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
