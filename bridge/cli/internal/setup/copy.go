package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// Platform is this machine's.
var Platform = jsloader.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}

// The copy is laid out as npm would, so the loader finds its binary in the usual way.
var (
	platformFolder = path.Join("node_modules", Platform.Package())
	binaryFile     = path.Join(platformFolder, Platform.Binary())
)

// Folder returns where the installed copy is. It is not in the cache, which may be emptied.
func Folder(place handlers.Place) string {
	return filepath.Join(filepath.Dir(place.HostData), jsloader.Name)
}

// specOf returns how a list of plugins names the copy.
func specOf(place handlers.Place) string { return filepath.ToSlash(Folder(place)) }

// Binary returns the path of the installed copy's binary.
func Binary(place handlers.Place) string { return filepath.Join(Folder(place), binaryFile) }

func copyOf(binary string) (map[string][]byte, error) {
	files := jsloader.Files()
	files[path.Join(platformFolder, "package.json")] = fmt.Appendf(nil, "{\"name\": %q, \"version\": %q}\n", Platform.Package(), jsloader.Version())
	var err error
	files[binaryFile], err = os.ReadFile(binary)
	return files, err
}

func holdsCopy(folder string, files map[string][]byte) bool {
	for name, content := range files {
		if !holdsFile(folder, name, content) {
			return false
		}
	}
	return true
}

func holdsFile(folder, name string, content []byte) bool {
	file := filepath.Join(folder, name)
	if info, err := os.Stat(file); err != nil || name == binaryFile && runtime.GOOS != "windows" && info.Mode()&0o100 == 0 {
		return false
	}
	present, err := os.ReadFile(file)
	return err == nil && bytes.Equal(present, content)
}

// writeCopy replaces the files that differ, each in one step, and then removes
// those that an earlier version left.
func writeCopy(folder string, files map[string][]byte) error {
	// Each write waits for the disk, so they wait together.
	var writing errgroup.Group
	for name, content := range files {
		writing.Go(func() error { return writeFile(folder, name, content) })
	}
	if err := writing.Wait(); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		// A dot marks the file that an install beside this one is still writing.
		if _, wanted := files[name]; err == nil && !wanted && !entry.IsDir() && entry.Name()[0] != '.' {
			_ = os.Remove(filepath.Join(folder, name)) // one that is still running goes next time
		}
		return nil
	})
}

func writeFile(folder, name string, content []byte) error {
	if holdsFile(folder, name, content) {
		return nil
	}
	file, mode := filepath.Join(folder, name), fs.FileMode(0o644)
	if name == binaryFile {
		mode = 0o755
		if runtime.GOOS == "windows" {
			// A running program can be moved there, but not replaced.
			_ = os.Rename(file, fmt.Sprint(file, ".", os.Getpid())) // the write reports what matters
		}
	}
	return store.WriteFile(file, content, mode)
}

func deleteCopy(place handlers.Place) error {
	if err := errors.Join(os.RemoveAll(Folder(place)), os.RemoveAll(place.Cache)); err != nil {
		return fmt.Errorf("OpenCode no longer loads Tare, but files remain; close OpenCode and delete them: %w", err)
	}
	return nil
}
