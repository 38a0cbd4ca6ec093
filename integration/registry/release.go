package registry

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// Default returns the registry that Release stamps in. It holds every release
// so far, and lives as long as the process.
var Default = sync.OnceValue(func() *Registry {
	r, _ := start()
	return r
})

var releases struct {
	sync.Mutex
	built map[string][]Package
}

// Release runs the release command for this platform, once per process and
// version, and returns the loader's package and then the platform's. An empty
// version means the checkout's own.
func Release(t *testing.T, version string) []Package {
	t.Helper()
	if testing.Short() {
		t.Skip("builds a release")
	}
	version = cmp.Or(version, jsloader.Version())
	releases.Lock()
	defer releases.Unlock()
	if built := releases.built[version]; built != nil {
		return built
	}

	source, out := CopyCheckout(t), t.TempDir()
	manifest := strings.Replace(string(jsloader.Files()["package.json"]), `"`+jsloader.Version()+`"`, `"`+version+`"`, 1)
	host.WriteFiles(t, source, map[string]string{"js-loader/package.json": manifest})
	// With -trimpath the build cache serves a copy in any folder.
	cmd := exec.Command("go", "run", "-trimpath", "./bridge/cmd/release", "--this-platform", "--tag", "v"+version, "--out", out)
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0", "npm_config_registry="+Default().URL)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	entries, err := os.ReadDir(out)
	check(t, err)
	var built []Package
	for _, entry := range entries {
		tarball, err := os.ReadFile(filepath.Join(out, entry.Name()))
		check(t, err)
		p, err := unpack(tarball)
		check(t, err)
		built = append(built, p)
	}
	slices.SortFunc(built, func(a, b Package) int { return cmp.Compare(a.Name, b.Name) })
	Default().Publish(built...)
	if releases.built == nil {
		releases.built = map[string][]Package{}
	}
	releases.built[version] = built
	return built
}

// CopyCheckout copies what the binary and the packages are made from to a new folder.
func CopyCheckout(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	entries, err := os.ReadDir(host.Checkout())
	check(t, err)
	for _, entry := range entries {
		from, to := filepath.Join(host.Checkout(), entry.Name()), filepath.Join(folder, entry.Name())
		switch entry.Name() {
		case "bridge", "handlers", "seeds", "js-loader":
			check(t, os.CopyFS(to, os.DirFS(from)))
		case "go.mod", "go.sum", "LICENSE", "README.md":
			content, err := os.ReadFile(from)
			check(t, err)
			check(t, os.WriteFile(to, content, 0o644))
		}
	}
	return folder
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
