package ledger

import (
	"os"
	"runtime"
	"syscall"
)

// alive reports whether a process of this user has the given id.
func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // only a handle is freed
	// Windows has no signals, but finds only processes that exist.
	return runtime.GOOS == "windows" || process.Signal(syscall.Signal(0)) == nil
}
