package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// oldestHost is the first release that Tare is tested against.
const oldestHost = "1.15.13"

func (e *examination) checkHost(ctx context.Context) {
	found, err := host.Serving(ctx, e.place)
	e.host = found
	is := fmt.Sprintf("OpenCode %s is running here", found.Version)
	if found.Path != "" {
		is = fmt.Sprintf("OpenCode %s is at %s", found.Version, found.Path)
	}
	switch {
	case err != nil:
		e.add("host", Advice, fmt.Sprintf("OpenCode's version is unknown, so the files of both OpenCode 1 and 2 are checked: %v", err),
			"Put opencode on PATH, or run this again while OpenCode is open in this folder.")
	case found.Major == hostconfig.Either:
		e.add("host", Advice, is+", and Tare knows only 1 and 2.", "Update Tare, or use a release of OpenCode 1 or 2.")
	case semver.Compare("v"+found.Version, "v"+oldestHost) < 0:
		e.add("host", Advice, fmt.Sprintf("%s, and Tare is tested from %s on.", is, oldestHost), "Run: opencode upgrade")
	default:
		e.add("host", OK, is+".", "")
	}
}

// checkCopies compares what is loaded now, and what the next start will load.
// A host keeps the package that it first fetched, whatever the entry's tag.
func (e *examination) checkCopies(ctx context.Context, tare hostconfig.Plugin) {
	for _, status := range e.running {
		e.checkPair("loaded", "Running now", status.Loader, status.Tare)
	}
	if tare.Spec == "" {
		return
	}
	folder := cmp.Or(tare.Local, e.cachedCopy(tare.Spec))
	loader := hostconfig.ManifestIn(folder).Version
	switch {
	case loader == "" && (tare.Local != "" || filepath.IsAbs(tare.Spec)):
		e.add("binary", Problem, fmt.Sprintf("There is no copy of Tare at %s.", tare.Spec), "Run: tare install")
		return
	case loader == "":
		e.add("binary", Advice, fmt.Sprintf("OpenCode has not fetched %s yet.", tare.Spec),
			"Start OpenCode once. If this stays, check your npm registry settings, or run: tare install")
		return
	}
	binary := cmp.Or(os.Getenv("TARE_BINARY"), e.binaryFor(folder, loader))
	if binary == "" {
		e.add("binary", Problem, fmt.Sprintf("The plugin in %s has no binary for %s.", folder, setup.Platform.Package()),
			"Start OpenCode while your npm registry can be reached, or run: tare install")
		return
	}
	version, err := host.VersionOf(ctx, binary)
	if err != nil {
		e.add("binary", Problem, err.Error(), "Unset TARE_BINARY if it is set, and run: tare install")
		return
	}
	e.checkPair("binary", "Installed in "+folder, loader, version)
	for _, status := range e.running {
		if status.Loader != loader {
			e.add("loaded", Advice, fmt.Sprintf("OpenCode still runs Tare %s, although %s is installed.", status.Loader, loader),
				"Restart OpenCode. On OpenCode 2, also run: opencode service stop")
		}
	}
	if semver.Compare("v"+loader, "v"+jsloader.Version()) < 0 {
		fix := "Run: tare install"
		if tare.Local == "" {
			fix = fmt.Sprintf("Change the entry to %s@%s, or run: tare install", jsloader.Name, jsloader.Version())
		}
		e.add("binary", Advice, fmt.Sprintf("OpenCode loads Tare %s, and this command is %s.", loader, jsloader.Version()), fix)
	}
}

func (e *examination) checkPair(check, where, loader, binary string) {
	if loader == binary {
		e.add(check, OK, fmt.Sprintf("%s: Tare %s, whose plugin and binary agree.", where, loader), "")
		return
	}
	e.add(check, Problem, fmt.Sprintf("%s: the versions of the plugin, %s, and of its binary, %s, differ.", where, loader, binary),
		"Unset TARE_BINARY if it is set, or run: tare install. Then restart OpenCode.")
}

// cachedCopy returns the folder into which the host has installed a package, or "".
func (e *examination) cachedCopy(spec string) string {
	if spec == jsloader.Name {
		spec += "@latest"
	}
	// OpenCode 2 keeps numbered generations of a package, the newest last.
	patterns := map[int][]string{1: {"packages/%s"}, 2: {"npm/%s/*"}}
	patterns[0] = slices.Concat(patterns[1], patterns[2])
	for _, pattern := range patterns[e.host.Major] {
		found, _ := fs.Glob(os.DirFS(e.place.HostCache), fmt.Sprintf(pattern+"/node_modules/%s", spec, jsloader.Name)) // an odd spec finds nothing
		if len(found) > 0 {
			return filepath.Join(e.place.HostCache, found[len(found)-1])
		}
	}
	return ""
}

// binaryFor looks where the loader in a folder would, short of a download.
func (e *examination) binaryFor(folder, version string) string {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if home := filepath.Join(folder, "node_modules", setup.Platform.Package()); hostconfig.ManifestIn(home).Version == version {
			return filepath.Join(home, setup.Platform.Binary())
		}
	}
	downloaded := filepath.Join(e.place.Cache, setup.Platform.Package()+"-"+version, filepath.Base(setup.Platform.Binary()))
	if _, err := os.Stat(downloaded); err != nil {
		return ""
	}
	return downloaded
}
