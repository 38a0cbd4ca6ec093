// Package userfile reads the files that people write, as their editors save them.
package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits, far above any real file.
const (
	maxBytes = 16 << 20
	maxDepth = 200
)

// Text returns a file's text with Unix line ends.
func Text(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := Read(file)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

// ErrTooLarge refuses what cannot be a file that a person wrote.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MB", maxBytes>>20)

// Read is Text for a stream.
func Read(stream io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(stream, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxBytes {
		return "", ErrTooLarge
	}
	return Decode(raw)
}

// Decode turns UTF-8, or UTF-16 with a byte order mark, into text with Unix
// line ends.
func Decode(raw []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return "", errors.New("not UTF-8 text; save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}

// JSON returns a JSONC file as standard JSON.
func JSON(path string) ([]byte, error) {
	text, err := Text(path)
	if err != nil {
		return nil, err
	}
	standard, err := Standardize(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return standard, nil
}

// Standardize turns JSON with comments and trailing commas into standard JSON.
func Standardize(text string) ([]byte, error) {
	value, err := Parse(text)
	if err != nil {
		return nil, err
	}
	value.Standardize()
	return value.Pack(), nil
}

// Parse parses JSONC, keeping its comments and layout. A text with no value is
// an empty object, and a comment on the last line gains a line end.
func Parse(text string) (hujson.Value, error) {
	// The parser recurses, and Go cannot recover from a stack overflow.
	if nestsTooDeep(text) {
		return hujson.Value{}, fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	var first error
	for _, ending := range []string{"", "\n", "{}\n", "\n{}\n"} {
		value, err := hujson.Parse([]byte(text + ending))
		if err == nil {
			return value, nil
		}
		if first == nil {
			first = explain(err)
		}
	}
	return hujson.Value{}, first
}

// explain rewords the parser's error. That quotes a faulty value, which may be a key.
func explain(err error) error {
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	switch where, value, quoted := strings.Cut(message, "invalid literal: "); {
	case !quoted:
		return errors.New(message)
	case strings.HasPrefix(value, `"`):
		return errors.New(where + `this string is not closed, or holds a tab or a single backslash; write those as \t and \\`)
	default:
		return errors.New(where + "this value needs quotes, or is not a number")
	}
}

// stringOrComment matches where a bracket is only text.
var stringOrComment = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/`)

func nestsTooDeep(text string) bool {
	depth := 0
	for _, char := range stringOrComment.ReplaceAllString(text, "") {
		switch char {
		case '[', '{':
			if depth++; depth > maxDepth {
				return true
			}
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return false
}
