package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencode-tare/tare/integration/model"
)

type object = map[string]any

// inherited is all that a host takes from the real environment, so no API key reaches it.
var inherited = []string{"LANG", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAMFILES"}

// zoneAtNoon is a time zone in which it is about noon. The hosts put the local date in the
// prompt, so a midnight within a test would break the cache. These names have the sign reversed.
var zoneAtNoon = fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12)

// Env returns the environment of the hosts and of Tare's commands.
func (h *Host) Env() []string {
	temp := filepath.Join(h.root, "tmp")
	env := map[string]string{
		"HOME": h.Home, "USERPROFILE": h.Home, "PWD": h.Project,
		"APPDATA": filepath.Join(h.Home, "AppData", "Roaming"), "LOCALAPPDATA": filepath.Join(h.Home, "AppData", "Local"),
		"TMPDIR": temp, "TEMP": temp, "TMP": temp,
		"PATH": os.Getenv("PATH") + string(os.PathListSeparator) + ripgrepFolder(h.t),
		"TERM": "xterm-256color", "TZ": zoneAtNoon,
		// Whatever the switches below miss goes to a proxy that refuses it.
		"HTTP_PROXY": h.proxy, "HTTPS_PROXY": h.proxy, "NO_PROXY": "127.0.0.1,localhost,::1",
	}
	for _, feature := range []string{"MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "FREE_MODELS"} {
		env["OPENCODE_DISABLE_"+feature] = "1"
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	if _, chosen := h.options.Env["TARE_BINARY"]; !chosen && !h.options.Stock {
		env["TARE_BINARY"] = Binary(h.t)
	}
	maps.Copy(env, h.thriftySettings())
	maps.Copy(env, h.options.Env)
	var list []string
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	return list
}

// providers holds, for each wire, the package that makes a host speak it and the default model.
var providers = map[model.Wire]struct {
	sdk, model string
	// reasoning makes the hosts ask for thoughts, as they do of such a model in their catalog.
	reasoning bool
}{
	model.OpenAI:    {"@ai-sdk/openai-compatible", "claude-sonnet-4-5", false},
	model.Anthropic: {"@ai-sdk/anthropic", "claude-sonnet-4-5", false},
	model.Responses: {"@ai-sdk/openai", "gpt-5.2", true},
	model.Gemini:    {"@ai-sdk/google", "gemini-3-pro", true},
}

func (h *Host) modelIDs() []string {
	if len(h.options.Models) == 0 {
		return []string{providers[h.options.Wire].model}
	}
	return h.options.Models
}

func (h *Host) writeConfig() {
	config := object{
		"model":             "mock/" + h.modelIDs()[0],
		"share":             "disabled",
		"snapshot":          false, // It runs git several times a step.
		"enabled_providers": []string{"mock"},
		"provider":          object{"mock": h.provider()},
	}
	plugins := h.writePlugins("before", h.options.Plugins)
	if !h.options.Stock {
		loader := fileURL(filepath.Join(Checkout(), "js-loader"))
		plugins = append(plugins, []any{loader, merge(object{"updateCheck": false}, h.options.Tare)})
		h.update(h.Home, map[string]string{".config/opencode/tui.json": h.encode(object{"plugin": []string{loader}})})
	}
	if plugins = append(plugins, h.writePlugins("after", h.options.PluginsAfter)...); len(plugins) > 0 {
		config["plugin"] = plugins
	}
	h.update(h.Project, map[string]string{"opencode.json": h.encode(merge(config, h.options.Config))})

	h.markInstalled(filepath.Join(h.Home, ".config", "opencode"))
	for name := range h.options.Files {
		if strings.HasPrefix(path.Clean(name), ".opencode/") {
			h.markInstalled(filepath.Join(h.Project, ".opencode"))
		}
	}
}

func (h *Host) provider() object {
	provider := providers[h.options.Wire]
	models := object{}
	for _, id := range h.modelIDs() {
		models[id] = object{
			"limit":      object{"context": cmp.Or(h.options.Context, 400_000), "output": 8000},
			"cost":       cmp.Or(h.options.Prices, &model.Sonnet),
			"reasoning":  provider.reasoning,
			"modalities": object{"input": []string{"text", "image"}, "output": []string{"text"}},
		}
	}
	return object{"npm": provider.sdk, "options": object{"baseURL": h.Model.URL, "apiKey": APIKey}, "models": models}
}

// APIKey is the mock provider's key, for tests that look for it in logs.
const APIKey = "sk-scripted-model-key"

func (h *Host) writePlugins(group string, sources []string) []any {
	var entries []any
	for i, source := range sources {
		name := fmt.Sprint(group, "-", i)
		// A running host never imports a path twice, so another source needs another folder.
		folder := filepath.Join(h.root, "plugins", fmt.Sprint(crc32.ChecksumIEEE([]byte(source))), name)
		h.update(folder, map[string]string{
			"package.json": h.encode(object{"name": name, "type": "module", "exports": object{"./server": "./server.js"}}),
			"server.js":    source,
		})
		entries = append(entries, fileURL(folder))
	}
	return entries
}

// markInstalled stops OpenCode 1 from fetching its plugin package into a config folder at every start.
func (h *Host) markInstalled(folder string) {
	manifest := object{"dependencies": object{"@opencode-ai/plugin": "*"}}
	h.update(folder, map[string]string{
		"package.json":       h.encode(manifest),
		"package-lock.json":  h.encode(object{"packages": object{"": manifest}}),
		"node_modules/.keep": "",
	})
}

// update writes the files that differ. OpenCode 2 watches them, and at any write reloads
// the plugins of each project that uses the file, even in mid-turn.
func (h *Host) update(folder string, files map[string]string) {
	for name, text := range files {
		if present, err := os.ReadFile(filepath.Join(folder, name)); err != nil || string(present) != text {
			WriteFiles(h.t, folder, map[string]string{name: text})
		}
	}
}

func (h *Host) encode(value any) string {
	data, err := json.MarshalIndent(value, "", "  ")
	check(h.t, err)
	return string(data)
}

func merge(base, over object) object {
	merged := maps.Clone(base)
	for key, value := range over {
		inner, both := merged[key].(object)
		if innerOver, ok := value.(object); ok && both {
			value = merge(inner, innerOver)
		}
		merged[key] = value
	}
	return merged
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
