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

// The hosts hide a failed import, and install no dependencies for a folder.
func TestTheLoaderImportsOnlyItselfAndWhatTheHostProvides(t *testing.T) {
	if strings.Contains(strings.ToLower(string(manifest)), "dependencies") {
		t.Error("package.json has dependencies")
	}
	comments := regexp.MustCompile(`(?s)/\*\*.*?\*/`)
	imports := regexp.MustCompile(`(?m)(?:^import |^(?:import|export|\}).* from |\bimport\()"([^"]+)"`)
	carried, count := Files(), 0
	for name, source := range carried {
		if path.Ext(name) != ".js" {
			continue
		}
		for _, match := range imports.FindAllSubmatch(comments.ReplaceAll(source, nil), -1) {
			count++
			target := string(match[1])
			_, found := carried[path.Join(path.Dir(name), target)]
			if !found && !strings.HasPrefix(target, "node:") && !strings.HasPrefix(target, "opentui:runtime-module:") {
				t.Errorf("%s imports %s", name, target)
			}
		}
	}
	if count == 0 {
		t.Error("found no imports")
	}
}
