// Package testprogram writes the programs that tests then run.
package testprogram

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Write makes an executable file, and its folder. No process starts meanwhile:
// one that a parallel test forked would inherit the open file for a moment, and
// Linux would refuse to run it with "text file busy".
func Write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}
