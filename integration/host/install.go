package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A Version is a pinned release of OpenCode. The zero value means V1.
type Version struct {
	Major  int
	Number string
}

// The hosts that Tare is tested against.
var (
	V1    = Version{1, "1.19.5"}
	V2    = Version{2, "2.2.5"}
	V1Old = Version{1, "1.15.13"}
)

const ripgrepVersion = "1.18.0"

func (v Version) String() string { return "opencode-" + v.Number }

// Executable returns the path of the host's binary, installing it on first use.
func (v Version) Executable(t T) string {
	t.Helper()
	name := "opencode-"
	if v.Major == 2 {
		name = "@opencode/cli-"
	}
	name += runtime.GOOS + "-" + npmArch()
	return filepath.Join(Install(t, name+"@"+v.Number), name, "bin", executable("opencode"))
}

// Install installs pinned npm packages ("name@1.2.3") together into the user's
// cache, once for all processes, and returns their node_modules folder.
// Install scripts do not run.
func Install(t T, specs ...string) string {
	t.Helper()
	skipIfShort(t)
	folder := filepath.Join(cacheFolder(t, "npm"), strings.ReplaceAll(strings.Join(specs, ","), "/", "+"))
	modules, done := filepath.Join(folder, "node_modules"), filepath.Join(folder, "installed")
	defer lock(t, folder+".lock")()
	if _, err := os.Stat(done); err == nil {
		return modules
	}
	check(t, os.RemoveAll(folder)) // An interrupted install leaves half a tree.
	WriteFiles(t, folder, map[string]string{"package.json": `{"private": true}`})
	npm := exec.Command("npm", append([]string{"install", "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"}, specs...)...)
	npm.Dir = folder
	check(t, runWithProgress("Installing "+strings.Join(specs, " ")+" (first use only)", npm))
	check(t, os.WriteFile(done, nil, 0o600))
	return modules
}

// ripgrepFolder returns a folder that holds rg, which the hosts would otherwise download.
func ripgrepFolder(t T) string {
	if path, err := exec.LookPath("rg"); err == nil {
		return filepath.Dir(path)
	}
	name := "@vscode/ripgrep-" + strings.Replace(runtime.GOOS, "windows", "win32", 1) + "-" + npmArch()
	return filepath.Join(Install(t, name+"@"+ripgrepVersion), name, "bin")
}

func runWithProgress(what string, cmd *exec.Cmd) error {
	progress("%s", what)
	var output []byte
	done := make(chan error)
	go func() {
		var err error
		output, err = cmd.CombinedOutput()
		done <- err
	}()
	for start := time.Now(); ; {
		select {
		case <-time.After(10 * time.Second):
			progress("  still working, %s so far", time.Since(start).Round(time.Second))
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%s: %w\n%s", cmd, err, output)
			}
			return nil
		}
	}
}

// cacheFolder returns a folder of the harness's own in the user's cache.
func cacheFolder(t T, name string) string {
	check(t, errUserCache)
	folder := filepath.Join(userCache, "tare-test", name)
	check(t, os.MkdirAll(folder, 0o700))
	return folder
}

// Read at start, before a test can point HOME elsewhere.
var userCache, errUserCache = os.UserCacheDir()

func lock(t T, path string) (unlock func()) {
	file := flock.New(path)
	check(t, file.Lock())
	return func() { _ = file.Unlock() }
}

func npmArch() string { return strings.Replace(runtime.GOARCH, "amd64", "x64", 1) }

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}
