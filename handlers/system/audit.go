package system

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
	"github.com/opencode-tare/tare/seeds"
)

// Audit finds, for tare doctor, the names in the options and in the user's folder
// that lead nowhere. A tool that OpenCode lacks may be another plugin's, so it is
// only a doubt, unless it looks like a slip for one of OpenCode's.
func Audit(place handlers.Place, options Options) (problems, doubts []Finding) {
	if !options.Enabled {
		return nil, nil
	}
	a := audit{tools: slices.Concat(stock.Tools(1), stock.Tools(2))}
	folder := seeds.In(place.HostConfig)
	for _, major := range []int{1, 2} {
		a.checkFolder(folder.Tools(major), a.checkTool)
		a.checkFolder(folder.Prompts(major), a.checkPrompt)
	}
	for _, unread := range []string{"", "v2", "tools", "prompts", "v2/tools", "v2/prompts"} {
		a.checkFolder(folder.Path(unread), func(path, _ string) {
			a.problem(path+" is in a folder that Tare does not read.", fmt.Sprintf("Move it to %s or %s.", folder.Tools(1), folder.Prompts(1)))
		})
	}
	if directory, err := findToolsDir(place, options.ToolsDir); err != nil {
		a.problem(err.Error()+". Create the folder or correct the option.", "Correct system.toolsDir, then restart OpenCode.")
	} else if directory != "" {
		a.checkFolder(directory, a.checkTool)
		a.checkFolder(filepath.Join(directory, "v2"), a.checkTool)
	}
	for _, id := range slices.Sorted(maps.Keys(options.Tools)) {
		a.checkTool("The option tools", id)
	}
	for _, tool := range options.Exclude {
		a.checkName("The option exclude", tool)
	}
	return a.problems, a.doubts
}

type audit struct {
	// tools holds the built-in tools of both majors.
	tools            []string
	problems, doubts []Finding
}

func (a *audit) problem(problem, fix string) {
	a.problems = append(a.problems, Finding{Problem: problem, Fix: fix})
}

// checkFolder has check look at the id of each text that the user wrote in a folder.
func (a *audit) checkFolder(folder string, check func(path, id string)) {
	texts, _ := seeds.ReadTexts(folder) // Findings names a folder that cannot be read
	for _, id := range slices.Sorted(maps.Keys(texts)) {
		if texts[id].Edited() {
			check(texts[id].Path, id)
		}
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		stem, _, _ := strings.Cut(strings.ToLower(entry.Name()), ".")
		// A name that goes on after .txt is an editor's backup, or one that the user turned off.
		isText := strings.Contains(entry.Name(), ".txt")
		if !entry.IsDir() && !isText && (stem == seeds.DefaultPrompt || slices.Contains(a.tools, stem)) {
			a.problem(filepath.Join(folder, entry.Name())+" is not used, because its name does not end in .txt.", "Rename it.")
		}
	}
}

// checkTool takes an id, which may end in ".<model>".
func (a *audit) checkTool(where, id string) {
	tool, _, _ := strings.Cut(id, ".")
	a.checkName(where, tool)
}

func (a *audit) checkName(where, tool string) {
	if slices.Contains(a.tools, tool) {
		return
	}
	unknown := fmt.Sprintf("%s names %q, which is not one of OpenCode's tools.", where, tool)
	if meant := search.Misspelt(tool, a.tools); meant != "" {
		a.problem(unknown, fmt.Sprintf("Did you mean %q?", meant))
	} else {
		a.doubts = append(a.doubts, Finding{Problem: unknown, Fix: "If another plugin adds that tool, nothing is wrong. Otherwise correct the name."})
	}
}

// checkPrompt cannot know every model, but knows what people call the prompt for all of them.
func (a *audit) checkPrompt(path, id string) {
	forEveryModel := []string{"system", "prompt", "main"}
	if search.Misspelt(id, []string{seeds.DefaultPrompt}) != "" || slices.Contains(forEveryModel, strings.ToLower(id)) {
		a.problem(fmt.Sprintf("%s is used only for a model named %q.", path, id), "For every model, rename it to default.txt.")
	}
}
