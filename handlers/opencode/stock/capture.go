package stock

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/handlers"
)

// This file records what a real host sent, and compares it with the earlier records.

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

func (c Capture) samples() []sample {
	// kept finds the sections that are never recorded, and so reach the model as
	// the host wrote them: a Windows shell's rules, and GPT's rule on subagents.
	kept := regexp.MustCompile(`(?m)^(# .* shell notes\n(- .*\n)+|# Delegation\n\n.*\n)`)
	codeModeIntro := regexp.MustCompile(`(?ms)^# Code Mode\n.*?^## [^\n]*`)
	worktreeHint := regexp.MustCompile(`(?m)^.*worktree.*session_move.*\z`)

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

// A Drift is one way in which a host differs from the recorded ones.
type Drift struct {
	// Subject is a text, such as "tool bash" or "prompt gpt-5.2".
	Subject string `json:"subject"`
	// Summary says what differs, and what Tare does about it.
	Summary string `json:"summary"`
	// Added and Removed hold lines of text or paths of parameters. Sentences that
	// are gone are only counted, since their words were never recorded.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// Compare lists the differences between a capture and the recorded hosts.
func Compare(capture Capture) []Drift {
	drifts := []Drift{}
	for _, s := range capture.samples() {
		for _, drift := range []Drift{s.textDrift(capture.Major), s.schemaDrift(capture)} {
			if drift.Summary != "" {
				drift.Subject = strings.TrimSpace(string(s.kind) + " " + s.name)
				drifts = append(drifts, drift)
			}
		}
	}
	version := baseline(capture.Major, capture.Version)
	for _, name := range Tools(capture.Major) {
		_, offered := capture.Tools[name]
		if !offered && slices.ContainsFunc(recordsOf(capture.Major, Tool, name), func(r record) bool { return slices.Contains(r.Versions, version) }) {
			drifts = append(drifts, Drift{Subject: "tool " + name, Summary: "gone since " + version + "; Tare's text for it is unused"})
		}
	}
	return drifts
}

func (s sample) textDrift(major int) Drift {
	known := recordsOf(major, s.kind, s.name)
	match, found := bestMatch(known, s.text)
	switch {
	case len(known) == 0:
		return Drift{Summary: "new; Tare has no text for it, so it is sent as it is", Added: linesOf(s.text)}
	case !found:
		return Drift{Summary: "not recognised, so it is sent as it is", Added: linesOf(s.text)}
	}
	added := linesOf(match.Replace(""))
	if len(added) == 0 && match.missing == 0 {
		return Drift{}
	}
	summary := fmt.Sprintf("reworded (lines added: %d, sentences gone: %d); what was added is sent as it is", len(added), match.missing)
	return Drift{Summary: summary, Added: added}
}

func (s sample) schemaDrift(capture Capture) Drift {
	known := recordsOf(capture.Major, Tool, s.name)
	if s.kind != Tool || len(known) == 0 {
		return Drift{}
	}
	parameters := parametersOf(s.schema)
	paths := slices.Sorted(maps.Keys(parameters))
	if !Fits(capture.Major, handlers.Definition{Name: s.name, Schema: s.schema}) {
		before := Parameters(capture.Major, capture.Version, s.name)
		return Drift{Summary: "has other parameters, so it is sent as it is", Added: without(paths, before), Removed: without(before, paths)}
	}
	reworded := slices.DeleteFunc(paths, func(path string) bool {
		return slices.ContainsFunc(known, func(r record) bool { return r.Parameters[path] == parameters[path] })
	})
	if len(reworded) == 0 {
		return Drift{}
	}
	return Drift{Summary: "describes parameters in new words, which are sent as they are", Added: reworded}
}

// baseline returns the newest recorded version that is not newer than the given
// one, or else the oldest.
func baseline(major int, version string) string {
	var versions []string
	for _, r := range recordsOf(major, Title, "") {
		versions = append(versions, r.Versions...)
	}
	compare := func(a, b string) int { return semver.Compare("v"+a, "v"+b) }
	slices.SortFunc(versions, compare)
	var nearest string
	for _, recorded := range versions {
		if nearest == "" || compare(recorded, version) <= 0 {
			nearest = recorded
		}
	}
	return nearest
}

func linesOf(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(others, item) })
}
