package stock

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// A Capture is what one real host sent.
type Capture struct {
	Version string
	Major   int
	// Prompts holds the whole system prompt by the id of each sample model.
	Prompts map[string]string
	// Title is the system prompt of a title call.
	Title string
	// Tools holds every built-in tool that the host can offer, by name.
	Tools map[string]handlers.Definition
}

// A sample is one text of a capture, cut down to what Tare replaces.
type sample struct {
	kind       Kind
	name, text string
	schema     json.RawMessage
}

var (
	// kept finds the sections that are never recorded, and so reach the model as
	// the host wrote them: a Windows shell's rules, and GPT's rule on subagents.
	kept          = regexp.MustCompile(`(?m)^(# .* shell notes\n(- .*\n)+|# Delegation\n\n.*\n)`)
	codeModeIntro = regexp.MustCompile(`(?ms)^# Code Mode\n.*?^## [^\n]*`)
	worktreeHint  = regexp.MustCompile(`(?m)^.*worktree.*session_move.*\z`)
)

func (c Capture) samples() []sample {
	samples := []sample{{kind: Title, text: c.Title}}
	for i, model := range slices.Sorted(maps.Keys(c.Prompts)) {
		prompt := c.Prompts[model]
		if i == 0 && c.Major == 2 {
			samples = append(samples,
				sample{kind: CodeMode, text: codeModeIntro.FindString(prompt)},
				sample{kind: Worktree, text: worktreeHint.FindString(prompt)})
		}
		if end := PromptEnd(prompt); end >= 0 {
			prompt = prompt[:end]
		}
		samples = append(samples, sample{kind: Prompt, name: model, text: kept.ReplaceAllString(prompt, "")})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		text, _ := CutListing(c.Tools[name].Description)
		if c.Major == 1 && name == "execute" {
			text, _, _ = strings.Cut(text, "\n") // the rest is a catalog, which the host adds after its plugins have run
		}
		samples = append(samples, sample{Tool, name, kept.ReplaceAllString(text, ""), c.Tools[name].Schema})
	}
	return samples
}

// Fingerprints returns the content of fingerprints.json for the given captures.
func Fingerprints(captures []Capture) []byte {
	var all []record
	for _, capture := range captures {
		for _, s := range capture.samples() {
			var hashes []string
			for _, sentence := range sentencesOf(s.text) {
				hashes = append(hashes, sentence.hash)
			}
			r := record{Major: capture.Major, Kind: s.kind, Name: s.name, Parameters: parametersOf(s.schema), Sentences: strings.Join(hashes, " ")}
			at := slices.IndexFunc(all, r.sameText)
			if at < 0 {
				at, all = len(all), append(all, r)
			}
			if !slices.Contains(all[at].Versions, capture.Version) {
				all[at].Versions = append(all[at].Versions, capture.Version)
			}
		}
	}
	lines := make([][]byte, len(all))
	for i, r := range all {
		lines[i], _ = json.Marshal(r) // strings and numbers always encode
	}
	return slices.Concat([]byte("[\n"), bytes.Join(lines, []byte(",\n")), []byte("\n]\n"))
}

func (r record) sameText(other record) bool {
	return r.Major == other.Major && r.Kind == other.Kind && r.Sentences == other.Sentences && maps.Equal(r.Parameters, other.Parameters)
}
