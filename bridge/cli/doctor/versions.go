package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

const (
	// oldestHost is the first release that Tare is tested against.
	oldestHost = "1.15.13"
	// answerLimit is far more than a program needs to print its version.
	answerLimit = 20 * time.Second
)

var (
	versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+\S*`)
	platform       = jsloader.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}
)

// checkHost prefers the host that serves this folder to the one on PATH.
func (e *Exam) checkHost(ctx context.Context) {
	var version, where string
	for _, status := range e.running {
		version, where = versionPattern.FindString(status.Host), "is running here"
	}
	if version == "" {
		path, err := exec.LookPath("opencode")
		if err == nil {
			version, err = versionOf(ctx, path)
		}
		if where = "is at " + path; err != nil {
			e.Add("host", Advice, fmt.Sprintf("OpenCode's version is unknown, so the files of both OpenCode 1 and 2 are checked: %v", err),
				"Put opencode on PATH, or run this again while OpenCode is open in this folder.")
			return
		}
	}
	switch major, _ := strconv.Atoi(strings.Split(version, ".")[0]); {
	case major != 1 && major != 2:
		e.Add("host", Advice, fmt.Sprintf("OpenCode %s %s, and Tare knows only 1 and 2.", version, where), "Update Tare, or use a release of OpenCode 1 or 2.")
	case semver.Compare("v"+version, "v"+oldestHost) < 0:
		e.Major, e.Host = major, version
		e.Add("host", Advice, fmt.Sprintf("OpenCode %s %s, and Tare is tested from %s on.", version, where, oldestHost), "Run: opencode upgrade")
	default:
		e.Major, e.Host = major, version
		e.Add("host", OK, fmt.Sprintf("OpenCode %s %s.", version, where), "")
	}
}

func versionOf(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.WaitDelay = time.Second
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s does not run: %w", program, cmp.Or(ctx.Err(), err))
	}
	version := versionPattern.Find(printed)
	if version == nil {
		return "", fmt.Errorf("%s prints no version", program)
	}
	return string(version), nil
}

// checkCopies compares what is loaded now, and what the next start will load.
// A host keeps the package that it first fetched, whatever the entry's tag.
func (e *Exam) checkCopies(ctx context.Context, tare hostconfig.Plugin) {
	for _, status := range e.running {
		e.checkPair("loaded", "Running now", status.Loader, status.Tare)
	}
	if tare.Spec == "" {
		return
	}
	folder := cmp.Or(tare.Local, e.cachedCopy(tare.Spec))
	loader := versionAt(folder)
	switch {
	case loader == "" && (tare.Local != "" || filepath.IsAbs(tare.Spec)):
		e.Add("binary", Problem, fmt.Sprintf("There is no copy of Tare at %s.", tare.Spec), "Run: tare install")
		return
	case loader == "":
		e.Add("binary", Advice, fmt.Sprintf("OpenCode has not fetched %s yet.", tare.Spec),
			"Start OpenCode once. If this stays, check your npm registry settings, or run: tare install")
		return
	}
	binary := cmp.Or(os.Getenv("TARE_BINARY"), e.binaryFor(folder, loader))
	if binary == "" {
		e.Add("binary", Problem, fmt.Sprintf("The plugin in %s has no binary for %s.", folder, platform.Package()),
			"Start OpenCode while your npm registry can be reached, or run: tare install")
		return
	}
	version, err := versionOf(ctx, binary)
	if err != nil {
		e.Add("binary", Problem, err.Error(), "Unset TARE_BINARY if it is set, and run: tare install")
		return
	}
	e.checkPair("binary", "Installed in "+folder, loader, version)
	for _, status := range e.running {
		if status.Loader != loader {
			e.Add("loaded", Advice, fmt.Sprintf("OpenCode still runs Tare %s, although %s is installed.", status.Loader, loader),
				"Restart OpenCode. On OpenCode 2, also run: opencode service stop")
		}
	}
	if semver.Compare("v"+loader, "v"+jsloader.Version()) < 0 {
		fix := "Run: tare install"
		if tare.Local == "" {
			fix = fmt.Sprintf("Change the entry to %s@%s, or run: tare install", jsloader.Name, jsloader.Version())
		}
		e.Add("binary", Advice, fmt.Sprintf("OpenCode loads Tare %s, and this command is %s.", loader, jsloader.Version()), fix)
	}
}

func (e *Exam) checkPair(check, where, loader, binary string) {
	if loader == binary {
		e.Add(check, OK, fmt.Sprintf("%s: Tare %s, whose plugin and binary agree.", where, loader), "")
		return
	}
	e.Add(check, Problem, fmt.Sprintf("%s: the versions of the plugin, %s, and of its binary, %s, differ.", where, loader, binary),
		"Unset TARE_BINARY if it is set, or run: tare install. Then restart OpenCode.")
}

// cachedCopy returns the folder into which the host has installed a package, or "".
func (e *Exam) cachedCopy(spec string) string {
	if spec == jsloader.Name {
		spec += "@latest"
	}
	// OpenCode 2 keeps numbered generations of a package, the newest last.
	patterns := map[int][]string{1: {"packages/%s"}, 2: {"npm/%s/*"}}
	patterns[0] = slices.Concat(patterns[1], patterns[2])
	for _, pattern := range patterns[e.Major] {
		found, _ := fs.Glob(os.DirFS(e.place.HostCache), fmt.Sprintf(pattern+"/node_modules/%s", spec, jsloader.Name)) // an odd spec finds nothing
		if len(found) > 0 {
			return filepath.Join(e.place.HostCache, found[len(found)-1])
		}
	}
	return ""
}

// binaryFor looks where the loader in a folder would, short of a download.
func (e *Exam) binaryFor(folder, version string) string {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if home := filepath.Join(folder, "node_modules", platform.Package()); versionAt(home) == version {
			return filepath.Join(home, platform.Binary())
		}
	}
	downloaded := filepath.Join(e.place.Cache, platform.Package()+"-"+version, filepath.Base(platform.Binary()))
	if _, err := os.Stat(downloaded); err != nil {
		return ""
	}
	return downloaded
}

// versionAt returns the version of the npm package in a folder, or "".
func versionAt(folder string) string {
	var manifest struct{ Version string }
	if raw, err := userfile.JSON(filepath.Join(folder, "package.json")); err == nil && folder != "" {
		_ = json.Unmarshal(raw, &manifest) // a manifest of another shape has none
	}
	return manifest.Version
}
