package system

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
	"github.com/opencode-tare/tare/seeds"
)

// This file finds, for tare doctor, the user's texts and options that have no effect,
// and the host's texts that were not slimmed.

const skippedVersion = 1

// skipped keeps, for tare doctor, why texts were sent as they came. It is no
// warning, since another plugin may have replaced them on purpose.
type skipped struct {
	env     handlers.Env
	mu      sync.Mutex
	reasons map[string]string
}

func skippedPath(place handlers.Place, major int) string {
	return filepath.Join(place.State, "system", store.Key(fmt.Sprint(major, " ", place.Worktree))+".json")
}

func (s *skipped) forgetEarlierRuns() {
	_ = os.Remove(skippedPath(s.env.Place, s.env.Major)) // usually there is none
}

func (s *skipped) add(subject, reason string) {
	s.env.Log.Debug().Msg("left alone: " + subject + " " + reason)
	s.env.Go(func(context.Context) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.reasons[subject] = reason
		if err := store.Save(skippedPath(s.env.Place, s.env.Major), skippedVersion, s.reasons); err != nil {
			s.env.Log.Warn().Err(err).Msg("could not note what was left alone")
		}
	})
}

// A Finding is a problem, and what the user can do about it.
type Finding struct {
	Problem, Fix string
	// LeftAlone says that it concerns a text that was sent unslimmed, which may be as it should.
	LeftAlone bool
}

// Findings lists the user's edited texts that do not fit the host, and what its
// latest run in this project sent unslimmed. The version may be empty.
func Findings(place handlers.Place, major int, version string) (findings []Finding) {
	files, err := FolderIn(place.HostConfig).Read(major)
	if err != nil {
		findings = append(findings, Finding{Problem: err.Error(), Fix: "Make the folder readable."})
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if problem := misfit(name, files[name], major, version); problem != "" {
			findings = append(findings, Finding{Problem: problem, Fix: "Correct the file, or delete it to get the default back."})
		}
	}
	reasons, _ := store.Load[map[string]string](skippedPath(place, major), skippedVersion) // no file, no findings
	for _, subject := range slices.Sorted(maps.Keys(reasons)) {
		findings = append(findings, Finding{
			Problem:   fmt.Sprintf("Not shortened: %s %s.", subject, reasons[subject]),
			Fix:       "If another plugin replaces it, nothing is wrong. Otherwise run tare check, and update Tare.",
			LeftAlone: true,
		})
	}
	return findings
}

func misfit(name string, file File, major int, version string) string {
	switch {
	case file.Err != nil:
		return file.Err.Error() + "."
	case !file.Edited():
		return ""
	case strings.HasSuffix(seeds.ID(name), ".txt"): // some editors hide the ending that they add
		return file.Path + " ends in .txt twice, so it is not used."
	case strings.TrimSpace(file.Text) == "":
		return file.Path + " is empty, so it is not used."
	}
	isTool := name == seeds.ToolName(major, seeds.ID(name))
	for _, written := range placeholder.FindAllString(file.Text, -1) {
		if !hasValue(strings.Trim(written, "${}"), major, isTool) {
			return fmt.Sprintf("%s is not used, because OpenCode %d gives no value for %s.", file.Path, major, written)
		}
	}
	tool, _, _ := strings.Cut(seeds.ID(name), ".")
	if !isTool {
		return ""
	}
	if !slices.Contains(stock.Tools(major), tool) {
		if slices.Contains(slices.Concat(stock.Tools(1), stock.Tools(2)), tool) {
			return fmt.Sprintf("%s describes %s, which OpenCode %d does not have.", file.Path, tool, major)
		}
		return "" // a plugin's tool
	}
	if lacking := foreignParameters(file.Text, tool, major, version); len(lacking) > 0 {
		return fmt.Sprintf("%s names %s, which this OpenCode's %s does not take.", file.Path, strings.Join(lacking, " and "), tool)
	}
	return ""
}

func hasValue(name string, major int, inTool bool) bool {
	switch name {
	case "intro", "workdirSection", "commandSection":
		return false
	case "maxLines", "maxBytes":
		return major == 1
	case "callOrder":
		return !inTool
	case "tmp":
		return major == 1 || !inTool
	}
	return true
}

// codeWord finds what reads as a parameter's name and not as English.
var codeWord = regexp.MustCompile("`\\w+`|\\b[a-z]+[A-Z_]\\w+")

// foreignParameters returns the parameters in text that only other versions of the tool have.
func foreignParameters(text, tool string, major int, version string) (foreign []string) {
	own := stock.Parameters(major, version, tool)
	others := slices.Concat(stock.Parameters(1, "", tool), stock.Parameters(2, "", tool))
	for _, word := range codeWord.FindAllString(text, -1) {
		if word = strings.Trim(word, "`"); slices.Contains(others, word) && !slices.Contains(own, word) && !slices.Contains(foreign, word) {
			foreign = append(foreign, word)
		}
	}
	return foreign
}

// Audit finds, for tare doctor, the names in the options and in the user's folder
// that lead nowhere. A tool that OpenCode lacks may be another plugin's, so it is
// only a doubt, unless it looks like a slip for one of OpenCode's.
func Audit(place handlers.Place, options Options) (problems, doubts []Finding) {
	if !options.Enabled {
		return nil, nil
	}
	a := audit{tools: slices.Concat(stock.Tools(1), stock.Tools(2))}
	folder := FolderIn(place.HostConfig)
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
	texts, _ := readTexts(folder) // Findings names a folder that cannot be read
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
