package install

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
)

var fileVariable = regexp.MustCompile(`\{file:[^}]+\}`)

// optionsFor returns an entry's options as they must read in another file. A
// {file:…} starts at its own config's folder, and OpenCode 1 does not start if it leads nowhere.
func (e Entry) optionsFor(target *document) string {
	from, to := filepath.Dir(e.File), filepath.Dir(target.path)
	return fileVariable.ReplaceAllStringFunc(e.Options, func(variable string) string {
		path := variable[len("{file:") : len(variable)-1]
		if from == to || filepath.IsAbs(path) || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "{env:") {
			return variable
		}
		return "{file:" + filepath.ToSlash(filepath.Join(from, path)) + "}"
	})
}

// gatherOptions returns the options that Tare's strongest entry has, and with
// replace adds those of the old plugins.
func (s Scope) gatherOptions(c configs, target *document, replace bool) (options string) {
	var entries []Entry
	if s.Project {
		// A project's entry hides the options of the user's own, so it starts from them.
		entries = slices.DeleteFunc(slices.Clone(c.outside), func(entry Entry) bool { return !entry.IsTare() })
	}
	for _, d := range c.server {
		entries = append(entries, d.entries()...)
	}
	for _, entry := range entries {
		if entry.IsTare() {
			options = cmp.Or(entry.optionsFor(target), options)
		}
	}
	for _, entry := range slices.Backward(entries) { // strongest first, since a key that is set stays
		if replace && entry.IsOld() {
			options = carryOver(options, entry.Feature(), entry.optionsFor(target))
		}
	}
	return options
}

// carryOver adds an old plugin's options to a section of Tare's, as they are
// written. A key that Tare's options already set keeps its value.
func carryOver(options, section, old string) string {
	text, root, _ := jsonc.Parse(cmp.Or(options, "{}"))
	_, target := jsonc.Member(root, section)
	old, carried, _ := jsonc.Parse(cmp.Or(old, "{}"))
	for index, item := range jsonc.Items(carried) {
		_, inSection := jsonc.Member(target, item.Key)
		_, atTop := jsonc.Member(root, item.Key)
		if inSection != nil || atTop != nil && section == "system" { // whose keys also work at the top
			return carryOver(options, section, jsonc.Remove(old, carried, index))
		}
	}
	switch items := jsonc.Items(carried); {
	case len(items) > 0 && target == nil:
		return jsonc.Append(text, root, jsonc.Quote(section)+": "+old)
	case len(items) > 0 && target.Value.Kind() == '{':
		return carryOver(jsonc.Append(text, target, items[0].Text(old)), section, old)
	default:
		return options
	}
}
