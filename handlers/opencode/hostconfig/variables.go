package hostconfig

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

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

func resolve(path, folder, home string) string {
	if below, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, below)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
