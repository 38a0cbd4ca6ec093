// Package system tests the slim prompt and tool texts in real hosts.
package system

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/check"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/testprogram"
)

var update = flag.Bool("update", false, "record handlers/opencode/stock/fingerprints.json from the pinned hosts")

// fakeShell returns a program that the host takes for the named shell. It is never run.
func fakeShell(t *testing.T, name string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path := filepath.Join(t.TempDir(), name)
	testprogram.Write(t, path, "#!/bin/sh\n")
	return path
}

// To follow a new OpenCode, pin it in integration/host, and bring seeds/texts and
// seeds/parameters.json into line with what `tare check --diff` shows. Then record:
//
//	go test ./integration/system -run TestRecordFingerprints -update
//	go test ./seeds -update
//
// Keep the earlier versions in the list, since their users need their fingerprints.
func TestRecordFingerprints(t *testing.T) {
	if !*update {
		t.Skip("runs only with -update")
	}
	var captures []stock.Capture
	for _, version := range []host.Version{host.V1, host.V1Old, host.V2} {
		variants := []check.Options{{}}
		if version.Major == 1 {
			variants = append(variants, check.Options{Shell: fakeShell(t, "pwsh"), Experimental: true},
				check.Options{Shell: fakeShell(t, "powershell")}, check.Options{Shell: fakeShell(t, "cmd")})
		}
		for _, options := range variants {
			capture, err := check.Run(t.Context(), version.Executable(t), options)
			if err != nil {
				t.Fatal(err)
			}
			captures = append(captures, capture)
		}
	}
	if err := os.WriteFile(filepath.Join(host.Checkout(), "handlers", "opencode", "stock", "fingerprints.json"), stock.Fingerprints(captures), 0o644); err != nil {
		t.Fatal(err)
	}
}
