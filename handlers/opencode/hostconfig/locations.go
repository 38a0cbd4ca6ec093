package hostconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// Paths lists where the host looks, weakest first, whether a file is there or
// not. Inline is among them if it is set.
func Paths(place handlers.Place, major int) []string {
	var paths []string
	if major != 2 {
		paths = append(paths, pathsOf1(place)...)
	}
	if major != 1 {
		paths = append(paths, pathsOf2(place)...)
	}
	if os.Getenv(Inline) != "" {
		paths = append(paths, Inline)
	}
	paths = append(paths, inside(managedFolder())...)

	// A file that is read twice counts where it is strongest.
	var unique []string
	for i, path := range paths {
		if !slices.Contains(paths[i+1:], path) {
			unique = append(unique, path)
		}
	}
	return unique
}

func pathsOf1(place handlers.Place) []string {
	paths := slices.Concat([]string{filepath.Join(place.HostConfig, "config.json")}, inside(place.HostConfig), explicit())
	for _, folder := range slices.Backward(projectFoldersOf1(place)) {
		paths = append(paths, inside(folder)...)
	}
	for _, folder := range dotFoldersOf1(place) {
		paths = append(paths, inside(folder)...)
	}
	return paths
}

// projectFoldersOf1 returns the project's folder and those above it, nearest first.
func projectFoldersOf1(place handlers.Place) []string {
	if isOn(os.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")) {
		return nil
	}
	return upFrom(place.Directory, repository(place))
}

// dotFoldersOf1 returns the .opencode folders, of which it is the farthest that wins.
func dotFoldersOf1(place handlers.Place) (folders []string) {
	for _, folder := range append(projectFoldersOf1(place), place.Home) {
		folders = append(folders, filepath.Join(folder, ".opencode"))
	}
	if named := os.Getenv("OPENCODE_CONFIG_DIR"); named != "" {
		folders = append(folders, named)
	}
	return folders
}

// ToolFiles names the scripts in OpenCode 1's tool folders. The host names a tool after its file.
func ToolFiles(place handlers.Place) (names []string) {
	for _, folder := range append(dotFoldersOf1(place), place.HostConfig) {
		for _, path := range scriptsIn(folder, "tool", "tools") {
			names = append(names, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		}
	}
	return names
}

func isScript(name string) bool { return filepath.Ext(name) == ".js" || filepath.Ext(name) == ".ts" }

func scriptsIn(folder string, subfolders ...string) []string {
	return childrenOf(folder, func(entry os.DirEntry) bool { return isScript(entry.Name()) }, subfolders...)
}

// childrenOf lists what is wanted of the content of some subfolders.
func childrenOf(folder string, wanted func(os.DirEntry) bool, subfolders ...string) (paths []string) {
	for _, subfolder := range subfolders {
		entries, _ := os.ReadDir(filepath.Join(folder, subfolder)) // most are not there
		for _, entry := range entries {
			if wanted(entry) {
				paths = append(paths, filepath.Join(folder, subfolder, entry.Name()))
			}
		}
	}
	return paths
}

// GlobalFolder returns the folder of the user's own config that both majors read.
func GlobalFolder(place handlers.Place) string {
	return filepath.Clean(cmp.Or(os.Getenv("OPENCODE_CONFIG_DIR"), place.HostConfig))
}

func pathsOf2(place handlers.Place) []string {
	paths := slices.Concat(inside(GlobalFolder(place)), explicit())
	if isOn(cmp.Or(os.Getenv("OPENCODE_CONFIG_PROJECT_DISABLE"), os.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG"))) {
		return paths
	}
	for _, below := range []string{".", ".opencode"} {
		for _, folder := range slices.Backward(upFrom(place.Directory, "")) {
			paths = append(paths, inside(filepath.Join(folder, below))...)
		}
	}
	return paths
}

// repository returns where OpenCode 1 stops looking. Outside a repository it
// goes on to the root of the file system.
func repository(place handlers.Place) string {
	if _, err := os.Stat(filepath.Join(place.Worktree, ".git")); err != nil {
		return ""
	}
	return filepath.Clean(place.Worktree)
}

func upFrom(start, stop string) []string {
	folders := []string{filepath.Clean(start)}
	for folder := folders[0]; folder != stop && folder != filepath.Dir(folder); {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}

func inside(folder string) []string {
	if folder == "" {
		return nil
	}
	return []string{filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc")}
}

func explicit() []string {
	if path := os.Getenv("OPENCODE_CONFIG"); path != "" {
		return []string{filepath.Clean(path)}
	}
	return nil
}

// managedFolder is where an administrator's settings are.
func managedFolder() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/opencode"
	case "windows":
		return filepath.Join(cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`), "opencode")
	}
	return "/etc/opencode"
}

func isOn(flag string) bool { return flag == "1" || strings.EqualFold(flag, "true") }
