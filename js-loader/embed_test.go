package jsloader

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A file that is left out fails only once the package is installed.
func TestEveryFileThatThePackageNamesIsCarried(t *testing.T) {
	var fields struct {
		Files        []string
		Exports, Bin map[string]string
	}
	if err := json.Unmarshal(manifest, &fields); err != nil {
		t.Fatal(err)
	}
	named := slices.Concat(slices.Collect(maps.Values(fields.Exports)), slices.Collect(maps.Values(fields.Bin)))
	for _, root := range fields.Files {
		err := fs.WalkDir(os.DirFS("."), root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				named = append(named, name)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
	carried := Files()
	for _, name := range named {
		if _, found := carried[path.Clean(name)]; !found {
			t.Errorf("%s is not in the binary", name)
		}
	}
}

// importsOf returns what each module of the package imports, at once or later. A
// relative import is given as a path within the package.
func importsOf(t *testing.T) map[string][]string {
	comments := regexp.MustCompile(`(?s)/\*\*.*?\*/`)
	imports := regexp.MustCompile(`(?m)(?:^import |^(?:import|export|\}).* from |\bimport\()"([^"]+)"`)
	graph := map[string][]string{}
	for name, source := range Files() {
		if path.Ext(name) != ".js" {
			continue
		}
		for _, match := range imports.FindAllSubmatch(comments.ReplaceAll(source, nil), -1) {
			target := string(match[1])
			if strings.HasPrefix(target, ".") {
				target = path.Join(path.Dir(name), target)
			}
			graph[name] = append(graph[name], target)
		}
	}
	if !slices.Contains(graph["server.js"], "src/v1/plugin.js") {
		t.Fatalf("the imports were not found: %v", graph["server.js"])
	}
	return graph
}

// The hosts hide a failed import, and install no dependencies for a folder.
func TestTheLoaderImportsOnlyItselfAndWhatTheHostProvides(t *testing.T) {
	if strings.Contains(strings.ToLower(string(manifest)), "dependencies") {
		t.Error("package.json has dependencies")
	}
	carried := Files()
	for name, targets := range importsOf(t) {
		for _, target := range targets {
			if _, found := carried[target]; !found && !strings.HasPrefix(target, "node:") && !strings.HasPrefix(target, "opentui:runtime-module:") {
				t.Errorf("%s imports %s", name, target)
			}
		}
	}
}

func TestNoImportLeadsBackToItsModule(t *testing.T) {
	graph := importsOf(t)
	var follow func(trail []string)
	follow = func(trail []string) {
		for _, target := range graph[trail[len(trail)-1]] {
			longer := slices.Concat(trail, []string{target})
			if slices.Contains(trail, target) {
				t.Fatalf("a circle: %s", strings.Join(longer, " imports "))
			}
			follow(longer)
		}
	}
	for name := range graph {
		follow([]string{name})
	}
}
