package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/opencode-tare/tare/bridge/cli"
	"github.com/opencode-tare/tare/bridge/config/reference"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

const releasedNames = "../../../integration/released/testdata/*/names.txt"

var freezeNames = flag.String("freeze", "", "write today's names to this file, for a new release")

// What users and models wrote against a release keeps working, so names are only ever added.
func TestNoReleasedNameIsGone(t *testing.T) {
	today := slices.Concat(optionNames(t), commandNames(), toolNames(t, 1), toolNames(t, 2))
	slices.Sort(today)
	if *freezeNames != "" {
		if err := os.WriteFile(*freezeNames, []byte(strings.Join(slices.Compact(today), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	lists, _ := filepath.Glob(releasedNames) // the pattern is well formed
	if len(lists) == 0 {
		t.Fatalf("nothing matches %s", releasedNames)
	}
	for _, list := range lists {
		released, err := os.ReadFile(list)
		if err != nil {
			t.Fatal(err)
		}
		for name := range strings.Lines(string(released)) {
			if name = strings.TrimSpace(name); !slices.Contains(today, name) {
				t.Errorf("%q is in %s, and is gone", name, list)
			}
		}
	}
}

// namesIn lists a schema's properties and the values that each can be set to.
func namesIn(t *testing.T, prefix string, raw []byte) []string {
	var root jsonschema.Schema
	if err := json.Unmarshal(raw, &root); err != nil {
		t.Fatal(err)
	}
	var names []string
	var visit func(string, *jsonschema.Schema)
	visit = func(name string, schema *jsonschema.Schema) {
		names = append(names, name)
		for _, value := range cmp.Or(schema.Items, schema).Enum {
			names = append(names, fmt.Sprint(name, " = ", value))
		}
		for key, property := range schema.Properties {
			visit(name+" "+key, property)
		}
	}
	visit(prefix, &root)
	return names
}

func optionNames(t *testing.T) []string { return namesIn(t, "option", reference.Schema(features)) }

func commandNames() []string {
	var names []string
	var visit func(string, *kong.Node)
	visit = func(command string, node *kong.Node) {
		names = append(names, command)
		for _, given := range node.Flags {
			names = append(names, command+" --"+given.Name)
			if given.Short != 0 {
				names = append(names, command+" -"+string(given.Short))
			}
			if given.Tag.Negatable != "" {
				names = append(names, command+" --no-"+given.Name)
			}
			if given.Enum != "" {
				for _, value := range given.EnumSlice() {
					names = append(names, fmt.Sprintf("%s --%s=%q", command, given.Name, value))
				}
			}
		}
		for i := range node.Positional {
			names = append(names, fmt.Sprint(command, " ARGUMENT", i+1))
		}
		for _, child := range node.Children {
			visit(command+" "+child.Name, child)
		}
	}
	visit("command tare", kong.Must(&cli.Commands{}).Model.Node)
	return names
}

// toolNames starts each feature with all that makes it offer a tool.
func toolNames(t *testing.T, major int) []string {
	t.Setenv("OPENCODE_SKILL_POLYFILL", "on")
	env, _ := handlerstest.Env(t, nil)
	env.Major = major
	// After a restart the MCP proxy lists its tools without starting a server.
	setup := handlers.Setup{
		Servers: map[string]json.RawMessage{"unused": json.RawMessage(`{"enabled": false}`)},
		Applied: &handlers.Changes{Tools: []handlers.Tool{{Name: "mcp-status"}}},
	}
	var tools []handlers.Tool
	for _, feature := range features {
		hooks, err := feature.Start(env, feature.Options())
		if err == nil && hooks.Configure != nil {
			err = hooks.Configure(t.Context(), &setup)
		}
		if err != nil {
			t.Fatal(err)
		}
		if hooks.Close != nil {
			t.Cleanup(hooks.Close)
		}
		tools = append(tools, hooks.Tools...)
	}
	var names []string
	for _, tool := range append(tools, setup.Changes.Tools...) {
		names = append(names, namesIn(t, fmt.Sprintf("tool (OpenCode %d) %s", major, tool.Name), tool.Schema)...)
	}
	return names
}
