package integration

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
)

const module = "github.com/opencode-tare/tare/"

var features = []string{"system", "title", "prune", "skills", "mcp", "update"}

// forCommands holds the parts of bridge that do the commands' work. The server is
// the package bridge and whatever that reaches, which must be none of these.
var forCommands = []string{
	"bridge/cmd", "bridge/cli/doctor", "bridge/cli/install", "bridge/cli/check", "bridge/cmd/generate/reference", "bridge/cli/replay",
	"handlers/opencode/mcpform", "bridge/cli/trial",
}

// mayImport lists the layers that each layer knows, besides itself.
var mayImport = map[string][]string{
	"integration": {"command", "bridge", "feature", "shared", "contract", "seeds", "js-loader"},
	"command":     {"bridge", "feature", "shared", "contract", "seeds", "js-loader"},
	"bridge":      {"shared", "contract", "js-loader"},
	"feature":     {"shared", "contract", "seeds"},
	"seeds":       {"shared"},
	"shared":      {"contract"},
}

// layerOf returns a package's layer, and its feature if it belongs to one. An
// internal folder has the layer of the folder that it is in, and so
// handlers/internal is for what several features share.
func layerOf(folder string) (layer, feature string) {
	switch parts := strings.Split(folder, "/"); {
	case strings.HasPrefix(folder, "bridge/cmd/"):
		return "command", ""
	case folder == "handlers":
		return "contract", ""
	case parts[0] == "handlers" && slices.Contains(features, parts[1]):
		return "feature", parts[1]
	case parts[0] == "handlers":
		return "shared", ""
	default:
		return parts[0], ""
	}
}

func allowed(importer, imported string) bool {
	from, fromFeature := layerOf(importer)
	to, toFeature := layerOf(imported)
	return from == to && fromFeature == toFeature || slices.Contains(mayImport[from], to)
}

// importsByFolder returns the project's own packages that each of them imports.
func importsByFolder(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(host.Checkout()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "testdata", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		// Parsing covers the files of every operating system, which go list does not.
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(host.Checkout(), name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			target, _ := strconv.Unquote(spec.Path.Value)
			if imported, ours := strings.CutPrefix(target, module); ours {
				imports[path.Dir(name)] = append(imports[path.Dir(name)], imported)
			}
		}
		return nil
	})
	if err != nil || len(imports["bridge"]) == 0 {
		t.Fatalf("found the imports of %d folders: %v", len(imports), err)
	}
	return imports
}

// pathToACommand returns a chain of imports from a folder to one of forCommands, or nil.
func pathToACommand(imports map[string][]string, folder string) []string {
	if slices.ContainsFunc(forCommands, func(part string) bool { return strings.HasPrefix(folder+"/", part+"/") }) {
		return []string{folder}
	}
	for _, imported := range imports[folder] {
		if rest := pathToACommand(imports, imported); rest != nil {
			return append([]string{folder}, rest...)
		}
	}
	return nil
}

func TestImportsRunOneWay(t *testing.T) {
	imports := importsByFolder(t)
	for folder, all := range imports {
		for _, imported := range all {
			if !allowed(folder, imported) {
				t.Errorf("%s must not import %s", folder, imported)
			}
		}
	}
	if chain := pathToACommand(imports, "bridge"); chain != nil {
		t.Errorf("the server reaches what is for the commands: %s", strings.Join(chain, " → "))
	}
}

func TestTheServerMayNotReachACommandInARoundaboutWay(t *testing.T) {
	imports := map[string][]string{"bridge": {"handlers", "bridge/config"}, "bridge/config": {"bridge/cli/install/jsonc"}}
	if chain := pathToACommand(imports, "bridge"); len(chain) != 3 {
		t.Errorf("found %q", chain)
	}
}

func TestTheImportRuleRefusesEachWrongDirection(t *testing.T) {
	for _, pair := range [][2]string{
		{"bridge", "handlers/prune"},
		{"bridge/ledger", "bridge/cmd/tare"},
		{"handlers/prune", "bridge/config"},
		{"handlers/mcp", "handlers/skills"},
		{"handlers/lib/search", "handlers/skills"},
		{"handlers", "handlers/system"},
		{"handlers/internal/shared", "handlers/prune"},
		{"handlers/mcp/internal/client", "handlers/prune"},
		{"bridge/internal/shared", "handlers/prune"},
		{"bridge/cmd/tare", "integration/model"},
	} {
		if allowed(pair[0], pair[1]) {
			t.Errorf("%s is allowed to import %s", pair[0], pair[1])
		}
	}
}

func TestEachFolderIsInTheDocCommentAboveIt(t *testing.T) {
	checkout := os.DirFS(host.Checkout())
	for _, top := range []string{"bridge", "handlers"} {
		comment, err := fs.ReadFile(checkout, top+"/doc.go")
		if err != nil {
			t.Fatal(err)
		}
		for _, pattern := range []string{"/*/*.go", "/cmd/*/*.go", "/internal/*/*.go"} {
			files, _ := fs.Glob(checkout, top+pattern) // the patterns are well formed
			var folders []string
			for _, file := range files {
				folders = append(folders, strings.TrimPrefix(path.Dir(file), top+"/"))
			}
			for _, folder := range slices.Compact(folders) {
				if !regexp.MustCompile(`//\t(\S+, )?` + folder + `[ ,]`).Match(comment) {
					t.Errorf("%s/doc.go does not say what %s is for", top, folder)
				}
			}
		}
	}
}
