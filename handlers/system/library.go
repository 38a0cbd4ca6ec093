package system

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/seeds"
)

// A text is a prompt or a description, with its placeholders still in it.
type text struct {
	body string
	// source names the user's file or option, and is empty for a default.
	source string
}

// A shelf holds the texts from one place, by id.
type shelf map[string]text

// A library holds what the user has written. Unedited copies of the defaults are
// not in it, so they are held to the same checks as the defaults.
type library struct {
	// tools and prompts are in order of priority.
	tools, prompts []shelf
}

// modelKey is how a model is named in file names.
func modelKey(model string) string { return model[strings.LastIndex(model, "/")+1:] }

func (l library) tool(name, model string) []text {
	return lookUp(l.tools, name+"."+modelKey(model), name)
}

func (l library) prompt(model string) []text {
	return lookUp(l.prompts, modelKey(model), seeds.DefaultPrompt)
}

func lookUp(shelves []shelf, ids ...string) (found []text) {
	for _, shelf := range shelves {
		for _, id := range ids {
			if text, ok := shelf[id]; ok {
				found = append(found, text)
			}
		}
	}
	return found
}

func reset(env handlers.Env) {
	switch backup, err := FolderIn(env.HostConfig).Reset(); {
	case err != nil:
		env.Report.Warn(fmt.Sprintf(`"reset" could not move your edited texts: %v.`, err))
	case backup != "":
		env.Report.Warn(fmt.Sprintf(`Your edited texts were moved to %s. Remove "reset" from the options to keep future edits.`, backup))
	}
}

func readLibrary(env handlers.Env, options Options) library {
	inline := shelf{}
	for id, body := range options.Tools {
		if strings.TrimSpace(body) != "" {
			inline[id] = text{body, fmt.Sprintf("The option tools.%s", id)}
		}
	}
	folder := FolderIn(env.HostConfig)
	l := library{tools: []shelf{inline}}
	for _, directory := range toolDirectories(env, options.ToolsDir) {
		l.tools = append(l.tools, readShelf(env, directory))
	}
	l.tools = append(l.tools, readShelf(env, folder.Tools(env.Major)))
	l.prompts = []shelf{readShelf(env, folder.Prompts(env.Major))}
	return l
}

// toolDirectories returns the folders that the toolsDir option stands for.
func toolDirectories(env handlers.Env, option string) []string {
	switch directory, err := findToolsDir(env.Place, option); {
	case err != nil:
		env.Report.Warn(err.Error() + ". Create the folder or correct the option.")
		return nil
	case directory == "":
		return nil
	case env.Major == 2:
		return []string{filepath.Join(directory, "v2"), directory}
	default:
		return []string{directory}
	}
}

// findToolsDir returns the folder that the option names, or "" if it adds none.
func findToolsDir(place handlers.Place, directory string) (string, error) {
	switch rest, inHome := strings.CutPrefix(filepath.ToSlash(directory)+"/", "~/"); {
	case directory == "":
		return "", nil
	case inHome:
		directory = filepath.Join(place.Home, rest)
	case !filepath.IsAbs(directory):
		directory = filepath.Join(place.Directory, directory)
	}
	if filepath.Clean(directory) == FolderIn(place.HostConfig).Tools(1) {
		return "", nil // the default, spelled out: OpenCode 2 must not get OpenCode 1's texts
	}
	if _, err := os.ReadDir(directory); err != nil {
		return "", fmt.Errorf(`"toolsDir" is not used: %w`, err)
	}
	return directory, nil
}

func readShelf(env handlers.Env, directory string) shelf {
	files, err := readTexts(directory)
	if err != nil {
		env.Report.Warn(fmt.Sprintf("The texts in a folder are not used: %v.", err))
	}
	texts := shelf{}
	for _, id := range slices.Sorted(maps.Keys(files)) {
		switch file := files[id]; {
		case file.Err != nil:
			env.Report.Warn(fmt.Sprintf("%v. The file is not used until it is fixed or deleted.", file.Err))
		case file.Edited() && strings.TrimSpace(file.Text) != "":
			texts[id] = text{file.Text, file.Path}
		}
	}
	return texts
}
