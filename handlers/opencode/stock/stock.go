// Package stock recognises OpenCode's own prompts and tool texts.
//
// It holds none of their words, only a hash of each sentence, recorded from real
// hosts in fingerprints.json. A text is recognised when most sentences of a
// record appear in it in order. Only those sentences are ever replaced, so what
// a newer host or another plugin has added stays.
package stock

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers"
)

//go:embed fingerprints.json
var fingerprints []byte

// A Kind is what a text is for.
type Kind string

// The kinds of text.
const (
	Prompt   Kind = "prompt"
	Title    Kind = "title"
	Tool     Kind = "tool"
	CodeMode Kind = "codemode" // OpenCode 2's introduction to its Code Mode catalog
	Worktree Kind = "worktree" // OpenCode 2's hint on moving a session
)

// A record is the fingerprint of one wording of one text.
type record struct {
	Major int  `json:"major"`
	Kind  Kind `json:"kind"`
	// Name is the tool's, or that of the first sample model that got the prompt.
	Name     string   `json:"name,omitempty"`
	Versions []string `json:"versions"`
	// Parameters holds the hash of each parameter's description, by its path.
	Parameters map[string]string `json:"parameters,omitempty"`
	// Sentences holds the hashes in order, with spaces between them.
	Sentences string `json:"sentences"`
}

var records = sync.OnceValue(func() (all []record) {
	if err := json.Unmarshal(fingerprints, &all); err != nil {
		panic(err) // the file is generated, and every test reads it
	}
	return all
})

// recordsOf returns the records of a kind. Only tools are told apart by name.
func recordsOf(major int, kind Kind, name string) []record {
	return slices.DeleteFunc(slices.Clone(records()), func(r record) bool {
		return r.Major != major || r.Kind != kind || kind == Tool && r.Name != name
	})
}

// Find looks in text for one of a major's texts of the given kind.
func Find(major int, kind Kind, text string) (Match, bool) {
	return bestMatch(recordsOf(major, kind, ""), text)
}

// IsExactly reports whether text is one of a major's texts of the given kind,
// with nothing added or missing.
func IsExactly(major int, kind Kind, text string) bool {
	match, found := Find(major, kind, text)
	return found && match.missing == 0 && strings.TrimSpace(match.Replace("")) == ""
}

// FindTool looks in a definition's description for the stock one of that tool.
func FindTool(major int, tool handlers.Definition) (Match, bool) {
	return bestMatch(recordsOf(major, Tool, tool.Name), tool.Description)
}

// Tools names the built-in tools of every recorded version of a major.
func Tools(major int) (names []string) {
	for _, r := range records() {
		if r.Major == major && r.Kind == Tool {
			names = append(names, r.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// The host puts these between its prompt and the user's instructions. They are
// long enough that a passing quotation is not taken for them.
var promptEnd = regexp.MustCompile(`(?m)^(You are powered by the model named .*\n.*\n<env>\n|# Your Model\n- Name: )`)

// PromptEnd returns where the agent's prompt has ended in a system entry, or -1.
// Title and compaction prompts have no such end on OpenCode 1.
func PromptEnd(entry string) int {
	for _, opening := range []string{"You are powered by the model named ", "# Your Model\n"} {
		// The expression alone would take milliseconds over a long prompt.
		if from := strings.Index(entry, opening); from >= 0 {
			if at := promptEnd.FindStringIndex(entry[from:]); at != nil {
				return from + at[0]
			}
		}
	}
	return -1
}

var listing = regexp.MustCompile(`(?m)^(Available agent types|Available subagents:|Load a specialized skill that provides)`)

// CutListing splits a tool's description before the agents or skills that the
// host lists at its end.
func CutListing(description string) (own, listed string) {
	if at := listing.FindStringIndex(description); at != nil {
		return description[:at[0]], description[at[0]:]
	}
	return description, ""
}
