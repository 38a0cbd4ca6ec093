// Package jsloader carries the npm package inside the binary, so that the binary
// can install it and the two share one version.
package jsloader

import (
	"embed"
	"encoding/json"
)

// Files holds the package as it is published.
//
//go:embed package.json
var Files embed.FS

//go:embed package.json
var manifest []byte

// Version returns the version of the package, and so of Tare.
func Version() string {
	var fields struct{ Version string }
	if err := json.Unmarshal(manifest, &fields); err != nil {
		panic(err) // the file is embedded
	}
	return fields.Version
}
