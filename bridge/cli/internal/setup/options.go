package setup

import (
	"cmp"
	"slices"

	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// gatherOptions returns the options that Tare's strongest entry has, and with
// replace adds those of the old plugins.
func (s Scope) gatherOptions(c configs, target *document, replace bool) (options string) {
	var entries []hostconfig.Plugin
	if s.Project {
		// A project's entry hides the options of the user's own, so it starts from them.
		entries = slices.DeleteFunc(slices.Clone(c.outside), func(entry hostconfig.Plugin) bool { return !entry.IsTare() })
	}
	for _, d := range c.server {
		entries = append(entries, d.entries()...)
	}
	for _, entry := range entries {
		if entry.IsTare() {
			options = cmp.Or(entry.OptionsFor(target.path), options)
		}
	}
	for _, entry := range slices.Backward(entries) { // strongest first, since a key that is set stays
		if replace && entry.IsOld() {
			options = carryOver(options, entry.Feature(), entry.OptionsFor(target.path))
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

var slimPath = []string{"mcp", "servers"}

// withSlim adds servers to the option mcp.servers, and reports those that were not in it.
// Options of the wrong shape stay as they are, and tare doctor names them.
func withSlim(options string, servers []string) (changed string, added []string) {
	if len(servers) == 0 {
		return options, nil
	}
	changed = cmp.Or(options, "{}")
	for depth, empty := range []string{"{}", "[]"} {
		c := containerAt(changed, slimPath[:depth])
		if c.value == nil || c.value.Value.Kind() != '{' {
			return options, nil
		}
		if _, member := jsonc.Member(c.value, slimPath[depth]); member == nil {
			changed = jsonc.Append(c.text, c.value, jsonc.Quote(slimPath[depth])+": "+empty)
		}
	}
	for _, server := range servers {
		c := containerAt(changed, slimPath)
		if c.value == nil || c.value.Value.Kind() != '[' {
			return options, nil
		}
		if c.find(server, 0) < 0 {
			changed, added = jsonc.Append(c.text, c.value, jsonc.Quote(server)), append(added, server)
		}
	}
	return changed, added
}

// withoutSlim undoes withSlim.
func withoutSlim(options string, servers []string) string {
	if len(servers) == 0 {
		return options
	}
	for _, server := range servers {
		if c := containerAt(options, slimPath); c.find(server, 0) >= 0 {
			options = jsonc.Remove(c.text, c.value, c.find(server, 0))
		}
	}
	for depth, key := range slices.Backward(slimPath) {
		if inner := containerAt(options, slimPath[:depth+1]); inner.value != nil && len(inner.items) == 0 {
			outer := containerAt(options, slimPath[:depth])
			options = jsonc.Remove(outer.text, outer.value, outer.find(key, 0))
		}
	}
	if withoutSpace(options) == "{}" {
		return ""
	}
	return options
}
