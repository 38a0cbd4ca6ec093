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

// mayImport lists the layers that each layer knows, besides itself.
var mayImport = map[string][]string{
	"integration": {"main", "cli", "server", "feature", "opencode", "lib", "contract", "seeds", "js-loader"},
	"main":        {"cli", "server", "feature", "opencode", "lib", "contract", "seeds", "js-loader"},
	"cli":         {"server", "feature", "opencode", "lib", "contract", "seeds", "js-loader"},
	"server":      {"opencode", "lib", "contract", "js-loader"},
	"feature":     {"opencode", "lib", "contract", "seeds"},
	"opencode":    {"lib", "contract"},
	"lib":         {"opencode", "contract"},
}

// layerOf returns a package's layer, and its feature if it belongs to one.
func layerOf(folder string) (layer, feature string) {
	top, rest, _ := strings.Cut(folder, "/")
	second, _, _ := strings.Cut(rest, "/")
	switch {
	case top == "bridge" && second == "cmd":
		return "main", ""
	case top == "bridge" && second == "cli":
		return "cli", ""
	case top == "bridge":
		return "server", ""
	case top != "handlers":
		return top, ""
	case second == "":
		return "contract", ""
	case second == "lib" || second == "opencode":
		return second, ""
	default:
		return "feature", second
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

func TestImportsRunOneWay(t *testing.T) {
	for folder, all := range importsByFolder(t) {
		for _, imported := range all {
			if !allowed(folder, imported) {
				t.Errorf("%s must not import %s", folder, imported)
			}
		}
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
		{"bridge/config", "bridge/cli/install"},
		{"bridge/cli", "bridge/cmd/tare"},
		{"handlers/opencode/stock", "handlers/prune"},
		{"handlers/mcp/internal/client", "handlers/prune"},
		{"handlers/prune", "internal/shared"},
		{"seeds", "handlers"},
		{"seeds", "handlers/lib/store"},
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
		for _, group := range []string{"", "/cmd", "/cli", "/lib", "/opencode"} {
			files, _ := fs.Glob(checkout, top+group+"/*/*.go") // the pattern is well formed
			var folders []string
			for _, file := range files {
				folders = append(folders, strings.TrimPrefix(path.Dir(file), top+"/"))
			}
			for _, folder := range slices.Compact(folders) {
				if !regexp.MustCompile(`//\t` + folder + ` `).Match(comment) {
					t.Errorf("%s/doc.go does not say what %s is for", top, folder)
				}
			}
		}
	}
}
