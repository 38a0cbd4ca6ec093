package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/integration/host"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

const (
	module      = "github.com/opencode-tare/tare"
	mainPackage = "./bridge/cmd/tare"
)

// The documented command runs with -n, so it does all but compile: a module in another folder
// shares nothing with the tests' builds. It must arrive at the same files as `go install` in
// the checkout, whose binary TestGoInstallIsAWholeInstallation goes on with.
func TestGoInstallOfATagBuildsWhatTheCheckoutDoes(t *testing.T) {
	if testing.Short() {
		t.Skip("fetches the module")
	}
	t.Parallel()
	const target = module + "/bridge/cmd/tare@latest"
	docs, _ := os.ReadFile(filepath.Join(host.Checkout(), "docs", "install.md"))
	expectText(t, "the docs", string(docs), "`go install "+target+"`")

	host.DependOn(t, "bridge", "handlers", "seeds", "js-loader")
	source, modules := t.TempDir(), t.TempDir()
	env := []string{
		"GOMODCACHE=" + modules, "GOPROXY=" + lendLibraries(t, modules), "GONOPROXY=github.com/opencode-tare", "GOSUMDB=off", "GOBIN=" + t.TempDir(),
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url." + fileURL(source) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	runIn(t, source, env, "git", "init", "-q")
	runIn(t, source, env, "git", "--work-tree", host.Checkout(), "add", "bridge", "handlers", "seeds", "js-loader", "go.mod", "go.sum")
	runIn(t, source, env, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "release")
	runIn(t, source, env, "git", "tag", "v"+jsloader.Version())
	runIn(t, t.TempDir(), env, "go", "install", "-n", "-modcacherw", target)

	filesIn := func(folder string) string {
		return runIn(t, folder, nil, "go", "list", "-buildvcs=false", "-deps", "-f", "{{.ImportPath}} {{.GoFiles}} {{.EmbedFiles}}", mainPackage)
	}
	if diff := cmp.Diff(filesIn(host.Checkout()), filesIn(filepath.Join(modules, module+"@v"+jsloader.Version()))); diff != "" {
		t.Errorf("(-checkout +tag):\n%s", diff)
	}
}

// lendLibraries links the binary's libraries into a scratch module cache, which spares unpacking
// 400 MB. It returns a proxy that has them too, for a system that allows no links.
func lendLibraries(t *testing.T, scratch string) (proxy string) {
	cache := strings.TrimSpace(runIn(t, host.Checkout(), nil, "go", "env", "GOMODCACHE"))
	const format = `{{with .Module}}{{if not .Main}}{{println .Dir}}{{println .GoMod}}{{end}}{{end}}`
	for line := range strings.Lines(runIn(t, host.Checkout(), nil, "go", "list", "-buildvcs=false", "-deps", "-f", format, mainPackage)) {
		folder := strings.TrimSpace(line)
		if filepath.Ext(folder) == ".mod" {
			folder = filepath.Dir(folder)
		}
		if within, ok := strings.CutPrefix(folder, cache); ok && os.MkdirAll(filepath.Dir(scratch+within), 0o755) == nil {
			_ = os.Symlink(folder, scratch+within) // which an earlier package of the module may have done
		}
	}
	return fileURL(filepath.Join(cache, "cache", "download"))
}

func fileURL(path string) string {
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/")
}

// runIn runs a program as the test's own user, with additions to the environment.
func runIn(t *testing.T, folder string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = folder, append(os.Environ(), env...)
	return mustRun(t, cmd)
}
