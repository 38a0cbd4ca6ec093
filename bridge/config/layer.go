package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A layer is what one file, or the plugin's options, say about one feature.
type layer struct {
	// source names the file. Finding it may take reading the host's config.
	source  func() string
	section Field
	// prefix stands before a key where the user wrote it, as in "prune.".
	prefix string
	// keys are those that the feature's Translator left, and translated the others.
	keys       map[string]any
	translated []handlers.Setting
}

func translate(translator handlers.Translator, layers []layer) {
	if translator == nil {
		return
	}
	var keys []map[string]any
	for _, each := range layers {
		keys = append(keys, each.keys)
	}
	for _, setting := range translator(keys) {
		layers[setting.Layer].translated = append(layers[setting.Layer].translated, setting)
	}
}

// Settings that replace a value go before the layer's own keys, which so win
// over them. Those that add to a list go after, so that nothing they add is lost.
const replacing, adding = false, true

func (l layer) applyTranslated(adds bool) (faults []fault) {
	for _, setting := range l.translated {
		if setting.Option == "" || setting.Adds != adds {
			continue
		}
		option := l.section.find(setting.Option)
		before := reflect.ValueOf(option.Value.Interface())
		refused := option.apply(encode(setting.Value), l.prefix+setting.Written)
		if adds && refused == nil {
			option.Value.Set(reflect.AppendSlice(before, option.Value))
		}
		faults = append(faults, refused...)
	}
	return faults
}

func (l layer) withoutEquivalent() (keys []string) {
	for _, setting := range l.translated {
		if setting.Option == "" {
			keys = append(keys, l.prefix+setting.Written)
		}
	}
	return keys
}

// find returns the option with a name such as "strategies.onIdle". A Translator
// that names none is a fault in the program.
func (f Field) find(name string) Field {
	for key := range strings.SplitSeq(name, ".") {
		inner := f.Members()
		f = inner[slices.IndexFunc(inner, func(candidate Field) bool { return candidate.Key == key })]
	}
	return f
}

func (o *Options) warn(source func() string, faults []fault) {
	for _, found := range faults {
		o.Warnings = append(o.Warnings, source()+": "+found.message)
	}
}

func (o *Options) note(source func() string, keys []string) {
	if len(keys) == 0 {
		return
	}
	const shown = 24
	if slices.Sort(keys); len(keys) > shown {
		keys = append(keys[:shown], "…")
	}
	o.Notes = append(o.Notes, fmt.Sprintf("%s: Tare has no equivalent for %s, and applies the rest.", source(), strings.Join(keys, ", ")))
}

// sourceOf names the file behind the options that the host passes in: the
// strongest in which a plugin has just those.
func sourceOf(place handlers.Place, plugin json.RawMessage) string {
	var wanted any
	_ = json.Unmarshal(plugin, &wanted) // then no file has them
	source := "opencode.jsonc"
	for _, file := range hostconfig.Read(place, hostconfig.Either) {
		for _, entry := range file.Plugins() {
			var options any
			if json.Unmarshal([]byte(entry.Options), &options) == nil && reflect.DeepEqual(options, wanted) {
				source = file.Path
			}
		}
	}
	return source + " (opencode-tare options)"
}
