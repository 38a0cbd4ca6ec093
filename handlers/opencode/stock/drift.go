package stock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/handlers"
)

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
