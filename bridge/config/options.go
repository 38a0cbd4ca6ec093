// Package config works out each feature's options from their layers: defaults,
// the files of the plugins that Tare replaces, and the plugin's own options.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// Options is the result of applying every layer.
type Options struct {
	Debug bool
	// Features holds, by name, the value that each feature's Start receives.
	Features map[string]any
	// Warnings name each key that was passed over, its file and the likely fix.
	Warnings []string
	// Mistakes are those Warnings that concern the plugin's own options, without the file.
	Mistakes []string
	// Notes name the old plugins' keys that Tare has no equivalent for. They are
	// no mistake of the user's, so only tare doctor shows them.
	Notes []string
}

// Section returns one feature's options by their type. It panics if that feature was
// not among those given to [Load]. A command gets what the plugin would be given with:
//
//	opencode, _ := host.Serving(ctx, place) // its Major is hostconfig.Either if none is found
//	loaded := config.Load(features, place, hostconfig.TareOptions(place, opencode.Major))
//	options := config.Section[prune.Options](loaded)
func Section[T any](options Options) *T {
	for _, values := range options.Features {
		if section, ok := values.(*T); ok {
			return section
		}
	}
	panic(fmt.Sprintf("no feature has options of type %s", reflect.TypeFor[T]()))
}

// Load applies the layers. What is wrong costs a warning, and the rest applies.
func Load(features []handlers.Feature, place handlers.Place, plugin json.RawMessage) Options {
	options := Options{Features: map[string]any{}}
	var given any
	if len(plugin) > 0 && json.Unmarshal(plugin, &given) != nil {
		given = "no object"
	}
	bySection, _ := given.(map[string]any)
	source := sync.OnceValue(func() string { return sourceOf(place, plugin) })

	var sections []Field
	// The plugin's options come after every file, and so does what was translated in them.
	var own []layer
	for _, feature := range features {
		values := feature.Options()
		options.Features[feature.Name] = values
		section := FieldOf(feature.Name, values)
		sections = append(sections, section)

		files := options.readFiles(feature, place, section)
		keys, _ := bySection[feature.Name].(map[string]any)
		layers := append(files, layer{source: source, section: section, prefix: feature.Name + ".", keys: keys})
		translate(feature.Translate, layers)
		for _, file := range layers[:len(files)] {
			options.applyFile(file)
		}
		own = append(own, layers[len(files)])
	}

	var faults []fault
	for _, section := range own {
		faults = append(faults, section.applyTranslated(replacing)...)
	}
	// Sections come last, so that they win over their top-level spellings.
	faults = append(faults, applyObject(append(options.TopLevel(sections), sections...), encode(given), "")...)
	for _, section := range own {
		faults = append(faults, section.applyTranslated(adding)...)
		options.note(source, section.withoutEquivalent())
	}
	options.warn(source, faults)
	for _, found := range faults {
		options.Mistakes = append(options.Mistakes, found.message)
	}
	return options
}

// LoadFlag applies the JSON of an --options flag. What would cost a warning in a config file is an error here.
func LoadFlag(features []handlers.Feature, place handlers.Place, flag string) (Options, error) {
	options := Load(features, place, []byte(flag))
	if len(options.Mistakes) > 0 {
		return options, fmt.Errorf("--options: %s", options.Mistakes[0])
	}
	return options, nil
}

// readFiles returns a layer for each of the old plugin's files that holds an object.
func (o *Options) readFiles(feature handlers.Feature, place handlers.Place, section Field) (layers []layer) {
	if feature.LegacyFiles == nil {
		return nil
	}
	paths := feature.LegacyFiles(place)
	for i, path := range paths {
		if slices.Contains(paths[i+1:], path) {
			continue // it counts once, where it is strongest
		}
		file := layer{source: func() string { return path }, section: section}
		switch raw, err := userfile.JSON(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			o.Warnings = append(o.Warnings, fmt.Sprintf("%v. The file is ignored until it is fixed.", err))
		case json.Unmarshal(raw, &file.keys) != nil:
			o.warn(file.source, []fault{notAnObject(section.Members(), "")})
		default:
			layers = append(layers, file)
		}
	}
	return layers
}

// applyFile applies an old plugin's file. A later version or a fork of that
// plugin may have keys of its own, so only a misspelt one is a mistake.
func (o *Options) applyFile(file layer) {
	faults := file.applyTranslated(replacing)
	unused := file.withoutEquivalent()
	for _, found := range applyObject(file.section.Members(), encode(file.keys), "") {
		if found.foreignKey != "" {
			unused = append(unused, found.foreignKey)
		} else {
			faults = append(faults, found)
		}
	}
	o.warn(file.source, append(faults, file.applyTranslated(adding)...))
	o.note(file.source, unused)
}

// encode also gives numbers their plain form, so that 5.0 is the 5 that it is in JavaScript.
func encode(decoded any) json.RawMessage {
	raw, _ := json.Marshal(decoded) // it came from JSON
	return raw
}
