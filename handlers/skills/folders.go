package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/paths"
)

// This file finds the skills in Tare's own folders: basePaths and the four usual ones.

const (
	skillFile = "SKILL.md"
	// Limits on one folder's scan, which delays the host's start.
	maxDepth   = 8
	maxFolders = 20_000
)

// A root is a folder that holds skills.
type root struct {
	path string
	// native says that the host looks there by itself.
	native, project bool
}

// An ownSkill is one that Tare found, without its Content.
type ownSkill struct {
	handlers.Skill
	native, project bool
	// copy is the file that the host was given instead, if any.
	copy string
}

// roots lists the folders, the weakest first, and the basePaths that do not exist.
func roots(env handlers.Env, basePaths []string) (all []root, missing []string) {
	hostScans := !olderThan(env, firstWithSkills)
	global := []root{
		{path: filepath.Join(env.Home, ".config", "opencode", "skills")},
		{path: filepath.Join(env.HostConfig, "skills"), native: hostScans},
		{path: filepath.Join(env.Home, ".opencode", "skills"), native: hostScans && !env.Can().TakeParsedSkills},
	}
	var project []root
	projects := slices.Compact([]string{env.Worktree, env.Directory})
	for _, folder := range projects {
		project = append(project, root{filepath.Join(folder, ".opencode", "skills"), hostScans, true})
	}

	var extraGlobal, extraProject []root
	for _, given := range basePaths {
		exists := false
		for _, path := range resolve(given, env.Home, projects) {
			usual := slices.ContainsFunc(slices.Concat(global, project), func(r root) bool { return r.path == path })
			info, err := os.Stat(path)
			exists = exists || usual || (err == nil && info.IsDir())
			switch {
			case usual:
			case paths.Within(env.Worktree, path):
				extraProject = append(extraProject, root{path: path, project: true})
			default:
				extraGlobal = append(extraGlobal, root{path: path})
			}
		}
		// A relative path in the global options need not exist in every project.
		if !exists && (filepath.IsAbs(given) || strings.HasPrefix(given, "~")) {
			missing = append(missing, given)
		}
	}
	if global[0].path == global[1].path {
		global = global[1:]
	}
	return slices.Concat(global, extraGlobal, extraProject, project), missing
}

// resolve returns the folders that one of the basePaths can mean.
func resolve(given, home string, projects []string) []string {
	path := filepath.FromSlash(strings.ReplaceAll(given, `\`, "/")) // a project's file is shared between systems
	switch {
	case strings.TrimSpace(path) == "":
		return nil
	case path == "~" || strings.HasPrefix(path, "~"+string(filepath.Separator)):
		return []string{filepath.Join(home, path[1:])}
	case filepath.IsAbs(path):
		return []string{filepath.Clean(path)}
	}
	var paths []string
	for _, folder := range projects {
		paths = append(paths, filepath.Join(folder, path))
	}
	return paths
}

// scan reads the folders, and returns the skills that the host must be given.
func (l *library) scan(basePaths []string) []handlers.Skill {
	folders, missing := roots(l.env, basePaths)
	for _, path := range missing {
		l.env.Report.Warn(MissingWarning(path))
	}
	found := map[string]ownSkill{}
	for _, folder := range folders {
		files, err := skillFiles(folder.path)
		if err != nil && !folder.native {
			l.env.Report.Warn(fmt.Sprintf("Some skills in %s may be missing: %v.", folder.path, err))
		}
		for _, path := range files {
			skill, err := readSkill(path, l.env.Can())
			own := ownSkill{Skill: skill.Skill, native: folder.native, project: folder.project}
			if err == nil && !folder.native {
				own.copy, err = copyForHost(skill, l.env)
			}
			if err == nil {
				found[skill.Name] = own
				l.env.Log.Debug().Str("skill", skill.Name).Str("path", path).Msg("found a skill")
				if !folder.native && skill.Description == "" && !skill.Manual {
					l.env.Report.Warn(fmt.Sprintf("The model is not told of the skill in %s, which has no description. Give it one, between two lines of --- at the top.", path))
				}
			} else if !folder.native { // the host reports its own
				l.env.Report.Warn(fmt.Sprintf("A skill is left out: %v.", err))
			}
		}
	}

	var added []handlers.Skill
	for _, name := range slices.Sorted(maps.Keys(found)) {
		own := found[name]
		if !own.native {
			given := own.Skill
			given.Path = cmp.Or(own.copy, own.Path)
			added = append(added, given)
		}
		own.Content = ""
		found[name] = own
	}
	l.found.Store(&found)
	return added
}

// skillFiles lists the SKILL.md files below a folder, in a fixed order. It follows
// links, and passes over hidden folders and the folders within a skill.
func skillFiles(top string) (files []string, problem error) {
	seen := map[string]bool{}
	var visit func(folder string, depth int)
	visit = func(folder string, depth int) {
		target, err := filepath.EvalSymlinks(folder)
		if err != nil || seen[target] {
			return
		}
		if depth > maxDepth || len(seen) >= maxFolders {
			problem = fmt.Errorf("it is beyond the limit of %d levels or %d folders; name the folder that holds the skills", maxDepth, maxFolders)
			return
		}
		seen[target] = true
		if info, err := os.Stat(filepath.Join(folder, skillFile)); err == nil && info.Mode().IsRegular() {
			files = append(files, filepath.Join(folder, skillFile))
			if depth > 0 {
				return
			}
		}
		entries, err := os.ReadDir(folder)
		if errors.Is(err, fs.ErrPermission) {
			problem = err
		}
		for _, entry := range entries {
			if name := entry.Name(); !entry.Type().IsRegular() && name[0] != '.' && name != "node_modules" {
				visit(filepath.Join(folder, name), depth+1)
			}
		}
	}
	visit(top, 0)
	return files, problem
}

// MissingWarning is about a folder that no project has. tare doctor says the same, and so says it once.
func MissingWarning(path string) string {
	return fmt.Sprintf("The skills folder %q does not exist. Create it, or take it out of basePaths.", path)
}

// MissingFolders returns, for tare doctor, the basePaths that lead to no folder:
// those that are the same everywhere, and the relative ones, which another
// project may have.
func MissingFolders(place handlers.Place, chosen *Options) (everywhere, here []string) {
	if !chosen.Enabled {
		return nil, nil
	}
	_, everywhere = roots(handlers.Env{Place: place}, chosen.BasePaths)
	isFolder := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	}
	for _, written := range chosen.BasePaths {
		meant := resolve(written, place.Home, []string{place.Worktree, place.Directory})
		if isRelative := len(meant) > 1; isRelative && !slices.ContainsFunc(meant, isFolder) {
			here = append(here, written)
		}
	}
	return everywhere, here
}
