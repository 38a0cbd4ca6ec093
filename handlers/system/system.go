// Package system replaces OpenCode's system prompt and tool descriptions with
// short ones: the defaults in package seeds, or the user's own.
package system

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
	"github.com/opencode-tare/tare/seeds"
)

// Options are slim-system's, and also work at the top level as they did there.
type Options struct {
	Enabled  bool              `json:"enabled" doc:"Replace OpenCode's system prompt and tool descriptions with shorter ones."`
	Reset    bool              `json:"reset" top:"reset" doc:"At each start, move your edited texts into a backup folder and restore the defaults."`
	Exclude  []string          `json:"exclude" top:"exclude" doc:"Tools that keep OpenCode's own description and schema."`
	Tools    map[string]string `json:"tools" top:"tools" doc:"Your own descriptions, by tool or by <tool>.<model>. They win over every file."`
	ToolsDir string            `json:"toolsDir" top:"toolsDir" doc:"A folder of <tool>.txt and <tool>.<model>.txt files that win over those in slim-system/tool."`
}

// Feature describes the feature to the bridge.
var Feature = handlers.Declare(handlers.Spec[Options]{
	Name:     "system",
	Defaults: func() *Options { return &Options{Enabled: true} },
	Start:    start,
})

type slimmer struct {
	env     handlers.Env
	exclude []string
	// library is read once, so that no text changes within a session.
	library func() library
	values  values
	skipped skipped
}

func start(env handlers.Env, options *Options) (handlers.Hooks, error) {
	if !options.Enabled {
		return handlers.Hooks{}, nil
	}
	s := &slimmer{
		env: env, exclude: options.Exclude,
		values:  values{directory: env.Directory, known: map[string]string{}},
		skipped: skipped{env: env, reasons: map[string]string{}},
	}
	s.library = sync.OnceValue(func() library {
		s.skipped.forgetEarlierRuns()
		if options.Reset {
			reset(env)
		}
		return readLibrary(env, *options)
	})
	env.Go(func(context.Context) {
		s.library()
		// A read-only configuration is someone's choice, and the defaults work without their copies.
		if err := FolderIn(env.HostConfig).Seed(env.Major); err != nil {
			env.Log.Warn().Err(err).Msg("could not write the default texts")
		}
	})
	return handlers.Hooks{Define: s.define, System: s.system, Refusable: refusable}, nil
}

func refusable(request handlers.Request) handlers.Savings {
	if request.CustomPrompt {
		return handlers.SlimTools &^ request.Route.Without
	}
	return handlers.SlimHead &^ request.Route.Without
}

func (s *slimmer) define(_ context.Context, request handlers.Request, tool *handlers.Definition) error {
	builtIn := seeds.Default(seeds.ToolName(s.env.Major, tool.Name))
	texts := s.library().tool(tool.Name, request.Model.ID)
	if builtIn == "" && len(texts) == 0 {
		return nil
	}
	if builtIn != "" {
		s.values.learn(tool.Description + "\n" + string(tool.Schema))
	}
	if slices.Contains(s.exclude, tool.Name) || request.Route.Lacks(handlers.SlimTools) {
		return nil
	}
	// Every text under the name of a host's tool, the user's too, was written for the host's.
	if builtIn != "" && request.IsForeign(tool.Name) {
		s.skipped.add("tool "+tool.Name, "is another plugin's")
		return nil
	}
	match, recognised := stock.FindTool(s.env.Major, *tool)
	fits := recognised && stock.Fits(s.env.Major, *tool)
	if fits {
		texts = append(texts, text{body: builtIn})
	}
	slim, found := s.firstUsable(texts)
	switch {
	case !found && builtIn != "" && recognised && !fits:
		s.skipped.add("tool "+tool.Name, "has other parameters than Tare's text was written for")
	case !found && builtIn != "":
		s.skipped.add("tool "+tool.Name, "has a description that Tare does not recognise")
	case found && recognised:
		tool.Description = strings.TrimSpace(match.Replace(slim))
	case found:
		_, listed := stock.CutListing(tool.Description)
		tool.Description = strings.TrimSpace(slim + "\n" + listed)
	}
	if found && fits {
		s.slimSchema(tool)
	}
	return nil
}

func (s *slimmer) slimSchema(tool *handlers.Definition) {
	descriptions := maps.Clone(seeds.Parameters(s.env.Major, tool.Name))
	for path, description := range descriptions {
		filled, missing := s.values.fill(description)
		if missing != "" {
			return
		}
		descriptions[path] = filled
	}
	tool.Schema = stock.SlimSchema(s.env.Major, *tool, descriptions)
}

func (s *slimmer) system(_ context.Context, prompt *handlers.Prompt) error {
	if prompt.Kind == handlers.Title || prompt.Route.Lacks(handlers.SlimPrompt) {
		return nil
	}
	if !prompt.CustomPrompt {
		s.slimPrompt(prompt)
	}
	if s.env.Can().CodeMode && !slices.Contains(s.exclude, "execute") {
		slimCodeMode(prompt)
	}
	return nil
}

// slimPrompt looks no further than the end of the agent's prompt, since the
// user's instructions come after it and may quote anything.
func (s *slimmer) slimPrompt(prompt *handlers.Prompt) {
	texts := append(s.library().prompt(prompt.Model.ID), text{body: seeds.Default(seeds.PromptName(s.env.Major, seeds.DefaultPrompt))})
	for i := range texts {
		texts[i].body = fillCallOrder(texts[i].body, prompt.CallsInOrder)
	}
	for i, entry := range prompt.Entries {
		end := stock.PromptEnd(entry)
		head, rest := entry, ""
		if end >= 0 {
			head, rest = entry[:end], entry[end:]
		}
		if match, found := stock.Find(s.env.Major, stock.Prompt, head); found {
			s.values.learnEnvironment(strings.Join(prompt.Entries, "\n"))
			if slim, found := s.firstUsable(texts); found {
				prompt.Entries[i] = match.Replace(slim) + rest
			}
			return
		}
		if end >= 0 {
			if prompt.Agent != "" { // otherwise it may be another plugin's side call
				s.skipped.add("the prompt for "+prompt.Model.ID, "is not one that Tare recognises")
			}
			return
		}
	}
}

// firstUsable returns the first text whose placeholders all have a value.
func (s *slimmer) firstUsable(texts []text) (string, bool) {
	for _, text := range texts {
		filled, missing := s.values.fill(strings.TrimSpace(text.body))
		if missing == "" {
			return filled, true
		}
		if text.source != "" {
			s.env.Report.Warn(text.source + " is not used, because OpenCode gives no value for " + missing + " there. Remove that placeholder.")
		}
	}
	return "", false
}
