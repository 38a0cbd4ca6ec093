package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
)

// TestLoader runs the loader's own tests under Node, with TARE_BINARY set.
func TestLoader(t *testing.T) {
	loader := filepath.Join(host.Checkout(), "js-loader")
	files, err := filepath.Glob(filepath.Join(loader, "test", "*.test.js"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no tests in %s: %v", loader, err)
	}
	binary := host.Binary(t)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", file)
			cmd.Dir, cmd.Env = loader, append(os.Environ(), "TARE_BINARY="+binary, "GOGC=400", "TARE_TEST_SHORT="+strconv.FormatBool(testing.Short()))
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
