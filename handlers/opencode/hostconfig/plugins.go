package hostconfig

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// The keys of the lists of plugins. Both majors read the first. OpenCode 2 reads the second after it.
const (
	SharedList = "plugin"
	SecondList = "plugins"
)

const tarePackage = "opencode-tare"

// replacedByTare holds the five packages whose work Tare does, each with the section
// of Tare's options that takes its keys.
var replacedByTare = map[string]string{
	"opencode-slim-system":                     "system",
	"@lifangjin/opencode-session-title-plugin": "title",
	"@felipegenef/opencode-lazy-skills":        "skills",
	"opencode-slim-mcp":                        "mcp",
	"@tarquinen/opencode-dcp":                  "prune",
}

// A Plugin is an entry in a config file, or what lies in a plugin folder.
type Plugin struct {
	// File is the config file, and List and Index say where in it the entry is. For a
	// plugin in a folder, File is that folder and List is "".
	File, List string
	Index      int
	// Spec is the name, path or URL as it is written, and Package the npm package that it stands for.
	Spec, Package string
	// Local is the package's folder, if Spec is a path or URL that leads to one.
	Local string
	// Options is the object as it is written, or "", and Text the whole entry.
	Options, Text string
}

// PluginOf describes the plugin that a spec stands for. A relative path starts at folder.
func PluginOf(spec, folder string) Plugin {
	name, local := packageOf(spec, folder)
	return Plugin{Spec: spec, Package: name, Local: local}
}

// IsTare reports whether the entry loads Tare, by name, path or URL.
func (p Plugin) IsTare() bool { return p.Package == tarePackage }

// IsOld reports whether the entry loads a plugin that Tare replaces, or a fork of one.
func (p Plugin) IsOld() bool { return p.Feature() != "" }

// Feature names the feature of Tare's that does the entry's work, or is "".
func (p Plugin) Feature() string { return replacedByTare[originalOf(p.Package)] }

// Name is what the user knows the plugin by: its package, or its file if it is a lone script.
func (p Plugin) Name() string {
	if file := path.Base(filepath.ToSlash(p.Spec)); isScript(file) && !entryScript.MatchString(filepath.ToSlash(p.Spec)) {
		return file
	}
	return p.Package
}

// Plugins returns those that a host loads from the given files and from its plugin
// folders, in the order in which their hooks run, and the entries that it passes over.
//
//	OpenCode 1   the files from weak to strong, each .opencode folder's scripts after
//	             its files. A plugin that is listed again moves to the later place.
//	OpenCode 2   all plugin folders, and then the files from weak to strong. A plugin
//	             that is listed again keeps its place.
//
// On both, the last entry for a plugin gives it its options. For Either, the order is
// that of OpenCode 1, and no entry is passed over.
func Plugins(place handlers.Place, major int, files []File) (loaded, ignored []Plugin) {
	if major == 2 {
		return pluginsOf2(place, files), nil
	}
	folders := append([]string{place.HostConfig}, dotFoldersOf1(place)...)
	addScripts := func(count int) {
		for _, folder := range folders[:count] {
			loaded = append(loaded, pluginsAt(scriptsIn(folder, "plugin", "plugins"))...)
		}
		folders = folders[count:]
	}
	for _, file := range files {
		folder := filepath.Dir(file.Path)
		if folder != place.HostConfig {
			addScripts(max(slices.Index(folders, folder), 0))
		} else if major == 1 && Members(file.JSON)[SharedList] != nil {
			loaded, ignored = nil, append(ignored, loaded...) // of the global files, only one list counts
		}
		if file.Path == Inline {
			addScripts(len(folders))
		}
		for _, entry := range file.Plugins() {
			if major == 1 && entry.List != SharedList {
				ignored = append(ignored, entry)
			} else {
				loaded = append(slices.DeleteFunc(loaded, entry.isSameAs), entry)
			}
		}
	}
	addScripts(len(folders))
	return loaded, ignored
}

func pluginsOf2(place handlers.Place, files []File) (loaded []Plugin) {
	for _, path := range pathsOf2(place) {
		folder := filepath.Dir(path)
		if filepath.Base(path) != "opencode.json" || folder != GlobalFolder(place) && filepath.Base(folder) != ".opencode" {
			continue
		}
		isPlugin := func(entry os.DirEntry) bool { return isScript(entry.Name()) || !entry.Type().IsRegular() }
		loaded = append(loaded, pluginsAt(childrenOf(folder, isPlugin, "plugin", "plugins"))...)
	}
	for _, file := range files {
		for _, entry := range file.Plugins() {
			switch at := slices.IndexFunc(loaded, entry.isSameAs); {
			case strings.HasPrefix(entry.Spec, "-"): // it turns a plugin off, by an id that only the host knows
			case at >= 0:
				loaded[at] = entry
			default:
				loaded = append(loaded, entry)
			}
		}
	}
	return loaded
}

func pluginsAt(paths []string) (found []Plugin) {
	for _, path := range paths {
		plugin := PluginOf(path, "")
		plugin.File = filepath.Dir(path)
		found = append(found, plugin)
	}
	return found
}

func (p Plugin) isSameAs(other Plugin) bool {
	return p.Local == other.Local && (p.Spec == other.Spec || p.Local != "" && p.Name() == other.Name())
}

// Tare returns the entry that gives Tare its options, or the zero value.
func Tare(loaded []Plugin) Plugin {
	for _, plugin := range slices.Backward(loaded) {
		if plugin.IsTare() {
			return plugin
		}
	}
	return Plugin{}
}

// Loaded returns the plugins that the host loads in a place, as [Plugins] orders them.
func Loaded(place handlers.Place, major int) []Plugin {
	loaded, _ := Plugins(place, major, Read(place, major))
	return loaded
}

// TareOptions returns those that the host gives Tare in a place, or nothing.
func TareOptions(place handlers.Place, major int) json.RawMessage {
	return json.RawMessage(Tare(Loaded(place, major)).Options)
}

// BeforeTare returns the plugins whose hooks run before Tare's. Of several copies the last
// counts, since an earlier one may be off. If none is known to be Tare, a script passes it on,
// and any but the last may come before that.
func BeforeTare(loaded []Plugin) []Plugin {
	for at, plugin := range slices.Backward(loaded) {
		if plugin.IsTare() {
			return slices.DeleteFunc(slices.Clone(loaded[:at]), Plugin.IsTare)
		}
	}
	return slices.Clip(loaded[:max(len(loaded)-1, 0)])
}

// originalOf returns the one of replacedByTare that a package is, or is a fork of, or "".
// A fork keeps the name, in another scope or in none.
func originalOf(name string) string {
	base := path.Base(name)
	if base == "opencode-dynamic-context-pruning" { // its repository has another name
		base = "opencode-dcp"
	}
	for original := range replacedByTare {
		if path.Base(original) == base {
			return original
		}
	}
	return ""
}

// Plugins lists the file's entries, in the order in which they load.
func (f File) Plugins() []Plugin { return PluginsIn(f.Path, string(f.JSON)) }

// PluginsIn is [File.Plugins] for a text as the user wrote it. One that does not parse has none.
func PluginsIn(file, text string) []Plugin {
	text, root, _ := jsonc.Parse(text)
	var entries []Plugin
	for _, key := range []string{SharedList, SecondList} {
		_, list := jsonc.Member(root, key)
		for index, item := range jsonc.Items(list) {
			spec, options := PartsOf(item.Value)
			entry := PluginOf(jsonc.String(spec), filepath.Dir(file))
			entry.File, entry.List, entry.Index, entry.Text = file, key, index, item.Text(text)
			if options != nil && options.Value.Kind() == '{' {
				entry.Options = jsonc.Source(text, options)
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// PartsOf reads "spec", ["spec", options] and {"package": "spec", "options": options}.
func PartsOf(entry *hujson.Value) (spec, options *hujson.Value) {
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
	return ManifestIn(local).Name, filepath.Clean(local)
}

// A Manifest is what an npm package says of itself.
type Manifest struct{ Name, Version string }

// ManifestIn returns that of the package in a folder, or the zero value.
func ManifestIn(folder string) (manifest Manifest) {
	if raw, err := userfile.JSON(filepath.Join(folder, "package.json")); err == nil && folder != "" {
		_ = json.Unmarshal(raw, &manifest) // one of another shape says nothing
	}
	return manifest
}
