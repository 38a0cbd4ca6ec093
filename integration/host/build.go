package host

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// keepBuilds is longer than any test process lives.
const keepBuilds = 2 * time.Hour

var build struct {
	sync.Mutex
	path string
}

// Checkout returns the root folder of the source tree.
func Checkout() string { return checkout }

// Found at start, before a test can change its folder.
var checkout = func() string {
	folder, _ := os.Getwd()
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
	}
	return folder
}()

// Binary returns the path of the tare binary, built from the checkout once per
// process. TARE_TEST_BINARY names one to use instead.
func Binary(t T) string {
	t.Helper()
	if path := os.Getenv("TARE_TEST_BINARY"); path != "" {
		return path
	}
	build.Lock()
	defer build.Unlock()
	if build.path != "" {
		return build.path
	}
	DependOn(t, "bridge", "handlers", "seeds", "js-loader")

	// Building to one path for each checkout lets Go skip the link when nothing changed.
	// The hard link keeps this process's binary when another process builds a newer one.
	builds := cacheFolder(t, "builds")
	name := fmt.Sprintf("tare-%08x", crc32.ChecksumIEEE([]byte(Checkout())))
	defer lock(t, filepath.Join(cacheFolder(t, "locks"), name))()
	removeOldBuilds(builds)
	shared := filepath.Join(builds, executable(name))
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", shared, "./bridge/cmd/tare")
	cmd.Dir = Checkout()
	check(t, runWithProgress("Building tare", cmd))
	own, err := os.MkdirTemp(builds, "")
	check(t, err)
	path := filepath.Join(own, executable("tare"))
	check(t, os.Link(shared, path))
	build.path = path
	return path
}

// DependOn makes `go test` rerun the calling test when a file in these folders
// of the checkout changes. Its cache sees only what the test process itself
// opens, not what a child reads.
func DependOn(t T, folders ...string) {
	t.Helper()
	for _, folder := range folders {
		// Listing a folder is enough: the cache hashes its entries' sizes and times.
		_ = filepath.WalkDir(filepath.Join(Checkout(), folder), func(string, fs.DirEntry, error) error { return nil })
	}
}

func removeOldBuilds(builds string) {
	entries, _ := os.ReadDir(builds)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepBuilds {
			_ = os.RemoveAll(filepath.Join(builds, entry.Name()))
		}
	}
}
