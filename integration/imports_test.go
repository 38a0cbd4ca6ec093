package integration

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
)

const module = "github.com/opencode-tare/tare/"

var features = []string{"system", "title", "prune", "skills", "mcp", "update"}

// mayImport lists the layers that each layer knows, besides itself.
var mayImport = map[string][]string{
	"integration": {"command", "bridge", "feature", "shared", "contract", "seeds", "js-loader"},
	"command":     {"bridge", "feature", "shared", "contract", "seeds", "js-loader"},
	"bridge":      {"shared", "contract", "js-loader"},
	"feature":     {"shared", "contract", "seeds"},
	"seeds":       {"shared"},
	"shared":      {"contract"},
}

// layerOf returns a package's layer, and its feature if it belongs to one.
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

func TestImportsRunOneWay(t *testing.T) {
	tree := os.DirFS(host.Checkout())
	imports := 0
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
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
				imports++
				if !allowed(path.Dir(name), imported) {
					t.Errorf("%s must not import %s", name, imported)
				}
			}
		}
		return nil
	})
	if err != nil || imports == 0 {
		t.Fatalf("found %d imports: %v", imports, err)
	}
}

func TestTheImportRuleRefusesEachWrongDirection(t *testing.T) {
	for _, pair := range [][2]string{
		{"bridge", "handlers/prune"},
		{"bridge/ledger", "bridge/cmd/tare"},
		{"handlers/prune", "bridge/config"},
		{"handlers/mcp", "handlers/skills"},
		{"handlers/search", "handlers/skills"},
		{"handlers", "handlers/system"},
		{"bridge/cmd/tare", "integration/model"},
	} {
		if allowed(pair[0], pair[1]) {
			t.Errorf("%s is allowed to import %s", pair[0], pair[1])
		}
	}
}
