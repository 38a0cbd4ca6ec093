package skills

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

// This file edits the head of a request: the system prompt and the tools.

// status is the feature's entry in the status file.
type status struct {
	Count int `json:"count"`
	// Hidden counts the skills whose description is not in the prompt.
	Hidden int `json:"hidden"`
}

func (f *feature) system(ctx context.Context, prompt *handlers.Prompt) error {
	if prompt.Kind == handlers.Title || !prompt.Offers(loadTool) {
		return nil
	}
	// The host's text has changed or a session has begun, so the skills may have too.
	f.library.forget()
	if !f.env.Can().SplitSystemPrompt {
		for i, entry := range prompt.Entries {
			if lists := f.genuine(ctx, f.find(entry)); len(lists) > 0 {
				prompt.Entries[i] = f.replace(entry, lists, prompt.Request)
				break
			}
		}
		return nil
	}
	// The first entry is the agent's own prompt.
	for _, texts := range [][]string{prompt.Entries[min(1, len(prompt.Entries)):], prompt.Updates} {
		for i, text := range texts {
			texts[i] = f.replace(text, f.find(beforeInstructions(text)), prompt.Request)
		}
	}
	return nil
}

// find is findCatalogs, and tells the user of a catalog in a form that is new.
func (f *feature) find(text string) []catalog {
	lists := findCatalogs(text)
	if len(lists) == 0 && strings.Contains(text, "</skill>\n"+listEnd) {
		f.env.Report.Warn("OpenCode's list of skills has a form that Tare does not know, so it is sent in full. Update Tare, or remove the plugin that changes it.")
	}
	return lists
}

// genuine picks OpenCode 1's own catalog from among those that are only quoted.
// It follows the user's files, but another plugin's text may follow it.
func (f *feature) genuine(ctx context.Context, lists []catalog) []catalog {
	lists = slices.DeleteFunc(lists, func(list catalog) bool { return list.change })
	if len(lists) <= 1 {
		return lists
	}
	known, _ := f.library.list(ctx) // without it no list passes, and the text stays
	for _, list := range slices.Backward(lists) {
		if hasAll(known, namesOf(list.skills)) {
			return []catalog{list}
		}
	}
	return nil
}

// replace shortens the lists in a text.
func (f *feature) replace(text string, lists []catalog, request handlers.Request) string {
	for _, list := range slices.Backward(lists) {
		if len(list.skills) == 0 {
			continue
		}
		list.skills = offered(f.library.amend(list.skills), request.Rules)
		short, hidden := shorten(list, request)
		if len(short) >= list.to-list.from {
			continue
		}
		text = text[:list.from] + short + text[list.to:]
		if hidden {
			f.prepareSearch(len(list.skills), request.Rules)
		}
		if !list.change && request.Parent == "" {
			now := status{Count: len(list.skills)}
			if hidden {
				now.Hidden = now.Count
			}
			f.env.Report.Status(now)
		}
	}
	return text
}

func (f *feature) define(ctx context.Context, request handlers.Request, tool *handlers.Definition) error {
	switch tool.Name {
	case loadTool:
		if !request.IsForeign(loadTool) {
			f.dropMentionsOfCatalog(tool)
		}
	case request.NameOf(searchTool), request.NameOf(infoTool):
		if !f.env.Can().HideTools {
			return nil
		}
		agents, err := f.env.Host.Agents(ctx)
		tool.Hidden = slices.ContainsFunc(agents, func(agent handlers.Agent) bool {
			return agent.Name == request.Agent && deniesAll(agent.Rules)
		})
		return err
	}
	return nil
}

// dropMentionsOfCatalog rewrites OpenCode 1's own texts for the skill tool, which
// send the model to a list that may be gone.
func (f *feature) dropMentionsOfCatalog(tool *handlers.Definition) {
	if match, found := stock.FindTool(f.env.Major, *tool); found && strings.Contains(match.Text(), "system prompt") {
		tool.Description = strings.TrimSpace(match.Replace(definition("skill-1").Description))
	}
	tool.Schema = bytes.Replace(tool.Schema, []byte(" from available_skills"), nil, 1)
}
