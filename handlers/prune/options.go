package prune

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// Options are the section "prune" of the plugin's options.
type Options struct {
	Enabled               bool       `json:"enabled" doc:"Shorten the history. When false, it is sent as OpenCode has it."`
	Debug                 bool       `json:"debug" doc:"Log each pruning decision."`
	Timing                string     `json:"timing" enum:"cache-aware,immediate" doc:"With cache-aware, results are hidden only once that saves more than the lost cache costs. With immediate, duplicates and results that the model is done with go at once."`
	Fold                  bool       `json:"fold" doc:"Leave whole old steps out of the request, with a short list of what they did in their place."`
	ProtectedTools        []string   `json:"protectedTools" doc:"Tools whose results are never changed. A name may hold the wildcard *."`
	ProtectedFilePatterns globs      `json:"protectedFilePatterns" doc:"Globs of files whose reads are never changed."`
	ProtectedTurns        uint       `json:"protectedTurns" doc:"Results of this many of your latest turns are never hidden."`
	LineNumbers           numbering  `json:"lineNumbers" enum:"all,tenth" doc:"Whether a file that the model reads keeps all its line numbers, or every tenth."`
	Subagents             bool       `json:"subagents" doc:"Prune in subagent sessions too, and give them the recall and prune tools."`
	RewriteBoundThinking  bool       `json:"rewriteBoundThinking" doc:"Hide old results from Claude 5.1 and later even where the provider may refuse a changed history."`
	NudgeFreq             uint       `json:"nudge_freq" doc:"Remind the model of the prune tool at most once in this many results. 0 turns reminders off."`
	PruningSummary        string     `json:"pruning_summary" enum:"off,minimal,detailed" doc:"How much the toast says when results are hidden."`
	Model                 string     `json:"model" doc:"The model that is asked which results are no longer needed, as provider/model. Empty means the session's."`
	StrictModelSelection  bool       `json:"strictModelSelection" doc:"Ask only the configured model or the session's, never OpenCode's small_model."`
	ShowModelErrorToasts  bool       `json:"showModelErrorToasts" doc:"Show a toast when asking that model fails."`
	Strategies            strategies `json:"strategies" doc:"When a model is asked which results are no longer needed."`
}

type strategies struct {
	OnIdle []string `json:"onIdle" enum:"ai-analysis" doc:"Ask when a turn ends. This is off by default, since it rarely saves more than it costs."`
	OnTool []string `json:"onTool" enum:"ai-analysis" doc:"Ask when the model calls prune without ids. An empty list removes the prune tool."`
}

func defaults() *Options {
	return &Options{
		Enabled:               true,
		Timing:                "cache-aware",
		ProtectedTools:        []string{"task", "todowrite", "todoread", "prune"},
		ProtectedFilePatterns: globs{},
		Fold:                  true,
		Subagents:             true,
		NudgeFreq:             10,
		PruningSummary:        "detailed",
		ShowModelErrorToasts:  true,
		Strategies:            strategies{OnIdle: []string{}, OnTool: []string{"ai-analysis"}},
	}
}

func (o *Options) immediate() bool { return o.Timing == "immediate" }

// globs match paths with either kind of slash.
type globs []string

// UnmarshalJSON refuses a malformed pattern, which would silently protect nothing.
func (g *globs) UnmarshalJSON(raw []byte) error {
	if err := json.Unmarshal(raw, (*[]string)(g)); err != nil {
		return err
	}
	for _, pattern := range *g {
		if !doublestar.ValidatePattern(normal.Slashed(pattern)) {
			return fmt.Errorf("the pattern %q has an unclosed [ or {", pattern)
		}
	}
	return nil
}

// match tries each pattern on the whole path and on each of its tails, so
// "docs/**" and "*.env" match at any depth. Case is ignored, as two of the three
// systems do: protecting too much is the lesser harm.
func (g globs) match(file string) bool {
	file = strings.ToLower(file)
	return slices.ContainsFunc(g, func(pattern string) bool {
		pattern = strings.TrimPrefix(strings.ToLower(normal.Slashed(pattern)), "./")
		if strings.HasSuffix(pattern, "/") {
			pattern += "**"
		}
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated("**/"+pattern, strings.TrimPrefix(file, "/"))
	})
}

// otherNames pairs the names that the two majors give one tool.
var otherNames = map[string]string{"subagent": "task", "task": "subagent", "shell": "bash", "bash": "shell", "patch": "apply_patch", "apply_patch": "patch"}

func (o *Options) protectsTool(tool string) bool {
	return slices.ContainsFunc(o.ProtectedTools, func(pattern string) bool {
		direct, _ := path.Match(pattern, tool) // a malformed pattern matches nothing
		return direct || pattern == tool || pattern != "" && pattern == otherNames[tool]
	})
}

// numbering is the option lineNumbers. It is empty unless the user set it, which
// tells how the sessions of a release with another default were sent.
type numbering string

// MarshalJSON gives the default its name.
func (n numbering) MarshalJSON() ([]byte, error) { return json.Marshal(cmp.Or(string(n), "tenth")) }

func (n numbering) everyTenth() bool { return n != "all" }
