// Package seeds holds the default prompt and tool texts. Package system looks
// after the user's editable copies of them.
//
// A text is named by its slash-separated path below the user's folder: tool/ and
// prompt/ for OpenCode 1, and the same two below v2/ for OpenCode 2.
package seeds

import (
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
)

var (
	//go:embed texts
	texts embed.FS
	//go:embed parameters.json
	parametersJSON []byte
	// shipped lists every default that Tare or slim-system has ever had. With it
	// a copy can be told from an edit, on any machine and without stored state.
	//go:embed shipped.sha256
	shipped string
)

// DefaultPrompt is the id of the prompt for models that have none of their own.
const DefaultPrompt = "default"

// Extension ends the name of every text.
const Extension = ".txt"

// ToolName returns the name of a tool's text. The id may end in ".<model>".
func ToolName(major int, id string) string { return ToolDirectory(major) + "/" + id + Extension }

// PromptName returns the name of a model's prompt, or of the DefaultPrompt.
func PromptName(major int, id string) string { return PromptDirectory(major) + "/" + id + Extension }

// ID returns the id that a name was made from.
func ID(name string) string { return strings.TrimSuffix(path.Base(name), Extension) }

// ToolDirectory returns the directory of a major's tool texts.
func ToolDirectory(major int) string { return directory(major, "tool") }

// PromptDirectory returns the directory of a major's prompts.
func PromptDirectory(major int) string { return directory(major, "prompt") }

func directory(major int, kind string) string {
	if major == 2 {
		return "v2/" + kind
	}
	return kind
}

// Default returns the default text of the given name, or "".
func Default(name string) string {
	text, _ := texts.ReadFile("texts/" + name)
	return string(text)
}

// Defaults returns the default texts of the given majors, by name.
func Defaults(majors ...int) map[string]string {
	defaults := map[string]string{}
	for _, folder := range Directories(majors...) {
		entries, _ := fs.ReadDir(texts, "texts/"+folder) // embedded, so it is there
		for _, entry := range entries {
			name := folder + "/" + entry.Name()
			defaults[name] = Default(name)
		}
	}
	return defaults
}

// Directories returns every directory of the given majors.
func Directories(majors ...int) (folders []string) {
	for _, major := range majors {
		folders = append(folders, PromptDirectory(major), ToolDirectory(major))
	}
	return folders
}

var parameters = sync.OnceValue(func() (byMajor map[int]map[string]map[string]string) {
	if err := json.Unmarshal(parametersJSON, &byMajor); err != nil {
		panic(err) // the tests read the file
	}
	return byMajor
})

// Parameters returns the descriptions of a tool's parameters by path, such as
// "todos.status". A parameter whose name says it all has none.
func Parameters(major int, tool string) map[string]string { return parameters()[major][tool] }

// Unedited reports whether text is a default, present or past, for a file of
// that name in any of the folders.
func Unedited(name, text string) bool {
	return strings.Contains(shipped, shippedLine(name, text))
}

func shippedLine(name, text string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(strings.TrimSpace(text))), path.Base(name))
}
