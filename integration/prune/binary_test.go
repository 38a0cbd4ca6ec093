package prune

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/testprogram"
)

// A fragileBinary is a copy of the binary that a test can take away from a running host.
type fragileBinary struct{ path string }

func newFragileBinary(t *testing.T) *fragileBinary {
	b := &fragileBinary{filepath.Join(t.TempDir(), filepath.Base(host.Binary(t)))}
	content, err := os.ReadFile(host.Binary(t))
	check(t, err)
	testprogram.Write(t, b.path, string(content))
	return b
}

// env makes a host start this copy.
func (b *fragileBinary) env() map[string]string { return map[string]string{"TARE_BINARY": b.path} }

// takeDown kills the binary, and keeps the loader from starting another.
func (b *fragileBinary) takeDown(t *testing.T, h *host.Host) {
	t.Helper()
	pid := published.AwaitStatus(t, h).PID
	check(t, os.Rename(b.path, b.path+".away"))
	process, err := os.FindProcess(pid)
	check(t, err)
	check(t, process.Kill())
	host.WaitFor(t, "the binary's end", func() bool { return published.Status(h).PID == 0 })
}

func (b *fragileBinary) restore(t *testing.T) {
	t.Helper()
	check(t, os.Rename(b.path+".away", b.path))
}

func (b *fragileBinary) bringBack(t *testing.T, h *host.Host) {
	t.Helper()
	b.restore(t)
	published.AwaitStatus(t, h)
}
