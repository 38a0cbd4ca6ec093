// Package jsloader carries the npm package inside the binary, so that the binary
// can install it and the two share one version.
package jsloader

import (
	"embed"
	"encoding/json"
	"io/fs"
	"strings"
)

//go:generate go run ../bridge/cmd/generate src/protocol.d.ts

// Name is the package's name on npm.
const Name = "opencode-tare"

//go:embed *.json *.js src bin
var files embed.FS

//go:embed package.json
var manifest []byte

// Files returns the package as it is published, by each file's path within it.
func Files() map[string][]byte {
	contents := map[string][]byte{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[name], err = files.ReadFile(name)
		}
		return err
	})
	if err != nil {
		panic(err) // the files are embedded
	}
	return contents
}

// Version returns the version of the package, and so of Tare.
func Version() string {
	var fields struct{ Version string }
	if err := json.Unmarshal(manifest, &fields); err != nil {
		panic(err) // the file is embedded
	}
	return fields.Version
}

// A Platform is a GOOS and a GOARCH.
type Platform struct{ OS, Arch string }

// CPU returns Node's name for the architecture.
func (p Platform) CPU() string { return strings.Replace(p.Arch, "amd64", "x64", 1) }

// Package returns the name of the npm package in which the loader looks for the
// platform's binary.
func (p Platform) Package() string { return Name + "-" + p.OS + "-" + p.CPU() }

// Binary returns the binary's path within that package.
func (p Platform) Binary() string {
	if p.OS == "windows" {
		return "bin/tare.exe"
	}
	return "bin/tare"
}
