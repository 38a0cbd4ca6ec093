package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheBuildersCredentialsAreNeverStamped(t *testing.T) {
	got, err := publicAddress("https://me:secret@registry.example/team/?token=secret")
	if err != nil || got != "https://registry.example/team/" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, setting := range []string{"", "undefined", "me:secret@registry.example", "ftp://me:secret@registry.example"} {
		if _, err := publicAddress(setting); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", setting, err)
		}
	}
}

func TestATagOfAnotherVersionStopsTheRelease(t *testing.T) {
	err := flags{Tag: "v999.0.0", Out: t.TempDir(), ThisPlatform: true}.run()
	if err == nil || !strings.Contains(err.Error(), "v999.0.0") {
		t.Errorf("got %v", err)
	}
}

// npm installs an optional package only where os and cpu are Node's own names for the machine.
func TestEachPlatformPackageIsNamedAsTheLoaderAndNpmExpect(t *testing.T) {
	var got strings.Builder
	for _, platform := range platforms {
		manifest := platformManifest(platform, nil)
		fmt.Fprintln(&got, manifest["name"], manifest["os"], manifest["cpu"], platform.Binary())
	}
	want := `opencode-tare-linux-x64 [linux] [x64] bin/tare
opencode-tare-linux-arm64 [linux] [arm64] bin/tare
opencode-tare-darwin-x64 [darwin] [x64] bin/tare
opencode-tare-darwin-arm64 [darwin] [arm64] bin/tare
opencode-tare-windows-x64 [win32] [x64] bin/tare.exe
opencode-tare-windows-arm64 [win32] [arm64] bin/tare.exe
`
	if got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}
