package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// packedAt is the time that npm gives every file, so that equal files pack to equal bytes.
var packedAt = time.Date(1985, time.October, 26, 8, 15, 0, 0, time.UTC)

// tarball packs files as npm does. Unlike `npm pack` on Windows, it marks what
// is in bin/ as executable wherever it runs.
func tarball(files map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := tar.Header{Name: "package/" + name, Size: int64(len(files[name])), Mode: 0o644, ModTime: packedAt, Format: tar.FormatUSTAR}
		if strings.HasPrefix(name, "bin/") {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}
