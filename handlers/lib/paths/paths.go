// Package paths has what package filepath lacks.
package paths

import (
	"net/url"
	"path/filepath"
	"strings"
)

// Within reports whether a path is a folder, or lies below it. Links are not followed.
func Within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// URL returns the file URL of an absolute path. It has a slash before a drive letter too.
func URL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
