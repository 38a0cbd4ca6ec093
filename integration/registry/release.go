package registry

import (
	"cmp"
	"encoding/json"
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

	host.DependOn(t, "bridge", "handlers", "seeds", "js-loader", "README.md", "LICENSE")
	// Unlike a copy of the checkout, an overlay shares what Go has compiled for the tests.
	scratch, out := t.TempDir(), t.TempDir()
	overlay, err := json.Marshal(object{"Replace": object{"js-loader/package.json": filepath.Join(scratch, "package.json")}})
	check(t, err)
	host.WriteFiles(t, scratch, map[string]string{
		"package.json": strings.Replace(string(jsloader.Files()["package.json"]), `"`+jsloader.Version()+`"`, `"`+version+`"`, 1),
		"overlay.json": string(overlay),
	})
	cmd := exec.Command("go", "run", "-overlay", filepath.Join(scratch, "overlay.json"), "./bridge/cmd/release", "--this-platform", "--tag", "v"+version, "--out", out)
	cmd.Dir, cmd.Env = host.Checkout(), append(os.Environ(), "npm_config_registry="+Default().URL)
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

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
