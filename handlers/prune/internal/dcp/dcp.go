// Package dcp reads the options of the plugin that pruning replaces. Tare's own keys
// are those of an early dcp.jsonc, so this translates the keys that later versions of
// that plugin, and the unscoped opencode-dcp, have instead.
package dcp

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// Files lists where that plugin looks for its options, the weakest first.
func Files(place handlers.Place) []string {
	folders := []string{place.HostConfig}
	if chosen := os.Getenv("OPENCODE_CONFIG_DIR"); chosen != "" {
		folders = append(folders, chosen)
	}
	folders = append(folders, filepath.Join(place.Worktree, ".opencode"), filepath.Join(place.Directory, ".opencode"))
	var files []string
	for _, folder := range slices.Compact(folders) {
		files = append(files, filepath.Join(folder, "dcp.json"), filepath.Join(folder, "dcp.jsonc"))
	}
	return files
}

// renamed pairs each key with the option that takes its value as it is.
var renamed = [][2]string{
	{"pruningSummary", "pruning_summary"},
	{"pruneNotification", "pruning_summary"},
	{"allowSubAgents", "subagents"},
	{"experimental.allowSubAgents", "subagents"},
	{"strategies.pruneTool.nudge.frequency", "nudge_freq"},
	{"tools.settings.nudgeFrequency", "nudge_freq"},
	{"strategies.onIdle.model", "model"},
	{"strategies.onIdle.showModelErrorToasts", "showModelErrorToasts"},
	{"strategies.onIdle.strictModelSelection", "strictModelSelection"},
}

// switches are the keys of which one value turns something off. The other
// value asks for what Tare does anyway, unless it is in asksForIdleAnalysis.
var switches = []struct {
	key     string
	off, on any
	options []string
}{
	{"strategies.pruneTool.nudge.enabled", false, true, []string{"nudge_freq"}},
	{"tools.settings.nudgeEnabled", false, true, []string{"nudge_freq"}},
	{"strategies.onIdle.enabled", false, true, []string{"strategies.onIdle"}},
	// The tool with which the model prunes has had four names.
	{"strategies.pruneTool.enabled", false, true, []string{"strategies.onTool"}},
	{"tools.discard.enabled", false, true, []string{"strategies.onTool"}},
	{"tools.prune.permission", "deny", "allow", []string{"strategies.onTool"}},
	{"compress.permission", "deny", "allow", []string{"strategies.onTool"}},
	// Both mean that no model decides what goes.
	{"pruningMode", "auto", "smart", []string{"strategies.onIdle", "strategies.onTool"}},
	{"manualMode.enabled", true, false, []string{"strategies.onIdle", "strategies.onTool"}},
}

var turnedOff = map[string]any{"nudge_freq": 0, "strategies.onIdle": []string{}, "strategies.onTool": []string{}}

var asksForIdleAnalysis = []string{"strategies.onIdle.enabled", "pruningMode"}

// withoutEquivalent holds the keys and sections in which whatever is left has no equivalent.
var withoutEquivalent = []string{
	"autoUpdate", "commands", "compress", "experimental", "iterationNudgeThreshold", "manualMode", "maxContextLimit",
	"nudgeFrequency", "pruneNotificationType", "pruningMode", "showUpdateToasts", "tools", "tui", "turnProtection",
	"strategies.deduplication", "strategies.supersedeWrites", "strategies.purgeErrors", "strategies.pruneTool",
}

// usualProtectedTurns is how many turns that plugin protects if its file does not say.
const usualProtectedTurns = 4

// A translation is one in progress: the keys that are left, and what the others stand for.
type translation struct {
	layers   []map[string]any
	settings []handlers.Setting
}

// Translate is the feature's handlers.Translator. That plugin merges its files
// key by key, so each key counts where it is written last: a project's
// {"turnProtection": {"turns": 2}} goes with the "enabled" of the user's own file.
func Translate(layers []map[string]any) []handlers.Setting {
	t := translation{layers: layers}
	t.addProtectedTools()
	t.protectTurns()
	if t.last("manualMode.enabled").Value == true {
		if automatic := t.last("manualMode.automaticStrategies"); automatic.Value == false {
			t.set(automatic, "enabled", false)
		}
	}
	t.take("manualMode.automaticStrategies")
	for _, pair := range renamed {
		if written := t.take(pair[0]); written.Value != nil {
			t.set(written, pair[1], written.Value)
		}
	}
	t.followSwitches()
	t.dropDeduplication()
	t.noteTheRest()
	return t.settings
}

// addProtectedTools joins the lists that each part of that plugin has, such as
// compress.protectedTools. Protecting a tool from more than was asked is the lesser harm.
func (t *translation) addProtectedTools() {
	const list = "protectedTools"
	var visit func(layer int, prefix string, section map[string]any)
	visit = func(layer int, prefix string, section map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(section)) {
			inner, _ := section[key].(map[string]any)
			if tools := inner[list]; tools != nil {
				t.settings = append(t.settings, handlers.Setting{Layer: layer, Written: prefix + key + "." + list, Option: list, Value: tools, Adds: true})
			}
			delete(inner, list)
			visit(layer, prefix+key+".", inner)
		}
	}
	for i, layer := range t.layers {
		visit(i, "", layer)
	}
}

func (t *translation) protectTurns() {
	enabled, turns := t.last("turnProtection.enabled"), t.take("turnProtection.turns")
	switch {
	case enabled.Value == false:
	case enabled.Value == true && turns.Value != nil:
		t.set(turns, "protectedTurns", turns.Value)
	case enabled.Value == true:
		t.set(enabled, "protectedTurns", usualProtectedTurns)
	default:
		return // left for the note
	}
	t.take("turnProtection.enabled")
}

func (t *translation) followSwitches() {
	for _, each := range switches {
		written := t.last(each.key)
		if written.Value != each.off && written.Value != each.on {
			continue // such as the permission "ask", which is left for the note
		}
		t.take(each.key)
		if written.Value == each.on && slices.Contains(asksForIdleAnalysis, each.key) {
			t.set(written, "strategies.onIdle", []string{"ai-analysis"})
		}
		for _, option := range each.options {
			if written.Value == each.off {
				t.set(written, option, turnedOff[option])
			}
		}
	}
}

// dropDeduplication takes it out of the lists of strategies, since Tare always does it.
func (t *translation) dropDeduplication() {
	for _, layer := range t.layers {
		strategies, _ := layer["strategies"].(map[string]any)
		for trigger, value := range strategies {
			if list, ok := value.([]any); ok {
				strategies[trigger] = slices.DeleteFunc(list, func(name any) bool { return name == "deduplication" })
			}
		}
	}
}

func (t *translation) noteTheRest() {
	for i, layer := range t.layers {
		// What is left of onIdle as an object would be taken for a mistake in Tare's list.
		if section, key := holder(layer, "strategies.onIdle"); isEmptyObject(section[key]) {
			delete(section, key)
		}
		for _, name := range withoutEquivalent {
			section, key := holder(layer, name)
			for _, written := range leaves(name, section[key]) {
				t.settings = append(t.settings, handlers.Setting{Layer: i, Written: written})
			}
			delete(section, key)
		}
	}
}

// set overrules any earlier call for the same option, whichever layer that was for.
func (t *translation) set(written handlers.Setting, option string, value any) {
	t.settings = slices.DeleteFunc(t.settings, func(earlier handlers.Setting) bool { return earlier.Option == option })
	written.Option, written.Value = option, value
	t.settings = append(t.settings, written)
}

// last returns a key as the strongest layer has it, or with a nil Value.
func (t *translation) last(name string) handlers.Setting {
	for i, layer := range slices.Backward(t.layers) {
		if section, key := holder(layer, name); section[key] != nil {
			return handlers.Setting{Layer: i, Written: name, Value: section[key]}
		}
	}
	return handlers.Setting{}
}

// take is last, and deletes the key from every layer.
func (t *translation) take(name string) handlers.Setting {
	written := t.last(name)
	for _, layer := range t.layers {
		section, key := holder(layer, name)
		delete(section, key)
	}
	return written
}

// holder returns, for "a.b.c", the object at a.b or nil, and "c".
func holder(section map[string]any, name string) (map[string]any, string) {
	outer, rest, nested := strings.Cut(name, ".")
	if !nested {
		return section, name
	}
	inner, _ := section[outer].(map[string]any)
	return holder(inner, rest)
}

func isEmptyObject(value any) bool {
	object, ok := value.(map[string]any)
	return ok && len(object) == 0
}

// leaves names the values within a value, or that value if it is no object.
func leaves(name string, value any) (names []string) {
	object, ok := value.(map[string]any)
	if !ok && value != nil {
		return []string{name}
	}
	for key, inner := range object {
		names = append(names, leaves(name+"."+key, inner)...)
	}
	return names
}
