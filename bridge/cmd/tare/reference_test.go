package main

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/bridge/config/reference"
	"github.com/opencode-tare/tare/handlers"
)

var rewriteGenerated = flag.Bool("update", false, "rewrite the generated files")

func TestReferenceIsCurrent(t *testing.T) {
	t.Setenv("OPENCODE_CONFIG", "") // these add to the files that the page lists
	t.Setenv("OPENCODE_CONFIG_DIR", "")
	for path, want := range map[string][]byte{
		"../../../js-loader/schema.json": reference.Schema(features),
		"../../../docs/options.md":       reference.Page(features),
	} {
		if *rewriteGenerated {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, _ := os.ReadFile(path)
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("%s is stale; run: go test ./bridge/cmd/tare -run Reference -update\n%s", path, diff)
		}
	}
}

// The schema is of use only if an editor complains exactly when Tare does.
func TestReferenceSchemaAgreesWithTheOptionParser(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(reference.Schema(features), &schema); err != nil {
		t.Fatal(err)
	}
	validator, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	empty := t.TempDir()
	place := handlers.Place{Directory: empty, Worktree: empty, Home: empty, HostConfig: empty}
	load := func(options any) config.Options {
		raw, _ := json.Marshal(options)
		loaded := config.Load(features, place, raw)
		var plain any
		_ = json.Unmarshal(raw, &plain)
		if err := validator.Validate(plain); (err == nil) != (len(loaded.Warnings) == 0) {
			t.Errorf("%s: the schema says %v, and Tare says %q", raw, err, loaded.Warnings)
		}
		return loaded
	}

	var defaultsOf func(section *jsonschema.Schema, within func(any) any) map[string]any
	defaultsOf = func(section *jsonschema.Schema, within func(any) any) map[string]any {
		defaults := map[string]any{}
		load(within(map[string]any{"noSuchKey": true}))
		for key, property := range section.Properties {
			at := func(value any) any { return within(map[string]any{key: value}) }
			if property.Properties != nil {
				defaults[key] = defaultsOf(property, at)
			} else if key != "$schema" {
				defaults[key] = property.Default
				for _, value := range append([]any{true, []int{1}, map[string]string{"a": "b"}, "300000", 300000}, property.Enum...) {
					load(at(value))
				}
				if property.AnyOf != nil {
					load(at(property.AnyOf[1].Enum[0]))
				}
				if property.Description == "" {
					t.Errorf("%v has no doc tag", at("…"))
				}
			}
		}
		return defaults
	}
	defaults := load(defaultsOf(&schema, func(options any) any { return options }))
	if len(defaults.Warnings) > 0 {
		t.Errorf("the defaults in the schema are refused: %q", defaults.Warnings)
	}
}
