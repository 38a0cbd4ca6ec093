package install

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// OldPlugins holds the five packages that Tare replaces, each with the section
// of Tare's options that takes its keys.
var OldPlugins = map[string]string{
	"opencode-slim-system":                     "system",
	"@lifangjin/opencode-session-title-plugin": "title",
	"@felipegenef/opencode-lazy-skills":        "skills",
	"opencode-slim-mcp":                        "mcp",
	"@tarquinen/opencode-dcp":                  "prune",
}

// Both majors read the first list. OpenCode 2 reads the second after it.
const (
	sharedList = "plugin"
	secondList = "plugins"
)

// An Entry is one plugin in a config file.
type Entry struct {
	// File is the config file, and List is "plugin" or OpenCode 2's "plugins".
	File, List string
	// Spec is the name, path or URL as it is written, and Package the npm package that it stands for.
	Spec, Package string
	// Local is the package's folder, if Spec is a path or URL that leads to one.
	Local string
	// Options is the object as it is written, or "".
	Options string

	index int
	text  string
}

// IsTare reports whether the entry loads Tare, by name, path or URL.
func (e Entry) IsTare() bool { return e.Package == jsloader.Name }

// IsOld reports whether the entry loads one of OldPlugins, or a fork of one.
func (e Entry) IsOld() bool { return e.Feature() != "" }

// Feature names the feature of Tare's that does the entry's work, or is "".
func (e Entry) Feature() string { return OldPlugins[originalOf(e.Package)] }

// originalOf returns the one of OldPlugins that a package is, or is a fork of, or "".
// A fork keeps the name, in another scope or in none.
func originalOf(name string) string {
	base := path.Base(name)
	if base == "opencode-dynamic-context-pruning" { // its repository has another name
		base = "opencode-dcp"
	}
	for original := range OldPlugins {
		if path.Base(original) == base {
			return original
		}
	}
	return ""
}

// Entries lists the plugins in the JSON or JSONC text of a config file, in the
// order in which they load. A text that does not parse has none.
func Entries(file, text string) []Entry {
	text, root, _ := jsonc.Parse(text)
	var entries []Entry
	for _, key := range []string{sharedList, secondList} {
		_, list := jsonc.Member(root, key)
		for index, item := range jsonc.Items(list) {
			spec, options := partsOf(item.Value)
			entry := Entry{File: file, List: key, Spec: jsonc.String(spec), index: index, text: item.Text(text)}
			entry.Package, entry.Local = packageOf(entry.Spec, filepath.Dir(file))
			if options != nil && options.Value.Kind() == '{' {
				entry.Options = jsonc.Source(text, options)
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// partsOf reads "spec", ["spec", options] and {"package": "spec", "options": options}.
func partsOf(entry *hujson.Value) (spec, options *hujson.Value) {
	switch parts := jsonc.Items(entry); {
	case entry.Value.Kind() == '{':
		_, spec = jsonc.Member(entry, "package")
		_, options = jsonc.Member(entry, "options")
		return spec, options
	case len(parts) > 1:
		return parts[0].Value, parts[1].Value
	case len(parts) == 1:
		return parts[0].Value, nil
	default:
		return entry, nil
	}
}

var (
	// namedSpec matches name, name@range and either of them after npm: or alias@npm:.
	namedSpec = regexp.MustCompile(`^(?:(?:.+@)?npm:)?((?:@[\w.-]+/)?\w[\w.-]*)(?:@.*)?$`)
	// archiveEnding is what follows the name in the address of a tarball or a repository.
	archiveEnding = regexp.MustCompile(`(-\d+\.\d+\.\d+.*\.tgz|\.git)?(#.*)?$`)
	entryScript   = regexp.MustCompile(`/(dist|src)/index\.\w+$`)
	drive         = regexp.MustCompile(`^/[A-Za-z]:`)
)

// packageOf names the package behind a spec in a config file in folder, and
// returns its own folder if it has one here.
func packageOf(spec, folder string) (name, root string) {
	if spec == "" {
		return "", ""
	}
	if match := namedSpec.FindStringSubmatch(spec); match != nil {
		return match[1], ""
	}
	local := strings.TrimPrefix(spec, "file:")
	if address, err := url.Parse(spec); err == nil && strings.HasPrefix(spec, "file://") {
		local = drive.ReplaceAllStringFunc(address.Path, func(start string) string { return start[1:] })
	}
	if !filepath.IsAbs(local) {
		local = filepath.Join(folder, local)
	}
	if name, root := packageAt(local); name != "" {
		return name, root
	}
	// What is remote, packed or gone has only its address to go by.
	base := archiveEnding.ReplaceAllString(path.Base(entryScript.ReplaceAllString(strings.ReplaceAll(spec, `\`, "/"), "")), "")
	return cmp.Or(originalOf(base), base), ""
}

// packageAt returns the package in a folder, or the one whose entry is a script
// such as dist/index.js.
func packageAt(local string) (name, root string) {
	if info, err := os.Stat(local); err == nil && !info.IsDir() && filepath.Ext(local) != ".tgz" {
		if local = filepath.Dir(local); filepath.Base(local) == "dist" || filepath.Base(local) == "src" {
			local = filepath.Dir(local)
		}
	}
	var manifest struct{ Name string }
	if raw, err := userfile.JSON(filepath.Join(local, "package.json")); err == nil {
		_ = json.Unmarshal(raw, &manifest) // a manifest of another shape names nothing
	}
	return manifest.Name, filepath.Clean(local)
}
