// Package config works out each feature's options from their layers: defaults,
// the files of the plugins that Tare replaces, and the plugin's own options.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/bridge/install"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/hostconfig"
	"github.com/opencode-tare/tare/handlers/userfile"
)

// sourceOf names the file behind the layer that the host passes in.
func sourceOf(place handlers.Place) string {
	source := "opencode.jsonc"
	for _, file := range hostconfig.Read(place, hostconfig.Either) {
		for _, entry := range install.Entries(file.Path, string(file.JSON)) {
			if entry.IsTare() && entry.Options != "" {
				source = file.Path
			}
		}
	}
	return source + " (opencode-tare options)"
}

// Options is the result of applying every layer.
type Options struct {
	Debug bool
	// Features holds, by name, the value that each feature's Start receives.
	Features map[string]any
	// Warnings name each key that was passed over, its file and the likely fix.
	Warnings []string
}

// Load applies the layers. What is wrong costs a warning, and the rest applies.
func Load(features []handlers.Feature, place handlers.Place, plugin json.RawMessage) Options {
	options := Options{Features: map[string]any{}}
	top := []field{{key: "debug", value: reflect.ValueOf(&options.Debug).Elem()}}
	var sections []field
	for _, feature := range features {
		values := feature.Options()
		options.Features[feature.Name] = values
		section := field{key: feature.Name, value: reflect.ValueOf(values).Elem()}
		sections = append(sections, section)
		for _, inner := range fieldsOf(section.value) {
			if inner.top != "" {
				inner.key = inner.top
				top = append(top, inner)
			}
		}
		if feature.LegacyFiles == nil {
			continue
		}
		for _, path := range slices.Compact(feature.LegacyFiles(place)) {
			options.Warnings = append(options.Warnings, applyLegacy(path, section)...)
		}
	}
	if len(plugin) > 0 {
		source := sync.OnceValue(func() string { return sourceOf(place) })
		// Sections come last, so that they win over their top-level spellings.
		for _, fault := range applyObject(append(top, sections...), plugin, "") {
			options.Warnings = append(options.Warnings, source()+": "+fault.message)
		}
	}
	return options
}

// applyLegacy applies an old plugin's file. A later version of that plugin may
// have filled it with keys of its own, so those share one warning.
func applyLegacy(path string, section field) []string {
	raw, err := userfile.JSON(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return []string{fmt.Sprintf("%v. The file is ignored until it is fixed.", err)}
	}
	var warnings []string
	unknown := map[string]string{}
	for _, fault := range applyObject(fieldsOf(section.value), raw, "") {
		if fault.unknownKey != "" {
			unknown[fault.unknownKey] = fault.message
		} else {
			warnings = append(warnings, path+": "+fault.message)
		}
	}
	switch keys := slices.Sorted(maps.Keys(unknown)); len(keys) {
	case 0:
	case 1:
		warnings = append(warnings, path+": "+unknown[keys[0]])
	default:
		const shown = 8
		if len(keys) > shown {
			keys = append(keys[:shown], "…")
		}
		warnings = append(warnings, fmt.Sprintf("%s: Tare has no use for %s, and applies the rest. Its own keys are those of the %q options.",
			path, strings.Join(keys, ", "), section.key))
	}
	return warnings
}
