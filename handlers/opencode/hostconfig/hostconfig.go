// Package hostconfig finds and reads the config files of OpenCode 1 and 2, for
// what the hosts do not show their plugins and for commands that run without one.
//
// Configuration that a host fetches over the network is not covered.
package hostconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// Inline is the Path of the configuration that the variable of this name holds.
const Inline = "OPENCODE_CONFIG_CONTENT"

// Either stands for a major where the files of both are wanted.
const Either = 0

// A File is one source of the host's configuration.
type File struct {
	// Path is the file's, or Inline.
	Path string
	// JSON is standard JSON, with {env:…} and {file:…} filled in, so it may hold
	// secrets. It is nil if Err is set.
	JSON []byte
	// Err names the file and says why it cannot be read.
	Err error
}

// Read returns the sources that exist, weakest first.
func Read(place handlers.Place, major int) []File {
	var files []File
	for _, path := range Paths(place, major) {
		text, folder := os.Getenv(Inline), place.Directory
		if path != Inline {
			var err error
			text, err = userfile.Text(path)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
				continue
			} else if err != nil {
				files = append(files, File{Path: path, Err: err})
				continue
			}
			folder = filepath.Dir(path)
		}
		standard, err := parse(text, folder, place.Home)
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
		files = append(files, File{Path: path, JSON: standard, Err: err})
	}
	return files
}

var (
	envVariable  = regexp.MustCompile(`\{env:([^}]+)\}`)
	fileVariable = regexp.MustCompile(`\{file:([^}]+)\}`)
)

// parse fills in the variables before parsing, as the hosts do, so one may
// also stand outside a string.
func parse(text, folder, home string) ([]byte, error) {
	text = envVariable.ReplaceAllStringFunc(text, func(variable string) string {
		return os.Getenv(envVariable.FindStringSubmatch(variable)[1])
	})
	var filled strings.Builder
	var failure error
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "//") {
			line = fileVariable.ReplaceAllStringFunc(line, func(variable string) string {
				content, err := userfile.Text(resolve(fileVariable.FindStringSubmatch(variable)[1], folder, home))
				if err != nil {
					failure = fmt.Errorf("%s: %w", variable, err)
				}
				quoted, _ := json.Marshal(strings.TrimSpace(content)) // a string always encodes
				return string(quoted[1 : len(quoted)-1])
			})
		}
		if failure != nil {
			return nil, failure
		}
		filled.WriteString(line)
	}
	return userfile.Standardize(filled.String())
}

// OptionsFor returns an entry's options as they must read in another config file. A
// {file:…} starts at its own config's folder, and OpenCode 1 does not start if it leads nowhere.
func (p Plugin) OptionsFor(file string) string {
	from := filepath.Dir(p.File)
	return fileVariable.ReplaceAllStringFunc(p.Options, func(variable string) string {
		path := fileVariable.FindStringSubmatch(variable)[1]
		if from == filepath.Dir(file) || filepath.IsAbs(path) || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "{env:") {
			return variable
		}
		return "{file:" + filepath.ToSlash(filepath.Join(from, path)) + "}"
	})
}

func resolve(path, folder, home string) string {
	if below, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, below)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
